"""What `peek_chat` shows: part of one chat, cut to a size limit, with directions for reading the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from heedful.chat.markup import tag, text
from heedful.focus.chats import Chat
from heedful.focus.lines import Item, id_of, lines, shortened, time_of, words_of
from heedful.focus.pages import Entry, Said
from heedful.focus.policy import Policy
from heedful.focus.queue import Rank

USUAL_COUNT = 20
MOST = 2_000
ROOM_CHARACTERS = 60_000
LONG_CHARACTERS = 1_000

Line = Entry | Said


@dataclass(frozen=True, slots=True)
class Peek:
    """A request to peek. `since`, `before` and `around` each hold a time or a message's id."""

    since: str | None = None
    before: str | None = None
    around: str | None = None
    limit: int | None = None

    @property
    def count(self) -> int:
        return min(self.limit or (MOST if self.since and not self.around else USUAL_COUNT), MOST)

    def catches_up(self, policy: Policy) -> bool:
        return not self.around and (self.since is not None or self.count > policy.page_messages)


@dataclass(frozen=True, slots=True)
class Side:
    """What was read in one direction, nearest first, and the line beyond it."""

    lines: Sequence[Line] = ()
    beyond: Line | None = None

    def first(self, count: int) -> "Side":
        return Side(self.lines[:count], self.lines[count]) if count < len(self.lines) else self


@dataclass(frozen=True, slots=True)
class Stretch:
    back: Side
    forward: Side
    centre: Line | None = None
    """The message that the peek is around. It is never shortened."""
    long: int | None = None
    """The length that other messages are shortened to."""

    @property
    def lines(self) -> list[Line]:
        return [*reversed(self.back.lines), *self.forward.lines]

    def most(self, item: Item) -> int | None:
        return None if item == self.centre else self.long

    def is_whole(self, item: Line) -> bool:
        return shortened(words_of(item), self.most(item)) == words_of(item)


def fit(stretch: Stretch, chat: Chat, policy: Policy, *, whole: bool) -> Stretch:
    """Shorten long messages, and then drop the farthest until the stretch fits.

    With `whole`, a stretch that already fits is left as it is.
    """
    small = policy.page_bytes < Policy().page_bytes

    def fullness(each: Stretch) -> float:
        written = render(each, chat)
        return len(written.encode()) / policy.page_bytes if small else len(written) / ROOM_CHARACTERS

    back, forward, centre = stretch.back, stretch.forward, stretch.centre
    if whole and fullness(stretch) <= 1:
        return stretch
    count = max(len(back.lines), len(forward.lines))
    while True:
        stretch = Stretch(back.first(count), forward.first(count), centre, LONG_CHARACTERS)
        if count <= 1 or (full := fullness(stretch)) <= 1:
            return stretch
        count = max(int(count / full**0.9) - 1, 1)


def caught_up(stretch: Stretch) -> list[Entry]:
    """The pending chatter that the stretch shows in full.

    A message that may have broken a turn is left out, since only a page can test it alone.
    """
    entries = [item for item in stretch.lines if isinstance(item, Entry) and stretch.is_whole(item)]
    return [e for e in entries if e.state == "pending" and e.rank is Rank.CHATTER and not (e.strikes or e.notice)]


def render(stretch: Stretch, chat: Chat) -> str:
    shown, earlier, later = stretch.lines, stretch.back.beyond, stretch.forward.beyond
    cut = [item for item in shown if not stretch.is_whole(item)]
    notes = [
        f"There are earlier messages: before={_name(shown[0])}" if earlier and shown else "",
        f"There are later messages: since={_name(later)}" if later else "",
        f"To read a cut message whole: around={_name(cut[-1])}, or its id" if cut else "",
    ]
    inner = [*lines(shown, stretch.most), *(tag("more", text(note)) for note in notes if note)]
    return tag("peek", inner or "No messages.", chat_id=chat.id, title=chat.title, pending=chat.queue.pending)


def _name(item: Line) -> str:
    """How a later peek can refer to this line: by its id, or else by its time. An edit has no id of its own."""
    edited_at = item.message.edited_at if isinstance(item, Entry) else None
    if (message_id := id_of(item)) and not edited_at:
        return message_id
    return datetime.fromtimestamp(edited_at or time_of(item), UTC).astimezone().isoformat(timespec="milliseconds")
