"""How to take a thread up again: in its own session, or in a new one of any agent's."""

import os
import shutil
import sys
from contextlib import suppress
from typing import NamedTuple

from heedful.agents import AGENTS, Agent
from heedful.agents.logs.files import Source, dashed, read_errors
from heedful.errors import HeedfulError
from heedful.projects import Folder, Project, project_at
from heedful.threads import Strand, handoff, mask, printable
from heedful.threads.thread import note_of
from heedful.transcripts import journal, keeping, moves
from heedful.transcripts.reading import read_traced
from heedful.transcripts.sources import peek

MAX_PROMPT_BYTES = 15_000 if sys.platform == "win32" else 100_000
"""Linux takes 128 KB in one argument. Windows takes 32,767 characters in all, and quoting can double them."""
_REPLY_CHARS, _PLAN_CHARS = 6_000, 40_000
_ON_A_PLAN = note_of("plan", ""), note_of("plan_cancelled", "")


class Launch(NamedTuple):
    """A program to run in this terminal, with no shell."""

    arguments: list[str]
    folder: str
    summary: str
    """What to tell the person."""


class InUse(HeedfulError):
    """Another agent has the thread, and two would undo each other's edits."""


class CannotResume(HeedfulError):
    """The session cannot be reopened, but a hand-off would work."""


def resume(root: Folder, thread: Strand, *, force: bool = False) -> Launch:
    """Reopen the session where the thread last moved, in the folder that it ran in."""
    place, agent = _place(root), AGENTS.get(thread.last_agent)
    if not agent or not thread.last_session[:1].isalnum() or not (source := _log_of(place, thread)):
        raise CannotResume("the log of its session is gone")
    if not (force or agent.guards_sessions) and (thread.running or agent.is_running(thread.last_session)):
        raise InUse(f"its session is open in {agent.title} in another terminal")
    if not os.path.isdir(folder := _folder_of(place, source)):  # noqa: PTH112
        raise CannotResume(f"its folder, {printable(mask(folder))}, is gone")
    name, *arguments = agent.resume(thread.last_session)
    if not (program := _program(name)):
        raise CannotResume(_missing(agent))
    if _needs_a_shell(program) and not thread.last_session.replace("-", "").replace("_", "").isalnum():
        raise CannotResume("its session's id is not one that can be passed to a batch file")
    return Launch([program, *arguments], folder, f"Resuming {thread.id} in {agent.title}")


def hand_off(root: Folder, thread: Strand, agent_name: str, *, force: bool = False) -> Launch:
    """Start a new session on the thread. Its ask is copied to the journal, for when only the new log is in view."""
    program = _program((agent := taker(agent_name)).program)
    if thread.running and not force:
        raise InUse("an agent is at work on it in another terminal")
    place = _place(root)
    source = _log_of(place, thread)
    wanted = _folder_of(place, source) if source else thread.cwd
    folder = wanted if os.path.isdir(wanted) and place.holds(wanted) else place.root  # noqa: PTH112
    if not os.path.isdir(folder):  # noqa: PTH112
        raise HeedfulError(f"the folder {printable(mask(folder))} is gone; --print gives a hand-off to paste anywhere")
    room = 0 if _needs_a_shell(program) else MAX_PROMPT_BYTES
    prompt = handoff.within(room, thread, _reply(source, thread), [folder])
    journal.append(place, *keeping.copies(thread))
    moved = ", since its own folder is gone" * (folder != wanted)
    return Launch([program, *agent.start(prompt)[1:]], folder, f"Handing {thread.id} to {agent.title}{moved}")


def hand_off_text(root: Folder, thread: Strand) -> str:
    """The whole hand-off, to paste into an agent. Its ask is copied to the journal too."""
    place = _place(root)
    journal.append(place, *keeping.copies(thread))
    return handoff.whole(thread, _reply(_log_of(place, thread), thread), [place.root])


def session_folder(root: Folder, thread: Strand) -> str:
    """Where the session in which the thread last moved began, or nothing if its log is not among the project's."""
    place = _place(root)
    return _folder_of(place, source) if (source := _log_of(place, thread)) else ""


def taker(name: str) -> Agent:
    """The agent of this name, or whose program has it, if it is installed and takes a hand-off."""
    able = [agent for agent in AGENTS.values() if agent.takes_a_prompt]
    if not (agent := next((agent for agent in able if name.lower() in (agent.name, agent.program)), None)):
        names = ", ".join(agent.name for agent in able)
        raise HeedfulError(printable(f"{name!r} is no agent that takes a hand-off; use {names}"))
    if not _program(agent.program):
        raise HeedfulError(_missing(agent))
    return agent


def takers() -> list[Agent]:
    """The installed agents that take a hand-off."""
    return [agent for agent in AGENTS.values() if agent.takes_a_prompt and _program(agent.program) and agent.is_here()]


def _place(root: Folder) -> Project:
    return moves.followed(project_at(root), None, [])[0]


def _log_of(place: Project, thread: Strand) -> Source | None:
    if not (agent := AGENTS.get(thread.last_agent)):
        return None
    return next((s for s in agent.sessions(place, []) if agent.is_session(s, thread.last_session)), None)


def _folder_of(place: Project, source: Source) -> str:
    """Where the session began, which is where agents look for it. The thread's own folder follows every `cd`."""
    with suppress(*read_errors(source.path)):
        # A log may have been moved to another folder's place. But shop/web and shop-web share one place.
        named = peek(source)[0]
        return place.here(source.cwd if source.cwd and dashed(source.cwd) != dashed(named) else named)
    return ""


def _reply(source: Source | None, thread: Strand) -> str:
    """What the agent said in the thread's last turn that has any words. The thread itself holds only their end."""
    traces = {}
    if source:
        with suppress(*read_errors(source.path)):
            traces = read_traced(source, journal.empty()).traces or {}
    latest_first = (traces[id_][0].decode() for id_ in reversed(thread.ids) if id_ in traces)
    reply = next(filter(None, latest_first), thread.reply)
    # A plan is the work that is left, and of no use without its start. A mark may have followed it.
    most = _PLAN_CHARS if any(fact in _ON_A_PLAN for fact in thread.evidence[-2:]) else _REPLY_CHARS
    return reply if len(reply) <= most else f"…{reply[-most:]}"


def _program(name: str) -> str:
    """The program's absolute path. It is looked up before changing folder, since the PATH may have a relative entry."""
    found = shutil.which(name)
    return os.path.abspath(found) if found else ""  # noqa: PTH100


def _needs_a_shell(program: str) -> bool:
    """Windows runs a batch file, which is what npm installs, through cmd.exe."""
    return program.lower().endswith((".cmd", ".bat"))


def _missing(agent: Agent) -> str:
    return f"{agent.title} is not installed: `{agent.program}` is not on the PATH"
