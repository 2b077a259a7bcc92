"""opencode, which keeps every session in one SQLite database."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Unreadable
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.agents.callers import Caller

_SETTLED_S = 86_400


class Opencode(Agent):
    name, title, program = "opencode", "opencode", "opencode"
    variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    mcp_client = "opencode"
    can_judge = True

    def folder(self) -> str:
        return os.path.join(files.folder_in("XDG_CONFIG_HOME", "~/.config"), "opencode")

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        folder = os.path.join(files.folder_in("XDG_DATA_HOME", "~/.local/share"), "opencode")
        found = files.entries(folder, problems)
        paths = [entry.path for entry in found if entry.name.startswith("opencode") and entry.name.endswith(".db")]
        chosen = os.path.join(folder, os.environ.get("OPENCODE_DB", ""))
        for path in dict.fromkeys(map(os.path.realpath, paths + [chosen] * os.path.isfile(chosen))):
            try:
                yield from self._listed(path)
            except Unreadable as error:
                problems.append(files.problem(path, error))

    def _listed(self, path: str) -> list[Source]:
        from heedful.agents.logs.databases import columns, read_only  # Most people's hooks need no SQLite.

        parts = [os.stat(file) for file in (path, f"{path}-wal") if os.path.isfile(file)]
        written = max((part.st_mtime for part in parts if part.st_size), default=0)
        sessions: dict[str, Source] = {}
        with read_only(path) as database:
            tables = {table: names for table in ("session", "session_v2") if (names := columns(database, table))}
            if not tables:
                raise Unreadable("this opencode schema is unknown: it has neither `session` nor `session_v2`")
            for table, names in tables.items():
                parents = "where parent_id is null" if "parent_id" in names else ""
                for id_, cwd, stamp in database.execute(f"select id, directory, time_updated from {table} {parents}"):
                    updated = files.seconds(stamp)
                    # A session's own date lags behind its parts, so a recent one counts as changed when the file does.
                    revision = int(written * 1000) if written - updated < _SETTLED_S else 0
                    sessions[id_] = Source(self.name, path, str(id_), updated, 0, str(cwd), revision)
        return list(sessions.values())

    def last_moved(self, source: Source) -> float:
        return source.modified

    def sessions_in(self, path: Path, start: bytes) -> list[Source] | None:
        return self._listed(str(path)) if start.startswith(b"SQLite format 3") else None

    def resume(self, session: str) -> list[str]:
        return [self.program, "--session", session]

    def start(self, prompt: str) -> list[str]:
        return [self.program, f"--prompt={prompt}"]

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        from heedful.agents.opencode import caller

        caller.check_provider(provider, model, root)
        return caller.Opencode(program, provider)
