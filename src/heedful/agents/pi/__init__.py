"""pi, which files its logs by folder, and is extended in JavaScript."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, string
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.agents.callers import Caller


class Pi(Agent):
    name, title, program = "pi", "pi", "pi"
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    mcp_client = "pi"
    seekable = can_judge = True

    def folder(self) -> str:
        return files.folder_in("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def is_here(self, root: str = "") -> bool:
        return os.path.isdir(self.folder())  # Debian has an unrelated program of the same name.

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        starts = tuple(map(_filed_as, project.places)) if project else ("",)
        filed = files.entries(os.path.join(self.folder(), "sessions"), problems)
        folders = [folder.path for folder in filed if folder.name.lower().startswith(starts)]
        for folder in dict.fromkeys([*folders, *self._chosen_folders(project)]):
            for entry in files.entries(folder, problems):
                if entry.name.endswith(".jsonl"):  # TIME_ID.jsonl
                    yield files.source(self.name, entry.path, entry.name[:-6].partition("_")[2])

    def _chosen_folders(self, project: Project | None) -> list[str]:
        """Where the person has it keep all sessions side by side. A relative path starts from the project."""
        in_settings = string(files.object_in(os.path.join(self.folder(), "settings.json")).get("sessionDir"))
        if not (chosen := files.folder_in("PI_CODING_AGENT_SESSION_DIR", in_settings.replace("\0", ""))):
            return []
        bases = [""] if os.path.isabs(chosen) else project.checkouts if project else ()
        return [os.path.normpath(os.path.join(base, chosen)) for base in bases]

    def peek(self, source: Source) -> tuple[str, bool]:
        return files.first_cwd(source.path)[0], False

    def wrote(self, row: Row) -> bool:
        return row.get("type") == "session" and "cwd" in row and "id" in row

    def resume(self, session: str) -> list[str]:
        return [self.program, "--session", session]

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        from heedful.agents.pi import caller

        caller.check_provider(Path(self.folder()), provider, model, root)
        return caller.Pi(program, provider)


def _filed_as(folder: str) -> str:
    """How the name of a folder of logs begins, for this folder and those inside it."""
    return "--" + folder.lstrip("/\\").replace("/", "-").replace("\\", "-").replace(":", "-").lower()
