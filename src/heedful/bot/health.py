"""How one model is faring. Each has its own, so that one's failures neither stop another nor hide behind it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from heedful.focus.lanes import FEW, Call, Lanes
from heedful.focus.queue import back_off_s

log = logging.getLogger(__name__)

LONGEST_REST_S = 3600


@dataclass(slots=True)
class Health:
    lanes: Lanes
    on_rested: Callable[[], None]
    running: int = 0
    failures: int = 0
    """How many turns in a row have failed."""
    problem: str = ""
    """Why the latest one failed."""
    told: bool = False
    """The owners have heard of those failures."""
    failed_at: float = -1
    waiting: dict[Call, Callable[[], None]] = field(default_factory=dict)
    """The calls under way, each with a way to give it more time."""
    _rest: asyncio.TimerHandle | None = None

    @property
    def open_lanes(self) -> int:
        return 0 if self._rest else min(self.lanes.open, FEW) if self.failures else self.lanes.open

    @property
    def has_room(self) -> bool:
        return self.running < self.open_lanes

    def failed(self, rest_s: float, began: float, *, busy: bool = False) -> None:
        """Rest the model. For a while it gets only owners' turns, so that a thousand chats do not each try it."""
        loop = asyncio.get_running_loop()
        if began >= self.failed_at:  # Turns that fail together count once.
            self.failures, self.failed_at = self.failures + 1, loop.time()
            if busy:
                self.lanes.refused(self.running, loop.time())
        self.end_rest()
        rest_s = min(max(rest_s, back_off_s(self.failures)), LONGEST_REST_S)
        self._rest = loop.call_later(rest_s, self.end_rest)

    def end_rest(self) -> None:
        if self._rest:
            self._rest.cancel()
            self._rest = None
            self.on_rested()


class Watch:
    """What a turn reports of its model calls. This one ignores it all."""

    def asked(self) -> None:
        """The model is about to be called."""

    def heard(self) -> None:
        """Some of its answer has come."""

    def ended(self) -> None:
        """That call is over."""

    def progress(self, extra_s: float = 0) -> None:
        """The turn is still alive. `extra_s` is any time that heedful itself is about to take."""


class Stopwatch(Watch):
    """Holds one turn's calls to their deadline, and lets the lanes learn from them."""

    def __init__(self, health: Health, circle: str) -> None:
        self._health, self._now = health, asyncio.get_running_loop().time
        self._call: Call | None = None
        self.began, self.allowed_s = self._now(), health.lanes.allowed_s(circle)
        self.deadline = asyncio.timeout(self.allowed_s)

    @property
    def elapsed_s(self) -> float:
        return self._now() - self.began

    def asked(self) -> None:
        self.ended()
        self._call = self._health.lanes.asked(self._now())
        self._health.waiting[self._call] = self.progress

    def heard(self) -> None:
        if self._call and not self._call.heard:
            lanes, before = self._health.lanes, self._health.lanes.open
            lanes.heard(self._call, self._now())
            if lanes.open != before:
                log.debug("the model has %d lanes", lanes.open)

    def ended(self) -> None:
        if call := self._call:
            self._call = None
            del self._health.waiting[call]
            # A call has not hung while the server's queue ahead of it is moving.
            for behind in self._health.lanes.ended(call, self._now()):
                self._health.waiting[behind]()
        self.progress()

    def progress(self, extra_s: float = 0) -> None:
        # A call that has timed out still reports what it spent, after this deadline is past.
        with suppress(RuntimeError):
            self.deadline.reschedule(self._now() + self.allowed_s + extra_s)
