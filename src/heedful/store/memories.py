"""Each mind's history, as the entries that its turns returned."""

from collections.abc import Sequence

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.store.database import Tx
from heedful.store.schema import memories

_ADD = sa.insert(memories)
_ERASE = sa.delete(memories).where(memories.c.circle == sa.bindparam("name"))
_RECALL = sa.select(memories.c.entry).where(memories.c.circle == sa.bindparam("name")).order_by(memories.c.id)


def recall(tx: Tx, circle: str) -> list[str]:
    return list(tx.run(_RECALL, name=circle).scalars())


def add(tx: Tx, circle: str, entries: Sequence[str]) -> None:
    if entries:
        tx.connection.execute(_ADD, [{"circle": circle, "entry": clean(entry)} for entry in entries])


def erase(tx: Tx, circle: str) -> None:
    tx.run(_ERASE, name=circle)
