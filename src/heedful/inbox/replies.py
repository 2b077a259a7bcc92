"""What a turn does about an ask: reply to it, pass it over or put it off."""

from contextlib import suppress
from dataclasses import replace

from heedful.chat.messages import File, Reply
from heedful.errors import HeedfulError, need_text
from heedful.focus.asks import gathered
from heedful.focus.chats import Chat
from heedful.focus.paging import Lease
from heedful.inbox import lookup
from heedful.store import asks, chats, circles, messages, outbox, timers
from heedful.store.database import Tx
from heedful.store.timers import Timer

REPLY_CHARACTERS = 50_000
REPLY_FILES = 10
REPLY_FILE_BYTES = 20_000_000
PARK_DAYS = 366


def check_files(reply: Reply) -> None:
    if not all(isinstance(file, File) and isinstance(file.data, bytes) and file.data for file in reply.files):
        raise HeedfulError("each of a reply's files is a heedful.File that holds some bytes")
    if len(reply.files) > REPLY_FILES or sum(len(file.data) for file in reply.files) > REPLY_FILE_BYTES:
        raise HeedfulError(f"a reply carries {REPLY_FILES} files at most, and {REPLY_FILE_BYTES:,} bytes in all")


def reply(tx: Tx, turn: Lease, reply: Reply, answers: bool, repeat_of: int | None) -> str | None:
    """Queue a reply and give its chat. None if a turn since `repeat_of` queued the very same and was then cut short."""
    if not (0 if reply.files else 1) <= len(need_text("a reply", reply.text).strip()) <= REPLY_CHARACTERS:
        raise HeedfulError(f"a message holds 1 to {REPLY_CHARACTERS:,} characters")
    check_files(reply)
    circles.held(tx, turn.circle, turn.id)
    chat = lookup.resolve(tx, turn.circle, reply.chat)
    reply = replace(reply, chat=chat.id)
    if repeat_of is not None and outbox.repeats(tx, turn.circle, repeat_of, reply):
        return None
    if reply.edits and not outbox.is_minds(tx, chat.id, need_text("a message's id", reply.edits)):
        raise HeedfulError(f"you sent no message with the id {reply.edits[:40]!r} to chat {chat.id}")
    try:
        asked = asks.named(tx, chat.id, reply.reply_to) if reply.reply_to else None
    except HeedfulError:
        if not (isinstance(reply.reply_to, str) and outbox.is_minds(tx, chat.id, reply.reply_to)):
            raise
        asked = None
    if answers:
        asks.close(tx, chat.id, "answered", asked.message.sender if asked else None)
    if asked and asks.predates_a_move(tx, asked):
        reply = Reply(chat.id, reply.text, files=reply.files, edits=reply.edits)  # Its id now names another message.
    outbox.put(tx, reply, turn.id)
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
    messages.add_notice(tx, chat, "Your last turn here ended before you had answered.")
    chats.save(tx, chat)


def pass_over(tx: Tx, chat: Chat, message_id: str | None) -> int:
    return asks.close(tx, chat.id, "passed", asks.named(tx, chat.id, message_id).message.sender if message_id else None)


def park(tx: Tx, chat: str, message_id: str, until: float) -> None:
    """Put an ask off. It may have been answered already, with "I'll check at five"."""
    if not tx.now < until <= tx.now + PARK_DAYS * 86_400:
        raise HeedfulError(f"park until a time in the future, at most {PARK_DAYS} days ahead")
    asked = asks.named(tx, chat, message_id)
    if asked.first_turn is None:
        raise HeedfulError(f"message {message_id} has not been shown to you yet")
    joined = [e.seq for ask in gathered(asks.latest(tx, chat)) if asked in ask.entries for e in ask.entries]
    messages.update(tx, joined or [asked.seq], outcome="parked")
    for seq in joined or [asked.seq]:
        timers.put(tx, Timer(chat, "unpark", str(seq)), until)
