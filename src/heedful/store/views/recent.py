"""A chat's latest messages and replies. Reading them marks nothing."""

import sqlalchemy as sa

from heedful.focus.lines import saved_at
from heedful.focus.pages import Entry, Said, fit
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.outbox import WORDS
from heedful.store.schema import outbox, outbox_parts

m, o, p = schema.messages.c, outbox.c, outbox_parts.c
_FIRST_ID = sa.select(p.message_id).where(p.reply == o.id, p.part == 0).scalar_subquery().label("message_id")
READABLE = messages.SELECT.where(m.state.not_in(["aside", "held", "replaced", "deleted"]))
_RECENT = READABLE.where(m.chat == sa.bindparam("chat")).order_by(m.seq.desc()).limit(sa.bindparam("count"))
SAID = sa.select(o.chat, WORDS, o.queued_at, _FIRST_ID).where(
    o.turn.is_not(None), o.state != "refused", o.form != "reaction"
)
_RECENT_SAID = SAID.where(o.chat == sa.bindparam("chat")).order_by(o.id.desc()).limit(sa.bindparam("count"))


def _with_replies(tx: Tx, chat: str, found: list[Entry], size: int) -> list[Entry | Said]:
    """The entries, and the bot's replies since the first of them, in order."""
    if not found:
        return []
    said = []
    for row in tx.run(_RECENT_SAID, chat=chat, count=len(found)):
        size -= len(row.text.encode())
        if size >= 0 and row.queued_at >= found[0].arrived_at:
            said.append(Said(*row))
    both: list[Entry | Said] = [*found, *reversed(said)]
    return sorted(both, key=saved_at)


def peek(tx: Tx, chat: str, count: int) -> list[Entry | Said]:
    count, size = min(count, tx.policy.page_messages), tx.policy.page_bytes
    recent = fit(messages.find(tx, _RECENT, chat=chat, count=count), count, size * 3 // 4)
    return _with_replies(tx, chat, recent, size // 4)
