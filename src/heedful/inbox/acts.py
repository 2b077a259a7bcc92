"""What a turn does besides reading: reply, and heed the queue."""

from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from heedful.errors import HeedfulError, need_text
from heedful.focus.messages import Reply
from heedful.focus.steering import notice_due
from heedful.inbox import asks, chats, circles, entries, outbox, schema, showing
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.entries import clean
from heedful.inbox.showing import Sitting

REPLY_CHARACTERS = 50_000


def reply(tx: Tx, turn: Sitting, reply: Reply, answers: bool, repeat_of: int | None) -> str | None:
    """Queue a reply and give its chat. None if a turn since `repeat_of` queued the very same and was then cut short."""
    if not 0 < len(need_text("a reply", reply.text).strip()) <= REPLY_CHARACTERS:
        raise HeedfulError(f"a message holds 1 to {REPLY_CHARACTERS:,} characters")
    circles.held(tx, turn.circle, turn.id)
    chat = circles.resolve(tx, turn.circle, reply.chat)
    if repeat_of is not None:
        o = schema.outbox.c
        same = showing.cut_short(turn.circle).where(o.turn >= repeat_of, o.chat == chat.id, o.text == clean(reply.text))
        if tx.run(same.limit(1)).first():
            return None
    asked = asks.named(tx, chat.id, reply.reply_to) if reply.reply_to else None
    if answers:
        asks.close(tx, chat.id, "answered", asked.message.sender if asked else None)
    if asked and asks.predates_a_move(tx, asked):
        reply = Reply(chat.id, reply.text)  # Its id now names another message.
    outbox.put(tx, replace(reply, chat=chat.id), turn.id)
    if reply.form != "reaction":
        chat.queue.spoke(tx.now, tx.policy)
        chats.save(tx, chat, wake=False)
    return chat.id


def spell_out(tx: Tx, reaction: Reply) -> None:
    """A refused reaction may have been the whole answer to someone who asked, so they get the emoji as a message."""
    with suppress(HeedfulError):
        if asks.named(tx, reaction.chat, reaction.reply_to or "").asks:
            outbox.put(tx, replace(reaction, form="plain"))


def come_back(tx: Tx, chat: Chat) -> None:
    entries.add_notice(tx, chat, "Your last turn here ended before you had answered.")
    chats.save(tx, chat)


def notices(tx: Tx, turn: Sitting, insist: bool) -> list[Chat]:
    """The queued chats that the mind should hear of now. Telling it starts their debounce."""
    focus = circles.held(tx, turn.circle, turn.id).focus
    if showing.sees_all(tx, focus):
        return []
    waiting = [chat for chat in showing.due(tx, turn) if chat.id != focus]
    told = [chat for chat in waiting if insist or notice_due(chat.queue, tx.now, tx.policy)]
    for chat in told:
        chat.queue.last_injected_at, chat.queue.last_pending_count = tx.now, chat.queue.pending
    chats.save(tx, *told, wake=False)
    return told


def refocus(tx: Tx, chat: Chat) -> None:
    """Turn the chat's circle to it from outside, and make whatever it holds due."""
    assert chat.circle
    tx.alone()  # It holds the chat and wants the circle, which is the wrong way round.
    circles.update(tx, chat.circle, focus=chat.id)
    chat.queue.draining, chat.queue.not_before = bool(chat.queue.pending), 0
    chats.save(tx, chat)


def set_paused(tx: Tx, paused: bool) -> None:
    tx.run(sa.update(schema.bot_state).values(paused=paused))
    tx.changed.add("slots")
