"""What heedful needs to know of a coding agent.

Every start of every agent waits while all the packages' `__init__.py` load. So those hold only what it takes to find
logs, and the rest loads when it is needed: `reader.read(log)`, `setup.setup(folder, checkout)` and `caller`. The
defaults suit an agent that keeps one JSON Lines file a session, and has hooks and options like Claude Code's.
"""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH112
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heedful.agents.hooks import Event, standard_event, standard_output
from heedful.agents.logs.files import Source, last_stamp
from heedful.agents.logs.rows import Row
from heedful.errors import HeedfulError
from heedful.projects import Project

if TYPE_CHECKING:
    from heedful.agents.callers import Caller
    from heedful.agents.logs.log import Log
    from heedful.agents.setup import Setup
    from heedful.threads import Objective


class Agent(ABC):
    name: str
    """Its name, as it is typed in commands and stored."""
    title: str
    program: str
    variables: tuple[str, ...] = ()
    """The environment variables that move its logs."""
    installable = True
    in_project = False
    """Its logs are kept in the project itself, and not in the user's home."""
    seekable = False
    """The end of a long log can be read without its beginning."""
    guards_sessions = False
    """Asked to resume a session that is open already, it joins that one or refuses, and never starts a rival."""
    takes_a_prompt = True
    """A new session can be given its first prompt on the command line."""
    shows_a_line = True
    """Its start hook can show the person a message."""
    can_judge = False
    """It can be run with no tools, on a provider that is known to have had the session."""
    mcp_client = ""
    """The name that it gives to an MCP server."""

    @abstractmethod
    def folder(self) -> str:
        """Where it keeps the user's settings."""

    def is_here(self, root: str = "") -> bool:
        """Whether the person uses it. One that is kept `in_project` is looked for at that root."""
        import shutil

        return bool(shutil.which(self.program)) or os.path.isdir(self.folder())

    # Finding its logs

    @abstractmethod
    def sessions(self, project: Project | None, problems: list[str]) -> Iterable[Source]:
        """Each session that may be the project's, or with no project, all. It opens no log that it can avoid."""

    def peek(self, source: Source) -> tuple[str, bool]:
        """The folder that a session ran in, and whether it ran headless, as those do that a program starts.

        A subagent's session has no folder, since no person spoke in it.
        """
        return source.cwd, False

    def last_moved(self, source: Source) -> float:
        """When a session last moved. Copying or restoring a log makes its own date too recent."""
        return last_stamp(source, b'"timestamp":')

    def is_session(self, source: Source, session: str) -> bool:
        """Whether this is the log of the session that a hook names."""
        return source.session == session

    def former_roots(self, project: Project, sources: Sequence[Source] | None) -> list[str]:
        """Where its logs say that the project was before it was renamed. `sources` are any that are found already."""
        return []

    def objectives(self, checkout: str, problems: list[str]) -> "list[Objective]":
        return []

    # Reading them

    def wrote(self, row: Row) -> bool:
        """Whether a row of an unknown file has the shape of this agent's."""
        return False

    def sessions_in(self, path: Path, start: bytes) -> list[Source] | None:
        """The sessions in an unknown file, if its first bytes show it to be this agent's."""
        return None

    def source_at(self, path: Path) -> Source:
        """The source for one of this agent's logs at any path, as `--log` gives."""
        return Source(self.name, str(path), "", size=path.stat().st_size)

    def read(self, log: "Log") -> None:
        """Read `log.source`, and report each prompt, reply and tool call to the log."""
        import_module(f"{self.__module__}.reader").read(log)

    # Its processes

    def is_running(self, session: str) -> bool | None:
        """Whether a process has this session open, or None if the agent leaves no sign of that."""
        return None

    def calling_session(self, meta: Mapping[str, Any]) -> str | None:
        """The session that started this MCP server and sent a call with this `_meta`, or None if it does not say."""
        return None

    def resume(self, session: str) -> list[str]:
        """The program and arguments that reopen a session, from its folder. The id starts with a letter or digit."""
        return [self.program, "--resume", session]

    def start(self, prompt: str) -> list[str]:
        """The program and arguments that open a new session on this prompt."""
        return [self.program, "--", prompt]

    # Its hook

    def borrowed_hook(self, fields: Row) -> bool:
        """Whether this agent sent this input to another agent's hook, which must then do nothing."""
        return False

    def hook_event(self, fields: Row) -> Event:
        return standard_event(fields)

    def hook_output(self, fields: Row, block: str, line: str) -> str:
        """What to print, so that the model gets the block and, if the agent allows, the person sees the line."""
        return standard_output("SessionStart", block, line if self.shows_a_line else "")

    def setup(self, checkout: Path | None, variables: Sequence[str]) -> "Setup":
        """What to install, for a checkout or for the user. The MCP server needs to see these `variables`."""
        setup: Setup = import_module(f"{self.__module__}.setup").setup(Path(self.folder()).absolute(), checkout)
        return setup

    # The judge

    def caller(self, program: str, provider: str, model: str, root: Path) -> "Caller":
        """A way to ask the provider that had a session. If it might reach another, this raises `HeedfulError`."""
        raise HeedfulError(f"heedful cannot run {self.name}")

    def named_caller(self, program: str, model: str, timeout_s: float) -> "Caller | None":
        """A way to ask a model that the settings name as `AGENT:MODEL`."""
        return None
