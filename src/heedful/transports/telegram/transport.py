import asyncio
import contextlib
import re
from collections.abc import Callable

import msgspec
from telegram.error import InvalidToken, TelegramError

from heedful.chat.messages import Reply
from heedful.errors import HeedfulError
from heedful.transports import Receive, SendRefused, Streaming, Transport
from heedful.transports.backoff import Backoff, Sleep
from heedful.transports.telegram import wire
from heedful.transports.telegram.api import Api, after_s, explain, whole_characters
from heedful.transports.telegram.downloads import download
from heedful.transports.telegram.ids import group_of, is_group
from heedful.transports.telegram.pacing import GROUP, new_pacer
from heedful.transports.telegram.polling import Poller
from heedful.transports.telegram.refusals import as_send_errors
from heedful.transports.telegram.updates import Reader
from heedful.transports.telegram.writing import Writer, address, parts_of

_NOT_AN_ADMIN = "in a group where it is not an admin"
_CHAT = re.compile(r"-?[0-9]+(:[0-9]+)?")


class Telegram(Transport):
    """A Telegram bot. `api_url` names a Bot API server other than Telegram's own."""

    title = "Telegram"
    can = frozenset({"edit", "files", "buttons"})
    _id: int
    _api: Api
    _reader: Reader
    _writer: Writer

    def __init__(self, token: str, api_url: str | None = None, *, sleep: Sleep = asyncio.sleep) -> None:
        self._connect: Callable[[], Api] = lambda: Api(token, api_url)
        self._sleep = sleep
        self._pacer = new_pacer()

    async def open(self) -> None:
        """Waits for as long as Telegram cannot be reached."""
        self._api = self._connect()
        try:
            me = await Backoff(self.title, self._sleep).insist(
                self._who_am_i,
                TelegramError,
                lambda error: (f"Cannot reach Telegram: {explain(error)}", after_s(error)),
            )
        except BaseException:
            await self.close()
            raise
        self._id, self._reader, self._writer = me.id, Reader(me), Writer(self._api)
        self.name = f"@{me.username}" if me.username else me.name or self.name
        self.hears_chatter = me.can_read_all_group_messages is not False

    async def _who_am_i(self) -> wire.User:
        try:
            return msgspec.convert(await self._api.call("getMe", 10), wire.User, strict=False)
        except InvalidToken:
            raise HeedfulError(
                "Telegram refused the token in TELEGRAM_BOT_TOKEN: copy it again from @BotFather "
                "(and check telegram.api_url, if it is set)"
            ) from None
        except msgspec.ValidationError:
            raise HeedfulError("the server at telegram.api_url does not answer as the Bot API does") from None

    async def hears_all_in(self, chat: str) -> bool:
        """Ask Telegram, since privacy mode spares admins and may have been turned off.

        If that fails, the answer is False.
        """
        if self.hears_chatter or not is_group(chat):
            return self.hears_chatter
        with contextlib.suppress(TelegramError, msgspec.ValidationError):
            me = msgspec.convert(await self._api.call("getMe", 3), wire.User, strict=False)
            self.hears_chatter = me.can_read_all_group_messages is not False
            member = await self._api.call("getChatMember", 3, chat_id=int(group_of(chat)), user_id=self._id)
            return self.hears_chatter or msgspec.convert(member, wire.ChatMember).status == "administrator"
        return self.hears_chatter

    def hearing_advice(self, where: str) -> str:
        return (
            f"Privacy mode is on, so Telegram hides @mentions and chatter from the bot {where or _NOT_AN_ADMIN}. "
            "Make it an admin there, or send /setprivacy to @BotFather, choose Disable, and then remove the bot from "
            "the group and add it again. Until then, reply to one of its messages, or write "
            f"/ask{self.name} and your question."
        )

    async def close(self) -> None:
        if hasattr(self, "_api"):
            await self._api.close()

    async def listen(self, receive: Receive) -> None:
        await Poller(self._api, self._reader, self._sleep).run(receive)

    def carries(self, chat: str) -> bool:
        return _CHAT.fullmatch(chat) is not None

    def parts(self, reply: Reply) -> int:
        return max(1, len(parts_of(reply.text, reply.form)) + len(reply.files))

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        await self._pacer.pace(chat, urgent=urgent)

    def quota(self, chat: str) -> tuple[int, float] | None:
        return GROUP if is_group(chat) else None

    async def send(self, reply: Reply, part: int) -> str | None:
        if not self.carries(reply.chat):
            raise SendRefused(f"{reply.chat} is not a Telegram chat")
        with as_send_errors(reply.chat):
            return await self._writer.write(reply, part)

    async def typing(self, chat: str) -> None:
        if self.carries(chat):
            with contextlib.suppress(TelegramError):
                await self._api.call("sendChatAction", 5, **address(chat), action="typing")

    def streams(self, chat: str) -> Streaming:
        # Drafts are only for DMs. In a group, edits come out of the 20 messages that it may get in a minute.
        return Streaming("edit", 2, 2000) if is_group(chat) else Streaming("draft", 0.7, 2000)

    async def draft(self, chat: str, number: int, text: str) -> None:
        with as_send_errors(chat):
            await self._api.call("sendMessageDraft", 5, **address(chat), draft_id=number, text=whole_characters(text))

    async def delete(self, chat: str, message_id: str) -> None:
        with as_send_errors(chat):
            await self._writer.remove(chat, message_id)

    async def fetch(self, ref: str) -> bytes:
        return await download(self._api, ref)
