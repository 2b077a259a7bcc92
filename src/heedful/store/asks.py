"""The messages that the bot still owes an answer.

An addressed message is open from when it is shown until it is answered, passed over or parked, or its author takes
it back.
"""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.asks import gathered
from heedful.focus.pages import Ask, Entry, Outcome, fit
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats

CARRIED = 20
CARRIED_BYTES = 12_000

c, m = focus_chats.c, schema.messages.c
_IS_OPEN = m.outcome == fixed("open")
_HERE = m.chat == sa.bindparam("chat_id")
_CLOSE = sa.update(schema.messages).where(_HERE, _IS_OPEN)
_CLOSE_ONES = _CLOSE.where(m.sender == sa.bindparam("asker"))
_OPEN = messages.SELECT.where(_HERE, _IS_OPEN).order_by(m.seq.desc()).limit(5 * CARRIED)
_COUNTS = (
    sa.select(m.chat, sa.func.count())
    .join(focus_chats, c.id == m.chat)
    .where(_IS_OPEN, m.chat.in_(sa.bindparam("ids", expanding=True)), c.muted_until.is_(None))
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
    """Ids start again when a chat moves, so two messages may share one. An open ask is the likelier meaning."""
    message_id = clean(need_text("a message's id", message_id))
    found = messages.find(tx, _NAMED_OPEN, id=message_id, chat_id=chat)
    found = found or messages.find(tx, _NAMED, key=f"{chat}/{message_id}", chat_id=chat)
    if not found:
        raise HeedfulError(f"chat {chat} has no message with the id {message_id[:40]!r}")
    return found[0]


def predates_a_move(tx: Tx, entry: Entry) -> bool:
    return bool(tx.run(_KEY, seq=entry.seq).scalar() != messages.key_of(entry.message))


def close(tx: Tx, chat: str, outcome: Outcome, asker: str | None = None) -> int:
    """Close one person's open asks in a chat, or everyone's."""
    if asker is None:
        return tx.run(_CLOSE, chat_id=chat, outcome=outcome).rowcount
    return tx.run(_CLOSE_ONES, chat_id=chat, outcome=outcome, asker=asker).rowcount


def counts(tx: Tx, ids: Collection[str]) -> dict[str, int]:
    """How many open messages each of these chats has. A muted chat is owed nothing for now."""
    return {row[0]: row[1] for row in tx.run(_COUNTS, ids=list(ids))}


def still_open(tx: Tx, chat: str) -> tuple[Ask, ...]:
    """The chat's open asks, as many of the latest as fit. The rest follow as these are closed."""
    found = messages.find(tx, _OPEN, chat_id=chat)
    return tuple(gathered(fit(found, CARRIED, CARRIED_BYTES))) if found else ()


def latest(tx: Tx, chat: str) -> list[Entry]:
    """The chat's latest open messages, in arrival order."""
    return messages.find(tx, _OPEN, chat_id=chat)[::-1]


def reopen(tx: Tx, seqs: list[int]) -> list[str]:
    """Gives the messages' ids."""
    return list(tx.run(messages.UPDATE.values(outcome="open").returning(m.id), seqs=seqs).scalars())
