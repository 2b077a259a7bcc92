"""memcode, which keeps its logs and objectives in the project. It has threads of its own, so nothing is installed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, Unreadable
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.threads import Objective


class Memcode(Agent):
    name, title, program = "memcode", "memcode", "memcode"
    installable = takes_a_prompt = False
    in_project = seekable = True

    def folder(self) -> str:
        return ".memcode"

    def is_here(self, root: str = "") -> bool:
        return os.path.isdir(os.path.join(root, self.folder()))

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        for checkout in project.checkouts if project else ():
            for folder in files.entries(os.path.join(checkout, self.folder(), "sessions"), problems):
                yield from files.source_if_there(self.name, f"{folder.path}{os.sep}events.jsonl", folder.name, checkout)

    def last_moved(self, source: Source) -> float:
        return files.last_stamp(source, b'"ts":')

    def objectives(self, checkout: str, problems: list[str]) -> "list[Objective]":
        if not os.path.exists(path := os.path.join(checkout, self.folder(), "state.db")):
            return []
        from heedful.agents.memcode.objectives import objectives_in

        try:
            return objectives_in(path)
        except Unreadable as error:
            problems.append(files.problem(path, error))
            return []

    def wrote(self, row: Row) -> bool:
        return "kind" in row and "ts" in row

    def source_at(self, path: Path) -> Source:
        return super().source_at(path)._replace(session=path.absolute().parent.name)
