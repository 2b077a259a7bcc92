"""GitHub Copilot CLI, which keeps a folder for each session of every project."""

import json
import os
import re
import sys
from collections.abc import Iterator

from heedful.agents.base import Agent
from heedful.agents.hooks import Event, moment_of, text
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row
from heedful.agents.processes import is_alive
from heedful.projects import Project


class Copilot(Agent):
    name, title, program = "copilot", "Copilot CLI", "copilot"
    variables = ("COPILOT_HOME",)
    mcp_client = "copilot-cli"
    seekable = True

    def folder(self) -> str:
        return files.folder_in("COPILOT_HOME", "~/.copilot")

    def is_here(self, root: str = "") -> bool:
        return os.path.isdir(self.folder())  # AWS has a program of the same name.

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        for entry in files.entries(os.path.join(self.folder(), "session-state"), problems):
            yield from files.source_if_there(self.name, f"{entry.path}{os.sep}events.jsonl", entry.name)

    def peek(self, source: Source) -> tuple[str, bool]:
        return files.first_cwd(source.path)[0], False

    def wrote(self, row: Row) -> bool:
        return isinstance(row.get("data"), dict) and "." in str(row.get("type"))

    def is_running(self, session: str) -> bool | None:
        """A process that has a session open leaves `inuse.PID.lock` in its folder."""
        if sys.platform == "win32":
            return None
        names = (entry.name for entry in files.entries(os.path.join(self.folder(), "session-state", session), []))
        return any(is_alive(int(lock[1])) for name in names if (lock := re.fullmatch(r"inuse\.(\d+)\.lock", name)))

    def resume(self, session: str) -> list[str]:
        return [self.program, f"--resume={session}"]

    def start(self, prompt: str) -> list[str]:
        return [self.program, f"--interactive={prompt}"]

    def borrowed_hook(self, fields: Row) -> bool:
        """Copilot CLI also runs a project's Claude Code hooks.

        Its variable alone is no proof, since children inherit it.
        """
        return "COPILOT_PROJECT_DIR" in os.environ and "timestamp" in fields

    def hook_event(self, fields: Row) -> Event:
        """Its input does not name the event, but each has a field of its own."""
        event = Event(moment_of(text(fields, "source")), text(fields, "cwd"), text(fields, "sessionId"))
        if "stopReason" in fields:
            return event._replace(moment="idle")
        return event._replace(moment="end") if "reason" in fields else event

    def hook_output(self, fields: Row, block: str, line: str) -> str:
        progress = [{"type": "progress", "message": line}] if line else []
        return "\n".join(map(json.dumps, [*progress, {"additionalContext": block}]))
