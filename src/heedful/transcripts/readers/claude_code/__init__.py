"""Claude Code: one JSON row a line, of which few `user` rows are a person's words."""

from heedful.transcripts.readers.claude_code.conversation import read

__all__ = ["read"]
