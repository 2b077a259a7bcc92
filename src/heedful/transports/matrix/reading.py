"""A room's events as heedful's. An event may need a key that has not come, or another event that it refers to."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from heedful.chat.messages import Attachment, Message, clean
from heedful.transports import Deleted, Event, Reacted
from heedful.transports.commands import command
from heedful.transports.matrix import content, ids
from heedful.transports.matrix.api import Api, MatrixError, path
from heedful.transports.matrix.encryption import Encryption, key_for
from heedful.transports.matrix.ids import Place
from heedful.transports.matrix.rooms import Room, short
from heedful.transports.matrix.stored import Stored
from heedful.transports.matrix.wire import ENCRYPTED, MEMBER, RoomEvent, room_events, text_at
from heedful.transports.reading import blanked, borrowed, within_limits
from heedful.transports.recent import Recent

log = logging.getLogger(__name__)

RECENT = 500
KEY_WAIT_S = 15
"""After this a message is reported as unreadable. Its words still follow, as an edit, if the key comes in a week."""
LAST_WAIT_S = 7 * 86_400
LOCKED = 10_000
AT_ONCE = 100
"""How many messages are unlocked at a time. Each is fetched again, and new messages wait meanwhile."""
FETCH_TRIES = 7
"""Every room waits while the server fails to give an event. After about a minute, the sync does without it."""


class Locked(Struct, frozen=True):
    """A message that waits for its key. The server keeps its ciphertext."""

    room: str
    key: str
    name: str
    sent_ms: int
    since: float
    reported: bool = False


class Reader:
    def __init__(
        self,
        api: Api,
        encryption: Encryption,
        locked: Stored[Locked],
        me: str,
        display_name: str,
        clock: Callable[[], float],
    ) -> None:
        self._api, self._encryption, self.locked, self._me, self._clock = api, encryption, locked, me, clock
        self._mentions = content.Mentions(me, display_name)
        self._recent = Recent[tuple[str, str], RoomEvent](RECENT)
        self.failures = 0
        """How often the present sync has failed because the server did not give an event."""

    async def read(self, room_id: str, room: Room, event: RoomEvent, name: str) -> Event | None:
        """`name` is what its sender is called in the room."""
        if event.state_key is not None or not ids.EVENT.fullmatch(event.event_id):
            return None
        if event.type == "m.room.redaction":
            return await self._redaction(room_id, event)
        event = self._remember(room_id, event)
        if event.sender == self._me or event.redacted:
            return None
        if event.type == ENCRYPTED:
            key = key_for(room_id, event)
            if event.event_id in self.locked.all:
                return None
            if not self._encryption.has(key) and len(self.locked.all) < LOCKED:
                self.locked.put(event.event_id, Locked(room_id, key, name, event.origin_server_ts, self._clock()))
                return None
            _warn(room_id, event)
        return await self._event(room_id, room, event, name)

    def wait_s(self) -> float | None:
        """The seconds until a message that waits for its key can be read, or must be reported as unreadable."""
        if any(self._encryption.has(each.key) for each in self.locked.all.values()):
            return 0
        since = min((each.since for each in self.locked.all.values() if not each.reported), default=None)
        return None if since is None else max(0, since + KEY_WAIT_S - self._clock())

    async def unlocked(self, rooms: dict[str, Room]) -> list[Event]:
        """The messages whose keys have come, and reports of those that have waited too long."""
        now, events, fetched = self._clock(), [], 0
        for event_id, each in sorted(self.locked.all.items(), key=lambda item: item[1].sent_ms):
            opens = self._encryption.has(each.key)
            if not opens and (each.reported or now < each.since + KEY_WAIT_S):
                if now > each.since + LAST_WAIT_S or (each.reported and len(self.locked.all) > 0.9 * LOCKED):
                    self.locked.put(event_id, None)
                continue
            if (fetched := fetched + 1) > AT_ONCE:
                break
            event = await self.find(each.room, event_id)
            self.locked.put(event_id, None if opens or not event else replace(each, reported=True))
            if not event:
                log.warning("A message in %s waited for its key, and the server no longer gives it.", each.room)
            if not event or event.redacted or (each.reported and event.type == ENCRYPTED):
                continue
            if event.type == ENCRYPTED:
                _warn(each.room, event)
            late = (event.at or 0) if each.reported else None
            events.append(await self._event(each.room, rooms.get(each.room, Room()), event, each.name, late))
        return [event for event in events if event]

    async def find(self, room: str, event_id: str) -> RoomEvent | None:
        """Find an event by its id, and decrypt it if possible."""
        event = self._recent.get((room, event_id)) or await self._fetch(room, event_id)
        return event and self._remember(room, event)

    async def _fetch(self, room: str, event_id: str) -> RoomEvent | None:
        if not ids.EVENT.fullmatch(event_id):
            return None
        try:
            raw = await self._api.get(dict[str, Any], path("rooms", room, "event", event_id))
        except MatrixError as error:
            if error.lasting:
                return None
            self.failures += not error.after_s
            if error.after_s or self.failures < FETCH_TRIES:
                raise
            log.warning("Matrix will not give an event in %s that a message refers to: %s", room, error)
            return None
        return next(iter(room_events([raw])), None)

    def _remember(self, room: str, event: RoomEvent) -> RoomEvent:
        if event.type == ENCRYPTED:
            event = self._encryption.decrypt(room, event) or event
        self._recent[room, event.event_id] = event
        return event

    async def _redaction(self, room: str, event: RoomEvent) -> Event | None:
        target = text_at(event.content, "redacts") if event.redacts is None else event.redacts
        if not isinstance(target, str) or not ids.EVENT.fullmatch(target):
            return None
        was = self._recent.get((room, target))
        # Only the server knows whether someone may redact another's event.
        if not (was and was.sender == event.sender) and not ((now := await self._fetch(room, target)) and now.redacted):
            return None
        self._recent.pop((room, target), None)
        if was and was.type == "m.reaction":
            return self._reaction(room, was, "", removed=True)
        return Deleted(Place(room, content.thread_of(was) if was else None).chat, target)

    def _reaction(self, room: str, event: RoomEvent, name: str, *, removed: bool = False) -> Reacted | None:
        target, emoji = event.related("m.annotation"), short(text_at(event.content, "m.relates_to", "key"))
        if event.sender == self._me or not (ids.EVENT.fullmatch(target) and emoji):
            return None
        known = self._recent.get((room, target))
        return Reacted(
            Place(room, content.thread_of(known) if known else None).chat, target, event.sender, emoji, name, removed
        )

    async def _event(
        self, room_id: str, room: Room, event: RoomEvent, name: str, edited_at: float | None = None
    ) -> Event | None:
        if event.type == "m.reaction" or event.related("m.annotation"):
            return self._reaction(room_id, event, name)
        if event.type == ENCRYPTED and event.related("m.reference"):
            return None  # A vote, or a step of a verification.
        if target := event.related("m.replace"):
            edited_at = event.at or 0
            if not (edited := _edited(await self.find(room_id, target), event)):
                return None
            event = edited
        text, files = content.said(event)
        if not (text or files):
            return None
        message = await self._message(room_id, room, event, name, text, files, edited_at)
        if event.content.get("msgtype") != "m.text":
            return message
        return command(message, self._mentions.without_leading(message.text))

    async def _message(
        self,
        room_id: str,
        room: Room,
        event: RoomEvent,
        name: str,
        text: str,
        files: tuple[Attachment, ...],
        edited_at: float | None,
    ) -> Message:
        thread, replied_id = content.thread_of(event), content.replied_to(event)
        replied = await self.find(room_id, replied_id)
        root = await self.find(room_id, thread) if thread else None
        addressed = bool(room.person) or any(each and each.sender == self._me for each in (replied, root))
        addressed = addressed or self._mentions.are_in(event.content, text)
        if thread and (content.is_falling_back(event) or not replied_id):
            # The root is in the room's own chat, so the thread's first message, and each ask, brings it along.
            replied_id, replied = "", root if addressed or replied_id in ("", thread) else None
        quote, quoted_files = content.said(replied) if replied and replied.type != ENCRYPTED else ("", ())
        if addressed and replied_id:
            files += tuple(borrowed(quoted_files))
        title = name if room.person else room.name
        message = Message(
            chat=Place(room_id, thread).chat,
            id=event.event_id,
            sender=event.sender,
            text=self._kept(text),
            name=name,
            addressed=addressed,
            kind=room.kind,
            title=f"{title} / {self._subject(root)}" if thread and title else title,
            at=event.at,
            edited_at=edited_at,
            reply_to=replied_id or None,
            quote=self._kept(quote or "".join(f"[{file.description}]" for file in quoted_files)) or None,
            from_bot=content.is_from_bot(event),
            attachments=files,
            parent=Place(room_id).chat if thread else None,
            username=event.sender.removeprefix("@"),
        )
        return within_limits(message)

    def _subject(self, root: RoomEvent | None) -> str:
        return " ".join(short(self._kept(content.said(root)[0]) if root else "").split())[:40] or "a thread"

    def _kept(self, text: str) -> str:
        return clean(blanked(text, self._api.token))


def _edited(original: RoomEvent | None, edit: RoomEvent) -> RoomEvent | None:
    """The original with its new content, if the edit is one that the specification allows."""
    if not original or original.sender != edit.sender or original.redacted or original.related("m.replace"):
        return None
    new = {} if edit.type == ENCRYPTED else edit.content.get("m.new_content")
    if not isinstance(new, dict) or (original.type != edit.type and ENCRYPTED not in (original.type, edit.type)):
        return None
    return replace(original, type=edit.type, content=new | {"m.relates_to": original.content.get("m.relates_to")})


def _warn(room: str, event: RoomEvent) -> None:
    log.warning("A message from %r in %s could not be decrypted: its key has not come.", event.sender, room)


def names_in(events: Iterable[RoomEvent]) -> dict[str, str]:
    members = (event for event in events if event.type == MEMBER and event.state_key)
    return {event.state_key or "": name for event in members if (name := short(text_at(event.content, "displayname")))}
