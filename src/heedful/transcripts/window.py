"""Choosing which sessions to read.

A project can have thousands of logs, and some agents do not even file them by project. So logs wait in a heap under
their file dates, which cost nothing to learn and are never too early. Only the one on top is peeked at, for its folder
and its true last moment, and only those that are still on top afterwards are read.

A window hides nothing silently. So some sessions beyond it are read as well, to count what is open there.
"""

import heapq
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

from heedful.agents import AGENTS
from heedful.agents.logs.files import Source, problem, read_errors
from heedful.projects import Project
from heedful.threads import BURST_GAP, BURST_SESSIONS, Record
from heedful.threads.thread import Thread
from heedful.transcripts.cache import Cache
from heedful.transcripts.journal import Journal
from heedful.transcripts.moves import record_here, thread_here
from heedful.transcripts.sources import Reading, peek

WORTH_WORKERS_BYTES = 32 << 20
_MOST_WORKERS = 8
GC_THRESHOLD = 100_000
"""For a process that reads logs. They make many objects and few cycles, so frequent collections only take time."""
HEADLESS_SESSIONS = 20
"""Headless sessions have a limit of their own, which is this much higher than a window's limit on other sessions."""
BEYOND_SESSIONS, BEYOND_BYTES = 25, 32 << 20
"""How far past a window to look."""
_Cached = tuple[Any, ...]
"""The journal's stamp for a session, then its reading in plain tuples."""


class Scope(NamedTuple):
    name: str
    sessions: float
    gap_s: float
    tail_bytes: int | None
    """A larger log is read from near its end."""
    numbered: bool = True
    """Whether a log that is read from near its end gets line numbers, which takes a pass over the whole file."""
    traced: bool = False
    """Whether readings have their traces, which are large and so have a cache of their own."""


BURST = Scope("burst", BURST_SESSIONS, BURST_GAP.total_seconds(), 4 << 20, numbered=False)
STRETCH = Scope("stretch", float("inf"), BURST_GAP.total_seconds(), 64 << 20)
EVERYTHING = Scope("everything", float("inf"), float("inf"), None)
SEARCH = EVERYTHING._replace(traced=True)


class Window:
    """The sessions that have been read, in the window and beyond it."""

    def __init__(self, project: Project, scope: Scope, said: Journal, problems: list[str]) -> None:
        self.readings: dict[Source, Reading] = {}
        self.beyond: set[Source] = set()
        self.headless: set[Source] = set()
        self.older = False
        self.unread = 0.0
        """When the latest session that was not read ended."""
        self._project = project
        self._scope = scope
        self._said = said
        self._problems = problems
        self._cache = Cache(f"{project.key}.{scope.name}")
        self._traces = Cache(f"{project.key}.traces") if scope.traced else None
        self._held: dict[str, bool] = {}

    def fill(self, sources: list[Source], pinned: list[Source]) -> None:
        """Take the pinned sessions, then the latest however old, then others while the stretch of work lasts."""
        for source, _ in self._newest_first(pinned):
            self._take(source, self._problems)
        waiting, scope = self._newest_first(sources), self._scope
        taken, headless, earliest = 0, 0, float("inf")
        for source, ended in waiting:
            if taken and (taken >= scope.sessions or earliest - ended > scope.gap_s):
                self.older = True
                self._look_beyond(chain([(source, ended)], waiting))
                break
            if source in self.headless:
                if (headless := headless + 1) <= HEADLESS_SESSIONS + scope.sessions:
                    self._take(source, self._problems)
                else:
                    self.older, self.unread = True, self.unread or ended
            elif threads := self._take(source, self._problems):
                taken += 1
                earliest = min(earliest, ended, *(thread.started for thread in threads if thread.started > 1))
        self._cache.save()
        if self._traces:
            self._traces.save()

    def _look_beyond(self, waiting: Iterator[tuple[Source, float]]) -> None:
        room = BEYOND_BYTES
        for source, ended in waiting:
            if len(self.beyond) == BEYOND_SESSIONS or room <= 0:
                self.unread = self.unread or ended
                return
            self._take(source, [])
            self.beyond.add(source)
            room -= min(source.size, self._scope.tail_bytes or source.size)

    def read_ahead(self, sources: list[Source]) -> None:
        """Read a long history on every core, into the cache. What fails here is read again, and named, by `fill`."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        unread = [source for source in sources if not self._cached(source) and self._is_ours(source)]
        workers = min(cores, _MOST_WORKERS, len(unread))
        if workers < 2 or sum(source.size for source in unread) < WORTH_WORKERS_BYTES:
            return
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        context = multiprocessing.get_context("spawn")
        with (
            suppress(OSError, NotImplementedError, BrokenExecutor),
            ProcessPoolExecutor(workers, context, _prepare_worker) as pool,
        ):
            share = len(unread) // (16 * workers) + 1
            results = pool.map(_try_read, unread, repeat(self._scope), repeat(self._said), chunksize=share)
            for source, known in zip(unread, results, strict=True):
                if known:
                    self._put(source, known)

    def _is_ours(self, source: Source) -> bool:
        with suppress(*read_errors(source.path)):
            return self._holds(self._peeked(source)[0])
        return False

    def _newest_first(self, sources: list[Source]) -> Iterator[tuple[Source, float]]:
        heap = [(-source.modified, False, source) for source in sources]
        heapq.heapify(heap)
        while heap:
            moment, peeked, source = heapq.heappop(heap)
            if peeked:
                yield source, -moment
            elif ended := self._ended(source):
                heapq.heappush(heap, (-ended, True, source))

    def _ended(self, source: Source) -> float | None:
        """When the session ended, if it is this project's."""
        try:
            cwd, headless, ended = self._peeked(source)
        except read_errors(source.path) as error:
            self._problems.append(problem(source.path, error))
            return None
        if headless:
            self.headless.add(source)
        return (ended or source.modified or 1.0) if self._holds(cwd) else None

    def _peeked(self, source: Source) -> tuple[str, bool, float]:
        key, stamp = _entry(source)
        known: tuple[str, bool, float] | None = self._cache.get(f"?{key}", stamp)
        if known is None:
            cwd, headless = peek(source)
            known = cwd, headless, self._holds(cwd) and AGENTS[source.agent].last_moved(source)
            self._cache.put(f"?{key}", stamp, known)
        return known

    def _holds(self, cwd: str) -> bool:
        if cwd not in self._held:
            self._held[cwd] = self._project.holds(cwd)
        return self._held[cwd]

    def _cached(self, source: Source) -> _Cached | None:
        known: _Cached | None = self._cache.get(*_entry(source))
        if not known or known[0] != self._said.stamp(known[3]):
            return None
        if not self._traces:
            return known
        return None if (traces := self._traces.get(*_entry(source))) is None else (*known[:-1], traces)

    def _put(self, source: Source, known: _Cached) -> None:
        self._cache.put(*_entry(source), (*known[:-1], None))
        if self._traces:
            self._traces.put(*_entry(source), known[-1])

    def _take(self, source: Source, problems: list[str]) -> list[Thread]:
        if not (known := self._cached(source)):
            try:
                known = _read(source, self._scope, self._said)
            except read_errors(source.path) as error:
                problems.append(problem(source.path, error))
                return []
            self._put(source, known)
        threads, facts = list(map(Thread._make, known[1])), list(map(Record._make, known[2]))
        if self._project.former:
            threads = [thread_here(thread, self._project) for thread in threads]
            facts = [record_here(fact, self._project) for fact in facts]
        reading = self.readings[source] = Reading(threads, facts, *known[3:])
        self.older |= reading.cut
        problems += filter(None, [reading.problem])
        return threads


def _entry(source: Source) -> tuple[str, tuple[float, int, int]]:
    """A log's key and stamp in the cache."""
    return source.path + source.session, (source.modified, source.size, source.revision)


def _read(source: Source, scope: Scope, said: Journal) -> _Cached:
    from heedful.transcripts.reading import read_session, read_traced

    if scope.traced:
        reading = read_traced(source, said)
    else:
        reading = read_session(source, said, scope.tail_bytes, numbered=scope.numbered)
    return said.stamp(reading.ids), list(map(tuple, reading.threads)), list(map(tuple, reading.facts)), *reading[2:]


def _try_read(source: Source, scope: Scope, said: Journal) -> _Cached | None:
    with suppress(*read_errors(source.path)):
        return _read(source, scope, said)
    return None


def _prepare_worker() -> None:
    import gc
    import signal

    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops handing out work.
