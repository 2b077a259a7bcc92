"""Keeping a late command from undoing a newer one.

Slack can repeat an event minutes later, and a history that is slow to come follows the live events. So the latest
commands are stored. One that comes again is dropped. One that its sender has since followed with another is marked as
late.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import msgspec

from heedful.transports import Command, Event, Position, Positions, Receive

REMEMBERED = 100


class Typed(msgspec.Struct, array_like=True):
    chat: str
    id: str
    sender: str
    at: float


def with_commands_in_order(
    receive: Receive, positions: Positions, platform: str, clock: Callable[[], float], *, across_chats: bool = False
) -> Receive:
    """Wrap `receive`, whose calls must not overlap. `clock` gives the time at the server.

    Histories are read one chat at a time, so only live events can be compared `across_chats`.
    """
    name = f"{platform}/commands"

    async def checked(events: Sequence[Event]) -> None:
        if any(isinstance(event, Command) for event in events):
            known = msgspec.json.decode((await positions.read(name)).get(name, "[]"), type=list[Typed])
            events = list(_in_order(events, known, name, clock(), across_chats))
        await receive(events)

    return checked


def _in_order(
    events: Sequence[Event], known: list[Typed], name: str, now: float, across_chats: bool
) -> Iterator[Event]:
    for event in events:
        if not isinstance(event, Command) or event.message.at is None:
            yield event
            continue
        typed = Typed(event.message.chat, event.message.id, event.message.sender, event.message.at)
        if typed in known:
            continue
        # A time in the future comes from a wrong clock, and must not shut out its sender's later commands.
        later = [each for each in known if each.sender == typed.sender and typed.at < each.at <= now]
        yield replace(event, late=any(across_chats or each.chat == typed.chat for each in later))
        known = [*known, typed][-REMEMBERED:]
        yield Position(name, msgspec.json.encode(known).decode())
