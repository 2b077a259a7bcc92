"""Everything, or one chat, as plain records."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from heedful.store.database import Tx
from heedful.store.schema import focus_chats, messages, outbox

c, m, o = focus_chats.c, messages.c, outbox.c


def export(tx: Tx, ids: list[str] | None) -> Iterator[dict[str, Any]]:
    """Each chat, then each message in arrival order, then each reply, streamed."""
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
