"""Putting previews in their chats, and taking them down. A preview that fails is skipped, and holds up no reply."""

import asyncio
import logging
from collections import deque
from dataclasses import replace

from heedful.chat.messages import Reply
from heedful.errors import Unavailable
from heedful.inbox.inbox import Inbox
from heedful.inbox.outgoing import Preview
from heedful.transports import SendLater, Transport
from heedful.waiting import seen_through

log = logging.getLogger(__name__)

PLACEHOLDER = "…"
"""What a preview is first posted as. If the bot is killed before it stores the id, only this stays in the chat."""
A_SECOND = 10
"""The most preview updates in a second over all chats, which leaves most of a platform's allowance for replies."""
DRAFT_S = 3


class Previews:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._outbox = inbox, inbox.outbox
        self._shown_at: deque[float] = deque(maxlen=A_SECOND)
        self._failed: deque[int] = deque(maxlen=1000)

    async def show(self, preview: Preview, transport: Transport) -> None:
        await self._inbox.confirm_lead()
        try:
            if not preview.text:
                if preview.message_id:
                    await transport.delete(preview.chat, preview.message_id)
            elif preview.id not in self._failed and self._has_room():
                await self._write(preview, transport)
        except Unavailable:
            raise
        except Exception as error:
            if isinstance(error, SendLater) and not preview.text:
                raise
            log.debug("a preview in %s failed (%s)", preview.chat, type(error).__name__)
            self._failed.append(preview.id)
        await self._outbox.preview_done(preview)

    def _has_room(self) -> bool:
        now = asyncio.get_running_loop().time()
        if room := len(self._shown_at) < A_SECOND or now - self._shown_at[0] >= 1:
            self._shown_at.append(now)
        return room

    async def _write(self, preview: Preview, transport: Transport) -> None:
        chat, way = preview.chat, transport.streams(preview.chat)
        if way and way.by == "draft":
            await asyncio.wait_for(transport.draft(chat, preview.id, preview.text), DRAFT_S)
        elif way and not await self._is_crowded(chat, transport):
            if not preview.message_id:
                await transport.pace(chat)
                # Stopping between the send and its record would leave the message behind.
                preview = replace(preview, message_id=await seen_through(self._post(preview, transport)))
            await transport.pace(chat)
            if (latest := await self._outbox.preview(chat)) and latest.id == preview.id and latest.text:
                await transport.send(Reply(chat, f"{latest.text} {PLACEHOLDER}", edits=preview.message_id), 0)

    async def _post(self, preview: Preview, transport: Transport) -> str:
        message_id = await transport.send(Reply(preview.chat, PLACEHOLDER, preview.reply_to, "plain"), 0)
        assert message_id
        await self._outbox.preview_posted(preview, message_id)
        return message_id

    async def _is_crowded(self, chat: str, transport: Transport) -> bool:
        """Whether replies have used half of the chat's allowance."""
        most, window_s = transport.quota(chat) or (0, 0)
        return bool(most) and 2 * len(await self._outbox.sent_since(chat, self._inbox.clock() - window_s)) >= most
