"""What is known of a room, and whether it is a DM. No I/O.

Matrix has no DMs, only rooms, and anyone can mark an invite as direct. Yet an owner's DM may be shown every other chat.
So a room is a DM only if nobody but the bot and one person has ever had a place in it, and nobody else can walk in or
read it from outside. A stranger who makes a room for the bot and an owner, and then leaves, has had a place in it.
Once a room is a group it stays one, since those who came could read what is said later by coming back.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from heedful.chat.messages import ChatKind, clean
from heedful.transports.matrix.wire import ENCRYPTION, MEMBER, RoomEvent, text_at

NAME_CHARACTERS = 256
PRESENT = ("join", "invite")


class Room(Struct, frozen=True, omit_defaults=True):
    person: str = ""
    """The person whose DM this is. It is empty for a group."""
    name: str = ""
    encrypted: bool = False
    deserted: bool = False
    """The DM's person has left the room."""
    left: bool = False
    """The bot has left the room."""
    predecessor: str = ""
    successor: str = ""

    @property
    def kind(self) -> ChatKind:
        return "dm" if self.person else "group"


class Gap(Struct, frozen=True, omit_defaults=True):
    """A stretch of a room's timeline that is still unread."""

    room: str
    start: str
    end: str | None = None
    """With no end, the room is new, and is read backwards from the start."""
    invited: bool = False
    """A new room is read back to its invite if it has one, and otherwise to the bot's first start."""

    @property
    def name(self) -> str:
        return f"{self.room} {self.start} {self.end or ''}"


def first_look(state: Sequence[RoomEvent], me: str, *, direct: bool) -> Room:
    """A room that someone named, and did not mark as direct, is a group that others have yet to join."""
    others = {event.state_key or "" for event in state if event.type == MEMBER} - {me}
    marks = [content for e in state if e.type == MEMBER for content in (e.content, e.unsigned.get("prev_content"))]
    direct = direct or any(isinstance(content, dict) and content.get("is_direct") is True for content in marks)
    room = follow(Room(person=others.pop() if len(others) == 1 else ""), state, me)
    return room if direct or not room.name else replace(room, person="")


def follow(room: Room, events: Iterable[RoomEvent], me: str) -> Room:
    for event in events:
        if room.person and _ends_privacy(event, (me, room.person)):
            room = replace(room, person="")
        if room.person and (membership := event.membership(room.person)):
            room = replace(room, deserted=membership not in PRESENT)
        if event.state_key != "":
            continue
        if event.type == "m.room.name" or (event.type == "m.room.canonical_alias" and not room.name):
            room = replace(room, name=short(text_at(event.content, "name") or text_at(event.content, "alias")))
        elif event.type == ENCRYPTION:
            room = replace(room, encrypted=True)
        elif event.type == "m.room.create":
            room = replace(room, predecessor=short(text_at(event.content, "predecessor", "room_id")))
        elif event.type == "m.room.tombstone":
            room = replace(room, successor=short(text_at(event.content, "replacement_room")))
    return room


def _ends_privacy(event: RoomEvent, pair: tuple[str, str]) -> bool:
    if event.sender not in pair or (event.type == MEMBER and event.state_key not in pair):
        return True
    if event.state_key is None:
        return False
    if event.type == "m.room.join_rules":
        return event.content.get("join_rule") != "invite"
    if event.type == "m.room.history_visibility":
        return event.content.get("history_visibility") == "world_readable"
    return event.type == "m.room.third_party_invite"


def is_upgrade(old_id: str, old: Room, new_id: str, new: Room) -> bool:
    """Each room must name the other. Anyone can claim a predecessor, and any room's admin a successor."""
    return (old.successor, new.predecessor) == (new_id, old_id)


def short(name: str) -> str:
    return clean(name[:NAME_CHARACTERS])
