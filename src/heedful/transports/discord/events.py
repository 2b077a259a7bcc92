"""What happens in a channel, as heedful's events. Each message is passed on once, and each edit only if it is newer."""

import contextlib
import logging
from typing import Any

import hikari
import msgspec
from hikari import Permissions

from heedful.transports import Command, Deleted, Event, Pressed
from heedful.transports.discord import ids, wire
from heedful.transports.discord.api import Api
from heedful.transports.discord.directory import Directory
from heedful.transports.discord.reading import Reader
from heedful.transports.recent import Recent
from heedful.transports.wire import unless_unreadable

log = logging.getLogger(__name__)

CHANGES = (
    *("MESSAGE_UPDATE", "MESSAGE_DELETE", "MESSAGE_DELETE_BULK"),
    *("MESSAGE_REACTION_ADD", "MESSAGE_REACTION_REMOVE"),
)
REMEMBERED = 5_000


class Events:
    def __init__(self, api: Api, directory: Directory, reader: Reader, since: int) -> None:
        """An edit from before the id `since` is old history."""
        self._api, self._directory, self._reader, self._since = api, directory, reader, since
        self._passed = Recent[int, float](REMEMBERED)
        """The latest messages, each with the time of its last edit. One can come both in the history and live."""
        self._pressed: list[wire.Interaction] = []
        self._warned: set[str] = set()

    def message(self, guild: int | None, message: hikari.Message) -> list[Event]:
        edited_at = message.edited_timestamp.timestamp() if message.edited_timestamp else 0
        with unless_unreadable("a Discord message"):
            if self._passed.get(message.id, -1) < edited_at and (said := self._reader.said(message, guild)):
                self._passed[message.id] = edited_at
                if guild and (isinstance(said, Command) or said.addressed):
                    self.warn(message.channel_id, self._directory.lacking(message.channel_id))
                return [said]
        return []

    def change(self, guild: int | None, channel: int, name: str, data: Any) -> list[Event]:
        if name == "MESSAGE_UPDATE":
            # A pin or a link's preview is an update too.
            message = self._api.factory.deserialize_message(data) if data.get("edited_timestamp") else None
            if message and message.edited_timestamp and ids.before(message.edited_timestamp.timestamp()) >= self._since:
                return self.message(guild, message)
            return []
        if "DELETE" in name:
            deletion = msgspec.convert(data, wire.Deletion, strict=False)
            return [Deleted(ids.written(channel), str(id)) for id in deletion.ids or [deletion.id]]
        reaction = msgspec.convert(data, wire.Reaction, strict=False)
        return [reacted] if (reacted := self._reader.reacted(channel, reaction, removed="REMOVE" in name)) else []

    def press(self, data: Any) -> list[Event]:
        pressed = msgspec.convert(data, wire.Interaction, strict=False)
        user = pressed.member.user if pressed.member else pressed.user
        if pressed.type != hikari.InteractionType.MESSAGE_COMPONENT or not (user and pressed.data.custom_id):
            return []
        self._pressed.append(pressed)
        return [Pressed(ids.written(pressed.channel_id), str(user.id), pressed.data.custom_id)]

    def take_presses(self) -> list[wire.Interaction]:
        """Take the waiting button presses.

        Discord shows a press as failed unless it is answered within three seconds.
        """
        pressed, self._pressed = self._pressed, []
        return pressed

    async def answer(self, pressed: wire.Interaction) -> None:
        with contextlib.suppress(Exception):
            kind = hikari.ResponseType.DEFERRED_MESSAGE_UPDATE
            await self._api.rest.create_interaction_response(pressed.id, pressed.token, kind)

    def warn(self, channel: int, lacking: Permissions) -> None:
        if lacking and (advice := self._directory.advice(channel, lacking)) not in self._warned:
            self._warned.add(advice)
            log.warning("The bot lacks a permission on Discord: %s.", advice)
