"""A reply as calls to Slack, one part at a time. It raises `SlackError`.

Slack has no way to make a send happen once. So each message carries its reply's key in its metadata, and the attempt is
saved before it is made. A send that finds its attempt saved, after a crash or a lost answer, looks for the key first.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from heedful.chat.messages import File, Reply
from heedful.transports import Positions, SendRefused
from heedful.transports.slack import emoji, files, history, ids, wire
from heedful.transports.slack.api import Api, SlackError
from heedful.transports.slack.formatting import MOST, Part, blocks, parts_of
from heedful.transports.slack.ids import Place

T = TypeVar("T")

PREFIX = "slack/sent/"
KEPT_S = 30 * 86_400
RECORDED_S = 120
"""A sent reply's attempt is deleted after this long, by when the outbox has recorded the reply."""
_NO_THREAD = ("cannot_reply_to_message", "restricted_action_non_threadable_channel", "thread_not_found")
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long")
_NOT_EDITED = ("message_not_found", "cant_update_message", "edit_window_closed", "unknown_method")


class Attempt(msgspec.Struct, omit_defaults=True):
    """A reply that has been begun."""

    at: float
    thread: str | None
    part: int = -1
    file: str | None = None
    first: str | None = None
    """The id of its first message, if it has more."""


class Split(msgspec.Struct):
    """The messages of a reply that took several, for an edit to replace them all."""

    at: float
    thread: str | None
    ids: list[str]


class Writer:
    def __init__(self, api: Api, positions: Positions, on_post: Callable[[Place, str], None]) -> None:
        self._api, self._positions, self._on_post = api, positions, on_post
        self._dms: dict[str, str] = {}
        self.can_edit = True
        """False while the server has no method for it."""
        self._done: deque[tuple[float, str]] = deque()

    async def write(self, reply: Reply, index: int) -> str | None:
        channel, thread = ids.place_of(reply.chat)
        channel = await self._channel(channel)
        if reply.form == "reaction":
            await self._react(channel, reply)
            return None
        parts = parts_of(reply.text, reply.form)
        if index >= len(parts) + len(reply.files):
            raise SendRefused("the reply has no text to send")
        # In a channel, an answer goes under what it answers. In a DM, that would hide it.
        thread = thread or (None if ids.is_dm(channel) else ids.as_ts(reply.reply_to) or ids.as_ts(reply.answers))
        earlier = await self._read(reply.key, Attempt) if reply.key else None
        sent = await self._write(reply, index, channel, earlier or Attempt(self._api.now(), thread))
        if reply.key and index == len(parts) + len(reply.files) - 1:
            self._done.append((self._api.now(), reply.key))
        return sent

    async def _write(self, reply: Reply, index: int, channel: str, attempt: Attempt) -> str | None:
        parts = parts_of(reply.text, reply.form)
        if index >= len(parts):
            return await self._upload(reply, index, reply.files[index - len(parts)], channel, attempt)
        if first := ids.as_ts(reply.edits):
            return await self._rewrite(reply, index, channel, first, attempt)
        sent = await self._post_once(reply, index, parts[index], channel, attempt)
        if len(parts) > 1 and (first := attempt.first if index else sent):
            split = await self._read(f"{channel}/{first}", Split) or Split(attempt.at, attempt.thread, [])
            split.ids[index:], attempt.first = [sent], first
            await self._store({reply.key: attempt, f"{channel}/{first}": split})
        return sent

    async def delete(self, chat: str, message_id: str) -> None:
        channel = await self._channel(ids.place_of(chat).channel)
        try:
            await self._api.call("chat.delete", channel=channel, ts=message_id)
        except SlackError as error:
            if error.code != "message_not_found":
                raise

    async def _take_down(self, chat: str, message_id: str) -> None:
        """An old message that cannot be deleted is no reason to keep back the new one."""
        try:
            await self.delete(chat, message_id)
        except SlackError as error:
            if error.passing:
                raise

    async def tidy(self) -> None:
        stored, before = await self._positions.read(PREFIX), self._api.now() - KEPT_S
        if old := [name for name, value in stored.items() if msgspec.json.decode(value)["at"] < before]:
            await self._positions.write(dict.fromkeys(old))

    async def _channel(self, own: str) -> str:
        """A person who has not written yet stands for their DM. Only a plain post can be addressed to them."""
        if ids.is_person(own) and own not in self._dms and (dm := await history.dm_with(self._api, own)):
            self._dms[own] = dm
        return self._dms.get(own, own)

    async def _rewrite(self, reply: Reply, index: int, channel: str, first: str, attempt: Attempt) -> str:
        """Each part takes the place of the old text's. Any step can be repeated."""
        parts, name = parts_of(reply.text, reply.form), f"{channel}/{first}"
        split = await self._read(name, Split) or Split(attempt.at, attempt.thread, [first])
        before = list(split.ids)
        if index < len(split.ids) and (edited := await self._edit(reply, index, channel, split.ids[index])):
            split.thread = edited.root or split.thread if index == 0 else split.thread
        elif not reply.key:
            raise SendRefused("the preview is gone")  # Posting it again would leave one that nobody takes down.
        else:
            if index < len(split.ids) and not self.can_edit:
                await self._take_down(reply.chat, split.ids[index])
            attempt.thread = split.thread
            split.ids[index : index + 1] = [await self._post_once(reply, index, parts[index], channel, attempt)]
        while index == len(parts) - 1 and len(split.ids) > len(parts):
            await self._take_down(reply.chat, split.ids.pop())
        if reply.key and (len(parts) + len(reply.files) > 1 or split.ids != before):
            # When it takes a preview's place, the further parts come as a new reply's do.
            attempt.first, attempt.thread = split.ids[0], split.thread
            await self._store({reply.key: attempt, name: split, f"{channel}/{split.ids[0]}": split})
        return split.ids[min(index, len(split.ids) - 1)]

    async def _edit(self, reply: Reply, index: int, channel: str, ts: str) -> wire.Message | None:
        part = parts_of(reply.text, reply.form)[index]
        try:
            # An edit's text is limited in bytes. Its block holds all of it anyway.
            text = part.text.encode()[:MOST].decode(errors="ignore")
            answer = await self._put("chat.update", reply, index, part, channel=channel, ts=ts, text=text)
        except SlackError as error:
            if error.code not in _NOT_EDITED:
                raise
            self.can_edit = error.code != "unknown_method"
            return None
        self.can_edit = True
        return next(iter(wire.each([answer.get("message") or {}], wire.Message)), wire.Message())

    async def _post_once(self, reply: Reply, index: int, part: Part, channel: str, attempt: Attempt) -> str:
        if reply.key and index <= attempt.part:
            for message in await self._sent_since(attempt, channel):
                # A server that keeps no metadata leaves only the words to go by.
                if message.note("key") == f"{reply.key}/{index}" or (
                    not message.metadata and message.text == part.text
                ):
                    return message.ts
        elif reply.key:
            attempt.part = index
            await self._store({reply.key: attempt})
        in_thread = ids.place_of(reply.chat).thread is not None
        payload = {"key": f"{reply.key}/{index}", "in_thread": in_thread}
        fields = {
            "channel": channel,
            "text": part.text,
            "mrkdwn": not part.plain,
            # A preview fetches the URL unasked, so a model that was talked into writing one could leak through it.
            "unfurl_links": False,
            "unfurl_media": False,
            "metadata": {"event_type": "heedful_reply", "event_payload": payload},
        }
        try:
            answer = await self._put("chat.postMessage", reply, index, part, thread_ts=attempt.thread, **fields)
        except SlackError as error:
            if error.code == "unknown_method":
                # Every server can post, so this comes from a proxy that cannot reach Slack for now.
                raise SlackError(str(error)) from None
            if error.code not in _NO_THREAD or not attempt.thread:
                raise
            attempt.thread = None
            await self._store({reply.key: attempt})
            answer = await self._put("chat.postMessage", reply, index, part, **fields)
        if ids.is_person(channel) and isinstance(dm := answer.get("channel"), str):
            self._dms[channel] = dm
        if ts := ids.as_ts(str(answer.get("ts"))):
            self._on_post(Place(channel, attempt.thread), ts)
        return str(answer.get("ts", ""))

    async def _sent_since(self, attempt: Attempt, channel: str) -> list[wire.Message]:
        """The bot's messages since the attempt. It is empty if Slack refuses, since a repeat is better than silence."""
        try:
            since = attempt.at - 5
            found = await history.own_since(self._api, Place(channel, attempt.thread), since)
            # Slack puts a reply to a message that is gone in the channel.
            return found or (await history.own_since(self._api, Place(channel), since) if attempt.thread else [])
        except SlackError as error:
            if error.passing:
                raise
        return []

    async def _put(self, method: str, reply: Reply, index: int, part: Part, /, **fields: Any) -> dict[str, Any]:
        last = index == len(parts_of(reply.text, reply.form)) - 1
        fields |= {"parse": "none"}  # An edit would otherwise be parsed as if a person had typed it.
        try:
            return await self._api.call(method, blocks=blocks(part, reply.buttons if last else ()), **fields)
        except SlackError as error:
            if error.code not in _BAD_BLOCKS:
                raise
        return await self._api.call(method, blocks=[] if "ts" in fields else None, **fields | {"text": part.text})

    async def _upload(self, reply: Reply, index: int, file: File, channel: str, attempt: Attempt) -> str | None:
        """An upload gives no id, since Slack does not say which message a file becomes."""
        try:
            if (
                reply.key
                and index <= attempt.part
                and (index < attempt.part or await self._is_shared(attempt, channel))
            ):
                return None
            attempt.part, attempt.file = index, await files.upload(self._api, file)
            await self._store({reply.key: attempt})
            await files.share(self._api, attempt.file, file.name, Place(channel, attempt.thread))
        except SlackError as error:
            if error.passing:
                raise
            note = parts_of(f"[This chat cannot take the file {file.name}]", "plain")[0]
            return await self._post_once(reply, index, note, channel, attempt)
        return None

    async def _is_shared(self, attempt: Attempt, channel: str) -> bool:
        sent = await self._sent_since(attempt, channel)
        if any(file.id == attempt.file for message in sent for file in message.files or ()):
            return True
        with suppress(SlackError):
            # Its message comes only once Slack has scanned it.
            return bool(attempt.file and (await files.info(self._api, attempt.file)).shares)
        return False

    async def _react(self, channel: str, reply: Reply) -> None:
        if not (ts := ids.as_ts(reply.reply_to)):
            raise SendRefused("a reaction needs a message to go on")
        for name in emoji.names_of(reply.text):
            try:
                await self._api.call("reactions.add", channel=channel, timestamp=ts, name=name)
            except SlackError as error:
                if error.passing:
                    raise
                if error.code == "invalid_name":
                    continue
                if error.code != "already_reacted":
                    raise SendRefused(f"Slack refused the reaction: {error}") from None
            return
        raise SendRefused("Slack has no such emoji")

    async def _read(self, name: str, kind: type[T]) -> T | None:
        stored = (await self._positions.read(name := f"{PREFIX}{name}/")).get(name)
        return msgspec.json.decode(stored, type=kind) if stored else None

    async def _store(self, values: dict[str, Attempt | Split]) -> None:
        rows: dict[str, str | None] = {}
        while self._done and self._done[0][0] < self._api.now() - RECORDED_S:
            rows[f"{PREFIX}{self._done.popleft()[1]}/"] = None
        rows |= {f"{PREFIX}{name}/": msgspec.json.encode(each).decode() for name, each in values.items() if name}
        await self._positions.write(rows)
