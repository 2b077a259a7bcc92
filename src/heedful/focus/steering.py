"""What keeps a mind honest within a turn: queue notices, the stop guard and the idle-sleep alert."""

from dataclasses import dataclass
from enum import Enum, auto

from heedful.focus.policy import Policy
from heedful.focus.queue import Queue


def notice_due(queue: Queue, now: float, policy: Policy) -> bool:
    return queue.pending != queue.last_pending_count or now - queue.last_injected_at >= policy.notice_s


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
    idle_sleeps: int = 0
    idle_sleeps_queued: int = 0

    def at_stop(self, *, unanswered: bool, queued: bool, owed: bool) -> Stop:
        """`unanswered` is about what this turn showed; `queued` and `owed` are about the whole circle."""
        if self.rejections >= self.policy.stop_rejections:
            return Stop.ALLOW
        if unanswered and not self.reminded:
            self.reminded = True
            self.rejections += 1
            return Stop.REMIND
        if self.policy.model_steers and (queued or owed):
            self.rejections += 1
            return Stop.REJECT
        return Stop.ALLOW

    def slept(self, *, idle: bool, queued: bool) -> Wake:
        """A sleep is idle if nothing came for the focus meanwhile."""
        self.idle_sleeps = self.idle_sleeps + 1 if idle else 0
        self.idle_sleeps_queued = self.idle_sleeps_queued + 1 if idle and queued else 0
        if self.idle_sleeps >= 2 * self.policy.idle_sleeps:
            return Wake.END
        return Wake.ALERT if self.idle_sleeps_queued == self.policy.idle_sleeps else Wake.QUIETLY
