"""Codex, which files its logs by date."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, string
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.agents.callers import Caller
    from heedful.agents.logs.log import Log
    from heedful.agents.setup import Setup

_SUBAGENT = (b'"source":{"subagent"', b'"source":{"internal"')
_HEADLESS = (b'"source":"exec"', b'"source":"mcp"', b'"originator":"codex_exec"')


class Codex(Agent):
    name, title, program = "codex", "Codex", "codex"
    variables = ("CODEX_HOME",)
    mcp_client = "codex-mcp-client"
    seekable = can_judge = True
    guards_sessions = True  # Its background server keeps a session open after the terminal has closed.

    def folder(self) -> str:
        return files.folder_in("CODEX_HOME", "~/.codex")

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        newest: dict[str, os.DirEntry[str]] = {}
        for entry in self._rollouts(problems):
            # rollout-TIME-THREAD[_ROLLOUT].jsonl[.zst]: a reverted thread goes on in a later file; a plain file wins.
            thread = entry.name[28:].partition(".")[0].partition("_")[0] or entry.name
            rival = newest.get(thread)
            if not rival or _rank(entry.name) > _rank(rival.name):
                newest[thread] = entry
        return (files.source(self.name, entry.path, thread) for thread, entry in newest.items())

    def _rollouts(self, problems: list[str]) -> Iterator[os.DirEntry[str]]:
        folders = [os.path.join(self.folder(), name) for name in ("sessions", "archived_sessions")]
        while folders:
            for entry in files.entries(folders.pop(), problems):
                if entry.name.endswith((".jsonl", ".jsonl.zst")):
                    yield entry
                elif entry.name.isdigit():
                    folders.append(entry.path)

    def peek(self, source: Source) -> tuple[str, bool]:
        cwd, row = files.first_cwd(source.path, required=True)
        return ("", False) if any(map(row.__contains__, _SUBAGENT)) else (cwd, any(map(row.__contains__, _HEADLESS)))

    def wrote(self, row: Row) -> bool:
        return "payload" in row and "type" in row

    def read(self, log: "Log") -> None:
        from heedful.agents.codex import reader

        reader.read(log, log.rows(header=True), lambda: self._rollouts([]))

    def is_running(self, session: str) -> bool | None:
        """It holds a lock for each thread that it has open."""
        if sys.platform == "win32":
            return None
        import fcntl

        folder = Path(self.folder(), "thread-writer-locks")
        try:
            with (folder / Path(f"{session}.lock").name).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except (OSError, ValueError):
            pass
        return False if folder.is_dir() else None

    def calling_session(self, meta: Mapping[str, Any]) -> str | None:
        return string(meta.get("threadId")) or None

    def resume(self, session: str) -> list[str]:
        return [self.program, "resume", session]

    def setup(self, checkout: Path | None, variables: Sequence[str]) -> "Setup":
        from heedful.agents.codex.setup import setup

        return setup(Path(self.folder()).absolute(), checkout, variables)

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        from heedful.agents.codex import caller

        return caller.Codex(program, Path(self.folder()).absolute(), provider)


def _rank(name: str) -> tuple[bool, str, bool]:
    return "_" in name, name.removesuffix(".zst"), name.endswith(".jsonl")
