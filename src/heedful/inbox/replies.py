"""What a turn does about an ask: reply to it, pass it over or put it off."""

from contextlib import suppress
from dataclasses import replace

from heedful.chat.files import REPLY_FILE_BYTES, REPLY_FILES
from heedful.chat.messages import File, Reply
from heedful.errors import HeedfulError, need_text
from heedful.focus.asks import gathered
from heedful.focus.chats import Chat
from heedful.focus.conduct import BACKLOG, Conduct, check_file_room, check_park
from heedful.focus.pages import Entry
from heedful.focus.paging import Lease
from heedful.focus.queue import DAY_S
from heedful.inbox import lookup, parking
from heedful.store import asks, chats, circles, messages, outbox, previews, timers
from heedful.store.database import Tx

REPLY_CHARACTERS = 50_000
PARK_DAYS = 366


def check_files(reply: Reply) -> None:
    if not all(isinstance(file, File) and isinstance(file.data, bytes) and file.data for file in reply.files):
        raise HeedfulError("each of a reply's files is a heedful.File that holds some bytes")
    if len(reply.files) > REPLY_FILES or sum(len(file.data) for file in reply.files) > REPLY_FILE_BYTES:
        raise HeedfulError(f"a reply carries {REPLY_FILES} files at most, and {REPLY_FILE_BYTES:,} bytes in all")


def reply(
    tx: Tx, turn: Lease, reply: Reply, answers: bool, repeat_of: int | None, conduct: Conduct | None
) -> tuple[Reply | None, bool]:
    """Queue a reply. Returns it with its chat's real id, and whether it was queued. It is not queued if a model says it
    twice, or if what it answers was deleted.

    The reply is None if a turn since `repeat_of` queued the very same one and was then cut short.
    """
    if not (0 if reply.files else 1) <= len(need_text("a reply", reply.text).strip()) <= REPLY_CHARACTERS:
        raise HeedfulError(f"a message holds 1 to {REPLY_CHARACTERS:,} characters")
    check_files(reply)
    circles.held(tx, turn.circle, turn.id)
    chat = lookup.to_answer(tx, turn, reply.chat)
    reply = replace(reply, chat=chat.id)
    if repeat_of is not None and outbox.repeats(tx, turn.circle, repeat_of, reply):
        return None, False
    if reply.edits and not outbox.is_minds(tx, chat.id, need_text("a message's id", reply.edits)):
        raise HeedfulError(f"you sent no message with the id {reply.edits[:40]!r} to chat {chat.id}")
    asked, askers = _replied_to(tx, reply), asks.askers(tx, chat.id)
    if asked.outcome == "deleted" if asked else not askers and messages.showed_only_deleted(tx, turn.id, chat.id):
        return reply, False  # The reply might repeat the words that were deleted.
    if conduct and askers and asks.were_missed(tx, chat.id) and outbox.is_last(tx, reply):
        # The mind was reminded and repeated its last reply, so that reply was its answer.
        asks.close(tx, chat.id, "answered", asked)
        return reply, False
    if answers and conduct and not (asked or conduct.reminded) and len(askers) > 1:
        asks.cover(tx, chat.id)
    elif answers:
        asks.close(tx, chat.id, "answered", asked)
    if conduct:
        if reply in conduct.said or (not askers and outbox.is_queued(tx, reply)):
            return reply, False
        if reply.files:
            check_file_room(outbox.file_bytes_since(tx, chat.parent, tx.now - DAY_S), reply)
        conduct.check_room(chat.id, unsent := len(outbox.unsent(tx, chat.id)))
        chat.queue.jam = chat.queue.jam or ("backlog" if unsent + 1 >= BACKLOG else None)

    moved = asked and not asks.reply_id(tx, asked)
    queued = Reply(chat.id, reply.text, files=reply.files, edits=reply.edits) if moved else reply
    asker = asked.message.sender if asked else askers[0] if len(askers) == 1 else None
    number = outbox.put(tx, queued, turn.id, asker)
    if reply.form == "markdown" and not (reply.files or reply.edits):
        previews.hand_over(tx, turn.id, chat.id, number, reply.reply_to if len(askers) > 1 else None)
    if reply.form != "reaction":
        chat.queue.spoke(tx.now, tx.policy, [asked.message.sender] if asked else askers)
    chats.save(tx, chat, wake=False)
    return reply, True


def post(tx: Tx, chat: Chat, text: str) -> None:
    """Queue this text as the bot's, outside any turn. The chat's mind sees it as something that it said."""
    outbox.put(tx, Reply(chat.id, text, form="plain"), outbox.NO_TURN)
    chat.queue.partner = ""  # It answers nobody.
    chat.queue.spoke(tx.now, tx.policy)
    chats.save(tx, chat)


def _replied_to(tx: Tx, reply: Reply) -> Entry | None:
    """The message that a reply is to, or None if it is to none or to one of the mind's own."""
    try:
        return asks.named(tx, reply.chat, reply.reply_to) if reply.reply_to else None
    except HeedfulError:
        if isinstance(reply.reply_to, str) and outbox.is_minds(tx, reply.chat, reply.reply_to):
            return None
        raise


def spell_out(tx: Tx, reaction: Reply) -> None:
    """A refused reaction may have been the whole answer to someone who asked, so they get the emoji as a message."""
    with suppress(HeedfulError):
        if asks.named(tx, reaction.chat, reaction.reply_to or "").asks:
            outbox.put(tx, replace(reaction, form="plain"))


def pass_over(tx: Tx, chat: Chat, message_id: str | None) -> int:
    if not message_id:
        return asks.close(tx, chat.id, "passed")
    closed = asks.close(tx, chat.id, "passed", asks.named(tx, chat.id, message_id))
    return closed + parking.cancel_named(tx, chat.id, message_id)


def park(tx: Tx, chat: str, message_id: str, until: float, conduct: Conduct | None) -> None:
    """Put an ask off. It may have been answered already, with "I'll check at five"."""
    if not tx.now < until <= tx.now + PARK_DAYS * DAY_S:
        raise HeedfulError(f"park until a time in the future, at most {PARK_DAYS} days ahead")
    asked = asks.named(tx, chat, message_id)
    if asked.first_turn is None:
        raise HeedfulError(f"message {message_id} has not been shown to you yet")
    if asked.outcome == "deleted":
        raise HeedfulError(f"message {message_id} was deleted")
    joined = [e.seq for ask in gathered(asks.latest(tx, chat)) if asked in ask.entries for e in ask.entries]
    parks = asks.park(tx, seqs := joined or [asked.seq])
    if conduct:
        check_park(parks, until, tx.now)
    for seq in seqs:
        timers.put(tx, timers.unpark(chat, seq), until)
