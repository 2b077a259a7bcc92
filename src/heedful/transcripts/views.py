"""The ways to look at a project's threads. They differ only in how far back they read."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from heedful.agents import AGENTS
from heedful.agents.logs.files import Source, problem, read_errors
from heedful.agents.logs.rows import Unreadable
from heedful.errors import HeedfulError
from heedful.projects import Folder, Project, is_a_minds, project_at
from heedful.threads import Objective, Record, State, mask, printable
from heedful.threads.linking import link
from heedful.threads.reducer import CAP, project
from heedful.threads.thread import Thread
from heedful.transcripts import git, journal, keeping, moves
from heedful.transcripts.running import running_sessions
from heedful.transcripts.sources import Reading, find, find_inside, peek
from heedful.transcripts.window import BURST, EVERYTHING, STRETCH, Scope, Window

LIST_CAP = 20
"""How many threads of each status a list holds, unless everything is asked for."""
FADE_S = 14 * 86_400
"""A thread that nobody has touched or marked for this long leaves the default views."""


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
    """Every thread that the scope reads, faded or not."""
    return _state(project_at(root), scope, None, None, whole=True)


def everywhere(*, everything: bool = False) -> tuple[dict[str, State], list[str]]:
    """The state of each project by its root, the most recent first; and the logs whose project could not be told."""
    problems: list[str] = []
    scope, cap = (EVERYTHING, None) if everything else (STRETCH, LIST_CAP)
    states = {
        root: _state(project_at(root), scope, cap, None, found=found) for root, found in by_project(problems).items()
    }
    newest = sorted(states, key=lambda root: max((thread.time for thread in states[root].threads), default=0))
    return {root: states[root] for root in reversed(newest)}, problems


def by_project(problems: list[str]) -> dict[str, list[Source]]:
    """Every project's root, with its sessions."""
    by_cwd: dict[str, list[Source]] = {root: [] for root in journal.roots()}
    places = [Project(root, (), journal.former_roots(root)) for root in by_cwd]
    for source in find(None, problems):
        try:
            by_cwd.setdefault(peek(source)[0], []).append(source)
        except read_errors(source.path) as error:
            problems.append(problem(source.path, error))
    places.sort(key=lambda place: not Path(place.root).exists())
    by_root: dict[str, list[Source]] = {}
    for cwd, sources in by_cwd.items():
        if Path(cwd).is_absolute() and not is_a_minds(cwd):
            moved = (place.here(cwd) for place in places if place.here(cwd) != cwd and not Path(cwd).exists())
            cwd = next(moved, cwd)
            by_root.setdefault(project_at(cwd).root, []).extend(sources)
    return by_root


def read_log(path: Folder, *, everything: bool = False, judged: bool = False) -> State:
    """One file alone, from any agent and any project, with no marks and no git. `judged` uses a judge's verdicts."""
    readings = readings_of(Path(path), None if everything else STRETCH.tail_bytes, judged=judged)[1].values()
    history = link((t for read in readings for t in read.threads), (fact for read in readings for fact in read.facts))
    return project(history, (), cap=None if everything else LIST_CAP)._replace(
        older=any(reading.cut for reading in readings),
        problems=tuple(printable(reading.problem) for reading in readings if reading.problem),
    )


def readings_of(path: Path, tail_bytes: int | None, *, judged: bool) -> tuple[Project, dict[Source, Reading]]:
    """The sessions in a file, and the project whose journal holds the verdicts on them."""
    from heedful.transcripts.reading import identify, read_session

    def read(place: Project | None) -> dict[Source, Reading]:
        said = journal.read(place, [])._replace(asks=set(), splits={}) if place else journal.empty()
        return {source: read_session(source, said, tail_bytes) for source in sources}

    try:
        sources = identify(path)
        # The log's first rows nearly always name the right project, and then it is read only once.
        likely = _project_of(path, (peek(source)[0] for source in sources)) if judged else None
        readings = read(likely)
        folders = [thread.cwd for reading in readings.values() for thread in reading.threads]
        if any(map(is_a_minds, set(folders))):
            raise Unreadable("heedful's own bot ran this session, and those are never read")
        place = _project_of(path, folders)
        if likely and likely.root != place.root:
            readings = read(place)
    except read_errors(str(path)) as error:
        raise HeedfulError(printable(f"cannot read {problem(path, error)}")) from error
    return place, readings


def _project_of(log: Path, folders: Iterable[str]) -> Project:
    return project_at(next((cwd for cwd in folders if Path(cwd).is_absolute() and "\0" not in cwd), log.parent))


def objectives_of(place: Project, problems: list[str], declared: list[Objective]) -> list[Objective]:
    """The journal's objectives, and those that agents keep."""
    objectives: dict[str, Objective] = {}
    for checkout in place.checkouts:
        for agent in AGENTS.values():
            objectives |= {o.id: o._replace(title=mask(o.title)) for o in agent.objectives(checkout, problems)}
    return list((objectives | {objective.id: objective for objective in declared}).values())


class Survey(NamedTuple):
    place: Project
    said: journal.Journal
    window: Window
    threads: list[Thread]
    facts: list[Record]
    """The journal's marks, and what git reported."""

    def history(self) -> list[Thread]:
        own = (fact for reading in self.window.readings.values() for fact in reading.facts)
        return link(self.threads, [*own, *self.facts])


def survey(
    place: Project,
    scope: Scope,
    problems: list[str],
    *,
    excluded: str = "",
    current: str = "",
    found: list[Source] | None = None,
    parallel: bool = False,
    whole: bool = True,
) -> Survey:
    """Read a project's logs, journal and git.

    Unless `whole`, the threads past the window are left out, if none is open or was taken up by another session.
    """
    sources = find(place, problems) if found is None else found
    place, said = moves.followed(place, sources, problems)
    sources = [*(find(place, []) if place.former and found is None else sources), *find_inside(place, problems)]
    pinned = [source for source in sources if _is(source, current)] if current else []
    if current or excluded:
        sources = [source for source in sources if source not in pinned and not (excluded and _is(source, excluded))]
    window = Window(place, scope, said, problems)
    if parallel:
        window.read_ahead(sources)
    window.fill(sources, pinned)

    inside, beyond = list[Thread](), list[Thread]()
    for source, reading in window.readings.items():
        (beyond if source in window.beyond else inside).extend(reading.threads)
    still_open = [thread for thread in beyond if thread.unfinished]
    marks = [moves.record_here(mark, place) for mark in said.marks] if place.former else said.marks
    facts = [*marks, *git.witness(place, inside + (beyond if whole else still_open), keeping.still_kept(marks))]
    matter = whole or still_open or any(thread.leans == "claim" for thread in inside + beyond)
    return Survey(place, said, window, inside + beyond if matter else inside, facts)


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
    whole: bool = False,
) -> State:
    now = time.time() if now is None else now
    problems: list[str] = []
    seen = survey(
        place, scope, problems, excluded=excluded, current=current, found=found, parallel=parallel, whole=whole
    )
    place, said, window, history = seen.place, seen.said, seen.window, seen.history()
    beyond, headless = _sessions(window, window.beyond), _sessions(window, window.headless)
    older, unread = window.older, window.unread > now - FADE_S
    del window, seen  # With a long history, its cache is most of the memory in use.
    keeping.keep_up(place, history, said.marks, now)
    hidden, faded = 0, 0
    if scope is not EVERYTHING:  # A thread that only the journal holds has its id as its key.
        history = [thread for thread in history if thread.key != thread.id or thread.unfinished]
        if not whole:
            kept = {copy.thread for copy in keeping.still_kept(said.marks)}
            history, hidden, faded = _in_view(history, beyond, headless, kept, current, now)
    running = running_sessions(history, now) - {current}
    objectives = [*objectives, *objectives_of(place, problems, said.objectives)]
    state = project(history, objectives, cap=cap, running=running, scripted=headless, current_session=current)
    problems = list(map(printable, problems))
    return state._replace(older=older, problems=tuple(problems), beyond=hidden, faded=faded, unread=unread)


def _sessions(window: Window, sources: set[Source]) -> set[str]:
    return {thread.session for source in sources & window.readings.keys() for thread in window.readings[source].threads}


def _in_view(
    history: list[Thread], beyond: set[str], headless: set[str], kept: set[str], current: str, now: float
) -> tuple[list[Thread], int, int]:
    """The threads to show, how many unfinished ones lie beyond the window, and how many have faded.

    What the person parked or marked always shows. So does where they left off, however long ago, unless it is a guess.
    """
    shown, hidden, faded = [], 0, 0
    latest = max(history, key=lambda thread: (thread.last_session not in headless, thread.time), default=None)
    left_off = latest.last_session if latest else ""
    for thread in history:
        if not thread.unfinished:
            shown += [thread] * (thread.last_session not in beyond)
        elif thread.ending == "park" or thread.basis == "mark" or thread.id in kept or thread.last_session == current:
            shown.append(thread)
        elif now - FADE_S > thread.time > 1 and (thread.basis == "guess" or thread.last_session != left_off):
            faded += 1
        elif thread.last_session in beyond:
            hidden += 1
        else:
            shown.append(thread)
    return shown, hidden, faded


def _is(source: Source, session: str) -> bool:
    return AGENTS[source.agent].is_session(source, session)
