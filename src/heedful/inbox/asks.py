"""What the bot still owes.

An addressed message is open from when it is shown until it is answered, passed over or parked, or its author takes
it back.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from heedful.errors import HeedfulError, need_text
from heedful.focus.asks import gathered, taken_back
from heedful.focus.pages import Ask, Entry, Outcome, fit
from heedful.inbox import chats, entries
from heedful.inbox.database import Tx
from heedful.inbox.schema import fixed, focus_chats, messages

CARRIED = 20
CARRIED_BYTES = 12_000
PARK_DAYS = 366

c, m = focus_chats.c, messages.c
_IS_OPEN = m.outcome == fixed("open")
_HERE = m.chat == sa.bindparam("chat_id")
_SET = sa.update(messages).where(m.seq.in_(sa.bindparam("seqs", expanding=True)))
_CLOSE = sa.update(messages).where(_HERE, _IS_OPEN)
_CLOSE_ONES = _CLOSE.where(m.sender == sa.bindparam("asker"))
_OPEN = entries.SELECT.where(_HERE, _IS_OPEN).order_by(m.seq.desc()).limit(5 * CARRIED)
_COUNTS = (
    sa.select(m.chat, sa.func.count())
    .join(focus_chats, c.id == m.chat)
    .where(_IS_OPEN, m.chat.in_(sa.bindparam("ids", expanding=True)), c.muted_until.is_(None))
    .group_by(m.chat)
)
# The + "" keeps SQLite on the key's index. It would take the chat's, and read the whole chat.
_NAMED = entries.SELECT.where(m.key == sa.bindparam("key"), m.chat + "" == sa.bindparam("chat_id"))
_NAMED = _NAMED.order_by(m.seq.desc())
_NAMED_OPEN = entries.SELECT.where(m.id == sa.bindparam("id"), _HERE, _IS_OPEN).order_by(m.seq.desc())
_KEY = sa.select(m.key).where(m.seq == sa.bindparam("seq"))


def open_(tx: Tx, shown: Iterable[Entry]) -> None:
    if seqs := [entry.seq for entry in shown if entry.asks and entry.outcome is None]:
        tx.run(_SET, seqs=seqs, outcome="open")


def named(tx: Tx, chat: str, message_id: str) -> Entry:
    """Ids start again when a chat moves, so two messages may share one. An open ask is the likelier meaning."""
    message_id = entries.clean(need_text("a message's id", message_id))
    found = entries.find(tx, _NAMED_OPEN, id=message_id, chat_id=chat)
    found = found or entries.find(tx, _NAMED, key=f"{chat}/{message_id}", chat_id=chat)
    if not found:
        raise HeedfulError(f"chat {chat} has no message with the id {message_id[:40]!r}")
    return found[0]


def sender_of(tx: Tx, chat: str, message_id: str) -> str:
    return named(tx, chat, message_id).message.sender


def predates_a_move(tx: Tx, entry: Entry) -> bool:
    return bool(tx.run(_KEY, seq=entry.seq).scalar() != entries.key_of(entry.message))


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
    found = entries.find(tx, _OPEN, chat_id=chat)
    return tuple(gathered(fit(found, CARRIED, CARRIED_BYTES))) if found else ()


def close_taken_back(tx: Tx, chat: str) -> None:
    if withdrawn := taken_back(entries.find(tx, _OPEN, chat_id=chat)[::-1]):
        tx.run(_SET, seqs=[entry.seq for entry in withdrawn], outcome="passed")


def park(tx: Tx, chat: str, message_id: str, until: float) -> None:
    """Put an ask off. It may have been answered already, with "I'll check at five"."""
    if not tx.now < until <= tx.now + PARK_DAYS * 86_400:
        raise HeedfulError(f"park until a time in the future, at most {PARK_DAYS} days ahead")
    asked = named(tx, chat, message_id)
    if asked.first_turn is None:
        raise HeedfulError(f"message {message_id} has not been shown to you yet")
    open_asks = gathered(entries.find(tx, _OPEN, chat_id=chat)[::-1])
    joined = [e.seq for ask in open_asks if asked in ask.entries for e in ask.entries]
    tx.run(_SET, seqs=joined or [asked.seq], outcome="parked", parked_until=until)
    tx.changed.add("slots")


def unpark(tx: Tx) -> None:
    due = sa.update(messages).where(m.parked_until <= tx.now).values(outcome="open", parked_until=None)
    back: defaultdict[str, list[str]] = defaultdict(list)
    for chat_id, message_id in tx.run(due.returning(m.chat, m.id)).all():
        back[chat_id].append(message_id)
    for chat in chats.lock(tx, back).values():
        entries.add_notice(tx, chat, f"The time has come for what you parked: message {', '.join(back[chat.id])}.")
        chats.save(tx, chat)
