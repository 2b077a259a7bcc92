"""The messages that the bot still owes an answer.

An addressed message is open from when it is shown until it is answered, passed over, parked or given up on, or its
author takes it back.
"""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.asks import answered_by, gathered
from heedful.focus.pages import Ask, Entry, Outcome, fit
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats

CARRIED = 20

c, m = focus_chats.c, schema.messages.c
_IS_OPEN = m.outcome == fixed("open")
_HERE = m.chat == sa.bindparam("chat_id")
_CLOSE = sa.update(schema.messages).where(_HERE, _IS_OPEN)
_CLOSE_ONES = _CLOSE.where(m.sender == sa.bindparam("asker"), m.seq <= sa.bindparam("through"))
_OPEN = messages.SELECT.where(_HERE, _IS_OPEN).order_by(m.seq.desc()).limit(5 * CARRIED)
_ASKERS = sa.select(m.sender).where(_HERE, _IS_OPEN).distinct().limit(2)
_COUNTS = (
    sa.select(m.chat, sa.func.count())
    .join(focus_chats, c.id == m.chat)
    .where(_IS_OPEN, m.chat.in_(sa.bindparam("ids", expanding=True)))
    .where(sa.or_(c.muted_until.is_(None), m.rank == 0))
    .group_by(m.chat)
)
# The + "" keeps SQLite on the key's index. It would take the chat's, and read the whole chat.
_NAMED = messages.SELECT.where(m.key == sa.bindparam("key"), m.chat + "" == sa.bindparam("chat_id"))
_NAMED = _NAMED.order_by(m.seq.desc())
_NAMED_OPEN = messages.SELECT.where(m.id == sa.bindparam("id"), _HERE, _IS_OPEN).order_by(m.seq.desc())
_KEY = sa.select(m.key).where(m.seq == sa.bindparam("seq"))


def open_(tx: Tx, shown: Iterable[Entry]) -> None:
    messages.update(tx, [entry.seq for entry in shown if entry.asks and entry.outcome is None], outcome="open")


def named(tx: Tx, chat: str, message_id: str) -> Entry:
    """The message with this id. Ids start again when a chat moves, so if two share one, an open ask is preferred."""
    message_id = clean(need_text("a message's id", message_id))
    found = messages.find(tx, _NAMED_OPEN, id=message_id, chat_id=chat)
    found = found or messages.find(tx, _NAMED, key=f"{chat}/{message_id}", chat_id=chat)
    found = found or messages.find(tx, _NAMED, key=message_id, chat_id=chat)  # A task's key is its id.
    if not found:
        raise HeedfulError(f"chat {chat} has no message with the id {message_id[:40]!r}")
    return found[0]


def reply_id(tx: Tx, entry: Entry) -> str | None:
    """The id to quote in a reply, or None if the chat has moved since and the id would now mean another message."""
    return entry.message.id if tx.run(_KEY, seq=entry.seq).scalar() == messages.key_of(entry.message) else None


def close(tx: Tx, chat: str, outcome: Outcome, named: Entry | None = None) -> int:
    """Close the open asks that a reply to this message answers, or all the chat's."""
    if named is None:
        return tx.run(_CLOSE, chat_id=chat, outcome=outcome).rowcount
    seqs = [entry.seq for entry in answered_by(named, latest(tx, chat))]
    messages.update(tx, seqs, outcome=outcome)
    # `latest` gives only a hundred, and the sender may have earlier open asks.
    earlier = tx.run(_CLOSE_ONES, chat_id=chat, outcome=outcome, asker=named.message.sender, through=named.seq)
    return len(seqs) + earlier.rowcount


def askers(tx: Tx, chat: str) -> list[str]:
    """Up to two senders with open asks, which is enough to tell whether there is only one."""
    return list(tx.run(_ASKERS, chat_id=chat).scalars())


def cover(tx: Tx, chat: str) -> None:
    tx.run(_CLOSE, chat_id=chat, covered=True)


def close_covered(tx: Tx, ids: Collection[str]) -> None:
    tx.run(sa.update(schema.messages).where(m.chat.in_(ids), _IS_OPEN, m.covered), outcome="answered")


def miss(tx: Tx, chat: str, seqs: Collection[int]) -> dict[int, int]:
    """Add a miss to each of these asks that is still open, and return each one's total."""
    missed = _CLOSE.where(m.seq.in_(seqs)).values(misses=m.misses + 1).returning(m.seq, m.misses)
    return {row.seq: row.misses for row in tx.run(missed, chat_id=chat)}


def were_missed(tx: Tx, chat: str) -> bool:
    """Whether every open ask has been left open by a turn before."""
    return bool(tx.run(sa.select(sa.func.min(m.misses)).where(_HERE, _IS_OPEN), chat_id=chat).scalar())


def park(tx: Tx, seqs: list[int]) -> int:
    """Park these asks, and return how many times they had been parked before."""
    parking = messages.UPDATE.values(outcome="parked", parks=m.parks + 1, misses=0, covered=False).returning(m.parks)
    return int(max(tx.run(parking, seqs=seqs).scalars())) - 1


def times_put_off(tx: Tx, seqs: Collection[int]) -> int:
    """The fewest times that any of these asks has been put off."""
    return tx.run(sa.select(sa.func.min(m.parks)).where(m.seq.in_(seqs))).scalar() or 0


def counts(tx: Tx, ids: Collection[str]) -> dict[str, int]:
    """How many open messages each of these chats has. In a muted chat, only owners are owed anything for now."""
    return {row[0]: row[1] for row in tx.run(_COUNTS, ids=list(ids))}


def still_open(tx: Tx, chat: str) -> tuple[Ask, ...]:
    """The chat's open asks, as many of the latest as fit. The rest follow as these are closed."""
    found = messages.find(tx, _OPEN, chat_id=chat)
    return tuple(gathered(fit(found, CARRIED, tx.policy.page_bytes * 3 // 8))) if found else ()


def latest(tx: Tx, chat: str) -> list[Entry]:
    """The chat's latest open messages, in arrival order."""
    return messages.find(tx, _OPEN, chat_id=chat)[::-1]


def reopen(tx: Tx, seqs: list[int]) -> list[str]:
    """Open these asks again, and return their messages' ids."""
    return list(tx.run(messages.UPDATE.values(outcome="open").returning(m.id), seqs=seqs).scalars())
