"""What a Socket Mode frame holds. No I/O."""

from typing import Any, NamedTuple

from heedful.transports import Pressed
from heedful.transports.slack import ids, wire

_KINDS = ("message", "app_mention", "member_joined_channel", "reaction_added", "reaction_removed")


class Envelope(NamedTuple):
    id: str
    came_at: float
    channel: str | None = None
    """Set for an event that must keep its place among the channel's others."""
    content: wire.Message | Pressed | None = None


def opened(frame: dict[str, Any], now: float) -> Envelope:
    """A frame that heedful has no use for gives an empty envelope, which must still be acknowledged."""
    match frame:
        case {"type": "events_api", "payload": {"event": {"type": str(kind)} as raw}} if kind in _KINDS:
            for event in wire.each([raw], wire.Message):
                if channel := event.channel or (event.item and event.item.channel):
                    return Envelope(frame["envelope_id"], now, channel, event)
        case {"type": "interactive", "payload": {"type": "block_actions"} as raw}:
            for press in wire.each([raw], wire.Press):
                if press.actions and (data := press.actions[0].value):
                    chat = ids.Place(press.channel.id, press.message.root if press.message else None).chat
                    return Envelope(frame["envelope_id"], now, None, Pressed(chat, press.user.id, data))
    return Envelope(frame["envelope_id"], now)
