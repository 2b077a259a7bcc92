"""Giving up on a message: it is kept, whoever asked is told, and an owner can bring it back."""

from collections.abc import Sequence

from heedful.focus.chats import Chat
from heedful.focus.conduct import MISSES, Conduct
from heedful.focus.pages import Entry
from heedful.focus.queue import Rank
from heedful.inbox import jobs, senders
from heedful.store import asks, chats, messages, outbox, timers
from heedful.store.database import Tx
from heedful.store.timers import Timer

SORRY = "Sorry, I could not answer this. Please ask again, perhaps in other words."
TELL_EVERY_S = 3600
"""Owners are told of one set-aside message for each chat in this time. `/status` counts them all."""
RESTORED = "it was queued when a backup was taken, and may have been sent since"


def give_up(tx: Tx, entries: Sequence[Entry]) -> None:
    """Mark these messages as failed, and apologise once to each person who asked, in reply to their latest ask."""
    messages.update(tx, [entry.seq for entry in entries], outcome="failed")
    owed = (entry for entry in entries if entry.asks and entry.outcome in (None, "open"))
    for entry in {entry.message.sender: entry for entry in owed if not entry.message.from_bot}.values():
        outbox.say(tx, entry.message.chat, SORRY, asks.reply_id(tx, entry))


def set_aside(tx: Tx, chat: Chat, seq: int, reason: str) -> None:
    """Set aside a message that keeps breaking turns.

    The chat's open asks fail too: they were on every page with it, so they may be the real cause and would get other
    messages blamed.
    """
    [culprit] = messages.by_seq(tx, [seq])
    give_up(tx, [*asks.latest(tx, chat.id), *([] if culprit.notice else [culprit])])
    told = messages.has_aside_since(tx, chat.id, culprit.arrived_at - TELL_EVERY_S)
    messages.update(tx, [seq], state="aside")
    if told:
        return
    what = "An open ask" if culprit.notice else f"Message {culprit.message.id}"
    outbox.tell_owners(
        tx,
        f"{what} in {chat.label} breaks the model's turn every time ({reason}), so I set it aside. "
        f"The rest of that chat goes on, and /retry {chat.id} brings it back.",
    )


def follow_up(tx: Tx, chat: Chat, conduct: Conduct) -> None:
    """After a turn has settled, give each ask that it left open in this chat another turn, or give up on it."""
    if not asks.askers(tx, chat.id):
        return
    if conduct.has_said_enough(chat.id):
        asks.close(tx, chat.id, "answered")
    asks.close_covered(tx, [chat.id])
    failing = [seq for seq, misses in asks.miss(tx, chat.id, conduct.asks[chat.id]).items() if misses >= MISSES]
    jobs.stand_for_answers(tx, chat, failing)
    give_up(tx, [entry for entry in messages.by_seq(tx, failing) if entry.outcome == "open"])
    if conduct.follow_up_s:
        timers.put(tx, Timer(chat.id, "follow_up"), tx.now + conduct.follow_up_s)
    else:
        come_back(tx, chat)


def come_back(tx: Tx, chat: Chat) -> None:
    """Give the chat another turn if an ask is open there, even though nobody writes."""
    if still := asks.latest(tx, chat.id):
        rank = min(Rank.ADDRESSED, *(entry.rank for entry in still))
        messages.add_notice(tx, chat, "Your last turn here ended before you had answered.", rank)
        chats.save(tx, chat)


def retry(tx: Tx, chat_ids: Sequence[str]) -> tuple[int, int]:
    """Bring back all that was set aside or held in these chats. Gives the number of messages, and of replies."""
    tx.alone()
    groups = chats.parents(tx, chat_ids)
    back, replies = senders.release(tx, lambda group, _: group in groups), 0
    for chat in chats.lock(tx, chat_ids).values():
        for rank, arrived_at in messages.retry(tx, chat.id):
            chat.queue.put(rank, arrived_at)
            back += 1
        chat.queue.retry(tx.now)
        chats.save(tx, chat)
        replies += outbox.shift(tx, chat.id, "aside", "queued")
    return back, replies


def tell_of_restore(tx: Tx) -> None:
    if count := outbox.explain_aside(tx, RESTORED):
        outbox.tell_owners(
            tx,
            f"This database comes from a backup. {count:,} of its replies were still queued then, and may have been "
            "sent since, so I set them aside. /status lists their chats, and /retry sends them.",
        )
