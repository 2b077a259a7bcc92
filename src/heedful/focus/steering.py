"""The checks on a mind during a turn: queue notices, the stop guard and the idle-sleep alert."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from heedful.focus.chats import Chat
from heedful.focus.paging import sees_all
from heedful.focus.policy import Policy

WASTED_STEPS = 8
PROSE_STREAK = 2
"""After a mind ignores this many reminders in a row, it is taken to answer in prose. More would double its bill."""


def to_tell(due: Iterable[Chat], focus: str | None, insist: bool, now: float, policy: Policy) -> list[Chat]:
    """The queued chats that the mind should hear of now. Telling it starts their debounce."""
    told = []
    for chat in () if sees_all(focus, policy) else due:
        queue = chat.queue
        changed = queue.pending != queue.last_pending_count or now - queue.last_injected_at >= policy.notice_s
        if chat.id != focus and (insist or changed):
            queue.told(now)
            told.append(chat)
    return told


class Stop(Enum):
    ALLOW = auto()
    REJECT = auto()
    """Other chats wait, or asks are open."""
    REMIND = auto()
    """Someone asked, and was sent nothing."""


class Wake(Enum):
    QUIETLY = auto()
    ALERT = auto()
    END = auto()


@dataclass(slots=True)
class Guard:
    policy: Policy
    rejections: int = 0
    reminded: bool = False
    wasted_steps: int = 0
    idle_sleeps: int = 0
    idle_sleeps_queued: int = 0

    @classmethod
    def for_agent(cls, policy: Policy) -> Self:
        """The guard for an outside agent. It always steers itself, since no engine can wake it once it has stopped."""
        return cls(replace(policy, focus_enabled=True, steering="model"))

    @property
    def minds_the_queue(self) -> bool:
        """Whether the mind is told of the other chats, and is held to them before it stops."""
        return self.policy.model_steers

    def may_end_on(self, calls: int, closing_calls: int) -> bool:
        """Whether the turn may end after these calls.

        A reply usually ends it, and another request would double the bill.
        """
        return calls == closing_calls and not self.minds_the_queue

    def at_stop(self, *, unanswered: bool, queued: bool, owed: bool) -> Stop:
        """`unanswered` is about what this turn showed; `queued` and `owed` are about the whole circle."""
        if self.rejections >= self.policy.stop_rejections:
            return Stop.ALLOW
        if unanswered and self.remind():
            self.rejections += 1
            return Stop.REMIND
        if self.minds_the_queue and (queued or owed):
            self.rejections += 1
            return Stop.REJECT
        return Stop.ALLOW

    def remind(self) -> bool:
        """Use the turn's one reminder. Returns False if it has been used already."""
        first, self.reminded = not self.reminded, True
        return first

    def stepped(self, *, wasted: bool) -> None:
        """Count a step. It is wasted if every call in it failed or was a repeat."""
        self.wasted_steps = self.wasted_steps + 1 if wasted else 0

    @property
    def loops(self) -> bool:
        return self.wasted_steps >= WASTED_STEPS

    def slept(self, *, idle: bool, queued: bool) -> Wake:
        """A sleep is idle if nothing came for the focus meanwhile."""
        self.idle_sleeps = self.idle_sleeps + 1 if idle else 0
        self.idle_sleeps_queued = self.idle_sleeps_queued + 1 if idle and queued else 0
        if self.idle_sleeps >= 2 * self.policy.idle_sleeps:
            return Wake.END
        return Wake.ALERT if self.idle_sleeps_queued == self.policy.idle_sleeps else Wake.QUIETLY
