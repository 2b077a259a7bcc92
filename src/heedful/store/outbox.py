"""Replies are saved first, and sent from here, in order within each chat."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from heedful.chat.ids import is_prefixed
from heedful.chat.messages import Button, File, Message, Reply, clean
from heedful.focus.chats import Chat
from heedful.focus.conduct import UNSENT, Unsent, next_reply
from heedful.focus.pages import Said
from heedful.store import bot_state, chats, previews
from heedful.store.database import Tx
from heedful.store.previews import Preview
from heedful.store.schema import fixed, focus_chats, messages, outbox, outbox_files, outbox_parts, reactions, turns

REPLIES_RECALLED = 50
NO_TURN = 0
"""The turn of a reply that no mind wrote, but that is in the bot's voice, and so is shown to the mind."""

c, f, m, o, p = focus_chats.c, outbox_files.c, messages.c, outbox.c, outbox_parts.c
_QUEUED = o.state == fixed("queued")
_INSERT = sa.insert(outbox).returning(o.id)
_CHATS = sa.select(o.chat).where(_QUEUED).union(previews.CHATS)
_FILES = sa.select(f.name, f.data, f.media_type).where(f.reply == sa.bindparam("number")).order_by(f.position)
_NAMES = sa.select(sa.func.aggregate_strings(f.name, ", ")).where(f.reply == o.id).scalar_subquery()
WORDS = sa.func.coalesce(sa.func.ltrim(o.text + " [file: " + _NAMES + "]"), o.text).label("text")
"""A reply's text as a mind later sees it, with the names of its files."""
_WITH_CHAT = sa.select(outbox, c.owner_dm, c.jam).outerjoin(focus_chats, c.id == o.chat)
_FIRST = _WITH_CHAT.where(_QUEUED, o.chat == sa.bindparam("chat")).order_by(o.id).limit(1)
_ONE = _WITH_CHAT.where(o.id == sa.bindparam("number"))
_UNSENT = sa.select(o.id, o.asker, o.turn.is_not(None), o.parts_sent > 0).where(_QUEUED, o.chat == sa.bindparam("chat"))
_UNSENT = _UNSENT.order_by(o.id).limit(2 * UNSENT)
_ASKER = sa.select(o.asker).where(o.turn == sa.bindparam("turn"), o.chat + "" == sa.bindparam("chat"))
_ASKER = _ASKER.where(o.asker.is_not(None), o.id < sa.bindparam("number")).order_by(o.id.desc()).limit(1)
_ASK = sa.select(m.id).where(m.chat == sa.bindparam("chat"), m.sender == sa.bindparam("asker"), m.outcome.is_not(None))
_ASK = _ASK.where(m.first_turn <= sa.bindparam("turn")).order_by(m.seq.desc()).limit(1)
_UPDATE = sa.update(outbox).where(o.id == sa.bindparam("reply_id"))
_SENT = _UPDATE.where(o.state != "sent")
_ADVANCE = _UPDATE.where(o.state == "queued", o.parts_sent <= sa.bindparam("parts"))


@dataclass(frozen=True, slots=True)
class Queued:
    id: int
    reply: Reply
    parts_sent: int
    from_mind: bool
    urgent: bool
    """It is for an owner's DM."""
    jammed: bool
    preview: Preview | None = None
    """The preview that the reply's first part replaces."""


def put(tx: Tx, reply: Reply, turn: int | None = None, asker: str | None = None, command: str | None = None) -> int:
    """Queue a reply, and return its number."""
    number: int = tx.run(
        _INSERT,
        chat=reply.chat,
        turn=turn,
        text=clean(reply.text),
        reply_to=reply.reply_to,
        edits=reply.edits,
        asker=asker,
        command=command,
        form=reply.form,
        buttons=msgspec.json.encode(reply.buttons).decode(),
        queued_at=tx.now,
        state="queued",
    ).scalar_one()
    for position, file in enumerate(reply.files):
        described = {"name": clean(file.name), "media_type": clean(file.media_type)}
        tx.run(sa.insert(outbox_files), reply=number, position=position, data=file.data, **described)
    tx.changed.add("outbox")
    return number


def say(tx: Tx, chat: str, text: str, reply_to: str | None = None) -> None:
    """Queue a message from heedful itself, which no mind sees."""
    put(tx, Reply(chat, text, reply_to, "plain"))


def owners_dms(tx: Tx) -> list[str]:
    """The id of each owner's DM. Until that is known the owner's own id is used, unless another chat has it."""
    found = []
    for owner in sorted(bot_state.owners(tx)):
        dm = next(iter(chats.dms_of(tx, owner)), None) or chats.get(tx, owner, lock=False)
        if dm is None or dm.dm_with == owner or not is_prefixed(owner):
            found.append(dm.id if dm else owner)
    return found


def tell_owners(tx: Tx, text: str) -> None:
    for dm in owners_dms(tx):
        say(tx, dm, text)


def waiting_chats(tx: Tx) -> list[str]:
    return list(tx.run(_CHATS).scalars())


def unsent(tx: Tx, chat: str) -> list[Unsent]:
    return [Unsent(*row) for row in tx.run(_UNSENT, chat=chat)]


def first(tx: Tx, chat: str) -> Queued | None:
    if not (row := tx.run(_FIRST, chat=chat).first()):
        return None
    if row.asker and (number := next_reply(unsent(tx, chat)).number) != row.id:
        row = tx.run(_ONE, number=number).one()
    buttons = msgspec.json.decode(row.buttons, type=tuple[Button, ...])
    files = tuple(File(*each) for each in tx.run(_FILES, number=row.id))
    # A restored backup gives out the same numbers again, so the key also holds the time.
    key = hashlib.sha256(f"{row.id} {row.queued_at}".encode()).hexdigest()[:20]
    reply = Reply(row.chat, row.text, row.reply_to, row.form, buttons, files, row.edits, key, _ask_of(tx, row))
    urgent = bool(row.owner_dm) or chat in tx.owners
    preview = previews.of_reply(tx, row.id)
    return Queued(row.id, reply, row.parts_sent, row.turn is not None, urgent, bool(row.jam), preview)


def _ask_of(tx: Tx, row: sa.Row[Any]) -> str | None:
    """The id of the ask that a reply answers. A turn's later replies to a chat go on answering the same person."""
    if row.turn is None or row.reply_to or not is_prefixed(row.chat):
        return None
    asker = row.asker or tx.run(_ASKER, turn=row.turn, chat=row.chat, number=row.id).scalar()
    return tx.run(_ASK, turn=row.turn, chat=row.chat, asker=asker).scalar() if asker else None


def is_last(tx: Tx, reply: Reply) -> bool:
    """Whether the mind's latest reply in that chat is the same."""
    latest = sa.select(o.text, o.reply_to, o.id).where(o.chat == reply.chat, o.turn.is_not(None))
    row = tx.run(latest.order_by(o.id.desc()).limit(1)).first()
    return bool(row and row[:2] == (clean(reply.text), reply.reply_to) and _has_files_of(tx, row.id, reply))


def is_queued(tx: Tx, reply: Reply) -> bool:
    same = (o.chat == reply.chat, o.text == clean(reply.text), o.reply_to.is_not_distinct_from(reply.reply_to))
    return any(_has_files_of(tx, row.id, reply) for row in tx.run(sa.select(o.id).where(_QUEUED, *same)).all())


def _has_files_of(tx: Tx, number: int, reply: Reply) -> bool:
    files = [(clean(file.name), file.data) for file in reply.files]
    return [(each.name, each.data) for each in tx.run(_FILES, number=number)] == files


def file_bytes_since(tx: Tx, group: str, since: float) -> int:
    """How many bytes of files have been queued for that chat and its topics since then."""
    here = o.chat.in_(sa.select(c.id).where(c.parent == group)), o.queued_at > since
    return int(tx.run(sa.select(sa.func.sum(sa.func.length(f.data))).where(f.reply == o.id, *here)).scalar() or 0)


def record(
    tx: Tx, reply_id: int, state: Literal["queued", "sent", "refused"], parts_sent: int, problem: str | None = None
) -> None:
    """Record how far a send has got. A late record never undoes a withdrawal, or what another host has sent since."""
    values: dict[str, object] = {"reply_id": reply_id, "state": state, "parts_sent": parts_sent}
    values["problem"] = problem and clean(problem)
    if state != "refused":
        values["sent_at"] = tx.now
    if state == "sent":
        tx.run(_SENT, **values)
    else:
        tx.run(_ADVANCE, parts=parts_sent, **values)


def name_part(tx: Tx, number: int, part: int, message_id: str) -> None:
    """Keep the platform's id for a part. If a crash made it go twice, the later one counts."""
    tx.run(sa.delete(outbox_parts).where(p.reply == number, p.part == part))
    if tx.run(sa.select(o.id).where(o.id == number)).first():
        tx.run(sa.insert(outbox_parts), reply=number, part=part, message_id=clean(message_id))


def message_ids(tx: Tx, number: int) -> list[str]:
    return list(tx.run(sa.select(p.message_id).where(p.reply == number).order_by(p.part)).scalars())


def is_minds(tx: Tx, chat: str, message_id: str) -> bool:
    """Whether a mind sent the message with this id."""
    sender = sa.select(o.turn).where(o.id == p.reply, o.chat + "" == chat).scalar_subquery()
    return bool(tx.run(sa.select(p.reply).where(p.message_id == clean(message_id), sender.is_not(None))).first())


def _cut_short(circle: str, since_turn: int) -> sa.Select[str, str, float, int]:
    """Replies from the circle's turns that did not end well."""
    t = turns.c
    # The + "" keeps SQLite from starting at the circle, and walking all its chats.
    return (
        sa.select(o.chat, WORDS, o.queued_at, o.id)
        .join(turns, t.id == o.turn)
        .join(focus_chats, c.id == o.chat)
        .where(c.circle + "" == circle, t.circle == circle, t.ending != "settled", o.state != "refused")
        .where(o.turn >= since_turn)
    )


def already_sent(tx: Tx, circle: str, since_turn: int, chat: str) -> tuple[Said, ...]:
    """The replies of turns that were cut short. If there are too many, this chat's are kept first, then the latest."""
    kept = tx.run(_cut_short(circle, since_turn).order_by(o.chat != chat, o.id.desc()).limit(REPLIES_RECALLED))
    return tuple(Said(*row[:3]) for row in sorted(kept, key=lambda row: row.id))


def repeats(tx: Tx, circle: str, since_turn: int, reply: Reply) -> bool:
    same = tx.run(_cut_short(circle, since_turn).where(o.chat == reply.chat, o.text == clean(reply.text))).all()
    return any(_has_files_of(tx, row.id, reply) for row in same)


def has_answered(tx: Tx, chat: str, message: Message) -> bool:
    """Whether heedful itself has answered this message. Ids can be 0 or be reused, so the answer must also be later."""
    answers = sa.select(o.id).where(o.chat == chat, o.turn.is_(None), o.reply_to == message.id)
    return message.id != "0" and bool(tx.run(answers.where(o.queued_at >= (message.at or 0))).first())


def questions_since(tx: Tx, chat: str, since: float) -> int:
    """How many replies with buttons the chat has been sent."""
    latest = sa.select(o.buttons, o.queued_at).where(o.chat == chat).order_by(o.id.desc()).limit(1000)
    return sum(buttons != "[]" and since < at <= tx.now for buttons, at in tx.run(latest))


def sent_since(tx: Tx, chat: str, since: float) -> list[float]:
    """When each part went to that chat's group and its topics, in order. A reply's parts all count at its latest."""
    family = sa.select(c.id).where(c.parent == (chats.get(tx, chat, lock=False) or Chat.new(chat, "group")).parent)
    sent = sa.select(o.sent_at, o.parts_sent).where(o.chat.in_(family), o.sent_at > since).order_by(o.sent_at)
    return [at for at, parts in tx.run(sent) for _ in range(parts)]


def readdress(tx: Tx, old: str, new: str) -> None:
    # The old message ids mean nothing there, or worse, mean other messages.
    previews.erase(tx, [old])
    tx.run(sa.delete(outbox_parts).where(p.reply.in_(sa.select(o.id).where(o.chat == old))))
    tx.run(sa.update(outbox).where(o.chat == old).values(chat=new, reply_to=None, edits=None))
    tx.changed.add("outbox")


def withdraw(tx: Tx, chat: str, problem: str, *, own_too: bool = True) -> int:
    """Withdraw the chat's unsent replies, and return how many. `own_too` includes heedful's own messages."""
    waiting = sa.update(outbox).where(o.chat == chat, o.state.in_(["queued", "suspended", "aside"]))
    waiting = waiting if own_too else waiting.where(o.turn.is_not(None))
    previews.erase(tx, [chat])
    return tx.run(waiting.values(state="refused", problem=problem)).rowcount


def shift(tx: Tx, chat: str, old: Literal["queued", "suspended", "aside"], new: Literal["queued", "suspended"]) -> int:
    tx.changed.add("outbox")
    shifted = sa.update(outbox).where(o.chat == chat, o.state == fixed(old))
    return tx.run(shifted.values(state=new, problem=None)).rowcount


def explain_aside(tx: Tx, problem: str) -> int:
    """Give this reason to the replies that were set aside with none, and return how many there are."""
    bare = sa.update(outbox).where(o.state == fixed("aside"), o.problem.is_(None))
    return tx.run(bare.values(problem=problem)).rowcount


def erase(tx: Tx, ids: Collection[str]) -> None:
    previews.erase(tx, ids)
    _erase(tx, o.chat.in_(ids))


def erase_own(tx: Tx, holding: str) -> None:
    """Erase those of heedful's own messages that contain this text."""
    _erase(tx, sa.and_(o.turn.is_(None), o.text.contains(holding, autoescape=True)))


def _erase(tx: Tx, which: sa.ColumnElement[bool]) -> None:
    for table in outbox_parts, outbox_files, reactions:
        tx.run(sa.delete(table).where(table.c.reply.in_(sa.select(o.id).where(which))))
    tx.run(sa.delete(outbox).where(which))
