"""Fitting the threads classifier, and scoring it. Not shipped."""
