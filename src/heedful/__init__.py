"""Attention for LLM agents: one conversation at a time, and nothing forgotten."""
