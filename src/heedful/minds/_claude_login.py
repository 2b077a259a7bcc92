"""Where a user's Claude Code login is kept. This imports no SDK, so it can be asked before one is installed."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def has_key(environ: Mapping[str, str]) -> bool:
    """Does the environment give Claude Code a key, or name a cloud that has its own?"""
    return any(value for name, value in environ.items() if name in _KEYS or name.startswith("CLAUDE_CODE_USE_"))


def has_login(environ: Mapping[str, str], user_home: Path) -> bool:
    # On macOS the secret is in the keychain, and only the account is on disk.
    folder = Path(environ.get("CLAUDE_CONFIG_DIR") or user_home / ".claude")
    state = _state(environ, user_home)
    return (folder / ".credentials.json").is_file() or bool(state.get("oauthAccount") or state.get("primaryApiKey"))


def console_key(environ: Mapping[str, str], user_home: Path) -> str | None:
    """The key that a Console login leaves in Claude Code's state file."""
    return _state(environ, user_home).get("primaryApiKey")


def _state(environ: Mapping[str, str], user_home: Path) -> dict[str, Any]:
    try:
        state = json.loads((Path(environ.get("CLAUDE_CONFIG_DIR") or user_home) / ".claude.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return state if isinstance(state, dict) else {}
