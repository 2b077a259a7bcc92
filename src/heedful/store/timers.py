"""Everything that must happen in a chat at a set time, whether or not anyone writes there."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from heedful.store.database import Tx
from heedful.store.schema import timers

Kind = Literal["unmute", "unpark", "follow_up", "release", "expire_files", "schedule"]

t = timers.c
SOONEST = sa.select(sa.func.min(t.due_at))
_TAKE = sa.delete(timers).where(t.due_at <= sa.bindparam("now")).returning(t.chat, t.kind, t.name)
_PARKED = sa.select(t.name, t.due_at).where(t.kind == "unpark").order_by(t.due_at).limit(sa.bindparam("count"))
_PARKED_IN = _PARKED.where(t.chat == sa.bindparam("chat_id"))


class Timer(NamedTuple):
    chat: str
    kind: Kind
    name: str = ""


def unpark(chat: str, seq: int) -> Timer:
    return Timer(chat, "unpark", str(seq))


def put(tx: Tx, timer: Timer, due_at: float) -> None:
    """Set a timer, replacing any with the same chat, kind and name."""
    cancel(tx, timer)
    tx.run(sa.insert(timers), chat=timer.chat, kind=timer.kind, name=timer.name, due_at=due_at)
    tx.changed |= {"timers", "slots"}


def cancel(tx: Tx, timer: Timer) -> None:
    tx.run(sa.delete(timers).where(t.chat == timer.chat, t.kind == timer.kind, t.name == timer.name))


def soonest(tx: Tx) -> float | None:
    return tx.run(SOONEST).scalar()


def take_due(tx: Tx) -> list[Timer]:
    """Remove and return the timers that are due. Act on them in the same commit, so that each runs once."""
    return sorted(Timer(*row) for row in tx.run(_TAKE, now=tx.now))


def parked(tx: Tx, chat: str | None = None, limit: int | None = None) -> dict[int, float]:
    """When each parked message comes back, soonest first."""
    found = tx.run(_PARKED_IN if chat else _PARKED, chat_id=chat, count=limit or 2**31 - 1)
    return {int(row.name): row.due_at for row in found}
