import asyncio
import contextlib
import functools
import re
from collections.abc import Callable, Iterator

import msgspec
from telegram import InputFile
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, RetryAfter, TelegramError

from heedful.chat.messages import File, Reply
from heedful.errors import HeedfulError
from heedful.transports import ChatClosed, ChatMoved, Moved, Receive, SendLater, SendRefused, Transport
from heedful.transports.telegram import markdown, media, wire
from heedful.transports.telegram.api import Api, explain, retry_after_s, whole_characters
from heedful.transports.telegram.ids import group_of, is_group
from heedful.transports.telegram.pacing import GROUP, Pacer
from heedful.transports.telegram.polling import Backoff, Poller, Sleep
from heedful.transports.telegram.splitting import Part, split
from heedful.transports.telegram.updates import Reader

_CHAT = re.compile(r"-?[0-9]+(:[0-9]+)?")
# These come as a 400, but are about the chat and not the reply.
_CLOSED = re.compile(
    r"(chat|thread) not found|rights|topic_(closed|deleted)|chat_(write_forbidden|restricted|send_)|peer_id_invalid|"
    r"channel_private|deactivated",
    re.IGNORECASE,
)
_GONE = re.compile("to edit not found|can't be edited|no text in the message", re.IGNORECASE)


class Telegram(Transport):
    """A Telegram bot. `api_url` names a Bot API server other than Telegram's own."""

    title = "Telegram"
    can = frozenset({"edit", "files"})
    _api: Api
    _reader: Reader

    def __init__(self, token: str, api_url: str | None = None, *, sleep: Sleep = asyncio.sleep) -> None:
        self._connect: Callable[[], Api] = lambda: Api(token, api_url)
        self._sleep = sleep
        self._pacer = Pacer()
        self._line, self._front = asyncio.Lock(), asyncio.Lock()

    async def open(self) -> None:
        """Waits for as long as Telegram cannot be reached."""
        self._api = self._connect()
        try:
            me = await self._who_am_i()
        except BaseException:
            await self.close()
            raise
        self._reader = Reader(me)
        self.name = f"@{me.username}" if me.username else me.name or self.name
        self.hears_chatter = me.can_read_all_group_messages is not False

    async def _who_am_i(self) -> wire.User:
        backoff = Backoff(self._sleep)
        while True:
            try:
                return msgspec.convert(await self._api.call("getMe", 10), wire.User, strict=False)
            except InvalidToken:
                raise HeedfulError(
                    "Telegram refused the token in TELEGRAM_BOT_TOKEN: copy it again from @BotFather "
                    "(and check telegram.api_url, if it is set)"
                ) from None
            except msgspec.ValidationError:
                raise HeedfulError("the server at telegram.api_url does not answer as the Bot API does") from None
            except TelegramError as error:
                await backoff.failed(f"Cannot reach Telegram: {explain(error)}", error)

    async def close(self) -> None:
        if hasattr(self, "_api"):
            await self._api.close()

    async def listen(self, receive: Receive) -> None:
        await Poller(self._api, self._reader, self._sleep).run(receive)

    def carries(self, chat: str) -> bool:
        return _CHAT.fullmatch(chat) is not None

    def parts(self, reply: Reply) -> int:
        return max(1, len(_parts(reply.text, reply.form)) + len(reply.files))

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        now = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(self._pacer.chat_wait_s(chat, now()))
            # First come, first served, and a chat waits for its own limit outside the line. The urgent join its front.
            async with contextlib.nullcontext() if urgent else self._line, self._front:
                while wait_s := self._pacer.overall_wait_s(now()):
                    await asyncio.sleep(wait_s)
                if self._pacer.claim(chat, now()):
                    return

    def quota(self, chat: str) -> tuple[int, float] | None:
        return GROUP if is_group(chat) else None

    async def send(self, reply: Reply, part: int) -> str | None:
        if not self.carries(reply.chat):
            raise SendRefused(f"{reply.chat} is not a Telegram chat")
        with _as_send_errors(reply.chat):
            if reply.form != "reaction":
                return await self._write(reply, part)
            await self._react(reply)
            return None

    async def _write(self, reply: Reply, index: int) -> str | None:
        parts = _parts(reply.text, reply.form)
        if index >= len(parts) + len(reply.files):
            raise SendRefused("the reply has no text to send")
        if index >= len(parts):
            return await self._upload(reply, reply.files[index - len(parts)], first=index == 0)
        part, first, last = parts[index], index == 0, index == len(parts) - 1
        try:
            return await self._post(reply, part, first, last)
        except BadRequest as error:
            if not part.entities or _CLOSED.search(error.message):
                raise
            bare = split(part.unformatted())
            sent = [
                await self._post(reply, each, first and each is bare[0], last and each is bare[-1]) for each in bare
            ]
            return sent[0] if sent else None

    async def _post(self, reply: Reply, part: Part, first: bool, last: bool) -> str | None:
        rows = [[{"text": button.label, "callback_data": button.data}] for button in reply.buttons if last]
        content = {
            "text": part.text,
            "entities": [entity.to_dict() for entity in part.entities] or None,
            "reply_markup": {"inline_keyboard": rows} if rows else None,
            # A preview fetches the URL unasked, so a model that was talked into writing one could leak through it.
            "link_preview_options": {"is_disabled": True},
        }
        if first and (old := _message_id(reply.edits)):
            try:
                await self._api.call("editMessageText", chat_id=int(group_of(reply.chat)), message_id=old, **content)
                return reply.edits
            except BadRequest as error:
                if "not modified" in error.message:  # As when a crash makes the edit go twice.
                    return reply.edits
                if not _GONE.search(error.message):
                    raise
        return _sent_id(await self._api.call("sendMessage", **_destination(reply, first), **content))

    async def _upload(self, reply: Reply, file: File, *, first: bool) -> str | None:
        document = InputFile(file.data, file.name)
        return _sent_id(await self._api.call("sendDocument", 120, **_destination(reply, first), document=document))

    async def _react(self, reply: Reply) -> None:
        if not (target := _message_id(reply.reply_to)):
            raise SendRefused("a reaction needs a message to go on")
        # Telegram's list of reactions spells each emoji without its variation selector.
        reaction = {"type": "emoji", "emoji": reply.text.strip().replace("\ufe0f", "")}
        try:
            await self._api.call(
                "setMessageReaction", chat_id=int(group_of(reply.chat)), message_id=target, reaction=[reaction]
            )
        except (BadRequest, InvalidToken) as error:  # The library reads "no such method" as a bad token.
            raise SendRefused(f"Telegram refused the reaction: {explain(error)}") from None

    async def typing(self, chat: str) -> None:
        if self.carries(chat):
            with contextlib.suppress(TelegramError):
                await self._api.call("sendChatAction", 5, **_address(chat), action="typing")

    async def fetch(self, ref: str) -> bytes:
        try:
            file = msgspec.convert(await self._api.call("getFile", file_id=ref), wire.File)
            # The message need not have stated a size.
            if file.file_size <= media.MAX_IMAGE_BYTES:
                content = await self._api.download(file.file_path)
                if len(content) <= media.MAX_IMAGE_BYTES:
                    return content
        except TelegramError as error:
            raise HeedfulError(f"cannot get the file from Telegram: {explain(error)}") from None
        except msgspec.ValidationError:
            raise HeedfulError("Telegram offers no download of the file") from None
        raise HeedfulError(f"the file is too large to open: the limit is {media.size_in_words(media.MAX_IMAGE_BYTES)}")


@functools.lru_cache(maxsize=64)
def _parts(text: str, form: str) -> list[Part]:
    text = whole_characters(text)
    if form == "reaction":
        return [Part(text)]
    return split(*markdown.render(text)) if form == "markdown" else split(text)


def _address(chat: str) -> dict[str, int | None]:
    group, _, topic = chat.partition(":")
    return {"chat_id": int(group), "message_thread_id": int(topic) if topic else None}


def _destination(reply: Reply, first: bool) -> dict[str, object]:
    target = _message_id(reply.reply_to) if first else None
    quoting = {"message_id": target, "allow_sending_without_reply": True} if target else None
    return {**_address(reply.chat), "reply_parameters": quoting}


def _sent_id(message: object) -> str | None:
    return str(message["message_id"]) if isinstance(message, dict) and "message_id" in message else None


def _message_id(id: str | None) -> int | None:
    return int(id) if id and re.fullmatch("[0-9]{1,10}", id) else None


@contextlib.contextmanager
def _as_send_errors(chat: str) -> Iterator[None]:
    try:
        yield
    except ChatMigrated as error:
        raise ChatMoved(Moved(group_of(chat), str(error.new_chat_id))) from None
    except RetryAfter as error:
        raise SendLater("Telegram asks the bot to slow down", retry_after_s(error)) from None
    except InvalidToken:
        raise SendLater("Telegram no longer accepts the token") from None
    except (Forbidden, BadRequest) as error:
        if isinstance(error, Forbidden) or _CLOSED.search(error.message):
            raise ChatClosed(f"the bot cannot write in chat {chat}: {explain(error)}") from None
        raise SendRefused(f"Telegram refused the reply: {explain(error)}") from None
    except TelegramError as error:
        raise SendLater(f"cannot reach Telegram: {explain(error)}") from None
