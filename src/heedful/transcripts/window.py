"""Choosing which sessions to read.

A project can have thousands of logs, and Codex does not even file them by project. So logs wait in a heap under their
file dates, which cost nothing to learn and are never too early. Only the one on top is peeked at, for its folder and
its true last moment, and only those that are still on top afterwards are read.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from heedful.threads import BURST_GAP, BURST_SESSIONS, Record
from heedful.threads.thread import Thread
from heedful.transcripts.cache import Cache
from heedful.transcripts.projects import Project
from heedful.transcripts.sources import Source, peek_cwd, peek_time, read_errors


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
        self.sources: list[Source] = []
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

    def _newest_first(self, sources: list[Source]) -> Iterator[tuple[Source, float]]:
        heap = [(-source.modified, False, source) for source in sources]
        heapq.heapify(heap)
        while heap:
            moment, peeked, source = heapq.heappop(heap)
            if peeked:
                yield source, -moment
            elif ended := self._peek(source):
                heapq.heappush(heap, (-ended, True, source))

    def _peek(self, source: Source) -> float | None:
        """When the session ended, if it is this project's."""
        key, stamp = f"?{source.path}{source.session}", (source.modified, source.size)
        if (known := self._cache.get(key, stamp)) is None:
            try:
                cwd = peek_cwd(source)
                known = cwd, self._holds(cwd) and peek_time(source)
            except read_errors(source.path) as error:
                self._name(source, error)
                return None
            self._cache.put(key, stamp, known)
        cwd, ended = known
        return (ended or source.modified or 1.0) if self._holds(cwd) else None

    def _holds(self, cwd: str) -> bool:
        if cwd not in self._held:
            self._held[cwd] = self._project.holds(cwd)
        return self._held[cwd]

    def _take(self, source: Source) -> list[Thread]:
        key, stamp = f"{source.path}{source.session}", (source.modified, source.size)
        if known := self._cache.get(key, stamp):
            threads, facts, cut = list(map(Thread._make, known[0])), list(map(Record._make, known[1])), known[2]
        else:
            from heedful.transcripts.reading import read_session

            try:
                threads, facts, cut = read_session(source, self._scope.tail_bytes, numbered=self._scope.numbered)
            except read_errors(source.path) as error:
                self._name(source, error)
                return []
            self._cache.put(key, stamp, (list(map(tuple, threads)), list(map(tuple, facts)), cut))
        self.threads += threads
        self.facts += facts
        self.sources.append(source)
        self.older |= cut
        return threads

    def _name(self, source: Source, error: Exception) -> None:
        self._problems.append(f"{source.path}: {getattr(error, 'strerror', None) or error}")
