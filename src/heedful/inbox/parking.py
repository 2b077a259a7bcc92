"""Listing, cancelling and bringing back asks that were put off."""

from collections.abc import Iterable

from heedful.focus.pages import Entry
from heedful.focus.schedules import SHOWN, Parked
from heedful.store import messages, timers
from heedful.store.database import Tx


def in_chat(tx: Tx, chat: str, count: int | None = SHOWN) -> list[Parked]:
    until = timers.parked(tx, chat, count)
    return [Parked(entry, until[entry.seq]) for entry in messages.by_seq(tx, until)] if until else []


def cancel(tx: Tx, entries: Iterable[Entry]) -> int:
    parked = [entry for entry in entries if entry.outcome == "parked"]
    for entry in parked:
        timers.cancel(tx, timers.unpark(entry.message.chat, entry.seq))
    messages.update(tx, [entry.seq for entry in parked], outcome="passed")
    return len(parked)


def bring_back(tx: Tx, entries: Iterable[Entry]) -> int:
    parked = [entry for entry in entries if entry.outcome == "parked"]
    for entry in parked:
        timers.put(tx, timers.unpark(entry.message.chat, entry.seq), tx.now)
    return len(parked)


def cancel_named(tx: Tx, chat: str, message_id: str) -> int:
    """Cancel the parked ask with this id, and the follow-ups that were parked with it."""
    parked = in_chat(tx, chat, None)
    named = {(ask.message.sender, until) for ask, until in parked if ask.message.id == message_id}
    return cancel(tx, (ask for ask, until in parked if (ask.message.sender, until) in named))
