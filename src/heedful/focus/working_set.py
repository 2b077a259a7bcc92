"""What a turn is told besides its page.

A mind keeps nothing from one turn to the next. The database is its memory, and each page comes with the part that it
is likely to need: the lines just before each ask, what the asks reply to, and the askers' own last exchanges. A DM is
one conversation, so there the room that is left goes to older lines. The rest is one search away, and so a year-old
circle costs what a new one does.

Everything that must be there gets at least its start. Then the room goes to whole texts, the nearest first.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from heedful.focus.chats import Chat
from heedful.focus.lines import Item, words_of
from heedful.focus.notes import Note
from heedful.focus.pages import Entry, Page, Ran, Said
from heedful.focus.paging import Lease, limit_in, sees_all
from heedful.focus.policy import Policy
from heedful.focus.queue import DAY_S, Rank
from heedful.focus.schedules import Parked, Schedule

LINES_BEFORE_ASK = 20
LINES_BEFORE_CHATTER = 8
ASKS_FOLLOWED = 6
"""If a page has more asks, only the first and last few get the lines before them, and each asker gets one exchange."""
EXCHANGES = 3
REPLY_DEPTH = 4
TOOL_RUNS = 6
ELSEWHERE = 5
LATELY_S = DAY_S
FILES_WITHIN = 10
"""A DM's latest file comes again for this many messages, since the next question is often about it."""
LINE_CHARACTERS = 25
"""What a line costs besides its words."""
BARE_AFTER = 2
"""After this many strikes, a page is shown with no working set, since that may be what breaks its turn."""


@dataclass(frozen=True, slots=True)
class Exchange:
    chat: Chat
    ask: Entry | None
    reply: Said


@dataclass(frozen=True, slots=True)
class WorkingSet:
    earlier: Sequence[Item] = ()
    cuts: Mapping[Item, int] = field(default_factory=dict)
    """The length to show, for those that do not fit whole."""
    has_more: bool = False
    """The chat has earlier talk than this."""
    files: Sequence[Entry] = ()
    """Earlier messages whose files are shown again."""
    notes: Sequence[Note] = ()
    more_notes: int = 0
    elsewhere: Sequence[Exchange] = ()
    local_times: Sequence[str] = ()
    """What time it is for the askers whose zones are noted."""
    schedules: Sequence[Schedule] = ()
    more_schedules: int = 0
    parked: Sequence[Parked] = ()


@dataclass(frozen=True, slots=True)
class Talk:
    """All that could come before a page. Each list has the latest first."""

    lines: Sequence[Entry]
    spare_lines: Sequence[Entry]
    since: float
    """The time of the earliest line, counting those on the page."""
    targets: Sequence[Item]
    """The messages that the page's asks reply to."""
    asks: Sequence[Entry]
    """Earlier asks by the page's askers."""
    answers: Sequence[Said]
    """The bot's answers to those earlier asks."""
    replies: Sequence[Said]
    runs: Sequence[Ran]


def room(policy: Policy) -> int:
    """The space for earlier talk, in characters. It shrinks in step with a small model's pages."""
    return policy.history_tokens * 4 * min(policy.page_bytes, 32_000) // 32_000


def asks_of(page: Page) -> list[Entry]:
    return sorted([*(e for ask in page.asks for e in ask.entries), *(e for e in page.entries if e.asks)], key=_seq)


def surrounded(asks: list[Entry]) -> list[Entry]:
    """The asks that come with the lines before them."""
    return asks if len(asks) <= ASKS_FOLLOWED else [*asks[:2], *asks[2 - ASKS_FOLLOWED :]]


def is_called_for(page: Page) -> bool:
    """Whether the page has anything but chatter."""
    return bool(page.asks) or any(entry.rank is not Rank.CHATTER for entry in page.entries)


def goes_bare(page: Page) -> bool:
    return any(entry.strikes >= BARE_AFTER for entry in page.entries)


def lines_before(page: Page, policy: Policy) -> tuple[int, int]:
    """How many lines must come before each ask, and how many may. A larger room brings more of both."""
    if not is_called_for(page):
        return LINES_BEFORE_CHATTER, LINES_BEFORE_CHATTER
    must = max(LINES_BEFORE_ASK, policy.history_tokens // 150)
    return LINES_BEFORE_ASK, max(must, policy.history_tokens // 15) if page.kind == "dm" else must


def takes_unread(page: Page, chat: Chat, turn: Lease, focus: str | None, now: float, policy: Policy) -> bool:
    """Whether chatter that is still pending may come before an ask. Not if an owner breaks into another chat's turn."""
    breaks_in = chat.id != focus and len(turn.visited) > 1 and not sees_all(focus, policy)
    return is_called_for(page) and limit_in(chat, turn, now, policy, bypass=breaks_in) is not Rank.OWNER


def can_be_pointed_at(entry: Entry, paused: bool) -> bool:
    """Whether this message may be shown as what an ask replies to. Neither a mute nor a reset hides it then."""
    return entry.state in ("settled", "cleared") or (entry.state == "pending" and not (paused or entry.strikes))


def is_recalled(entry: Entry, read_at: float | None, since: float, *, unread_too: bool) -> bool:
    """Whether this message may be shown as earlier talk.

    One that a mute cleared, or was read before a reset, may not.
    """
    if entry.notice:
        return False
    if entry.state == "pending":
        return entry.rank is Rank.CHATTER and unread_too and not entry.strikes
    return entry.state == "shown" or (entry.state == "settled" and (read_at or 0) > since)


def chosen(talk: Talk, size: int) -> dict[Item, int]:
    """The items to show, in order, each with the number of its characters to show."""
    asked_at = min([talk.since, *(ask.arrived_at for ask in talk.asks)])
    # A follow-up is most often about the asker's last exchange.
    near = [*talk.targets, *talk.answers[:1], *talk.asks[:1], *(run for run in talk.runs[:2] if run.at >= asked_at)]
    every = _in_order([*talk.targets, *talk.lines, *talk.asks, *talk.spare_lines, *talk.runs, *talk.replies][::-1])
    own: list[Said | Ran] = [*talk.replies, *talk.runs]
    must = {*talk.lines, *talk.asks, *talk.answers, *(each for each in own if each.at >= talk.since)}
    spare = every[::-1] if talk.spare_lines else []
    shown = _fitted(near, [item for item in reversed(every) if item in must], spare, size)
    return {item: shown[item] for item in every if item in shown}


def _fitted(near: Iterable[Item], needed: Iterable[Item], spare: Iterable[Item], size: int) -> dict[Item, int]:
    """How much to show of each. `near` and `needed` are all shown, and `spare` ones while they fit whole."""
    near = list(dict.fromkeys(near))
    kept = list(dict.fromkeys([*near, *needed]))
    start = max(40, min(300, size // 2 // max(len(kept), 1)))
    shown = {item: min(len(words_of(item)), start) for item in kept}
    size -= sum(shown.values()) + LINE_CHARACTERS * len(kept)
    for item in kept:
        # No single text may take all the space, or a pasted log would crowd out the answer to it.
        more = min(len(words_of(item)) - shown[item], max(size, 0) * (3 if item in near else 1) // 4)
        shown[item], size = shown[item] + more, size - more
    for item in kept:
        more = min(len(words_of(item)) - shown[item], max(size, 0))
        shown[item], size = shown[item] + more, size - more
    for item in spare:
        if item not in shown:
            if (size := size - len(words_of(item)) - LINE_CHARACTERS) < 0:
                break
            shown[item] = len(words_of(item))
    return shown


def files_again(page: Page, recent: Sequence[Entry], targets: Sequence[Item], now: float) -> list[Entry]:
    """The earlier files to show again, if the asks bring none of their own.

    That is a file that they reply to, or else the latest file or album in `recent` or the open asks.
    """

    def has_file(entry: Entry) -> bool:
        return any(file.is_opened for file in entry.message.attachments)

    on_page = {entry.seq for entry in page.entries}
    if any(has_file(entry) for entry in page.entries if entry.asks):
        return []
    replied_to = {ask.message.reply_to for ask in page.entries if ask.asks}
    if pointed_at := [e for e in targets if isinstance(e, Entry) and e.message.id in replied_to and has_file(e)]:
        return pointed_at[:1]
    earlier = sorted({*recent, *asks_of(page)}, key=_seq)
    found = [e for e in earlier if has_file(e) and e.seq not in on_page]
    found = [e for e in found if now - e.arrived_at < LATELY_S or e.outcome == "open"]
    return [e for e in found if e is found[-1] or (e.message.album and e.message.album == found[-1].message.album)]


def _in_order(items: Iterable[Item]) -> list[Item]:
    def place(item: Item) -> tuple[float, int, int]:
        if isinstance(item, Entry):
            return item.arrived_at, 0, item.seq
        return item.at, 1 if isinstance(item, Ran) else 2, 0

    return sorted(items, key=place)


def _seq(entry: Entry) -> int:
    return entry.seq
