"""Hooks, installers and the MCP server for coding agents."""
