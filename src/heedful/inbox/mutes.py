"""Mutes and `mark_read`: the two ways in which chatter leaves pending unseen."""

from dataclasses import dataclass

from heedful.focus.chats import Chat
from heedful.focus.mutes import is_mutable_dm
from heedful.store import chats, circles, messages, timers
from heedful.store.database import Tx
from heedful.store.timers import Timer
from heedful.threads.text import counted


@dataclass(frozen=True, slots=True)
class Missed:
    messages: int
    people: int
    waiting: int

    def __str__(self) -> str:
        counts = f"{counted(self.messages, 'message')} from {self.people} "
        counts += "person" if self.people == 1 else "people"
        return f"While muted: {counts}; {self.waiting} addressed and still pending."


def mute(tx: Tx, chat: Chat, muted_until: float) -> None:
    if chat.queue.muted_until is None:
        chat.muted_seq = messages.last_seq(tx, chat.id)
    chat.muted_at, chat.queue.muted_until = tx.now, muted_until
    chats.save(tx, chat)
    timers.put(tx, Timer(chat.id, "unmute"), muted_until)


def unmute(tx: Tx, muted: list[Chat], *, told: str | None = None) -> Missed:
    """End these mutes, and return what was missed.

    Each chat's mind also gets that as a notice, except the mind of the circle `told`, which gets the return value.
    """
    people: set[str] = set()
    total = waiting = 0
    for chat in muted:
        if chat.queue.muted_until is None:
            continue
        counts = messages.senders_since(tx, chat.id, chat.muted_seq)
        missed = Missed(sum(counts.values()), len(counts), chat.queue.addressed)
        if counts and chat.circle != told:
            messages.add_notice(tx, chat, f"The mute on this chat has ended. {missed}")
        people.update(counts)
        total, waiting = total + missed.messages, waiting + missed.waiting
        chat.muted_at = chat.queue.muted_until = None
        chats.save(tx, chat)
        timers.cancel(tx, Timer(chat.id, "unmute"))
    return Missed(total, len(people), waiting)


def _dms(tx: Tx, circle: str) -> list[Chat]:
    return [chat for chat in chats.dms(tx, circles.in_sight(tx, circle)) if is_mutable_dm(chat)]


def mute_dms(tx: Tx, circle: str, muted_until: float) -> None:
    circles.update(tx, circle, dms_muted_until=muted_until)
    for chat in _dms(tx, circle):
        mute(tx, chat, max(muted_until, chat.queue.muted_until or 0))


def unmute_dms(tx: Tx, circle: str) -> Missed:
    circles.update(tx, circle, dms_muted_until=None)
    return unmute(tx, _dms(tx, circle), told=circle)


def inherit(tx: Tx, dm: Chat, circle: str) -> None:
    """A DM that is admitted while DMs are muted is muted too."""
    if not is_mutable_dm(dm):
        return
    for name, muted_until in circles.muting_dms(tx, {circle, *circles.of_owners(tx)}).items():
        if name == circle or circles.oversees(tx, name):
            mute(tx, dm, muted_until)


def mark_read(tx: Tx, chat: Chat) -> int:
    """Clear the chat's pending chatter, and say how much there was."""
    chat.queue.clear_chatter()
    chats.save(tx, chat)
    return messages.clear_chatter(tx, chat.id)
