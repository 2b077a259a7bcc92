"""All that the tables hold of one chat. A new table with a `chat` column belongs in both lists.

Deletions do not move, since they name the old chat's ids.
"""

from collections.abc import Collection

import sqlalchemy as sa

from heedful.store import jobs, outbox, schedules
from heedful.store.database import Tx
from heedful.store.index import writing as index
from heedful.store.schema import (
    aliases,
    deletions,
    messages,
    notes,
    senders,
    speech,
    suspension_chats,
    timers,
    tool_files,
    tool_runs,
    turns,
)


def move(tx: Tx, old: str, new: str) -> None:
    outbox.readdress(tx, old, new)
    index.move(tx, old, new)
    schedules.move(tx, old, new)
    jobs.move(tx, old, new)
    for table in messages, aliases, turns, timers, senders, suspension_chats, notes, tool_runs, tool_files, speech:
        tx.run(sa.update(table).where(table.c.chat == old).values(chat=new))


def erase(tx: Tx, ids: Collection[str]) -> int:
    """Erase all that these chats hold, except a mute, and return the number of messages.

    Their jobs must be stopped first, since other chats may need to be told.
    """
    outbox.erase(tx, ids)
    index.erase(tx, ids)
    schedules.erase(tx, ids)
    tx.run(sa.delete(timers).where(timers.c.chat.in_(ids), timers.c.kind != "unmute"))
    for table in aliases, deletions, turns, senders, notes, tool_runs, tool_files, speech:
        tx.run(sa.delete(table).where(table.c.chat.in_(ids)))
    return tx.run(sa.delete(messages).where(messages.c.chat.in_(ids))).rowcount
