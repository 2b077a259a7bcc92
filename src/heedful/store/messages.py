"""Messages, and their states."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import sqlalchemy as sa

from heedful.chat.messages import Attachment, ChatKind, Message, clean
from heedful.focus.bursts import Writers
from heedful.focus.chats import Chat
from heedful.focus.pages import Entry, State
from heedful.focus.paging import Read
from heedful.focus.queue import Fault, Rank
from heedful.focus.schedules import TASK
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats, messages


class Details(msgspec.Struct, omit_defaults=True):
    """The fields of a Message that no query looks at."""

    name: str = ""
    addressed: bool = False
    kind: ChatKind = "group"
    at: float | None = None
    edited_at: float | None = None
    reply_to: str | None = None
    quote: str | None = None
    forwarded_from: str | None = None
    album: str | None = None
    from_bot: bool = False
    attachments: tuple[Attachment, ...] = ()
    username: str = ""


_decode = msgspec.json.Decoder(Details).decode

ASKS_SEEN = 1_000
"""How many of the latest asks to look through for other people's, when one person floods a chat."""
QUOTES_SEEN = 5_000
"""How far after a deleted message, and how far back from now, to look for replies that quote it."""

c, m = focus_chats.c, messages.c
SELECT = sa.select(
    *m["seq", "chat", "id", "sender", "text", "details", "arrived_at", "rank", "state"],
    *m["notice", "outcome", "first_turn", "strikes"],
)
"""Narrow this, and pass it to `find`."""
_INSERT = sa.insert(messages)
_HERE = m.chat == sa.bindparam("chat_id")
UPDATE = sa.update(messages).where(m.seq.in_(sa.bindparam("seqs", expanding=True)))
_KNOWN = sa.select(m.key).where(m.key.in_(sa.bindparam("keys", expanding=True)))
_VERSIONS = SELECT.where(m.key == sa.bindparam("key")).order_by(m.seq)
_PENDING = SELECT.where(
    _HERE, m.state == fixed("pending"), m.rank == sa.bindparam("rank"), m.seq > sa.bindparam("after")
).limit(sa.bindparam("count"))
_NEWEST, _OLDEST = _PENDING.order_by(m.seq.desc()), _PENDING.order_by(m.seq)
_LAST = sa.select(sa.func.max(m.seq)).where(_HERE)
_SHOW = UPDATE.values(
    state="shown", turn=sa.bindparam("by"), first_turn=sa.func.coalesce(m.first_turn, sa.bindparam("by"))
)
_IS_SHOWN = sa.and_(m.state == fixed("shown"), m.turn == sa.bindparam("by"))
_WAS_DELETED = m.outcome == fixed("deleted")
_SETTLED = sa.case((_WAS_DELETED, "deleted"), else_="settled")
_SETTLE = sa.update(messages).where(_IS_SHOWN).values(state=_SETTLED)
_SETTLE = _SETTLE.returning(*m["chat", "outcome", "notice", "sender", "rank"], sa.func.length(m.text).label("length"))
_HAND_BACK = (
    sa.update(messages)
    .where(_IS_SHOWN)
    .values(state=sa.case((_WAS_DELETED, "deleted"), else_="pending"), outcome=sa.func.nullif(m.outcome, "open"))
    .values(strikes=m.strikes + sa.bindparam("strike"), blames=m.blames + sa.bindparam("blame"))
    .returning(*m["seq", "chat", "rank", "arrived_at", "blames", "notice", "sender", "state"])
    .returning(sa.literal(0).label("length"))
)
_ASKS = sa.and_(_HERE, m.state == fixed("pending"), m.rank == int(Rank.ADDRESSED))
_LATEST_ASKS = sa.select(m.seq).where(_ASKS).order_by(m.seq.desc()).limit(ASKS_SEEN).correlate(None)
_OTHERS = SELECT.where(m.seq.in_(_LATEST_ASKS), m.sender != sa.bindparam("but")).order_by(m.seq)
_FOLLOWED = (
    sa.select(m.seq)
    .where(_HERE, m.seq > sa.bindparam("seq"), m.arrived_at > sa.bindparam("after"), m.state == "pending")
    .where(m.sender.in_(sa.bindparam("senders", expanding=True)))
    .limit(1)
)


def key_of(message: Message) -> str:
    return f"{message.chat}/{message.id}"


def _details(message: Message) -> str:
    details = Details(
        clean(message.name),
        message.addressed or message.kind == "dm",
        message.kind,
        message.at,
        message.edited_at,
        message.reply_to,
        message.quote and clean(message.quote),
        message.forwarded_from and clean(message.forwarded_from),
        message.album,
        message.from_bot,
        tuple(replace(file, description=clean(file.description)) for file in message.attachments),
        clean(message.username),
    )
    return msgspec.json.encode(details).decode()


def set_details(tx: Tx, seq: int, message: Message) -> None:
    update(tx, [seq], details=_details(message))


def row_of(message: Message, chat: str, rank: Rank, state: State, now: float) -> dict[str, Any]:
    return {
        "chat": chat,
        "key": key_of(message),
        "id": message.id,
        "sender": message.sender,
        "text": clean(message.text),
        "details": _details(message),
        "arrived_at": now,
        "rank": int(rank),
        "state": state,
    }


def find(tx: Tx, statement: sa.Executable, /, **values: Any) -> list[Entry]:
    return [entry_of(row) for row in tx.run(statement, **values).all()]


def entry_of(row: Sequence[Any]) -> Entry:
    seq, chat, id_, sender, text, details, at, rank, *rest = row
    return Entry(
        seq, Message(chat, id_, sender, text, **msgspec.structs.asdict(_decode(details))), at, Rank(rank), *rest
    )


def add_notice(tx: Tx, chat: Chat, text: str, rank: Rank = Rank.ADDRESSED, album: str | None = None) -> None:
    """Tell the mind something about a chat. It is queued as an addressed message is, so it cannot be lost either."""
    row = row_of(Message(chat.id, "", "", text, album=album), chat.id, rank, "pending", tx.now)
    tx.run(_INSERT, **row, notice=True)
    chat.queue.put(rank, tx.now)
    tx.changed.add("messages")


def latest(tx: Tx, chat: str, count: int) -> list[Entry]:
    return find(tx, SELECT.where(m.chat == chat).order_by(m.seq.desc()).limit(count))


def notices(tx: Tx, chats: Collection[str]) -> list[Entry]:
    return find(tx, SELECT.where(m.chat.in_(chats), m.notice))


def add(tx: Tx, rows: list[dict[str, Any]]) -> None:
    if rows:
        tx.connection.execute(_INSERT, rows)
        tx.changed.add("messages")


def update(tx: Tx, seqs: list[int], **values: object) -> None:
    if seqs:
        tx.run(UPDATE, seqs=seqs, **values)


def versions(tx: Tx, keys: list[str]) -> dict[str, list[Entry]]:
    """What is stored under these keys, oldest first."""
    known = set(tx.run(_KNOWN, keys=keys).scalars())
    return {key: find(tx, _VERSIONS, key=key) for key in known}


def in_family(tx: Tx, chat: str, message_id: str) -> list[Entry]:
    """Each version of a message in that chat or one of its threads, oldest first."""
    in_threads = sa.select(c.id + f"/{message_id}").where(c.parent == chat)
    keys = sa.union(in_threads, sa.select(sa.literal(f"{chat}/{message_id}", sa.Text)))
    return find(tx, SELECT.where(m.key.in_(keys), ~m.notice).order_by(m.seq))


def unquote(tx: Tx, chat: str, quoted: Entry) -> None:
    """Take a message's words out of the replies to it."""
    later = sa.select(m.seq, m.details).where(m.chat == chat, m.seq > quoted.seq).limit(QUOTES_SEEN)
    mark = f'"reply_to":{msgspec.json.encode(quoted.message.id).decode()},"quote":'
    for order in m.seq.asc(), m.seq.desc():
        near = later.order_by(order).subquery().c
        for seq, details in tx.run(sa.select(*near).where(near.details.contains(mark, autoescape=True))).all():
            bare = msgspec.structs.replace(_decode(details), quote=None)
            update(tx, [seq], details=msgspec.json.encode(bare).decode())


def showed_only_deleted(tx: Tx, turn: int, chat: str) -> bool:
    """Whether the turn has shown asks of that chat, and all have been deleted since."""
    asks = sa.select(m.outcome).where(_IS_SHOWN, m.chat + "" == chat, m.rank < int(Rank.CHATTER)).distinct()
    return tx.run(asks, by=turn).scalars().all() == ["deleted"]


def pending(tx: Tx, chat: str, read: Read, count: int) -> list[Entry]:
    order = _OLDEST if read.oldest_first else _NEWEST
    return find(tx, order, chat_id=chat, rank=int(read.rank), after=read.after_seq, count=count)


def asks_of_others(tx: Tx, chat: str, but: str, count: int) -> list[Entry]:
    return find(tx, _OTHERS.limit(count), chat_id=chat, but=but)


def withdraw_own(tx: Tx, chat: Chat, key: str | None = None) -> None:
    """Drop the pending task with this key or, with none, every pending task and notice. The caller saves the chat."""
    own = m.key == key if key else sa.or_(m.notice, sa.and_(m.key == m.id, m.key.startswith(TASK)))
    gone = sa.update(messages).where(m.chat == chat.id, m.state == fixed("pending"), own).values(state="replaced")
    chat.queue.take(map(Rank, tx.run(gone.returning(m.rank)).scalars()))


def shown_with(tx: Tx, seqs: Collection[int]) -> list[int]:
    """These, and their senders' next lines that the same turn showed."""
    found = list(seqs)
    for chat, sender, seq, turn in tx.run(sa.select(m.chat, m.sender, m.seq, m.turn).where(m.seq.in_(seqs))).all():
        later = sa.select(m.seq, m.turn).where(m.chat == chat, m.sender == sender, m.seq > seq, m.outcome.is_not(None))
        found += [row.seq for row in tx.run(later.order_by(m.seq).limit(20)) if turn and row.turn == turn]
    return found


def is_waiting(tx: Tx, key: str) -> bool:
    return bool(tx.run(sa.select(m.seq).where(m.key == key, m.state.in_(["pending", "held"])).limit(1)).first())


def has_followed(tx: Tx, writers: Writers) -> bool:
    chat, senders, seq, after = writers
    return bool(tx.run(_FOLLOWED, chat_id=chat, senders=list(senders), seq=seq, after=after).first())


def new_askers(tx: Tx, chat: str, since: float) -> list[Entry]:
    """The latest pending ask of each sender whose pending asks all arrived after `since`."""
    waiting = m.chat == chat, m.state == fixed("pending"), m.rank < int(Rank.CHATTER), ~m.notice
    latest = sa.select(sa.func.max(m.seq)).where(*waiting).group_by(m.sender).having(sa.func.min(m.arrived_at) > since)
    return by_seq(tx, tx.run(latest).scalars().all())


def is_being_read(tx: Tx, chat: str) -> bool:
    return chat in tx.run(sa.select(m.chat).where(m.state == fixed("shown")).distinct()).scalars().all()


def latest_from(tx: Tx, chat: str, sender: str) -> Entry | None:
    return next(iter(find(tx, SELECT.where(m.chat == chat, m.sender == sender).order_by(m.seq.desc()).limit(1))), None)


def by_seq(tx: Tx, seqs: Collection[int]) -> list[Entry]:
    return find(tx, SELECT.where(m.seq.in_(seqs)).order_by(m.seq))


def pending_ranks(tx: Tx, chat: str) -> list[tuple[Rank, float]]:
    """The rank and arrival time of each of the chat's pending messages."""
    found = sa.select(m.rank, m.arrived_at).where(m.chat == chat, m.state == fixed("pending"))
    return [(Rank(rank), at) for rank, at in tx.run(found)]


def last_seq(tx: Tx, chat: str) -> int:
    return tx.run(_LAST, chat_id=chat).scalar() or 0


def show(tx: Tx, turn: int, taken: Sequence[Entry]) -> None:
    tx.run(_SHOW, seqs=[entry.seq for entry in taken], by=turn)


def has_shown(tx: Tx, turn: int) -> bool:
    return bool(tx.run(sa.select(m.seq).where(_IS_SHOWN).limit(1), by=turn).first())


def settle(tx: Tx, turn: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return tx.run(_SETTLE, by=turn).all()


def hand_back(tx: Tx, turn: int, fault: Fault) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return tx.run(_HAND_BACK, by=turn, strike=int(fault in ("slow", "messages")), blame=int(fault == "messages")).all()


def settle_in(tx: Tx, turn: int, ids: Collection[str]) -> int:
    """Settle what the turn showed from these chats, and leave the rest."""
    return tx.run(sa.update(messages).where(_IS_SHOWN, m.chat.in_(ids)).values(state=_SETTLED), by=turn).rowcount


def hold(tx: Tx, chat: str, sender: str) -> list[Rank]:
    """Take a sender's pending messages out of the queue."""
    theirs = sa.update(messages).where(m.chat == chat, m.state == fixed("pending"), m.sender == sender, ~m.notice)
    return list(map(Rank, tx.run(theirs.values(state="held").returning(m.rank)).scalars()))


def count_held(tx: Tx, chat: str, sender: str) -> int:
    return int(tx.run(sa.select(sa.func.count()).where(_held(chat, sender))).scalar_one())


def release(tx: Tx, chat: str, sender: str) -> list[tuple[Rank, float]]:
    return _pend(tx, sa.update(messages).where(_held(chat, sender)))


def _held(chat: str, sender: str) -> sa.ColumnElement[bool]:
    return sa.and_(m.chat == chat, m.sender == sender, m.state == fixed("held"))


def has_aside_since(tx: Tx, chat: str, since: float) -> bool:
    failed = m.chat == chat, m.outcome == fixed("failed"), m.state == "aside", m.arrived_at >= since
    return bool(tx.run(sa.select(m.seq).where(*failed).limit(1)).first())


def retry(tx: Tx, chat: str) -> list[tuple[Rank, float]]:
    """Make what has failed pending again, as if it were new."""
    failed = sa.update(messages).where(m.chat == chat, m.outcome == fixed("failed"), m.state != "shown")
    return _pend(tx, failed.values(outcome=None, first_turn=None, strikes=0, blames=0, misses=0, covered=False))


def _pend(tx: Tx, which: sa.Update) -> list[tuple[Rank, float]]:
    return [(Rank(rank), at) for rank, at in tx.run(which.values(state="pending").returning(m.rank, m.arrived_at))]


def clear_chatter(tx: Tx, chat: str) -> int:
    chatter = sa.update(messages).where(m.chat == chat, m.state == fixed("pending"), m.rank == int(Rank.CHATTER))
    return tx.run(chatter.values(state="cleared")).rowcount


def senders_since(tx: Tx, chat: str, seq: int) -> dict[str, int]:
    """How many messages each person has sent after this one, not counting owners."""
    since = sa.select(m.sender, sa.func.count()).where(m.chat == chat, m.seq > seq, ~m.notice, m.rank > 0)
    return {row[0]: row[1] for row in tx.run(since.group_by(m.sender))}


def of_owners(tx: Tx, senders: Collection[str]) -> list[Entry]:
    """The messages that rank as an owner's, and those from these senders. This scans the whole table."""
    return find(tx, SELECT.where(sa.or_(m.rank == int(Rank.OWNER), m.sender.in_(senders)), ~m.notice))


def erase(tx: Tx, ids: Collection[str]) -> int:
    return tx.run(sa.delete(messages).where(m.chat.in_(ids))).rowcount
