"""What a model may do about asks in one turn, and what becomes of those that it leaves.

A program that uses the library is trusted to reply as it likes. A model is not: it can loop, and it can say nothing.
So its replies are counted and its repeats are dropped. If it leaves an ask open twice, the asker is told that it
failed.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from heedful.chat.messages import Reply
from heedful.errors import HeedfulError
from heedful.focus.pages import Page

SPARE_REPLIES = 10
"""A turn may send each chat one reply for each ask, and this many more."""
BACKLOG = 40
"""With this many replies unsent, a chat gets no turn until half of them have gone."""
UNSENT = 100
DAILY_FILE_BYTES = 200_000_000
MISSES = 2
SHORT_PARKS = 3
LONG_PARK_S = 12 * 3600
FAIR_REPLIES = 2


@dataclass(slots=True)
class Conduct:
    follow_up_s: float = 0
    """How soon a chat gets another turn, if this one leaves an ask open there."""
    reminded: bool = False
    scheduled: int = 0
    asks: dict[str, set[int]] = field(default_factory=dict)
    """The `seq` of each ask that the turn has shown, by chat."""
    replies: Counter[str] = field(default_factory=Counter)
    said: set[Reply] = field(default_factory=set)
    """The replies sent since each chat's latest ask.

    Only those count as repeats, since a new ask may need the same words.
    """

    def saw(self, page: Page) -> None:
        asks = [entry.seq for entry in page.entries if entry.asks]
        # An ask that an outside agent left open counts against it only once a notice has reminded it.
        is_due = not self.follow_up_s or any(entry.notice for entry in page.entries)
        carried = [entry.seq for ask in page.asks for entry in ask.entries if is_due]
        self.asks.setdefault(page.chat, set()).update(asks, carried)
        if asks:
            self.said = {reply for reply in self.said if reply.chat != page.chat}

    def heard(self, reply: Reply, *, queued: bool) -> None:
        self.replies[reply.chat] += queued
        self.said.add(reply)

    def has_said_enough(self, chat: str) -> bool:
        return self.replies[chat] >= SPARE_REPLIES + len(self.asks.get(chat, ()))

    def check_room(self, chat: str, unsent: int) -> None:
        if self.has_said_enough(chat):
            raise HeedfulError(f"not sent: this turn has sent chat {chat} all that it may; stop now")
        if unsent >= UNSENT:
            raise HeedfulError(f"not sent: chat {chat} has {unsent} replies still waiting to go out")


def check_file_room(sent_bytes: int, reply: Reply) -> None:
    """Passing a file on takes a model few tokens, so the budget would not keep it from filling the disk."""
    if sent_bytes + sum(len(file.data) for file in reply.files) > DAILY_FILE_BYTES:
        raise HeedfulError(f"not sent: a chat gets {DAILY_FILE_BYTES // 10**6} MB of files in a day at most")


def check_park(parks: int, until: float, now: float) -> None:
    if parks >= SHORT_PARKS and until - now < LONG_PARK_S:
        hours = LONG_PARK_S // 3600
        raise HeedfulError(f"this ask was put off {parks} times; answer it, or put it off for {hours} hours or more")


class Unsent(NamedTuple):
    number: int
    asker: str | None
    from_mind: bool
    begun: bool


def next_reply(unsent: Sequence[Unsent]) -> Unsent:
    """Pick the reply to send next.

    Replies go in order, but if many are waiting for one person, replies to others and heedful's own notices go first.
    """
    counts = Counter(each.asker for each in unsent)

    def piles_up(each: Unsent) -> bool:
        return each.asker is not None and counts[each.asker] > FAIR_REPLIES

    passing: Iterable[Unsent] = (each for each in unsent if (each.asker or not each.from_mind) and not piles_up(each))
    first = next(iter(passing), unsent[0]) if piles_up(unsent[0]) else unsent[0]
    return next((each for each in unsent if each.begun), first)
