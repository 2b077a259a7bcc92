"""Sending one part of a reply.

Each send first asks the server whether the room is encrypted, and who is in it if that matters. A sync may be behind,
as it is after a restart, and neither clear text nor a DM's words can be taken back. What the sync said is trusted only
if the server has no such calls.
"""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from heedful.chat.messages import Reply
from heedful.transports import ChatClosed, SendLater, SendRefused
from heedful.transports.matrix import ids, media, rooms
from heedful.transports.matrix.account import Account
from heedful.transports.matrix.api import MatrixError, path
from heedful.transports.matrix.encryption import MEGOLM
from heedful.transports.matrix.html import parts_of, unpinged
from heedful.transports.matrix.rooms import Room
from heedful.transports.matrix.wire import ENCRYPTED, ENCRYPTION, MEMBER, Page, RoomEvent, room_events, text_at

EDIT_FALLBACK_CHARACTERS = 200
OUTGROWN = "someone else has come into the DM"


def count_parts(reply: Reply) -> int:
    return 1 if reply.form == "reaction" else max(1, len(parts_of(reply.text, reply.form)) + len(reply.files))


@contextmanager
def _refusable(applies: bool = True) -> Iterator[None]:
    """A room may forbid reactions, and a server may forbid files.

    Such a refusal must not hold up the chat's later replies.
    """
    try:
        yield
    except MatrixError as error:
        if applies and error.lasting and error.status == 403:
            raise SendRefused(str(error)) from None
        raise


class Writer:
    def __init__(self, account: Account) -> None:
        self._account, self._api, self._me = account, account.api, account.me.user_id

    async def write(self, reply: Reply, part: int) -> str:
        room_id, thread = await self._place(reply.chat)
        rotation, members = await self._look(room_id)
        room = self._account.rooms.all.get(room_id, Room())
        kind = "m.reaction" if reply.form == "reaction" else "m.room.message"
        content = await self._content(reply, part, thread, room, encrypted=rotation is not None)
        if rotation is not None:
            content = await self._account.encryption.encrypt(room_id, members, rotation, kind, content)
            kind = ENCRYPTED
        # The server answers a transaction that it has seen with the same event, and sends nothing again.
        transaction = f"{reply.key or secrets.token_hex(10)}.{part}"
        texts = 0 if reply.form == "reaction" else len(parts_of(reply.text, reply.form))
        for outdated in self._account.split.outdated_by(reply, part, texts):
            await self._redact(room_id, outdated)
        with _refusable(reply.form == "reaction"):
            sent = text_at(await self._api.put(path("rooms", room_id, "send", kind, transaction), content), "event_id")
        if reply.edits and part == 0 and texts:
            sent = reply.edits  # A message keeps its id. Clients ignore an edit of an edit.
        self._account.split.note(reply, part, texts, sent)
        return sent

    async def _redact(self, room_id: str, event_id: str) -> None:
        """A room may forbid this, which is no reason to keep back the new text."""
        try:
            await self._api.put(path("rooms", room_id, "redact", event_id, secrets.token_hex(10)), {})
        except MatrixError as error:
            if not error.lasting:
                raise

    async def _place(self, chat: str) -> ids.Place:
        place = ids.place_of(chat)
        if ids.USER.fullmatch(place.room):
            return ids.Place(await self._open_dm(place.room))
        if not ids.ROOM.fullmatch(place.room):
            raise SendRefused(f"{chat} is not a Matrix room")
        room = self._account.rooms.all.get(place.room)
        if room and room.person and (room.left or room.deserted):
            # People leave a DM and start another, and owners' notices are still addressed to the first.
            if other := self._account.dm_with(room.person):
                return ids.Place(other)
            raise ChatClosed("its person has left the DM, or removed the bot")
        return place

    async def _open_dm(self, person: str) -> str:
        account = self._account
        async with account.making_dm:
            if room_id := account.dm_with(person):
                return room_id
            if any(room.person == person for room in account.rooms.all.values()):
                raise ChatClosed("they have left their DM with the bot")
            # The invite follows once the room is recorded, since one that failed here would leave a room behind.
            encrypted = {"type": ENCRYPTION, "state_key": "", "content": {"algorithm": MEGOLM}}
            dm = {"preset": "private_chat", "initial_state": [encrypted] if account.encryption.works else []}
            room_id = text_at(await self._api.post("createRoom", dm), "room_id")
            account.rooms.put(room_id, Room(person=person, encrypted=account.encryption.works))
            await account.rooms.save(room_id)
            return room_id

    async def _look(self, room_id: str) -> tuple[dict[str, Any] | None, list[str]]:
        """The room's settings for encryption, if it has any, and who may read what is sent."""
        account = self._account
        room = account.rooms.all.get(room_id, Room())
        if account.held.get(room_id, 0) > account.clock():
            raise SendLater(OUTGROWN, 2)
        members: list[RoomEvent] | None = None
        if room.person or room.encrypted:
            rotation, members = await asyncio.gather(self._encryption(room_id), self._members(room_id))
        else:
            rotation = await self._encryption(room_id)
        if rotation is None and room.encrypted:
            rotation = {}  # Encryption cannot be turned off, whatever the server says now.
        if rotation is not None and not members:
            members = await self._members(room_id)
        if members is None:
            if rotation is not None:
                raise SendRefused("the room is encrypted, and the server does not say who is in it")
            return None, []
        if room.person and not rooms.follow(room, members, self._me).person:
            account.outgrown.add(room_id)
            raise SendLater(OUTGROWN, 2)
        if room.person and not any(event.state_key == room.person for event in members):
            invite = {"membership": "invite", "is_direct": True}
            await self._api.put(path("rooms", room_id, "state", MEMBER, room.person), invite)
            members = await self._members(room_id) or []
        return rotation, [e.state_key for e in members if e.state_key and e.membership(e.state_key) in rooms.PRESENT]

    async def _encryption(self, room_id: str) -> dict[str, Any] | None:
        try:
            return await self._api.get(dict[str, Any], path("rooms", room_id, "state", ENCRYPTION, ""))
        except MatrixError as error:
            if error.code == "M_NOT_FOUND" or (error.absent and room_id in self._account.rooms.all):
                return None
            raise

    async def _members(self, room_id: str) -> list[RoomEvent] | None:
        try:
            return room_events((await self._api.get(Page, path("rooms", room_id, "members"))).chunk)
        except MatrixError as error:
            if error.absent:
                return None
            raise

    async def _content(
        self, reply: Reply, part: int, thread: str | None, room: Room, *, encrypted: bool
    ) -> dict[str, Any]:
        if reply.form == "reaction":
            if encrypted and sum(map(str.isalnum, reply.text)) > 1:
                raise SendRefused("a reaction's emoji is not encrypted, so it cannot hold words")
            return {"m.relates_to": {"rel_type": "m.annotation", "event_id": reply.reply_to, "key": reply.text}}
        texts = parts_of(reply.text, reply.form)
        content: dict[str, Any] = {"m.mentions": {}}
        if part < len(texts):
            # Other bots know not to answer a notice. It makes no phone ring, so a DM gets plain text.
            content |= texts[part] | {"msgtype": "m.text" if room.person else "m.notice"}
        elif reply.files:
            file = reply.files[part - len(texts)]
            name = unpinged(rooms.short(file.name))
            with _refusable():
                content |= await media.upload(self._api, file, encrypted=encrypted) | {"body": name, "filename": name}
        else:
            raise SendRefused("the reply is empty")
        if reply.edits and part == 0 and texts:
            return {
                "msgtype": content["msgtype"],
                "body": f"* {content['body'][:EDIT_FALLBACK_CHARACTERS]}",
                "m.mentions": {},
                "m.new_content": content,
                "m.relates_to": {"rel_type": "m.replace", "event_id": reply.edits},
            }
        answers = reply.reply_to if part == 0 and ids.EVENT.fullmatch(reply.reply_to or "") else None
        relation: dict[str, Any] = {"m.in_reply_to": {"event_id": answers or thread}} if answers or thread else {}
        if thread:
            relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not answers}
        return content | ({"m.relates_to": relation} if relation else {})
