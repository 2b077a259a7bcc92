"""Following each room's timeline: its messages, and the changes that make it a group or move it to a new room."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from heedful.transports import Event, Joined, Moved
from heedful.transports.matrix import ids, rooms
from heedful.transports.matrix.account import Account
from heedful.transports.matrix.history import Batch, History
from heedful.transports.matrix.ids import Place
from heedful.transports.matrix.reading import names_in
from heedful.transports.matrix.rooms import Gap, Room
from heedful.transports.matrix.wire import RoomEvent, RoomNews, number_at, room_events


class Timelines:
    """It changes the account's records and collects events. The sync loop commits both together."""

    def __init__(self, account: Account, history: History) -> None:
        self._account, self._history = account, history
        self._me, self._rooms = account.me.user_id, account.rooms
        self.events: list[Event] = []

    def is_in(self, room_id: str) -> bool:
        return room_id in self._rooms.all and not self._rooms.all[room_id].left

    async def follow(self, room_id: str, news: RoomNews) -> None:
        state = room_events(news.state.events)
        await self.read(room_id, [*state, *room_events(news.timeline.events)], state)

    async def enter(self, room_id: str, news: RoomNews, token: str, running_ms: float | None) -> None:
        """Begin to follow a room. `token` is the sync's own, and `running_ms` is given only at the very first start."""
        async with self._account.making_dm:
            if self.is_in(room_id):
                return await self.follow(room_id, news)
        invite = self._account.invites.take(room_id)
        state = [e for e in room_events([*news.state.events, *news.timeline.events]) if e.state_key is not None]
        # A sync names only some members. The full list of a large room on another server can take minutes to come.
        crowded = sum(number_at(news.summary, f"m.{kind}_member_count") or 0 for kind in ("joined", "invited")) > 2
        if not (crowded and any(event.type == "m.room.create" for event in state)):
            if (whole := await self._history.state_of(room_id, state)) == []:
                return None
            crowded |= whole is None  # A DM is trusted with more, so a room in doubt is a group.
            state = whole or state
        room = self._record(room_id, state, direct=bool(invite and invite.direct), crowded=crowded)
        invited = bool(invite) or running_ms is None
        if invited and not room.person:
            self.events.append(Joined(Place(room_id).chat, "group", room.name))
        batch = await self._history.of_new_room(Gap(room_id, token, invited=invited), news.timeline, running_ms or 0)
        return await self._read_messages(room_id, batch.events, batch.senders + state)

    def _record(self, room_id: str, state: Sequence[RoomEvent], *, direct: bool, crowded: bool) -> Room:
        """Store what a room is. One that the bot was in before, or an upgrade of one, is a DM only if that was."""
        known, room = self._rooms.all.get(room_id), rooms.first_look(state, self._me, direct=direct)
        old = self._rooms.all.get(room.predecessor)
        upgraded = old and rooms.is_upgrade(room.predecessor, old, room_id, room)
        if before := known or (old if upgraded else None):
            same = rooms.first_look(state, self._me, direct=True).person == before.person
            room = replace(room, person=before.person if same else "")
        if crowded:
            room = replace(room, person="")
        if known:
            self._change(room_id, room := replace(room, encrypted=room.encrypted or known.encrypted))
        self._rooms.put(room_id, room)
        if upgraded:
            self._move(room.predecessor, room_id)
        return room

    async def read(self, room_id: str, events: Sequence[RoomEvent], state: Sequence[RoomEvent]) -> None:
        names = names_in(state)
        for event in events:
            before = self._rooms.all[room_id]
            self._change(room_id, room := rooms.follow(before, [event], self._me))
            if event.state_key is not None:
                names |= names_in([event])
                if room.successor != before.successor:
                    self._upgrade(room_id, room, event)
                continue
            name = names.get(event.sender) or ids.localpart(event.sender)
            if read := await self._account.reader.read(room_id, room, event, name):
                self.events.append(read)

    async def read_late(self, room_id: str, batch: Batch) -> None:
        """Read a gap that later events have overtaken. Of its changes to the room, only the end of a DM counts."""
        if not rooms.follow(self._rooms.all[room_id], batch.events, self._me).person:
            self.make_group(room_id)
        await self._read_messages(room_id, batch.events, batch.senders + batch.events)

    async def _read_messages(self, room_id: str, events: Sequence[RoomEvent], state: Sequence[RoomEvent]) -> None:
        """The room's state is known as it is now, and these older events must not wind it back."""
        await self.read(room_id, [event for event in events if event.state_key is None], state)

    def leave(self, room_id: str) -> None:
        if known := self._rooms.all.get(room_id):
            self._rooms.put(room_id, replace(known, left=True))

    def make_group(self, room_id: str) -> None:
        self._change(room_id, replace(self._rooms.all[room_id], person=""))

    def _change(self, room_id: str, room: Room) -> None:
        if self._rooms.all[room_id].person and not room.person:
            self._account.held[room_id] = math.inf
            self.events.append(Joined(Place(room_id).chat, "group", room.name))
        self._rooms.put(room_id, room)

    def _upgrade(self, old_id: str, old: Room, tombstone: RoomEvent) -> None:
        if not self.is_in(old.successor):
            if old.successor not in self._account.invites.stored.all:
                self._account.invites.add(old.successor, tombstone)
        elif rooms.is_upgrade(old_id, old, old.successor, self._rooms.all[old.successor]):
            self._move(old_id, old.successor)

    def _move(self, old_id: str, new_id: str) -> None:
        if self._rooms.all[old_id].person != self._rooms.all[new_id].person:
            self.make_group(old_id)
            self.make_group(new_id)
        self.events.append(Moved(Place(old_id).chat, Place(new_id).chat))
