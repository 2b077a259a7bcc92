"""The ways to look at a project's threads. They differ only in how far back they read."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from heedful.errors import HeedfulError
from heedful.threads import Objective, Record, State, mask, printable
from heedful.threads.linking import link
from heedful.threads.reducer import CAP, project
from heedful.threads.thread import Thread
from heedful.transcripts import git, journal
from heedful.transcripts.projects import Folder, Project, is_a_minds, project_at
from heedful.transcripts.rows import Unreadable
from heedful.transcripts.running import running_sessions
from heedful.transcripts.sources import Source, find, find_inside, peek_cwd, problem, read_errors
from heedful.transcripts.window import BURST, EVERYTHING, STRETCH, Scope, Window

LIST_CAP = 20
"""How many threads of each status a list holds, unless everything is asked for."""


def from_log(
    root: Folder = ".",
    exclude_session: str | None = "",
    objectives: Iterable[Objective] | None = None,
    *,
    current_session: str | None = "",
    cap: int | None = CAP,
    now: float | None = None,
) -> State:
    """The state that orients an agent: the project's latest few sessions, its journal and git.

    Leave out a session that is only starting with `exclude_session`. Name one that is resuming, or was just compacted,
    as `current_session`: it is read however old it is, and its last thread is the current one.
    """
    return _state(
        project_at(root),
        BURST,
        cap,
        now,
        objectives=objectives or (),
        excluded=exclude_session or "",
        current=current_session or "",
    )


def list_threads(
    root: Folder = ".",
    *,
    everything: bool = False,
    current_session: str = "",
    now: float | None = None,
    parallel: bool = False,
) -> State:
    """The project's latest stretch of work, however many sessions it holds. `everything` lifts that and the caps.

    With `parallel` too, a long history is read by worker processes, so the main module must be safe to import.
    """
    scope, cap = (EVERYTHING, None) if everything else (STRETCH, LIST_CAP)
    return _state(project_at(root), scope, cap, now, current=current_session, parallel=parallel and everything)


def uncapped(root: Folder, scope: Scope) -> State:
    return _state(project_at(root), scope, None, None)


def everywhere(*, everything: bool = False, now: float | None = None) -> tuple[dict[str, State], list[str]]:
    """The state of each project by its root, the most recent first; and the logs whose project could not be told."""
    problems: list[str] = []
    by_cwd: dict[str, list[Source]] = {root: [] for root in journal.roots()}
    for source in find(None, problems):
        try:
            by_cwd.setdefault(peek_cwd(source), []).append(source)
        except read_errors(source.path) as error:
            problems.append(problem(source.path, error))
    by_root: dict[str, list[Source]] = {}
    for cwd, sources in by_cwd.items():
        if Path(cwd).is_absolute() and not is_a_minds(cwd):
            by_root.setdefault(project_at(cwd).root, []).extend(sources)
    scope, cap = (EVERYTHING, None) if everything else (STRETCH, LIST_CAP)
    states = {root: _state(project_at(root), scope, cap, now, found=found) for root, found in by_root.items()}
    newest = sorted(states, key=lambda root: max((thread.time for thread in states[root].threads), default=0))
    return {root: states[root] for root in reversed(newest)}, problems


def read_log(path: Folder, *, everything: bool = False) -> State:
    """One file alone, from any agent and any project, with no journal and no git."""
    from heedful.transcripts.reading import identify, read_session

    tail_bytes = None if everything else STRETCH.tail_bytes
    try:
        readings = [read_session(source, tail_bytes) for source in identify(Path(path))]
        threads = [thread for reading in readings for thread in reading.threads]
        if any(map(is_a_minds, {thread.cwd for thread in threads})):
            raise Unreadable("heedful's own bot ran this session, and those are never read")
    except read_errors(str(path)) as error:
        raise HeedfulError(printable(f"cannot read {problem(path, error)}")) from error
    history = link(threads, (fact for reading in readings for fact in reading.facts))
    return project(history, (), cap=None if everything else LIST_CAP)._replace(
        older=any(reading.cut for reading in readings),
        problems=tuple(printable(reading.problem) for reading in readings if reading.problem),
    )


def objectives_of(place: Project, problems: list[str], declared: list[Objective]) -> list[Objective]:
    """The journal's objectives, and memcode's."""
    objectives: dict[str, Objective] = {}
    for checkout in place.checkouts:
        if (path := Path(checkout, ".memcode", "state.db")).exists():
            from heedful.transcripts.databases import memcode_objectives

            try:
                objectives |= {o.id: o._replace(title=mask(o.title)) for o in memcode_objectives(str(path))}
            except Unreadable as error:
                problems.append(problem(path, error))
    return list((objectives | {objective.id: objective for objective in declared}).values())


def _state(
    place: Project,
    scope: Scope,
    cap: int | None,
    now: float | None,
    *,
    objectives: Iterable[Objective] = (),
    excluded: str = "",
    current: str = "",
    found: list[Source] | None = None,
    parallel: bool = False,
) -> State:
    now = time.time() if now is None else now
    problems: list[str] = []
    sources = [*(find(place, problems) if found is None else found), *find_inside(place, problems)]
    pinned = [source for source in sources if _is(source, current)] if current else []
    if current or excluded:
        sources = [source for source in sources if not _is(source, current) and not _is(source, excluded)]
    window = Window(place, scope, problems)
    if parallel:
        window.read_ahead(sources)
    window.fill(sources, pinned)
    marks, declared = journal.read(place, problems)
    facts = [*window.facts, *marks, *git.witness(place, window.threads, _still_kept(marks))]
    history, older = link(window.threads, facts), window.older
    del window  # With a long history, its cache is most of the memory in use.
    _close_kept(place, history, marks, now)
    if scope is not EVERYTHING:  # A thread that only the journal holds has its id as its key.
        history = [thread for thread in history if thread.key != thread.id or thread.unfinished] if marks else history
    running = running_sessions(history, now) - {current}
    objectives = [*objectives, *objectives_of(place, problems, declared)]
    state = project(history, objectives, cap=cap, running=running, current_session=current)
    return state._replace(older=older, problems=tuple(map(printable, problems)))


def _is(source: Source, session: str) -> bool:
    return source.session == (session[:8] if source.agent == "gemini" else session)


def _still_kept(marks: list[Record]) -> list[Record]:
    """The copies of asks whose threads the journal has not seen closed."""
    last = {mark.thread: mark.kind for mark in marks if mark.via != "model"}
    return [mark for mark in marks if mark.kind == "keep" and last.get(mark.thread) not in ("done", "drop", "merge")]


def _close_kept(place: Project, history: list[Thread], marks: list[Record], now: float) -> None:
    """Note that a kept thread was finished. Its copy would otherwise come back once that proof left the window."""
    if kept := {mark.thread for mark in _still_kept(marks)}:
        closings = [
            Record("drop" if thread.ending == "drop" else "done", time=now, thread=id_, via="seen")
            for thread in history
            if not thread.unfinished and not thread.ending.startswith("judged")
            for id_, _, _ in thread.messages
            if id_ in kept
        ]
        if closings:
            with suppress(HeedfulError):
                journal.append(place, *closings)
