"""A reply as calls to the Bot API, one part at a time. It raises the library's errors."""

import functools
import re
from dataclasses import replace

from telegram import InputFile
from telegram.error import InvalidToken, TelegramError

from heedful.chat.messages import File, Reply
from heedful.transports import SendRefused
from heedful.transports.recent import Recent
from heedful.transports.split_replies import SPLIT_REPLIES
from heedful.transports.telegram import markdown
from heedful.transports.telegram.api import Api, explain, whole_characters
from heedful.transports.telegram.ids import group_of
from heedful.transports.telegram.refusals import is_closed, is_refusal, refuses_file
from heedful.transports.telegram.splitting import Part, split


class Writer:
    def __init__(self, api: Api) -> None:
        self._api = api
        # The ids of a split reply's messages, for an edit to replace them all. They are listed under the reply while
        # it is being sent, and then under its chat and first id.
        self._messages = Recent[Reply | tuple[str, str], list[str]](SPLIT_REPLIES)

    async def write(self, reply: Reply, index: int) -> str | None:
        parts = parts_of(reply.text, reply.form)
        if index >= len(parts) + len(reply.files):
            raise SendRefused("the reply has no text to send")
        if reply.form == "reaction":
            await self._react(reply)
            return None
        if index >= len(parts):
            return await self._upload(reply, reply.files[index - len(parts)], first=index == 0)
        last = index == len(parts) - 1
        if reply.edits:
            return await self._rewrite(reply, reply.edits, parts[index], index, last)
        sent = await self._post(reply, parts[index], index == 0, last)
        ids = self._messages.pop(reply, [])[:index]
        if sent and len(parts) > 1 and len(ids) == index:
            self._messages[(reply.chat, ids[0]) if last else reply] = [*ids, sent]
        return sent

    async def _rewrite(self, reply: Reply, first_id: str, part: Part, index: int, last: bool) -> str | None:
        """Each part takes the place of the old text's. Any step can be repeated, as it is when a later one fails."""
        ids = self._messages.get((reply.chat, first_id), [first_id])
        old = ids[index] if index < len(ids) else None
        # A further part arrives below whatever was said since, so it quotes the one that it follows.
        placed = replace(reply, reply_to=ids[: index + 1][-1]) if index and not old else reply
        sent = await self._post(placed, part, not index or not old, last, old)
        if sent and index <= len(ids):
            ids[index : index + 1] = [sent]
            self._messages[reply.chat, first_id] = self._messages[reply.chat, ids[0]] = ids
        # Once a part is sent as a new message, later parts must follow it, so the old messages above it are removed.
        while (last or sent != old) and len(ids) > index + 1:
            await self.remove(reply.chat, ids[-1])
            ids.pop()
        return sent

    async def _post(self, reply: Reply, part: Part, quotes: bool, last: bool, old: str | None = None) -> str | None:
        try:
            return await self._put(reply, part, quotes, last, old)
        except TelegramError as error:
            if not part.entities or not is_refusal(error) or is_closed(error):
                raise
        first, *rest = split(part.unformatted())
        sent = await self._put(reply, first, quotes, last and not rest, old)
        for each in rest:
            await self._put(reply, each, False, last and each is rest[-1], None)
        return sent

    async def _put(self, reply: Reply, part: Part, quotes: bool, last: bool, old: str | None) -> str | None:
        rows = [[{"text": button.label, "callback_data": button.data}] for button in reply.buttons if last]
        content = {
            "text": part.text,
            "entities": [entity.to_dict() for entity in part.entities] or None,
            "reply_markup": {"inline_keyboard": rows} if rows else None,
            # A preview fetches the URL unasked, so a model that was talked into writing one could leak through it.
            "link_preview_options": {"is_disabled": True},
        }
        if _message_id(old) and await self._change("editMessageText", reply.chat, old, **content):
            return old
        return _sent_id(await self._api.call("sendMessage", **_destination(reply, quotes), **content))

    async def remove(self, chat: str, id: str) -> None:
        if not await self._change("deleteMessage", chat, id):  # Telegram allows it for 48 hours.
            await self._change("editMessageText", chat, id, text="…")

    async def _change(self, method: str, chat: str, id: str | None, **content: object) -> bool:
        """Whether the message is now as asked."""
        try:
            await self._api.call(method, chat_id=int(group_of(chat)), message_id=_message_id(id), **content)
        except TelegramError as error:
            if not is_refusal(error):
                raise
            return "not modified" in error.message  # As when a crash makes an edit go twice.
        return True

    async def _upload(self, reply: Reply, file: File, *, first: bool) -> str | None:
        document = InputFile(file.data, file.name)
        try:
            return _sent_id(await self._api.call("sendDocument", 120, **_destination(reply, first), document=document))
        except TelegramError as error:
            if not refuses_file(error):
                raise
        return await self._put(reply, split(f"[This chat cannot take the file {file.name}]")[0], first, False, None)

    async def _react(self, reply: Reply) -> None:
        if not (target := _message_id(reply.reply_to)):
            raise SendRefused("a reaction needs a message to go on")
        # Telegram's list of reactions spells each emoji without its variation selector.
        reaction = {"type": "emoji", "emoji": reply.text.strip().replace("\ufe0f", "")}
        try:
            await self._api.call(
                "setMessageReaction", chat_id=int(group_of(reply.chat)), message_id=target, reaction=[reaction]
            )
        except TelegramError as error:
            if is_refusal(error) or isinstance(error, InvalidToken):  # The library reads "no such method" as that.
                raise SendRefused(f"Telegram refused the reaction: {explain(error)}") from None
            raise


@functools.lru_cache(maxsize=64)
def parts_of(text: str, form: str) -> list[Part]:
    text = whole_characters(text)
    if form == "reaction":
        return [Part(text)]
    return split(*markdown.render(text)) if form == "markdown" else split(text)


def address(chat: str) -> dict[str, int | None]:
    group, _, topic = chat.partition(":")
    return {"chat_id": int(group), "message_thread_id": int(topic) if topic else None}


def _destination(reply: Reply, quotes: bool) -> dict[str, object]:
    target = _message_id(reply.reply_to) if quotes else None
    quoting = {"message_id": target, "allow_sending_without_reply": True} if target else None
    return {**address(reply.chat), "reply_parameters": quoting}


def _sent_id(message: object) -> str | None:
    return str(message["message_id"]) if isinstance(message, dict) and "message_id" in message else None


def _message_id(id: str | None) -> int | None:
    return int(id) if id and re.fullmatch("[0-9]{1,10}", id) else None
