"""The parts of the client-server API's answers that heedful reads."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from heedful.transports.wire import dig, each_readable

MEMBER, ENCRYPTED, ENCRYPTION = "m.room.member", "m.room.encrypted", "m.room.encryption"


def text_at(value: Any, *names: str) -> str:
    """Whoever sends an event chooses its content, so any field may be missing or of any type."""
    return found if isinstance(found := dig(value, *names), str) else ""


def number_at(value: Any, *names: str) -> int | None:
    return int(found) if isinstance(found := dig(value, *names), int | float) and 0 <= found < 2**53 else None


class RoomEvent(Struct):
    type: str
    sender: str
    content: dict[str, Any] = field(default_factory=dict)
    event_id: str = ""
    origin_server_ts: int = 0
    state_key: str | None = None
    redacts: Any = None
    unsigned: dict[str, Any] = field(default_factory=dict)

    @property
    def redacted(self) -> bool:
        return "redacted_because" in self.unsigned

    @property
    def at(self) -> float | None:
        """When the event was sent, or None if the sender's server gave an impossible date."""
        return self.origin_server_ts / 1000 if 0 < self.origin_server_ts < 2**42 else None

    def related(self, how: str) -> str:
        """The id of the event that this one is related to in this way, or ""."""
        relation = self.content.get("m.relates_to")
        return text_at(relation, "event_id") if dig(relation, "rel_type") == how else ""

    def membership(self, user: str) -> str:
        """The membership, such as "join", that this event gives the user, or ""."""
        return text_at(self.content, "membership") if (self.type, self.state_key) == (MEMBER, user) else ""


def room_events(raw: Iterable[Any]) -> list[RoomEvent]:
    return each_readable(raw, RoomEvent, "a Matrix event")


class Events(Struct):
    events: list[Any] = field(default_factory=list)
    limited: bool = False
    prev_batch: str | None = None


class RoomNews(Struct):
    summary: dict[str, Any] = field(default_factory=dict)
    state: Events = field(default_factory=Events)
    timeline: Events = field(default_factory=Events)
    invite_state: Events = field(default_factory=Events)


class Rooms(Struct):
    join: dict[str, RoomNews] = field(default_factory=dict)
    invite: dict[str, RoomNews] = field(default_factory=dict)
    leave: dict[str, RoomNews] = field(default_factory=dict)


class DeviceLists(Struct):
    changed: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)


class Sync(Struct):
    next_batch: str
    rooms: Rooms = field(default_factory=Rooms)
    to_device: Events = field(default_factory=Events)
    device_lists: DeviceLists = field(default_factory=DeviceLists)
    device_one_time_keys_count: dict[str, int] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        """A server that does not wait for news may still give a new token each time."""
        return not (self.to_device.events or any(news.timeline.events for news in self.rooms.join.values()))


class Page(Struct):
    chunk: list[Any] = field(default_factory=list)
    state: list[Any] = field(default_factory=list)
    end: str | None = None


class Me(Struct):
    user_id: str
    device_id: str = ""
