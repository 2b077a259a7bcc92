"""Looking back: searching a circle, and reading a stretch of one chat."""

from collections.abc import Collection

from heedful.chat.messages import clean
from heedful.errors import HeedfulError
from heedful.focus import dates, findings, peeks
from heedful.focus.chats import Chat
from heedful.focus.pages import Entry, Said
from heedful.focus.paging import Lease
from heedful.focus.peeks import Peek, Side, Stretch
from heedful.inbox import lookup, paging
from heedful.store import chats, messages
from heedful.store.database import Tx
from heedful.store.views import search as searching
from heedful.store.views import stretch as reading
from heedful.store.views.stretch import Mark

HITS = 20
BATCHES = 12
"""How much of the index's backlog a mind's search waits for. This many batches take about a second."""
PLACES = 'a message id, an ISO date or time, "today", "yesterday 14:00" or "2h"'


def hits(tx: Tx, circle: str, query: str, chat: str | None) -> list[Entry | Said]:
    found, _ = searching.search(tx, circle, query, _within(tx, circle, chat))
    return [each.item for each in sorted(found[:HITS], key=lambda each: each.place)]


def search(tx: Tx, circle: str, query: str, chat: str | None, room: int, but: Collection[int], indexed: bool) -> str:
    room = min(room, tx.policy.page_bytes)
    found, more = searching.search(tx, circle, query, _within(tx, circle, chat), room, but)
    titles = chats.titles(tx, {each.chat for each in found})
    return findings.render(found, titles, room, more=more, unfinished=not indexed)


def _within(tx: Tx, circle: str, chat: str | None) -> str | None:
    return None if chat is None else lookup.resolve(tx, circle, chat, lock=False).id


def peek(tx: Tx, turn: Lease, target: str, wish: Peek) -> str:
    """Catching up on a chat in view shows its pending chatter, as a page does. Any other peek changes nothing."""
    catching_up = wish.catches_up(tx.policy)
    chat = lookup.resolve(tx, turn.circle, target, sight=True, lock=catching_up)
    stretch = peeks.fit(_read(tx, chat.id, wish), chat, tx.policy, whole=catching_up or wish.limit == 1)
    if catching_up and chat.id in turn.in_view and chat.circle == turn.circle and (taken := peeks.caught_up(stretch)):
        _show(tx, turn, chat, taken)
    return peeks.render(stretch, chat)


def _show(tx: Tx, turn: Lease, chat: Chat, taken: list[Entry]) -> None:
    messages.show(tx, turn.id, taken)
    chat.queue.take(entry.rank for entry in taken)
    if not chat.queue.pending:
        chat.queue.clear_chatter()
    chat.shown_seq = max(chat.shown_seq, *(entry.seq for entry in taken))
    chats.save(tx, chat, wake=False)


def _read(tx: Tx, chat: str, wish: Peek) -> Stretch:
    def side(start: Mark | None, end: Mark | None, count: int, *, forward: bool) -> Side:
        found, beyond = reading.read(tx, chat, start, end, count, forward=forward)
        return Side(paging.unless_held(tx, found), next(iter(paging.unless_held(tx, [beyond] if beyond else [])), None))

    since = _mark(tx, chat, wish.since) if wish.since else None
    before = _mark(tx, chat, wish.before) if wish.before else None
    if wish.around:
        centre, half = _mark(tx, chat, wish.around, edited=True), wish.count // 2
        back, forward = side(since, centre, half, forward=False), side(centre, before, wish.count - half, forward=True)
        return Stretch(back, forward, centre.item)
    if since and before and (since.seq, since.at) > (before.seq, before.at):
        raise HeedfulError("since must be earlier than before")
    if since:
        return Stretch(Side(), side(since, before, wish.count, forward=True))
    return Stretch(side(None, before, wish.count, forward=False), Side())


def _mark(tx: Tx, chat: str, place: str, *, edited: bool = False) -> Mark:
    place = clean(place).strip()
    message_id = place.strip("[]#")
    if mark := reading.at_message(tx, chat, message_id, edited=edited, scan=False):
        return mark
    if (at := dates.moment(place, tx.now)) is not None:
        return reading.at_time(tx, chat, at)
    if message_id and (mark := reading.at_message(tx, chat, message_id, edited=edited, scan=True)):
        return mark
    raise HeedfulError(f"{place[:80]!r} is no time, and no message of chat {chat}; give {PLACES}")
