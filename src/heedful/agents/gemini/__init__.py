"""Gemini CLI, which files its logs under a short name for each project."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from heedful.agents.base import Agent
from heedful.agents.hooks import Event, standard_output
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, string, table
from heedful.projects import Project, inside

if TYPE_CHECKING:
    from heedful.agents.callers import Caller
    from heedful.agents.logs.log import Log


class Gemini(Agent):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    variables = ("GEMINI_CLI_HOME",)
    mcp_client = "gemini-cli-mcp-client"
    can_judge = True

    def folder(self) -> str:
        return os.path.join(files.folder_in("GEMINI_CLI_HOME", "~"), ".gemini")

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        # Under the macOS sandbox, it may write only in the cache.
        for base in (self.folder(), os.path.join(os.path.dirname(self.folder()), ".cache", ".gemini")):
            yield from self._sessions_under(base, project, problems)

    def _sessions_under(self, base: str, project: Project | None, problems: list[str]) -> Iterator[Source]:
        if not (folders := files.entries(os.path.join(base, "tmp"), problems)):
            return
        named = table(files.object_in(os.path.join(base, "projects.json")).get("projects"))
        roots = {string(slug): root for root, slug in named.items()}
        if project and any(len(folder.name) == 64 for folder in folders):
            from hashlib import sha256

            roots |= {sha256(os.fsencode(checkout)).hexdigest(): checkout for checkout in project.checkouts}
        places = project.places if project else ()
        for folder in folders:
            root = roots.get(folder.name, "")
            with suppress(OSError):
                root = root or files.text_in(os.path.join(folder.path, ".project_root")).strip()
            real = project and root and os.path.realpath(root)
            if root and (not real or any(inside(real, known) for known in places)):
                chats = {entry.name: entry for entry in files.entries(os.path.join(folder.path, "chats"), problems)}
                for name, entry in chats.items():
                    if name.endswith(".jsonl") or (name.endswith(".json") and f"{name}l" not in chats):
                        yield files.source(self.name, entry.path, name.partition(".")[0][-8:], root)

    def is_session(self, source: Source, session: str) -> bool:
        return source.session == session[:8]

    def wrote(self, row: Row) -> bool:
        return "$set" in row or ("type" not in row and not row.keys().isdisjoint(("sessionId", "messages")))

    def sessions_in(self, path: Path, start: bytes) -> list[Source] | None:
        return [self.source_at(path)] if _is_indented(start) else None

    def read(self, log: "Log") -> None:
        from heedful.agents.gemini import reader

        with files.open_log(log.source.path) as file:
            reader.read(log, [(1, files.document(file))] if _is_indented(file.peek(16)) else log.rows())

    def start(self, prompt: str) -> list[str]:
        return [self.program, f"--prompt-interactive={prompt}"]

    def hook_event(self, fields: Row) -> Event:
        from heedful.agents.gemini import timing

        return timing.event_of(fields)

    def hook_output(self, fields: Row, block: str, line: str) -> str:
        return standard_output(
            "BeforeAgent" if fields.get("hook_event_name") == "BeforeAgent" else "SessionStart", block, line
        )

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        from heedful.agents.gemini import caller

        caller.check_provider(root)
        return caller.Gemini(program, Path(self.folder()).absolute())


def _is_indented(start: bytes) -> bool:
    """Whether a file is one indented JSON object, as the older sessions are."""
    return start[:16].removeprefix(codecs.BOM_UTF8).splitlines()[:1] == [b"{"]
