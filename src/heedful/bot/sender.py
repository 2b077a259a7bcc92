"""Emptying the outbox. Each chat has a task of its own, so one that must wait holds up no other."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress

from heedful.bot.delivery import carrier
from heedful.focus.queue import back_off_s
from heedful.inbox import admission, outbox
from heedful.inbox.database import Database, Unavailable, outwait, wait
from heedful.inbox.outbox import Queued
from heedful.transports import ChatClosed, ChatMoved, SendLater, SendRefused, Transport

log = logging.getLogger(__name__)

LOOK_EVERY_S = 60
CLOSED_RETRY_S = 3600


class Sender:
    def __init__(self, database: Database, transports: Sequence[Transport]) -> None:
        self._db, self._transports = database, transports
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._closed: dict[str, asyncio.Event] = {}

    async def run(self) -> None:
        failures = 0
        async with asyncio.TaskGroup() as tasks:
            while True:
                changed = self._db.watch("outbox")
                try:
                    waiting = await self._db.read(outbox.waiting_chats)
                except Unavailable as error:
                    failures += 1
                    await outwait(error, failures)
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
                    changed = self._db.watch("anything")
                    waiting = await self._db.read(outbox.waiting_chats)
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
                if (queued := await self._db.read(outbox.first, chat)) is None:
                    break
                await self._send(queued, transport)
                failures = 0
            except ChatClosed as error:
                log.warning("replies to %s wait: %s", chat, error)
                self._closed[chat] = asyncio.Event()
                await wait(self._closed[chat], CLOSED_RETRY_S)
                del self._closed[chat]
            except Exception as error:
                failures += 1
                after_s = error.after_s if isinstance(error, SendLater) else None
                if failures == 1:
                    known = isinstance(error, SendLater | Unavailable)
                    log.warning("replies to %s wait: %s", chat, error if known else type(error).__name__)
                await asyncio.sleep(after_s or back_off_s(failures))
        del self._sending[chat]
        # A reply may have been queued since the last look, while this task still stood for the chat.
        self._db.wake("outbox")

    async def _send(self, queued: Queued, transport: Transport) -> None:
        """Send the next part, and record it before any other is sent."""
        reply, part = queued.reply, queued.parts_sent
        await transport.pace(reply.chat)
        sending = asyncio.ensure_future(self._send_and_record(queued, transport))
        try:
            await asyncio.shield(sending)
        except ChatMoved as moved:
            await self._db.insist(admission.move, moved.move.old, moved.move.new)
        except SendRefused as error:
            log.warning("a reply to %s was refused: %s", reply.chat, error)
            await self._db.insist(outbox.record, queued.id, "refused", part, str(error))
            if queued.from_mind and reply.form != "reaction":
                await self._db.write(outbox.tell_owners, f"A reply to chat {reply.chat} was refused: {error}")
        except asyncio.CancelledError:
            # Stopping between the send and its record would repeat the reply at the next start.
            with suppress(Exception):
                await asyncio.wait_for(sending, 3)
            raise

    async def _send_and_record(self, queued: Queued, transport: Transport) -> None:
        sent = queued.parts_sent + 1
        await transport.send(queued.reply, queued.parts_sent)
        await self._db.insist(
            outbox.record, queued.id, "sent" if sent >= transport.parts(queued.reply) else "queued", sent
        )
