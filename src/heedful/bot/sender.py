"""Emptying the outbox. Each chat has a task of its own, so one that must wait holds up no other.

Only the leading host sends, and a transport paces only what it has sent itself. So a host that takes over keeps quiet
for a moment, and for its first minute also counts what the outbox says a group was sent.
"""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from heedful.bot.owner.wording import worded
from heedful.bot.previews import Previews
from heedful.errors import Unavailable
from heedful.focus.queue import back_off_s
from heedful.inbox.inbox import Inbox
from heedful.inbox.outgoing import Queued
from heedful.transports import ChatClosed, ChatMoved, SendLater, SendRefused, Transport, carrier, fitted
from heedful.waiting import outwait, seen_through, wait

log = logging.getLogger(__name__)

LOOK_EVERY_S = 60
CLOSED_RETRY_S = 3600
QUIET_S = 1.5


class Sender:
    def __init__(self, inbox: Inbox, transports: Sequence[Transport]) -> None:
        self._inbox, self._outbox, self._transports = inbox, inbox.outbox, transports
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._closed: dict[str, asyncio.Event] = {}
        self._recording: set[asyncio.Task[None]] = set()
        self._took_over_at: float | None = None
        self._previews = Previews(inbox)
        self.problems: dict[str, str] = {}
        """By chat, why the latest try to send there failed."""

    async def run(self) -> None:
        try:
            if self._recording:
                await asyncio.wait(self._recording)
            if self._inbox.shared:
                await asyncio.sleep(QUIET_S)
                self._took_over_at = self._inbox.clock()
            await self._watch()
        finally:
            # `run` is called again if this host regains the lead.
            self._sending.clear()
            self._closed.clear()
            self.problems.clear()

    async def _watch(self) -> None:
        failures = 0
        async with asyncio.TaskGroup() as tasks:
            while True:
                changed = self._inbox.watch("outbox")
                try:
                    waiting = await self._outbox.waiting_chats()
                except Unavailable as error:
                    failures += 1
                    await outwait(error, failures, changed)
                    continue
                failures = 0
                for chat in waiting:
                    if chat not in self._sending and (transport := carrier(self._transports, chat)):
                        self._sending[chat] = tasks.create_task(self._drain(chat, transport))
                await wait(changed, LOOK_EVERY_S)

    async def flush(self, timeout_s: float) -> None:
        """Give what can be sent now a moment to go."""
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(timeout_s):
                while True:
                    changed = self._inbox.watch("anything")
                    waiting = await self._outbox.waiting_chats()
                    if not any(chat not in self._closed and carrier(self._transports, chat) for chat in waiting):
                        return
                    await changed.wait()

    def heard_from(self, chats: Iterable[str]) -> None:
        """A chat that was closed to the bot may be open again."""
        for chat in chats:
            if closed := self._closed.get(chat):
                closed.set()

    async def _drain(self, chat: str, transport: Transport) -> None:
        failures = 0
        while True:
            try:
                if queued := await self._outbox.first(chat):
                    await self._send(queued, transport)
                elif preview := await self._outbox.preview(chat):
                    await self._previews.show(preview, transport)
                else:
                    break
                failures = 0
                self.problems.pop(chat, None)
            except ChatClosed as error:
                self.problems[chat] = str(error)
                log.warning("replies to %s wait: %s", chat, error)
                self._closed[chat] = asyncio.Event()
                await self._outbox.closed(chat, str(error))
                await wait(self._closed[chat], CLOSED_RETRY_S)
                del self._closed[chat]
            except Exception as error:
                failures += 1
                after_s = error.after_s if isinstance(error, SendLater) else None
                self.problems[chat] = str(error) if isinstance(error, SendLater | Unavailable) else type(error).__name__
                if failures == 1:
                    log.warning("replies to %s wait: %s", chat, self.problems[chat])
                await asyncio.sleep(after_s or back_off_s(failures))
        del self._sending[chat]
        self.problems.pop(chat, None)
        # A reply may have been queued since the last look, while this task was still registered for the chat.
        self._inbox.wake("outbox")

    async def _send(self, queued: Queued, transport: Transport) -> None:
        """Send the next part, and record it before any other is sent."""
        reply = queued.reply
        stirred, read_at = self._inbox.watch("anything"), self._inbox.clock()
        await self._pace_after_takeover(reply.chat, transport)
        await transport.pace(reply.chat, urgent=queued.urgent)
        # Pacing may have taken long enough for the reply to be withdrawn, or for another host to take over.
        stale = self._inbox.shared or stirred.is_set() or self._inbox.clock() > read_at + 0.01
        if stale and await self._outbox.first(reply.chat) != queued:
            return
        await self._inbox.confirm_lead()
        try:
            # Stopping between the send and its record would repeat the reply at the next start.
            await seen_through(self._send_and_record(queued, transport))
        except ChatMoved as moved:
            await self._outbox.moved(moved.move.old, moved.move.new)
        except SendRefused as error:
            if queued.preview and queued.preview.message_id:
                await self._outbox.preview_refused(queued.preview)
                return
            log.warning("a reply to %s was refused: %s", reply.chat, error)
            await self._outbox.refused(queued, str(error))

    async def _send_and_record(self, queued: Queued, transport: Transport) -> None:
        reply = worded(fitted(queued.reply, transport), transport)
        if queued.preview:
            reply = replace(reply, edits=queued.preview.message_id)
        given = await transport.send(reply, queued.parts_sent)
        message_id, whole = given if isinstance(given, str) else None, queued.parts_sent + 1 >= transport.parts(reply)
        # An outage ends the lead, but the record must still be made when the database is back.
        recording = asyncio.create_task(self._outbox.sent(queued, message_id, whole=whole))
        self._recording.add(recording)
        recording.add_done_callback(self._recording.discard)
        await asyncio.shield(recording)

    async def _pace_after_takeover(self, chat: str, transport: Transport) -> None:
        if self._took_over_at is None or not (quota := transport.quota(chat)):
            return
        (most, window_s), now = quota, self._inbox.clock()
        if now < self._took_over_at + window_s:
            sent = await self._outbox.sent_since(chat, now - window_s)
            if len(sent) >= most:
                await asyncio.sleep(sent[-most] + window_s - now)
