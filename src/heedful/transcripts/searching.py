"""Searching all of a project's threads, or every project's."""

import time
from typing import NamedTuple

from heedful.agents.logs.files import Source
from heedful.errors import HeedfulError
from heedful.projects import Folder, project_at
from heedful.threads import Strand, printable
from heedful.threads.matching import Match, Search, Trace, words_in
from heedful.threads.reducer import project
from heedful.threads.thread import Thread
from heedful.transcripts import views
from heedful.transcripts.running import running_sessions
from heedful.transcripts.window import SEARCH

MAX_WORDS = 50


class Hit(NamedTuple):
    thread: Strand
    root: str
    matches: tuple[Match, ...]


class Found(NamedTuple):
    hits: list[Hit]
    total: int
    words: list[str]
    problems: list[str]


class _Searched(NamedTuple):
    root: str
    history: list[Thread]
    search: Search


def find(root: Folder | None, query: str, wanted: slice = slice(None), *, parallel: bool = False) -> Found:
    """The `wanted` ones of the threads that hold every word, the best first. With no root, of every project.

    With `parallel`, a long history is read by worker processes, so the main module must be safe to import.
    """
    if not 0 < len(words := words_in(query)) <= MAX_WORDS:
        raise HeedfulError(f"a search takes 1 to {MAX_WORDS} words")
    problems: list[str] = []
    places = views.by_project(problems).items() if root is None else [(root, None)]
    projects = [_searched(folder, sources, words, problems, parallel) for folder, sources in places]
    ranked = [
        (rank, thread, at) for at, each in enumerate(projects) for rank, thread in each.search.ranks(each.history)
    ]
    ranked.sort(key=lambda hit: (hit[0], -hit[1].time))
    shown = [(thread, at) for _, thread, at in ranked[wanted]]
    ids = {thread.id for thread, _ in shown}
    strands = {at: _strands(projects[at].history, ids) for at in {at for _, at in shown}}
    hits = [Hit(strands[at][thread.id], projects[at].root, projects[at].search.why(thread)) for thread, at in shown]
    return Found(hits, len(ranked), words, list(map(printable, problems)))


def _searched(
    root: Folder, sources: list[Source] | None, words: list[str], problems: list[str], parallel: bool
) -> _Searched:
    seen = views.survey(project_at(root), SEARCH, problems, found=sources, parallel=parallel)
    traces: dict[str, Trace] = {}
    for reading in seen.window.readings.values():
        for id_, trace in (reading.traces or {}).items():
            if id_ not in traces or len(trace[0]) > len(traces[id_][0]):  # A fork may have carried the turn on.
                traces[id_] = trace
    return _Searched(seen.place.root, seen.history(), Search(words, traces, seen.place.places))


def _strands(history: list[Thread], ids: set[str]) -> dict[str, Strand]:
    state = project(history, (), cap=None, running=running_sessions(history, time.time()), only=ids)
    return {strand.id: strand for strand in state.threads}
