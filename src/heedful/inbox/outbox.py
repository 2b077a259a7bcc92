"""Replies are saved first, and sent from here, in order within each chat."""

from dataclasses import dataclass
from typing import Literal

import msgspec
import sqlalchemy as sa

from heedful.focus.messages import Button, Reply, group_of
from heedful.inbox.database import Tx
from heedful.inbox.entries import clean
from heedful.inbox.schema import bot_state, fixed, focus_chats, outbox

o = outbox.c
_QUEUED = o.state == fixed("queued")
_INSERT = sa.insert(outbox)
_CHATS = sa.select(o.chat).where(_QUEUED).distinct()
_FIRST = sa.select(outbox).where(_QUEUED, o.chat == sa.bindparam("chat")).order_by(o.id).limit(1)
_UPDATE = sa.update(outbox).where(o.id == sa.bindparam("reply_id"))
_SENT = _UPDATE.where(o.state != "sent")
_ADVANCE = _UPDATE.where(o.state == "queued", o.parts_sent <= sa.bindparam("parts"))


@dataclass(frozen=True, slots=True)
class Queued:
    id: int
    reply: Reply
    parts_sent: int
    from_mind: bool


def put(tx: Tx, reply: Reply, turn: int | None = None) -> None:
    tx.run(
        _INSERT,
        chat=reply.chat,
        turn=turn,
        text=clean(reply.text),
        reply_to=reply.reply_to,
        form=reply.form,
        buttons=msgspec.json.encode(reply.buttons).decode(),
        queued_at=tx.now,
        state="queued",
    )
    tx.changed.add("outbox")


def say(tx: Tx, chat: str, text: str) -> None:
    """Speak as heedful itself."""
    put(tx, Reply(chat, text, form="plain"))


def claimant(tx: Tx) -> str | None:
    """Whoever sent the one-time code."""
    claimed_by: str | None = tx.run(sa.select(bot_state.c.claimed_by)).scalar()
    return claimed_by


def tell_owners(tx: Tx, text: str) -> None:
    """An owner's DM has the owner's id."""
    # The bot may have been claimed through another host since this one started.
    for owner in sorted(tx.owners) or filter(None, [claimant(tx)]):
        say(tx, owner, text)


def waiting_chats(tx: Tx) -> list[str]:
    return list(tx.run(_CHATS).scalars())


def first(tx: Tx, chat: str) -> Queued | None:
    if row := tx.run(_FIRST, chat=chat).first():
        buttons = msgspec.json.decode(row.buttons, type=tuple[Button, ...])
        reply = Reply(row.chat, row.text, row.reply_to, row.form, buttons)
        return Queued(row.id, reply, row.parts_sent, row.turn is not None)
    return None


def record(
    tx: Tx, reply_id: int, state: Literal["queued", "sent", "refused"], parts_sent: int, problem: str | None = None
) -> None:
    """A late record undoes nothing: neither a withdrawal, nor what another host has sent since."""
    values: dict[str, object] = {"reply_id": reply_id, "state": state, "parts_sent": parts_sent}
    values["problem"] = problem and clean(problem)
    if state != "refused":
        values["sent_at"] = tx.now
    if state == "sent":
        tx.run(_SENT, **values)
    else:
        tx.run(_ADVANCE, parts=parts_sent, **values)


def sent_since(tx: Tx, chat: str, since: float) -> list[float]:
    """When each part went to that chat's group and its topics, in order. A reply's parts all count at its latest."""
    family = sa.select(focus_chats.c.id).where(focus_chats.c.parent == group_of(chat))
    sent = sa.select(o.sent_at, o.parts_sent).where(o.chat.in_(family), o.sent_at > since).order_by(o.sent_at)
    return [at for at, parts in tx.run(sent) for _ in range(parts)]


def readdress(tx: Tx, old: str, new: str) -> None:
    # The old message ids mean nothing there, or worse, mean other messages.
    tx.run(sa.update(outbox).where(o.chat == old).values(chat=new, reply_to=None))
    tx.changed.add("outbox")


def withdraw(tx: Tx, chat: str, problem: str) -> None:
    tx.run(sa.update(outbox).where(_QUEUED, o.chat == chat).values(state="refused", problem=problem))
