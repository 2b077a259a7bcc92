"""Sending each part of a reply, and what Discord's refusals mean for it.

hikari tells Discord, with every message and every edit, to let no mention in it ping anyone.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import hikari
from hikari import Permissions
from hikari.impl import MessageActionRowBuilder

from heedful.chat.messages import Button, File, Reply, clean
from heedful.transports import ChatClosed, SendLater, SendRefused
from heedful.transports.discord import ids
from heedful.transports.discord.api import FAILURES, UNKNOWN_MESSAGE, Api, after_s, code_of, explain, is_absent
from heedful.transports.discord.directory import Directory
from heedful.transports.discord.markdown import escape, parts_of
from heedful.transports.split_replies import SplitReplies
from heedful.transports.splitting import ellipsized

ROWS, ROW, LABEL_CHARACTERS = 5, 5, 80

UNKNOWN_CHANNEL, UNKNOWN_EMOJI = 10003, 10014
NO_ACCESS, NO_PERMISSION, ARCHIVED, INVALID_FORM, NO_HISTORY = 50001, 50013, 50083, 50035, 160002
# An unknown channel, server or person, a person who takes no DMs, and a locked thread. Not all of them are a 403.
_CLOSED = (UNKNOWN_CHANNEL, 10004, 10013, 50007, 50033, 160005)
# Too many edits of old messages, too many new DMs, sending switched off for now, and too many active threads.
_PASSING = (30046, 40003, 40004, 160006)
_TOO_LARGE = (40005, 50045)
_NO_PREVIEWS = hikari.MessageFlag.SUPPRESS_EMBEDS


def texts_of(reply: Reply) -> list[str]:
    return parts_of(clean(reply.text), reply.form)


class Writer:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory
        self._dms: dict[int, int] = {}
        self.can_edit = True
        """False while the server has no API call for editing a message."""
        self._split = SplitReplies()

    def channel(self, id: int) -> int:
        return self._dms.get(id, id)

    async def write(self, id: int, reply: Reply, part: int) -> str | None:
        """A person's id stands for their DM, and looks like a channel's."""
        with self.send_errors(id):
            try:
                return await self._write(self.channel(id), reply, part)
            except hikari.NotFoundError as error:
                if id in self._directory.channels or code_of(error) not in (0, UNKNOWN_CHANNEL):
                    raise
            self._dms[id] = (await self._api.rest.create_dm_channel(id)).id
            return await self._write(self._dms[id], reply, part)

    async def _write(self, channel: int, reply: Reply, part: int) -> str | None:
        if reply.form == "reaction" and await self._react(channel, reply):
            return None
        texts = texts_of(reply)
        for outdated in self._split.outdated_by(reply, part, len(texts)):
            with contextlib.suppress(SendRefused):
                await self.delete(channel, outdated)
        sent = await self._put(channel, reply, texts, part)
        self._split.note(reply, part, len(texts), sent)
        return sent

    async def _put(self, channel: int, reply: Reply, texts: Sequence[str], part: int) -> str:
        if not texts and not reply.files:
            raise SendRefused("the reply is empty")
        options: dict[str, Any] = {"flags": _NO_PREVIEWS}
        if reply.buttons and part == len(texts) + len(reply.files) - 1:
            options["components"] = _rows(reply.buttons)
        if part == 0 and texts and (edited := _id(reply.edits)):
            if await self._edit(channel, edited, texts[0], options):
                return str(edited)
            if not reply.key:
                raise SendRefused("the preview is gone")  # Posting it again would leave one that nobody takes down.
            if not self.can_edit:
                with contextlib.suppress(SendRefused):
                    await self.delete(channel, str(edited))
        if reply.key:
            options["nonce"] = f"{reply.key}.{part}"
        reply_to = _id(reply.reply_to) if part == 0 else None
        if part < len(texts):
            return await self._create(channel, reply_to, content=texts[part], **options)
        return await self._upload(channel, reply_to, reply.files[part - len(texts)], options)

    async def _edit(self, channel: int, message: int, text: str, options: dict[str, Any]) -> bool:
        """False if the text can only go as a new message."""
        try:
            await self._api.rest.edit_message(channel, message, text, **options)
        except hikari.HTTPResponseError as error:
            if not is_absent(error) and code_of(error) not in (UNKNOWN_MESSAGE, ARCHIVED):
                raise
            self.can_edit = not is_absent(error)
            return False
        self.can_edit = True
        return True

    async def _create(self, channel: int, reply_to: int | None, **options: Any) -> str:
        create = self._api.rest.create_message
        if reply_to:
            try:
                return str((await create(channel, reply=reply_to, reply_must_exist=False, **options)).id)
            except hikari.ClientHTTPResponseError as error:
                if code_of(error) not in (NO_HISTORY, INVALID_FORM, UNKNOWN_MESSAGE):
                    raise
        return str((await create(channel, **options)).id)

    async def _upload(self, channel: int, reply_to: int | None, file: File, options: dict[str, Any]) -> str:
        """A channel can refuse a file and still take text."""
        name = re.sub(r"[\0-\x1f/\\]", "_", clean(file.name))[-200:] or "file"
        try:
            attached = hikari.Bytes(file.data, name, file.media_type)
            return await self._create(channel, reply_to, attachment=attached, **options)
        except hikari.ClientHTTPResponseError as error:
            if code_of(error) == NO_PERMISSION:
                reason = "I lack the Attach Files permission here"
            elif error.status == 413 or code_of(error) in _TOO_LARGE:
                reason = "it is too large for Discord"
            else:
                raise
        return await self._create(channel, reply_to, content=escape(f"[I cannot send {name}: {reason}.]"), **options)

    async def _react(self, channel: int, reply: Reply) -> bool:
        """False if the emoji should go as a message instead."""
        if not (message := _id(reply.reply_to)):
            raise SendRefused("a reaction needs a message")
        if re.search(r"[\s/?%]", emoji := clean(reply.text).strip()) or not emoji.strip("."):
            return False  # It would change the request's path.
        try:
            await self._api.rest.add_reaction(channel, message, emoji.replace("#", "%23"))
        except hikari.HTTPResponseError as error:
            if is_absent(error) or code_of(error) in (UNKNOWN_EMOJI, INVALID_FORM, NO_PERMISSION, ARCHIVED):
                return False
            if code_of(error) not in (0, NO_ACCESS, UNKNOWN_CHANNEL):
                raise SendRefused(f"Discord refused the reaction: {explain(error)}") from None
            raise
        return True

    async def delete(self, id: int, message_id: str) -> None:
        with self.send_errors(id):
            try:
                if message := _id(message_id):
                    await self._api.rest.delete_message(self.channel(id), message)
            except hikari.HTTPResponseError as error:
                if is_absent(error):
                    raise SendRefused(f"the server deletes no messages: {explain(error)}") from None
                if code_of(error) not in (UNKNOWN_MESSAGE, UNKNOWN_CHANNEL):
                    raise

    @contextlib.contextmanager
    def send_errors(self, id: int) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            code = code_of(error)
            if not code or code in _PASSING or isinstance(error, hikari.UnauthorizedError):
                raise SendLater(f"cannot send to Discord: {explain(error)}", after_s(error) or None) from None
            if code in (NO_ACCESS, NO_PERMISSION):
                raise ChatClosed(f"the bot cannot write in {ids.written(id)}: {self._advice(id, code)}") from None
            if code in _CLOSED or isinstance(error, hikari.ForbiddenError):
                raise ChatClosed(f"the bot cannot write in {ids.written(id)}: {explain(error)}") from None
            raise SendRefused(f"Discord refused the reply: {explain(error)}") from None

    def _advice(self, id: int, code: int) -> str:
        channel = self._directory.channels.get(id)
        sending = Permissions.SEND_MESSAGES_IN_THREADS if channel and channel.is_thread else Permissions.SEND_MESSAGES
        return self._directory.advice(id, Permissions.VIEW_CHANNEL | sending if code == NO_ACCESS else sending)


def _id(given: str | None) -> int | None:
    return int(given) if given and ids.is_own_id(given) else None


def _rows(buttons: Sequence[Button]) -> list[MessageActionRowBuilder]:
    """Lay the buttons out with as few in each row as possible, since their labels are long."""
    buttons = buttons[: ROWS * ROW]
    rows, each = [], -(-len(buttons) // ROWS)
    for start in range(0, len(buttons), each):
        rows.append(row := MessageActionRowBuilder())
        for button in buttons[start : start + each]:
            label = ellipsized(button.label, LABEL_CHARACTERS)
            row.add_interactive_button(hikari.ButtonStyle.SECONDARY, button.data, label=label)
    return rows
