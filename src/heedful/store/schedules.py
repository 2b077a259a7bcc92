"""Schedules. Each has a timer for when it is next due, and counts only while its two chats share a circle."""

from collections.abc import Collection
from dataclasses import asdict, fields, replace

import sqlalchemy as sa

from heedful.focus.schedules import Schedule
from heedful.store import timers
from heedful.store.database import Tx
from heedful.store.schema import focus_chats, schedules
from heedful.store.timers import Timer

c, s = focus_chats.c, schedules.c
_CIRCLE, _ORIGINS = (sa.select(c.circle).where(c.id == each).scalar_subquery() for each in (s.chat, s.origin))
_ALL = sa.select(*(s[each.name] for each in fields(Schedule))).order_by(s.due_at, s.id)
LIVE = _ALL.where(_CIRCLE == _ORIGINS)
_HERE = sa.or_(s.chat == sa.bindparam("chat_id"), s.origin == sa.bindparam("chat_id"))
_LIVE_HERE, _ALL_HERE = LIVE.where(_HERE), _ALL.where(_HERE)
_OF = LIVE.where(s.chat.in_(sa.select(c.id).where(c.circle == sa.bindparam("circle")).correlate(None)))
_ONE = LIVE.where(s.id == sa.bindparam("number"))


def of(tx: Tx, circle: str | None) -> list[Schedule]:
    """The circle's schedules or, with None, every circle's, the soonest first."""
    return [Schedule(*row) for row in (tx.run(_OF, circle=circle) if circle else tx.run(LIVE))]


def in_chat(tx: Tx, chat: str) -> list[Schedule]:
    """The schedules that are for this chat, or were asked for in it."""
    return [Schedule(*row) for row in tx.run(_LIVE_HERE, chat_id=chat)]


def get(tx: Tx, number: int) -> Schedule | None:
    return next((Schedule(*row) for row in tx.run(_ONE, number=number)), None)


def add(tx: Tx, schedule: Schedule) -> None:
    values = {name: value for name, value in asdict(schedule).items() if name != "id"}
    number = tx.run(sa.insert(schedules).returning(s.id), **values).scalar_one()
    timers.put(tx, _timer(replace(schedule, id=number)), schedule.due_at)


def put_off(tx: Tx, schedule: Schedule, due_at: float) -> None:
    tx.run(sa.update(schedules).where(s.id == schedule.id).values(due_at=due_at))
    timers.put(tx, _timer(schedule), due_at)


def remove(tx: Tx, gone: Collection[Schedule]) -> None:
    for schedule in gone:
        timers.cancel(tx, _timer(schedule))
        tx.run(sa.delete(schedules).where(s.id == schedule.id))


def wake(tx: Tx, chat: str) -> None:
    """Set a chat's timers again when it joins a circle, since a schedule that fell due meanwhile has lost its own."""
    for row in tx.run(_ALL_HERE, chat_id=chat).all():
        timers.put(tx, _timer(Schedule(*row)), row.due_at)


def move(tx: Tx, old: str, new: str) -> None:
    for column in s.chat, s.origin:
        tx.run(sa.update(schedules).where(column == old).values({column: new}))


def erase(tx: Tx, chats: Collection[str]) -> None:
    remove(tx, [Schedule(*row) for row in tx.run(_ALL.where(sa.or_(s.chat.in_(chats), s.origin.in_(chats))))])


def _timer(schedule: Schedule) -> Timer:
    return Timer(schedule.chat, "schedule", str(schedule.id))
