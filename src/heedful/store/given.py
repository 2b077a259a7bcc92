"""What the latest turns' minds were given, for an owner to look at. No mind ever reads it.

It quotes messages and notes, so whatever takes one of those out of a mind's sight erases it for the whole circle. A
running turn may already hold those words, so it gets an empty row at once, and then keeps nothing when it ends.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.store import circles
from heedful.store.database import Tx
from heedful.store.schema import given

TURNS = 200

g = given.c
_ONE = sa.select(g.parts).where(g.turn == sa.bindparam("number"))
_ADD = sa.insert(given)
# Two hosts that end turns at once must not wait for each other here.
_OLD = sa.select(g.turn).where(g.turn <= sa.bindparam("number")).with_for_update(skip_locked=True)
_DROP_OLD = sa.delete(given).where(g.turn.in_(_OLD.correlate(None)))
_ERASE = sa.update(given).where(g.circle == sa.bindparam("name")).values(parts=None)


class Part(NamedTuple):
    title: str
    text: str
    tokens: int
    """An estimate for the whole part, including any text that was not kept."""
    left_out: int = 0
    """Characters that were given but are not kept."""
    standing: bool = False
    """Whether this part is the same in every turn."""


Parts = Callable[[], Sequence[Part]]


def keep(tx: Tx, circle: str, turn: int, parts: Parts) -> None:
    """Save what the turn was given. Call this in the commit that ends the turn, before it lets go of its circle."""
    if circles.get(tx, circle).turn == turn and not tx.run(_ONE, number=turn).first() and (found := parts()):
        cleaned = [part._replace(title=clean(part.title), text=clean(part.text)) for part in found]
        tx.run(_ADD, turn=turn, circle=circle, parts=msgspec.json.encode(cleaned).decode())
        tx.run(_DROP_OLD, number=turn - TURNS)


def of(tx: Tx, turn: int) -> list[Part] | None:
    """What the turn was given. It is empty if it was erased, and None if it was never kept or is too old."""
    row = tx.run(_ONE, number=turn).first()
    return None if row is None else msgspec.json.decode(row.parts or "[]", type=list[Part])


def erase(tx: Tx, names: Collection[str]) -> None:
    for name in sorted(names):
        running = circles.get(tx, name).turn
        tx.run(_ERASE, name=name)
        if running is not None and not tx.run(_ONE, number=running).first():
            tx.run(_ADD, turn=running, circle=name, parts=None)


def erase_with_overseers(tx: Tx, names: Collection[str]) -> None:
    """Erase these circles' records, and those of the owners' DMs, which may have peeked at their chats."""
    if names:
        erase(tx, {*names, *circles.of_owners(tx)})
