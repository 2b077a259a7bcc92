"""Which sessions are at work in another terminal."""

import json
import os
from pathlib import Path

from heedful.threads.thread import Thread
from heedful.transcripts.sources import claude_home

QUIET_S = 180
"""An agent that keeps no list of its processes counts as running until its log has been still this long."""
_LONGEST_TURN_S = 86_400


def running_sessions(threads: list[Thread], now: float) -> set[str]:
    recent = [thread for thread in threads if thread.unfinished and -60 < now - thread.time < _LONGEST_TURN_S]
    alive = _claude_code_processes() if any(thread.last_agent == "claude-code" for thread in recent) else None
    return {
        thread.last_session
        for thread in recent
        if (
            thread.last_session in alive
            if alive is not None and thread.last_agent == "claude-code"
            else now - thread.time < QUIET_S
        )
    }


def _claude_code_processes() -> set[str] | None:
    """Claude Code keeps a file for each of its processes, and leaves it behind when killed."""
    folder = Path(claude_home(), "sessions")
    if os.name != "posix" or not folder.is_dir():  # On Windows, signal 0 would end the process.
        return None
    alive = set()
    for path in folder.glob("*.json"):
        try:
            process = json.loads(path.read_bytes())
            if process["pid"] > 0:
                os.kill(process["pid"], 0)
                alive.add(process["sessionId"])
        except (OSError, ValueError, LookupError, TypeError, OverflowError):
            continue
    return alive
