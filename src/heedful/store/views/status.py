"""How things stand, for an owner."""

from dataclasses import dataclass

import sqlalchemy as sa

from heedful.focus.chats import Chat
from heedful.store import bot_state, chats
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats, focus_state, messages, outbox, turns

LISTED = 15

c, s, o = focus_chats.c, focus_state.c, outbox.c


@dataclass(frozen=True, slots=True)
class Some:
    chats: list[Chat]
    total: int


@dataclass(frozen=True, slots=True)
class Status:
    now: float
    paused: bool
    admitted: Some
    """The most recently served first."""
    focused: list[str]
    running: list[str]
    """Circles."""
    waiting: Some
    muted: Some
    pending: int
    open_asks: int
    unsent: int
    # These span circles, so they are None in the status of one.
    knocking: Some | None = None
    tokens_today: int | None = None
    last_failure: str | None = None


def read(tx: Tx, circle: str | None) -> Status:
    within = c.circle == circle if circle else c.circle.is_not(None)

    def some(order: sa.ColumnExpressionArgument[object], *where: sa.ColumnElement[bool]) -> Some:
        listed = chats.find(tx, chats.SELECT.where(*where).order_by(order, c.place, c.id).limit(LISTED))
        return Some(listed, tx.run(sa.select(sa.func.count()).where(*where)).scalar_one())

    def count(chat: sa.Column[str], where: sa.ColumnElement[bool]) -> int:
        joined = sa.select(sa.func.count()).select_from(chat.table).join(focus_chats, c.id == chat)
        return int(tx.run(joined.where(where, within)).scalar_one())

    admitted, waiting = some(c.served_at.desc(), within), some(c.rank, within, c.rank.is_not(None))
    listed = [chat.id for chat in admitted.chats + waiting.chats]
    running = sa.select(s.circle).where(s.turn.is_not(None), s.circle == circle if circle else sa.true())
    paused, spent = bot_state.standing(tx)
    ending = tx.run(sa.select(turns.c.ending).where(turns.c.ended_at.is_not(None)).order_by(turns.c.id.desc()).limit(1))
    last = ending.scalar()
    return Status(
        tx.now,
        paused,
        admitted,
        list(tx.run(sa.select(s.focus).where(s.focus.in_(listed))).scalars()),
        list(tx.run(running).scalars()),
        waiting,
        some(c.muted_until, within, c.muted_until > tx.now),
        chats.pending(tx, within),
        count(messages.c.chat, messages.c.outcome == fixed("open")),
        count(o.chat, o.state == fixed("queued")),
        None if circle else some(c.knocked_at.desc(), c.knocked_at.is_not(None)),
        None if circle else spent,
        None if circle or last == "settled" else last,
    )
