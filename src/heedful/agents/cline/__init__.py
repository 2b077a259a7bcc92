"""Cline, which keeps a folder for each session of every project: its messages, and a manifest beside them."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, Unreadable, string
from heedful.agents.processes import is_alive
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.agents.logs.log import Log


_MESSAGES = ".messages.json"


class Cline(Agent):
    name, title, program = "cline", "Cline", "cline"
    variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR")
    mcp_client = "heedful-for-cline"
    shows_a_line = False

    def folder(self) -> str:
        return files.folder_in("CLINE_DIR", "~/.cline")

    def _store(self) -> str:
        data = files.folder_in("CLINE_DATA_DIR", os.path.join(self.folder(), "data"))
        return files.folder_in("CLINE_SESSION_DATA_DIR", os.path.join(data, "sessions"))

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        for entry in files.entries(self._store(), problems):
            yield from files.source_if_there(self.name, f"{entry.path}{os.sep}{entry.name}{_MESSAGES}", entry.name)

    def peek(self, source: Source) -> tuple[str, bool]:
        manifest = _manifest(source.path)
        return string(manifest.get("cwd")).replace("\0", ""), manifest.get("interactive") is False

    def last_moved(self, source: Source) -> float:
        with open(source.path, "rb") as file:
            found = re.search(rb'"updated_at": ?"([^"]+)"', file.read(200))
        return min(files.seconds(found and found[1].decode(errors="replace")) or source.modified, source.modified)

    def sessions_in(self, path: Path, start: bytes) -> list[Source] | None:
        has_its_key = re.search(rb'(?m)^(?: {2}|\t)"updated_at":', start)
        return [self.source_at(path)] if has_its_key or path.name.endswith(_MESSAGES) else None

    def read(self, log: "Log") -> None:
        from heedful.agents.cline import reader

        with files.open_log(log.source.path) as file:
            reader.read(log, files.document(file), _manifest(log.source.path))

    def is_running(self, session: str) -> bool | None:
        """Its hub outlives every terminal and holds their sessions, so only one that is in mid-turn counts."""
        with suppress(OSError, Unreadable):
            manifest = _manifest(os.path.join(self._store(), session, session + _MESSAGES))
            if manifest and sys.platform != "win32":
                return manifest.get("status") == "running" and is_alive(manifest.get("pid"))
        return None

    def calling_session(self, meta: Mapping[str, Any]) -> str | None:
        return string(meta.get("sessionId")) or None

    def resume(self, session: str) -> list[str]:
        return [self.program, "--id", session]

    def start(self, prompt: str) -> list[str]:
        return [self.program, "--tui", "--", prompt]


def _manifest(messages: str) -> Row:
    """The manifest beside a file of messages, or an empty one if that file was copied elsewhere."""
    if not messages.endswith(_MESSAGES):
        return {}
    try:
        with files.open_log(f"{messages.removesuffix(_MESSAGES)}.json") as file:
            return files.document(file)
    except FileNotFoundError:
        return {}
    except Unreadable as error:
        raise Unreadable(f"in the manifest beside it, {error}") from error
