"""Claude Code, which files its logs by folder."""

import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, string
from heedful.agents.processes import session_in_process_files
from heedful.projects import Project, inside, is_a_minds

if TYPE_CHECKING:
    from heedful.agents.callers import Caller

_FOLDER_NAME_CHARS = 200


class ClaudeCode(Agent):
    name, title, program = "claude-code", "Claude Code", "claude"
    variables = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")
    mcp_client = "claude-code"
    seekable = can_judge = True

    def folder(self) -> str:
        return files.folder_in("CLAUDE_CONFIG_DIR", "~/.claude")

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        checkouts = {_filed_as(path): path for path in project.places} if project else {"": ""}
        chosen = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
        for folder in files.entries(os.path.join(self.folder(), "projects"), problems):
            name = folder.name.lower()  # On Windows, a drive's letter comes in either case.
            # Its own names begin with the path's first separator, or a drive. Any other was chosen by the user.
            if name.startswith(tuple(checkouts)) or folder.name == chosen or "-" not in name[:2]:
                for entry in files.entries(folder.path, problems):
                    if entry.name.endswith(".jsonl") and not entry.name.startswith("agent-"):
                        yield files.source(self.name, entry.path, entry.name[:-6], checkouts.get(name, ""))

    def peek(self, source: Source) -> tuple[str, bool]:
        cwd, row = files.first_cwd(source.path)
        return cwd if row else source.cwd, b'"entrypoint":"sdk-' in row

    def former_roots(self, project: Project, sources: Sequence[Source] | None) -> list[str]:
        """The project's old roots.

        People rename the folder of logs with the project, but its rows name the old place.
        """
        found = self.sessions(project, []) if sources is None else sources
        filed_here = [source for source in found if source.agent == self.name and source.cwd == project.root]
        roots = []
        for source in dict.fromkeys(pick(filed_here, key=attrgetter("modified")) for pick in (min, max) if filed_here):
            with suppress(*files.read_errors(source.path)):
                cwd = self.peek(source)[0]
                gone = os.path.isabs(cwd) and not os.path.exists(cwd) and not inside(cwd, project.root)
                # If the old place still has a folder of logs, this is a stray copy, or a neighbour's of a like name.
                if gone and not is_a_minds(cwd) and not self._has_logs(cwd):
                    roots.append(cwd)
        return roots

    def _has_logs(self, root: str) -> bool:
        return _filed_as(root) in map(str.lower, os.listdir(os.path.join(self.folder(), "projects")))

    def wrote(self, row: Row) -> bool:
        return "type" in row and not row.keys().isdisjoint(("message", "sessionId", "leafUuid"))

    def is_running(self, session: str) -> bool | None:
        return session_in_process_files(os.path.join(self.folder(), "sessions"), session)

    def calling_session(self, meta: Mapping[str, Any]) -> str:
        # The variable is fixed when the server starts, so it is out of date after /clear.
        process = files.object_in(os.path.join(self.folder(), "sessions", f"{os.getppid()}.json"))
        return string(process.get("sessionId")) or os.environ.get("CLAUDE_CODE_SESSION_ID", "")

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        from heedful.agents.claude_code import caller

        caller.check_provider(Path(self.folder()), model, root)
        return caller.ClaudeCode(program)

    def named_caller(self, program: str, model: str, timeout_s: float) -> "Caller":
        from heedful.agents.claude_code import caller

        return caller.ClaudeCode(program, model, timeout_s)


def _filed_as(folder: str) -> str:
    return files.dashed(unicodedata.normalize("NFC", folder))[:_FOLDER_NAME_CHARS]
