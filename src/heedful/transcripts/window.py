"""Choosing which sessions to read.

A project can have thousands of logs, and Codex does not even file them by project. So logs wait in a heap under their
file dates, which cost nothing to learn and are never too early. Only the one on top is peeked at, for its folder and
its true last moment, and only those that are still on top afterwards are read.
"""

import heapq
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

from heedful.threads import BURST_GAP, BURST_SESSIONS, Record
from heedful.threads.thread import Thread
from heedful.transcripts.cache import Cache
from heedful.transcripts.projects import Project
from heedful.transcripts.sources import Source, peek_cwd, peek_time, problem, read_errors

WORTH_WORKERS_BYTES = 96 << 20
_MOST_WORKERS = 8
_Cached = tuple[list[tuple[Any, ...]], list[tuple[Any, ...]], bool, str]


class Scope(NamedTuple):
    name: str
    sessions: float
    gap_s: float
    tail_bytes: int | None
    """A larger log is read from near its end."""
    numbered: bool = True
    """Whether lines are counted even then, which takes a pass over the whole file."""


BURST = Scope("burst", BURST_SESSIONS, BURST_GAP.total_seconds(), 4 << 20, numbered=False)
STRETCH = Scope("stretch", float("inf"), BURST_GAP.total_seconds(), 64 << 20)
EVERYTHING = Scope("everything", float("inf"), float("inf"), None)


class Window:
    """The threads and facts of the sessions that have been taken in."""

    def __init__(self, project: Project, scope: Scope, problems: list[str]) -> None:
        self.threads: list[Thread] = []
        self.facts: list[Record] = []
        self.older = False
        self._project = project
        self._scope = scope
        self._problems = problems
        self._cache = Cache(f"{project.key}.{scope.name}")
        self._held: dict[str, bool] = {}

    def fill(self, sources: list[Source], pinned: list[Source]) -> None:
        """Take the pinned sessions, then the latest however old, then others while the stretch of work lasts."""
        for source, _ in self._newest_first(pinned):
            self._take(source)
        taken, earliest = 0, float("inf")
        for source, ended in self._newest_first(sources):
            if taken and (taken >= self._scope.sessions or earliest - ended > self._scope.gap_s):
                self.older = True
                break
            if threads := self._take(source):
                taken += 1
                earliest = min(earliest, ended, *(thread.started for thread in threads if thread.started > 1))
        self._cache.save()

    def read_ahead(self, sources: list[Source]) -> None:
        """Read a long history on every core, into the cache. What fails here is read again, and named, by `fill`."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        unread = [source for source in sources if not self._cache.get(*_entry(source)) and self._is_ours(source)]
        workers = min(cores, _MOST_WORKERS, len(unread))
        if workers < 2 or sum(source.size for source in unread if source.agent != "opencode") < WORTH_WORKERS_BYTES:
            return
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        context = multiprocessing.get_context("spawn")
        with (
            suppress(OSError, NotImplementedError, BrokenExecutor),
            ProcessPoolExecutor(workers, context, _prepare_worker) as pool,
        ):
            results = pool.map(_try_read, unread, repeat(self._scope), chunksize=len(unread) // (16 * workers) + 1)
            for source, known in zip(unread, results, strict=True):
                if known:
                    self._cache.put(*_entry(source), known)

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
            cwd, ended = self._peeked(source)
        except read_errors(source.path) as error:
            self._name(source, error)
            return None
        return (ended or source.modified or 1.0) if self._holds(cwd) else None

    def _peeked(self, source: Source) -> tuple[str, float]:
        key, stamp = _entry(source)
        known: tuple[str, float] | None = self._cache.get(f"?{key}", stamp)
        if known is None:
            cwd = peek_cwd(source)
            known = cwd, self._holds(cwd) and peek_time(source)
            self._cache.put(f"?{key}", stamp, known)
        return known

    def _holds(self, cwd: str) -> bool:
        if cwd not in self._held:
            self._held[cwd] = self._project.holds(cwd)
        return self._held[cwd]

    def _take(self, source: Source) -> list[Thread]:
        if not (known := self._cache.get(*_entry(source))):
            try:
                known = _read(source, self._scope)
            except read_errors(source.path) as error:
                self._name(source, error)
                return []
            self._cache.put(*_entry(source), known)
        packed, facts, cut, damage = known
        self.threads += (threads := list(map(Thread._make, packed)))
        self.facts += map(Record._make, facts)
        self.older |= cut
        if damage:
            self._problems.append(damage)
        return threads

    def _name(self, source: Source, error: Exception) -> None:
        self._problems.append(problem(source.path, error))


def _entry(source: Source) -> tuple[str, tuple[float, int]]:
    """A log's key and stamp in the cache."""
    return source.path + source.session, (source.modified, source.size)


def _read(source: Source, scope: Scope) -> _Cached:
    from heedful.transcripts.reading import read_session

    threads, facts, cut, damage = read_session(source, scope.tail_bytes, numbered=scope.numbered)
    return list(map(tuple, threads)), list(map(tuple, facts)), cut, damage


def _try_read(source: Source, scope: Scope) -> _Cached | None:
    with suppress(*read_errors(source.path)):
        return _read(source, scope)
    return None


def _prepare_worker() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops handing out work.
