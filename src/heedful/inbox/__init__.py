"""The database: every message, and how far each has come."""
