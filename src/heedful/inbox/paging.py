"""Taking pages out of a queue, for a turn to show."""

from dataclasses import replace

from heedful.focus import paging as rules
from heedful.focus.budget import unless_paused
from heedful.focus.chats import Chat, Circle
from heedful.focus.pages import Entry, Page, Said, fill, loudest, others_first
from heedful.focus.paging import Around, Lease, Room, Show
from heedful.focus.queue import Rank
from heedful.focus.steering import to_tell
from heedful.inbox import jobs, lookup
from heedful.store import asks, bot_state, chats, circles, messages, outbox, shortlist, tool_runs
from heedful.store.database import Tx

CHATS_AT_ONCE = 20


def show(tx: Tx, turn: Lease, what: Show | None, first: str = "") -> list[Page]:
    """Take the pages that `what` calls for. If that is every due chat, `first` goes first so that it is sure to fit."""
    if what is None:
        return []
    room, pages = Room(tx.policy.page_messages, tx.policy.page_bytes), []
    for chat in [what.chat] if what.chat else sorted(due(tx, turn), key=lambda chat: chat.id != first):
        if what.newest:
            chat.queue.catch_up()
        if room.admits(chat) and (page := _page(tx, turn, chat, room, what.bypass)):
            room.take(chat, page)
            pages.append(page)
    return pages


def _page(tx: Tx, turn: Lease, chat: Chat, room: Room, bypass: bool) -> Page | None:
    limit = rules.limit_in(chat, turn, tx.now, tx.policy, bypass=bypass)
    found: list[Entry] = []
    for read in rules.reads(chat, limit):
        found += messages.pending(tx, chat.id, read, room.count - len(found)) if len(found) < room.count else []
    if turn.visited:  # Messages that may have broken a turn wait for a turn of their own.
        found = [entry for entry in found if not entry.strikes]
    if not (taken := fill(found, room.count, room.size)):
        return None
    if sum(entry.rank is Rank.ADDRESSED for entry in taken) < chat.queue.addressed and (loud := loudest(found)):
        # Not all the asks fit, and one person's would crowd out the others'.
        others = messages.asks_of_others(tx, chat.id, loud, room.count)
        others = [entry for entry in others if not (turn.visited and entry.strikes)]
        taken = fill(others_first(found, others), room.count, room.size)
    earlier = [entry.first_turn for entry in taken if entry.first_turn]
    carries_asks = jobs.reopen(tx, chat.id, taken) or (chat.shown_seq and chat.id not in turn.visited)
    page = Page(
        chat.id,
        chat.title,
        chat.kind,
        tuple(taken),
        chat.queue.owner if limit is Rank.OWNER else chat.queue.pending,
        outbox.already_sent(tx, turn.circle, min(earlier), chat.id) if earlier else (),
        asks.still_open(tx, chat.id) if carries_asks else (),
        tool_runs.between(tx, turn.circle, min(earlier), turn.id) if earlier else (),
    )
    messages.show(tx, turn.id, taken)
    asks.open_(tx, taken)
    rules.shown(chat, taken, limit, tx.now, tx.policy)
    chats.save(tx, chat, wake=False)
    return page


def due(tx: Tx, turn: Lease, *, lock: bool = True) -> list[Chat]:
    """The circle's chats that are due or in their debounce, best first."""
    found = shortlist.in_line(tx, turn.circle, turn.limit, tx.now + tx.policy.debounce_s, CHATS_AT_ONCE)
    if not (lock and found and tx.crowded):
        return found
    # Lock them in order of id, as intake does, or the two could deadlock.
    locked = chats.lock(tx, [chat.id for chat in found])
    return [locked[chat.id] for chat in found]


def _held(tx: Tx, turn: Lease, *, lock: bool = True) -> tuple[Circle, Lease]:
    """Check that the turn still holds its circle, and apply any pause to it at once."""
    circle, (paused, _) = circles.held(tx, turn.circle, turn.id, lock=lock), bot_state.standing(tx)
    return circle, replace(turn, limit=unless_paused(turn.limit, paused))


def _around(tx: Tx, turn: Lease, circle: Circle, *, asks_matter: bool = True) -> Around:
    focus = chats.get(tx, circle.focus, lock=False) if circle.focus else None
    written_since = bool(focus and messages.last_seq(tx, focus.id) > focus.shown_seq)
    in_view = "" if rules.sees_all(circle.focus, tx.policy) else circle.focus or ""
    waiting = due(tx, turn, lock=False)
    since = rules.yielding_since(turn, circle, waiting, tx.now, tx.policy)
    asks_wait = shortlist.asks_wait(tx, turn.circle, in_view) if asks_matter else (False, False)
    return Around(focus, waiting, written_since, since, *asks_wait)


def switch(tx: Tx, turn: Lease, target: str | None) -> tuple[str | None, list[Page]]:
    circle, turn = _held(tx, turn)
    if turn.suspects:  # Other messages will have turns of their own.
        turn = replace(turn, limit=Rank.OWNER)
    what = rules.switch(circle, None if target is None else lookup.resolve(tx, turn.circle, target), tx.policy)
    circles.update(tx, turn.circle, focus=circle.focus)
    return circle.focus, show(tx, turn, what)


def news(tx: Tx, turn: Lease) -> tuple[str | None, list[Page]]:
    circle, turn = _held(tx, turn)
    around = _around(tx, turn, circle, asks_matter=rules.held_long(turn, tx.now, tx.policy))
    if around.yielding_since and not circle.yielding_since:
        circles.update(tx, turn.circle, yielding_since=around.yielding_since)
    what = rules.news(turn, around, tx.now, tx.policy)
    if what and what.chat and tx.crowded:
        what = replace(what, chat=chats.get(tx, what.chat.id))
    return circle.focus, show(tx, turn, what)


def stirring(tx: Tx, turn: Lease) -> tuple[bool, bool]:
    """Whether `news` has anything, and whether the turn should end for an ask that waits."""
    circle, turn = _held(tx, turn, lock=False)
    facts = turn, _around(tx, turn, circle), tx.now, tx.policy
    return rules.news(*facts) is not None, rules.should_make_way(*facts)


def notices(tx: Tx, turn: Lease, insist: bool) -> list[Chat]:
    circle, turn = _held(tx, turn)
    told = to_tell(due(tx, turn), circle.focus, insist, tx.now, tx.policy)
    chats.save(tx, *told, wake=False)
    return told


def unless_held(tx: Tx, found: list[Entry | Said]) -> list[Entry | Said]:
    """During a pause, leave out pending messages other than owners', so that looking back does not get round it."""
    if not bot_state.standing(tx)[0]:
        return found
    return [each for each in found if isinstance(each, Said) or each.state != "pending" or each.rank is Rank.OWNER]


def summon(tx: Tx, chat: Chat) -> None:
    """Move the circle's focus to this chat, from outside any turn."""
    assert chat.circle
    tx.alone()  # The chat is locked before its circle here, which is the wrong order and could deadlock.
    circles.update(tx, chat.circle, focus=chat.id)
    chat.queue.summon(tx.now)
    chats.save(tx, chat)
