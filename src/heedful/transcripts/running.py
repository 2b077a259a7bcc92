"""Which sessions are at work in another terminal."""

import json
import os
import sys
from pathlib import Path

from heedful.threads.thread import UNDER_WAY, Thread
from heedful.transcripts.sources import claude_home, codex_home

QUIET_S = 180
"""An agent that leaves no sign of its processes counts as running until its log has been still this long."""
_LONGEST_TURN_S = 86_400


def running_sessions(threads: list[Thread], now: float) -> set[str]:
    checks = {"claude-code": _has_process, "codex": _is_locked} if sys.platform != "win32" else {}
    running = set()
    for thread in threads:
        if -60 < now - thread.time < _LONGEST_TURN_S and thread.ending in UNDER_WAY:
            known = checks[thread.last_agent](thread.last_session) if thread.last_agent in checks else None
            if known or (known is None and now - thread.time < QUIET_S):
                running.add(thread.last_session)
    return running


def _has_process(session: str) -> bool | None:
    """Claude Code keeps a file for each of its processes, and leaves it behind when killed."""
    folder = Path(claude_home(), "sessions")
    for path in folder.glob("*.json"):
        try:
            process = json.loads(path.read_bytes())
            if process["sessionId"] == session and process["pid"] > 0:
                os.kill(process["pid"], 0)  # Signal 0 only asks. On Windows it would end the process.
                return True
        except (OSError, ValueError, LookupError, TypeError, OverflowError):
            continue
    return False if folder.is_dir() else None


def _is_locked(session: str) -> bool | None:
    """Codex holds a lock for each thread that it has open."""
    import fcntl

    folder = Path(codex_home(), "thread-writer-locks")
    try:
        with (folder / Path(f"{session}.lock").name).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (OSError, ValueError):
        pass
    return False if folder.is_dir() else None
