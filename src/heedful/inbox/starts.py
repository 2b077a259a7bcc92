"""Starting the next turn, and the timers that lead to one."""

from dataclasses import dataclass, replace
from functools import cache

import sqlalchemy as sa

from heedful.focus.pages import Page
from heedful.focus.queue import Rank, day_of
from heedful.focus.schedule import affordable, choose, plan
from heedful.inbox import asks, budget, chats, circles, mutes, showing
from heedful.inbox.chats import Chat
from heedful.inbox.circles import Circle
from heedful.inbox.database import Tx
from heedful.inbox.schema import bot_state, focus_chats, focus_state, messages, turns
from heedful.inbox.showing import Sitting

FEW_CIRCLES = 32
REPLAN_BATCH = 1_000
CONTESTED_S = 0.1
"""How soon to look again at a circle that another host had locked."""

c, s = focus_chats.c, focus_state.c
_START = sa.insert(turns).returning(turns.c.id)
_TAKE = circles.SELECT.where(s.turn.is_(None)).with_for_update(skip_locked=True)
_STILL_DUE = chats.SELECT.where(
    c.id == sa.bindparam("id"), c.rank <= sa.bindparam("rank"), c.due_at <= sa.bindparam("now")
).with_for_update()


@dataclass(frozen=True, slots=True)
class Started:
    turn: Sitting
    circle: Circle
    chat: str
    pages: list[Page]


@dataclass(frozen=True, slots=True)
class Outlook:
    started: Started | None
    look_again_at: float
    yielding_since: float | None


@cache
def _survey(one_circle: bool, skipping: bool) -> sa.Select[*tuple[object, ...]]:
    """All that choosing needs, in one statement whose every part is an index probe."""
    now = sa.bindparam("now", type_=sa.Double)

    def best(rank: Rank, by: sa.ColumnElement[float]) -> sa.ColumnElement[str]:
        any_due = sa.exists().where(c.rank == int(rank), c.due_at <= by)
        # "+ 0" steers SQLite off the index by time, to the one that gives the order or the circle.
        due = sa.and_(c.rank == int(rank), c.due_at + 0 <= by)
        first = sa.select(c.id).where(due, sa.select(s.turn.is_(None)).where(s.circle == c.circle).scalar_subquery())
        if one_circle:
            first = first.where(c.circle == sa.bindparam("circle"))
        if skipping:
            first = first.where(c.circle.not_in(sa.bindparam("skipped", expanding=True)))
        # With few circles, ask each free one first, or ten thousand chats of a busy one would be walked past.
        in_free_circle = sa.exists().where(s.turn.is_(None), sa.exists().where(c.circle == s.circle, due))
        many_circles = sa.select(s.circle).offset(FEW_CIRCLES).limit(1).scalar_subquery().is_not(None)
        worth_a_walk = sa.and_(any_due, sa.or_(many_circles, in_free_circle))
        return sa.case((worth_a_walk, first.order_by(c.place).limit(1).scalar_subquery()))

    def soonest(column: sa.ColumnElement[float], *where: sa.ColumnElement[bool]) -> sa.ScalarSelect[float]:
        return sa.select(sa.func.min(column)).where(column.is_not(None), *where).scalar_subquery()

    return sa.select(
        bot_state.c.paused,
        budget.SPENT.label("spent"),
        best(Rank.OWNER, now).label("owner"),
        best(Rank.ADDRESSED, now).label("addressed"),
        best(Rank.ADDRESSED, sa.bindparam("soon", type_=sa.Double)).label("debouncing"),
        best(Rank.CHATTER, now).label("chatter"),
        soonest(c.muted_until).label("unmute_at"),
        soonest(messages.c.parked_until).label("unpark_at"),
        *(soonest(c.due_at, c.rank == int(rank), c.due_at > now) for rank in Rank),
    )


def start(
    tx: Tx, circle: str | None, room_for: Rank, yielding_since: float | None, skipped: tuple[str, ...] = ()
) -> Outlook:
    """Start the turn that is next, if one is due. `room_for` is the last rank that may start one."""
    survey = _survey(circle is not None, bool(skipped))
    soon = tx.now + tx.policy.debounce_s
    row = tx.run(survey, now=tx.now, soon=soon, day=day_of(tx.now), circle=circle, skipped=skipped).one()
    timers = [at for at in row[-5:] if at is not None]
    look_again_at = min(timers, default=float("inf"))
    if look_again_at <= tx.now:
        mutes.expire(tx)
        asks.unpark(tx)
        return start(tx, circle, room_for, yielding_since, skipped)
    if skipped:
        look_again_at = min(look_again_at, tx.now + CONTESTED_S)

    limit = Rank.OWNER if row.paused else affordable(row.spent, tx.policy.daily_tokens)
    room_for = min(room_for, limit)
    ask_id = row.owner or (row.addressed or row.debouncing if room_for >= Rank.ADDRESSED else None)
    chatter_id = row.chatter if room_for >= Rank.CHATTER else None
    ask, chatter = (chats.get(tx, each, lock=False) if each else None for each in (ask_id, chatter_id))
    ask_slot, chatter_slot = (plan(chat.queue, tx.policy) if chat else None for chat in (ask, chatter))
    slot, since = choose(ask_slot, chatter_slot, yielding_since, tx.now, tx.policy)
    if row.chatter and not chatter_id:
        since = yielding_since  # Busy lanes neither start nor end its yielding.
    chat = chatter if slot and slot is chatter_slot else ask or chatter
    debouncing = slot is None and ask_id and ask_id not in (row.owner, row.addressed)
    if chat is None or debouncing:
        return Outlook(None, look_again_at, since)
    if slot and (started := _begin(tx, chat, min(slot.rank, room_for), limit)):
        return Outlook(started, look_again_at, since)
    # Another host was quicker. No wake-up will follow, and it may have frozen with the lock, so go on to the next.
    assert chat.circle
    return start(tx, circle, room_for, yielding_since, (*skipped, chat.circle))


def _begin(tx: Tx, seen: Chat, rank: Rank, limit: Rank) -> Started | None:
    if not (row := tx.run(_TAKE, name=seen.circle).first()):
        return None
    circle = Circle(*row)
    sees_all = showing.sees_all(tx, circle.focus)
    if sees_all and tx.crowded:
        showing.due(tx, Sitting(0, circle.circle, tx.now, limit))  # Locks them together, and so in order.
    # Since it was chosen, another host may have run a whole turn for it.
    if not (found := chats.find(tx, _STILL_DUE, id=seen.id, rank=int(rank), now=tx.now)):
        return None
    chat, queue = found[0], found[0].queue
    since = queue.addressed_since if queue.owner or queue.addressed else queue.chatter_since
    turn = record(tx, circle.circle, chat.id, limit, waited_s=max(0.0, tx.now - since))

    if sees_all:
        pages = [showing.show(tx, turn, chat)] if queue.failures else list(showing.show_all(tx, turn))
    elif tx.policy.engine_steers or chat.id == circle.focus or (queue.last_pending_count and not queue.owner):
        # A mind that steers, was told of this queue and stopped all the same, is moved to it.
        circle.focus = chat.id
        pages = [showing.show(tx, turn, chat)]
    else:
        pages = [showing.show(tx, turn, chat, bypass=True)]
    circles.update(tx, circle.circle, turn=turn.id, focus=circle.focus)
    return Started(turn, circle, chat.id, [page for page in pages if page])


def record(tx: Tx, circle: str, chat: str, limit: Rank, waited_s: float = 0) -> Sitting:
    """Give a new turn its row."""
    made = tx.run(_START, circle=circle, chat=chat, host=tx.host, started_at=tx.now, waited_s=waited_s)
    return Sitting(made.scalar_one(), circle, tx.now, limit)


def replan(tx: Tx) -> None:
    """Work every slot out again, for a policy that may have changed or a clock that went back."""
    tx.alone()
    budget.refresh_topics(tx)
    ahead = sa.or_(c.served_at > tx.now, c.spent_day > day_of(tx.now))
    live = sa.or_(c.owner + c.addressed + c.chatter > 0, c.muted_until.is_not(None), ahead)
    slots = {row.id: row[1:] for row in tx.run(sa.select(*c["id", "rank", "due_at", "place"]).where(live))}
    ids = list(slots)
    # Other hosts wait meanwhile, and would take a long silence for a freeze. So save only what changes, in batches.
    for at in range(0, len(ids), REPLAN_BATCH):
        found = chats.lock(tx, ids[at : at + REPLAN_BATCH]).values()
        chats.save(tx, *(chat for chat in found if _rewind(chat, tx.now) or chats.planned(tx, chat) != slots[chat.id]))
    for column in s.reset_at, s.oriented_at:
        tx.run(sa.update(focus_state).where(column > tx.now).values({column: tx.now}))


def _rewind(chat: Chat, now: float) -> bool:
    """Whether that changed it."""
    before = replace(chat.queue)
    chat.queue.rewind(now)
    if chat.muted_at and chat.queue.muted_until and chat.muted_at > now:
        chat.muted_at, chat.queue.muted_until = now, now + chat.queue.muted_until - chat.muted_at
    return chat.queue != before
