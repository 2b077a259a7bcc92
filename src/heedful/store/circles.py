"""Circles: each one's focus, and the turn that holds it."""

from collections.abc import Collection
from dataclasses import fields

import sqlalchemy as sa

from heedful.errors import HeedfulError, TurnLost
from heedful.focus import admission
from heedful.focus.admission import PRIVATE
from heedful.focus.chats import Circle
from heedful.store import chats, outbox
from heedful.store.database import Tx
from heedful.store.schema import focus_chats, focus_state

c, s = focus_chats.c, focus_state.c
_ONE = sa.select(*(s[each.name] for each in fields(Circle))).where(s.circle == sa.bindparam("name"))
_LOCK = _ONE.with_for_update()
_TAKE = _ONE.where(s.turn.is_(None)).with_for_update(skip_locked=True)
_UPDATE = sa.update(focus_state).where(s.circle == sa.bindparam("name"))
_NAMED = sa.select(s.circle).where(~s.circle.startswith(PRIVATE))


def get(tx: Tx, name: str, *, lock: bool = True) -> Circle:
    if row := tx.run(_LOCK if lock else _ONE, name=name).first():
        return Circle(*row)
    raise HeedfulError(f"there is no circle named {name!r}")


def held(tx: Tx, name: str, turn: int, *, lock: bool = True) -> Circle:
    """The circle, if that turn still has it."""
    circle = get(tx, name, lock=lock)
    if circle.turn != turn:
        raise TurnLost("this turn is over")
    return circle


def take(tx: Tx, name: str) -> Circle | None:
    """The circle, locked, if it has no turn and no other host is starting one."""
    row = tx.run(_TAKE, name=name).first()
    return Circle(*row) if row else None


def ensure(tx: Tx, name: str) -> None:
    if not tx.run(_ONE, name=name).first():
        tx.run(sa.insert(focus_state), circle=name)


def update(tx: Tx, name: str, /, **values: object) -> None:
    tx.run(_UPDATE, name=name, **values)


def refocus(tx: Tx, name: str, old: str, new: str | None) -> None:
    tx.run(_UPDATE.where(s.focus == old), name=name, focus=new)


def spelling(tx: Tx, name: str) -> str:
    """The name as it is stored, or as given if no circle has it."""
    if name.startswith(PRIVATE) or tx.run(_ONE, name=name).first():
        return name
    return admission.spelled(name, tx.run(_NAMED).scalars()) or name


def named(tx: Tx) -> dict[str, int]:
    """The circles that can be joined, with how many chats each holds."""
    sizes = sa.select(c.circle, sa.func.count()).where(c.circle.in_(_NAMED), c.id == c.parent).group_by(c.circle)
    return {row[0]: row[1] for row in tx.run(sizes.order_by(c.circle))}


def of_owners(tx: Tx) -> set[str]:
    """The circles that hold the owners' DMs."""
    dms = (chats.get(tx, dm, lock=False) for dm in outbox.owners_dms(tx))
    return {dm.circle for dm in dms if dm and dm.circle}


def oversees(tx: Tx, name: str) -> bool:
    return admission.oversees(chats.first_two(tx, name, topics=False))


def in_sight(tx: Tx, name: str) -> sa.ColumnElement[bool]:
    """The rule of `admission.sees` as an SQL condition, for listing chats."""
    if oversees(tx, name):
        return sa.and_(c.circle.is_not(None), sa.or_(~c.owner_dm, c.circle == name))
    return c.circle == name


def muting_dms(tx: Tx, names: Collection[str]) -> dict[str, float]:
    muting = sa.select(s.circle, s.dms_muted_until).where(s.circle.in_(names), s.dms_muted_until > tx.now)
    return {row[0]: row[1] for row in tx.run(muting)}


def reset_since(tx: Tx, since: float) -> list[str]:
    """The circles that were reset since then and have no history yet."""
    return list(tx.run(sa.select(s.circle).where(s.reset_at >= since, s.last_turn.is_(None))).scalars())


def rewind(tx: Tx) -> None:
    for column in s.reset_at, s.talk_since:
        tx.run(sa.update(focus_state).where(column > tx.now).values({column: tx.now}))
