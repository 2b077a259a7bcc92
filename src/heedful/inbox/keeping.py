"""Looking after the data: exporting it, and erasing a chat."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.focus.queue import Queue
from heedful.inbox import admission, chats, circles
from heedful.inbox.database import Tx
from heedful.inbox.schema import aliases, focus_chats, focus_state, messages, outbox, turns

c, m, o = focus_chats.c, messages.c, outbox.c
_RESET = sa.select(focus_state.c.circle).where(
    focus_state.c.reset_at >= sa.bindparam("since"), focus_state.c.last_turn.is_(None)
)


def _family(tx: Tx, chat_id: str) -> list[str]:
    """The chat and, if it is a group, then its topics."""
    if (chat := chats.get(tx, chat_id, lock=False)) is None:
        raise HeedfulError(f"no chat has the id {chat_id!r}; `heedful status` lists ids")
    return [chat.id, *tx.run(sa.select(c.id).where(c.parent == chat.id, c.id != chat.id)).scalars()]


def export(tx: Tx, chat_id: str | None) -> Iterator[dict[str, Any]]:
    """Each chat, then each message in arrival order, then each reply, streamed."""
    ids = None if chat_id is None else _family(tx, chat_id)
    parts = {
        "chat": (c.id, c.id, c["id", "kind", "title", "circle", "denied", "moved_to"]),
        "message": (
            m.chat,
            m.seq,
            m["seq", "chat", "id", "sender", "text", "state", "outcome", "notice", "arrived_at"],
        ),
        "reply": (o.chat, o.id, o["chat", "text", "reply_to", "form", "state", "queued_at"]),
    }
    for kind, (chat, order, columns) in parts.items():
        statement = sa.select(*columns, *([m.details] if kind == "message" else [])).order_by(order)
        rows = tx.run((statement.where(chat.in_(ids)) if ids else statement).execution_options(yield_per=1000))
        names = ["type", *map(str, rows.keys())]
        for row in rows:
            record: dict[str, Any] = dict(zip(names, (kind, *row), strict=True))
            if "details" in record:
                record |= msgspec.json.decode(record.pop("details"))
            for name in record.keys() & {"at", "edited_at", "arrived_at", "queued_at"}:
                record[name] = datetime.fromtimestamp(record[name], UTC)
            yield record


def forget(tx: Tx, chat_id: str) -> tuple[int, list[str]]:
    """Erase all that the chat said or was sent. Whether it is admitted, denied or muted stays.

    Every mind that can have read it is reset: its circle's, and those of owners who oversee it. Gives the number of
    messages, and those circles.
    """
    tx.alone()
    ids = _family(tx, chat_id)
    theirs = tx.run(sa.select(c.circle).where(c.id.in_(ids), c.circle.is_not(None))).scalars().all()
    owners = tx.run(sa.select(c.circle).where(c.owner_dm, c.circle.is_not(None), c.id.not_in(ids))).scalars().all()
    minds = sorted({*theirs, *(name for name in owners if circles.oversees(tx, name))})
    for name in minds:
        admission.reset(tx, name)
    for chat in chats.lock(tx, ids).values():
        was = chat.queue
        chat.title, chat.knocked_at = "", None
        chat.queue = Queue(
            muted_until=was.muted_until, priority=was.priority, context_only=was.context_only, guest=was.guest
        )
        chats.save(tx, chat)
    tx.run(sa.update(focus_chats).where(c.id.in_(ids)).values(knock_told=False))
    # heedful's own notes to owners name a chat as "title (id)". A topic's id begins with its group's.
    labels = [f" ({each}{end}" for each in _with_former_ids(tx, ids[0]) for end in "):"]
    naming = sa.or_(*(o.text.contains(label, autoescape=True) for label in labels))
    tx.run(sa.delete(outbox).where(o.turn.is_(None), naming))
    erased = tx.run(sa.delete(messages).where(m.chat.in_(ids))).rowcount
    for table in outbox, aliases, turns:
        tx.run(sa.delete(table).where(table.c.chat.in_(ids)))
    return erased, minds


def _with_former_ids(tx: Tx, chat_id: str) -> list[str]:
    former = tx.run(sa.select(c.id).where(c.moved_to == chat_id)).scalars().all()
    return [chat_id, *(each for old in former for each in _with_former_ids(tx, old))]


def scrub(engine: sa.Engine) -> bool:
    """SQLite overwrites what is deleted, but its log still holds the old pages. False if a reader holds on to those."""
    if engine.dialect.name != "sqlite":
        return True
    with engine.connect() as connection:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy


def reset_since(tx: Tx, since: float) -> tuple[float, list[str]]:
    """The time, and the circles that were reset since then and have no history yet."""
    return tx.now, list(tx.run(_RESET, since=since).scalars())
