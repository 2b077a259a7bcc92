"""Whether an agent's process is still there. On Windows that is not known."""

import os
import sys
from contextlib import suppress

from heedful.agents.logs import files


def is_alive(pid: object) -> bool:
    if isinstance(pid, int) and pid > 0 and sys.platform != "win32":
        with suppress(OSError, OverflowError):
            os.kill(pid, 0)  # Signal 0 only asks. On Windows it would end the process.
            return True
    return False


def session_in_process_files(folder: str, session: str) -> bool | None:
    """Whether a session is open, for an agent that keeps a file for each process and leaves it behind when killed."""
    if sys.platform == "win32":
        return None
    processes = (files.object_in(entry.path) for entry in files.entries(folder, []) if entry.name.endswith(".json"))
    if any(process.get("sessionId") == session and is_alive(process.get("pid")) for process in processes):
        return True
    return False if os.path.isdir(folder) else None  # noqa: PTH112
