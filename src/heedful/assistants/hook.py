"""What an agent is told when it starts. Every start waits for this module, so it imports little."""

import json
import os
import time
from typing import Any

from heedful.assistants import gemini
from heedful.errors import HeedfulError

AGENTS = ("claude-code", "codex", "gemini", "opencode")
JUDGING = "HEEDFUL_JUDGING"
"""Set for an agent that the judge runs. Should that agent run a hook after all, the hook does nothing."""
END = "SessionEnd"
IDLE = ("Stop", "AfterAgent")
MAX_INPUT_BYTES = 64 << 20
"""Gemini CLI includes the prompt."""


def read_event(descriptor: int) -> dict[str, Any]:
    """The agent's input. It stops at the end of the object, for a caller that keeps the pipe open."""
    data = bytearray()
    while not os.isatty(descriptor) and (more := os.read(descriptor, 1 << 20)):
        data += more
        if len(data) > MAX_INPUT_BYTES:
            raise HeedfulError(f"the hook's input is over {MAX_INPUT_BYTES >> 20} MB")
        if more.rstrip().endswith(b"}") and (event := _parsed(data)) is not None:
            return event
    if data.strip():
        raise HeedfulError("the hook's input is not a JSON object")
    return {}


def _parsed(data: bytearray) -> dict[str, Any] | None:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None


def folder_of(event: dict[str, Any]) -> str:
    return _text(event, "cwd") or os.getcwd()  # noqa: PTH109


def answer(event: dict[str, Any]) -> tuple[str, tuple[str, ...]]:
    """The block, which may be empty, and the logs that could not be read."""
    name, session, source = (_text(event, key) for key in ("hook_event_name", "session_id", "source"))
    if name == "BeforeAgent":
        if not (source := gemini.due(session, _text(event, "transcript_path"), _text(event, "prompt"))):
            return "", ()
    elif gemini.put_off(session, source):
        return "", ()
    from heedful.threads import render
    from heedful.transcripts.views import from_log

    if source in ("resume", "compact", "fork"):
        state = from_log(folder_of(event), current_session=session)
    else:
        state = from_log(folder_of(event), session)
    return render(state, now=time.time()), state.problems


def output(event: dict[str, Any], block: str) -> str:
    """The block as agents take it. It is ASCII, which passes unharmed through any shell's code page."""
    name = "BeforeAgent" if event.get("hook_event_name") == "BeforeAgent" else "SessionStart"
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": block}})


def _text(event: dict[str, Any], name: str) -> str:
    value = event.get(name)
    if not isinstance(value, str | None):
        raise HeedfulError(f"in the hook's input, {name} is not a string")
    return value or ""
