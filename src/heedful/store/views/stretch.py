"""Reading a chat from a time or a message, forward or back."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from heedful.focus.lines import saved_at, time_of
from heedful.focus.pages import Entry, Said
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.views.recent import READABLE, SAID

m, o, p = schema.messages.c, schema.outbox.c, schema.outbox_parts.c
_NEXT = messages.SELECT.where(m.chat == sa.bindparam("chat"), m.seq >= sa.bindparam("seq")).order_by(m.seq).limit(1)


class Mark(NamedTuple):
    """A place in a chat, by the first message from there on and the time that divides its replies."""

    seq: int
    at: float
    item: Entry | Said | None = None


def at_time(tx: Tx, chat: str, at: float) -> Mark:
    return Mark(_first(tx, chat, lambda entry: (entry.message.edited_at or time_of(entry)) >= at), at)


def at_message(tx: Tx, chat: str, message_id: str, *, edited: bool, scan: bool) -> Mark | None:
    """The place of the message with this id.

    `edited` prefers its latest version. A message from before the chat's id changed is found only with `scan`.
    """
    named = m.id == message_id if scan else m.key == f"{chat}/{message_id}"
    # The + "" keeps SQLite on the index of keys.
    here = m.chat == chat if scan else m.chat + "" == chat
    if versions := messages.find(tx, READABLE.where(here, named).order_by(m.seq.desc()).limit(20)):
        entry = next((each for each in versions if edited or each.message.edited_at is None), versions[0])
        return Mark(entry.seq, entry.arrived_at, entry)
    sent = SAID.where(o.chat + "" == chat, o.id.in_(sa.select(p.reply).where(p.message_id == message_id)))
    if row := tx.run(sent.order_by(o.id.desc()).limit(1)).first():
        said = Said(*row)
        return Mark(_first(tx, chat, lambda entry: entry.arrived_at > said.at), said.at, said)
    return None


def _first(tx: Tx, chat: str, is_late: Callable[[Entry], bool]) -> int:
    """The first `seq` whose message `is_late`.

    This is a binary search, since times rise with `seq` but have no index.
    """

    def late(seq: int) -> bool:
        return all(map(is_late, messages.find(tx, _NEXT, chat=chat, seq=seq)))

    return bisect_left(range(messages.last_seq(tx, chat) + 1), True, key=late)


def read(
    tx: Tx, chat: str, start: Mark | None, end: Mark | None, count: int, *, forward: bool
) -> tuple[list[Entry | Said], Entry | Said | None]:
    """Up to `count` messages from one end, with the replies among them, in reading order, and the item after them."""
    heard, said = READABLE.where(m.chat == chat), SAID.where(o.chat == chat)
    if start:
        heard, said = heard.where(m.seq >= start.seq), said.where(o.queued_at >= start.at)
    if end:
        heard, said = heard.where(m.seq < end.seq), said.where(o.queued_at < end.at)
    entries = messages.find(tx, heard.order_by(m.seq if forward else m.seq.desc()).limit(count + 1))
    replies = [Said(*row) for row in tx.run(said.order_by(o.id if forward else o.id.desc()).limit(2 * count + 1))]
    step = 1 if forward else -1
    both: list[Entry | Said] = [*entries[::step], *replies[::step]]
    both = sorted(both, key=saved_at)[::step]
    limits = [*entries[count:], *replies[2 * count :]]
    stop = next((n for n, item in enumerate(both) if any(item is limit for limit in limits)), len(both))
    return both[:stop], next(iter(both[stop:]), None)
