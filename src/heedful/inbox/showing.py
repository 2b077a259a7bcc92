"""Taking pages out of a queue, for a turn to show."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from heedful.focus.pages import Entry, Page, Said, fill, size_of
from heedful.focus.queue import Rank
from heedful.focus.schedule import reach
from heedful.inbox import asks, chats, circles, entries
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import fixed, focus_chats, focus_state, messages, outbox, turns

CHATS_AT_ONCE = 20
REPLIES_RECALLED = 50

c, m = focus_chats.c, messages.c
_PENDING = entries.SELECT.where(
    m.chat == sa.bindparam("chat"),
    m.state == fixed("pending"),
    m.rank == sa.bindparam("rank"),
    m.seq > sa.bindparam("after"),
).limit(sa.bindparam("count"))
_NEWEST, _OLDEST = _PENDING.order_by(m.seq.desc()), _PENDING.order_by(m.seq)
_LATER = sa.select(m.seq).where(m.chat == sa.bindparam("chat"), m.seq > sa.bindparam("after")).limit(1)
_SHOW = (
    sa.update(messages)
    .where(m.seq.in_(sa.bindparam("seqs", expanding=True)))
    .values(state="shown", turn=sa.bindparam("by"), first_turn=sa.func.coalesce(m.first_turn, sa.bindparam("by")))
)
_DUE_IN_CIRCLE = (
    chats.SELECT.where(c.circle == sa.bindparam("circle"), c.rank <= sa.bindparam("limit"))
    .where(c.due_at <= sa.bindparam("by"))
    .order_by(c.rank, c.place)
    .limit(CHATS_AT_ONCE)
)
_ASK_ELSEWHERE = (
    sa.select(c.id)
    .join(focus_state, focus_state.c.circle == c.circle)
    .where(c.rank == 1, c.due_at <= sa.bindparam("now"), c.id != sa.bindparam("focus"))
    .where(sa.or_(focus_state.c.turn.is_(None), c.circle == sa.bindparam("circle")))
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Sitting:
    """A running turn, as queries know it."""

    id: int
    circle: str
    started_at: float
    limit: Rank
    """The last rank that a pause or the daily budget lets it show."""
    visited: Collection[str] = ()


def show(
    tx: Tx, turn: Sitting, chat: Chat, *, bypass: bool = False, room: tuple[int, int] | None = None
) -> Page | None:
    """One page of a chat. A `bypass` takes an owner's messages and leaves their neighbours where they are."""
    queue = chat.queue
    limit = Rank.OWNER if bypass else min(turn.limit, reach(queue, tx.now, tx.policy))
    count, size = room or (tx.policy.page_messages, tx.policy.page_bytes)
    taken = fill(_candidates(tx, chat, limit, count), count, size)
    if not taken:
        return None
    page = Page(
        chat.id,
        chat.title,
        chat.kind,
        tuple(taken),
        queue.owner if limit is Rank.OWNER else queue.pending,
        _already_sent(tx, turn.circle, taken),
        () if chat.id in turn.visited or not chat.shown_seq else asks.still_open(tx, chat.id),
        queue.served_at,
    )
    tx.run(_SHOW, seqs=[entry.seq for entry in taken], by=turn.id)
    asks.open_(tx, taken)
    queue.take(entry.rank for entry in taken)
    if limit is not Rank.OWNER:
        queue.served(tx.now, tx.policy)
    chat.shown_seq = max(chat.shown_seq, taken[-1].seq)
    chats.save(tx, chat, wake=False)
    return page


def _candidates(tx: Tx, chat: Chat, limit: Rank, count: int) -> list[Entry]:
    queue = chat.queue
    found: list[Entry] = []
    for rank, pending in zip(Rank, (queue.owner, queue.addressed, queue.chatter), strict=True):
        if pending and rank <= limit and len(found) < count:
            context = rank is Rank.CHATTER and (queue.context_only or bool(found))
            # The newest come first. The rest of a backlog follows from its start, so a flood cannot bury anyone.
            order = _OLDEST if queue.draining and not context else _NEWEST
            after = chat.shown_seq if context and queue.context_only and not queue.failures else 0
            found += entries.find(tx, order, chat=chat.id, rank=int(rank), after=after, count=count - len(found))
    return found


def cut_short(circle: str) -> sa.Select[str, str, float]:
    """Replies from the circle's turns that did not end well."""
    o, t = outbox.c, turns.c
    return (
        sa.select(o.chat, o.text, o.queued_at)
        .join(turns, t.id == o.turn)
        .join(focus_chats, c.id == o.chat)
        .where(c.circle == circle, t.circle == circle, t.ending != "settled", o.state != "refused")
    )


def _already_sent(tx: Tx, circle: str, taken: list[Entry]) -> tuple[Said, ...]:
    if earlier := [entry.first_turn for entry in taken if entry.first_turn]:
        o = outbox.c
        # If there are too many, those to this chat matter most, and then the latest.
        since = cut_short(circle).add_columns(o.id).where(o.turn >= min(earlier))
        kept = tx.run(since.order_by(o.chat != taken[0].message.chat, o.id.desc()).limit(REPLIES_RECALLED))
        return tuple(Said(*row[:3]) for row in sorted(kept, key=lambda row: row.id))
    return ()


def due(tx: Tx, turn: Sitting, *, limit: Rank | None = None, lock: bool = True) -> list[Chat]:
    """The circle's chats that are due or in their debounce, best first."""
    found = chats.find(
        tx,
        _DUE_IN_CIRCLE,
        circle=turn.circle,
        limit=int(turn.limit if limit is None else limit),
        by=tx.now + tx.policy.debounce_s,
    )
    if not (lock and found and tx.crowded):
        return found
    # By id, as intake locks them, or the two would deadlock.
    locked = chats.lock(tx, [chat.id for chat in found])
    return [locked[chat.id] for chat in found]


def show_all(tx: Tx, turn: Sitting) -> list[Page]:
    """With no focus, the circle's chats share the room of one page."""
    pages: list[Page] = []
    count, size = tx.policy.page_messages, tx.policy.page_bytes
    for chat in due(tx, turn):
        # A suspect must be alone in its turn, or it could never be told from the others.
        if pages and chat.queue.failures:
            continue
        if page := show(tx, turn, chat, room=(count, size)):
            pages.append(page)
            count -= len(page.entries)
            size -= sum(map(size_of, page.messages))
            if count <= 0 or size <= 0 or chat.queue.failures:
                break
    return pages


def sees_all(tx: Tx, focus: str | None) -> bool:
    return not tx.policy.focus_enabled or (tx.policy.model_steers and focus is None)


def switch(tx: Tx, turn: Sitting, target: str | None) -> tuple[str | None, list[Page]]:
    circles.held(tx, turn.circle, turn.id)
    if target is None:
        circles.update(tx, turn.circle, focus=None)
        return None, show_all(tx, turn) if sees_all(tx, None) else []
    chat = circles.resolve(tx, turn.circle, target)
    circles.update(tx, turn.circle, focus=chat.id)
    page = show(tx, turn, chat)
    return chat.id, [page] if page else []


def news(tx: Tx, turn: Sitting) -> tuple[str | None, list[Page]]:
    """What came for the focus, or from an owner, since the turn last looked."""
    focus = circles.held(tx, turn.circle, turn.id).focus
    if sees_all(tx, focus):
        return focus, [] if overstays(tx, turn, "") and not due(tx, turn, limit=Rank.OWNER) else show_all(tx, turn)
    for chat in due(tx, turn, limit=Rank.OWNER)[:1]:
        page = show(tx, turn, chat, bypass=chat.id != focus)
        return focus, [page] if page else []
    focused = chats.get(tx, focus) if focus else None
    if focused is None or not _has_news(tx, turn, focused):
        return focus, []
    focused.queue.draining = False  # So that the page starts from the newest.
    page = show(tx, turn, focused)
    return focus, [page] if page else []


def _has_news(tx: Tx, turn: Sitting, chat: Chat) -> bool:
    """The rest of a backlog is not news. It gets turns of its own, behind whoever asks meanwhile."""
    queue = chat.queue
    limit = min(turn.limit, reach(queue, tx.now, tx.policy))
    chatter = queue.chatter and not (queue.context_only or queue.bots_loop(tx.policy)) and limit is Rank.CHATTER
    if not (chatter or (queue.addressed and limit >= Rank.ADDRESSED)) or overstays(tx, turn, chat.id):
        return False
    return not queue.draining or bool(tx.run(_LATER, chat=chat.id, after=chat.shown_seq).first())


def ask_waits_elsewhere(tx: Tx, turn: Sitting, focus: str, *, in_circle: bool = True) -> bool:
    """Without `in_circle`, only the circles that wait for a lane count."""
    if turn.limit is Rank.OWNER:
        return False  # It would not be served if this turn ended.
    return bool(tx.run(_ASK_ELSEWHERE, now=tx.now, focus=focus, circle=turn.circle if in_circle else "").first())


def overstays(tx: Tx, turn: Sitting, focus: str, *, in_circle: bool = True) -> bool:
    held_s = tx.now - turn.started_at
    return held_s >= tx.policy.hold_s and ask_waits_elsewhere(tx, turn, focus, in_circle=in_circle)


def stirring(tx: Tx, turn: Sitting) -> tuple[bool, bool]:
    """Whether `news` has anything, and whether the turn should end for an ask that waits."""
    focus = circles.get(tx, turn.circle, lock=False).focus
    if sees_all(tx, focus):
        over = overstays(tx, turn, "")
        return bool(due(tx, turn, limit=Rank.OWNER if over else None, lock=False)), over
    focused = chats.get(tx, focus, lock=False) if focus else None
    fresh = bool(due(tx, turn, limit=Rank.OWNER, lock=False) or (focused and _has_news(tx, turn, focused)))
    if tx.policy.model_steers:
        # The mind is told of its own circle's queue, and is left to heed it.
        return fresh, overstays(tx, turn, focus or "", in_circle=False)
    return fresh, ask_waits_elsewhere(tx, turn, focus or "")
