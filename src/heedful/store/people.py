"""What was decided about people, on the platforms where a DM has an id of its own."""

import sqlalchemy as sa

from heedful.chat import ids
from heedful.focus.chats import Standing
from heedful.store.database import Tx
from heedful.store.schema import people

p = people.c


def _is(person: str) -> sa.ColumnElement[bool]:
    platform, own, _ = ids.address(person)
    return sa.and_(p.platform == platform, p.id == own)


def get(tx: Tx, person: str) -> Standing | None:
    row = tx.run(sa.select(p.admitted_by, p.circle, p.denied).where(_is(person))).first()
    return Standing(*row) if row else None


def put(tx: Tx, person: str, standing: Standing) -> None:
    remove(tx, person)
    platform, own, _ = ids.address(person)
    tx.run(sa.insert(people), platform=platform, id=own, **standing._asdict())


def remove(tx: Tx, person: str) -> None:
    tx.run(sa.delete(people).where(_is(person)))


def remove_listed(tx: Tx) -> None:
    tx.run(sa.delete(people).where(p.admitted_by == "settings"))
