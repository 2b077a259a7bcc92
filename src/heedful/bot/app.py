"""The parts of the bot, put together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from heedful.bot import prompts
from heedful.bot.access import Door
from heedful.bot.brief import Stage
from heedful.bot.engine import Engine
from heedful.bot.sender import Sender
from heedful.bot.settings import Settings
from heedful.inbox import admission
from heedful.inbox.database import Unavailable, outwait
from heedful.inbox.inbox import Inbox
from heedful.minds import Mind
from heedful.transports import Transport

log = logging.getLogger(__name__)

FLUSH_S = 2


@dataclass(frozen=True, slots=True)
class Bot:
    settings: Settings
    inbox: Inbox
    stage: Stage
    mind: Mind | None
    sender: Sender
    door: Door

    async def run(self) -> None:
        """Run until cancelled. Replies go on being sent while the last turns finish."""
        talking = asyncio.create_task(self._talk())
        thinking = asyncio.create_task(self._think())
        try:
            done, _ = await asyncio.wait([talking, thinking], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            thinking.cancel()
            await asyncio.wait([thinking])
            await self.sender.flush(FLUSH_S)
            talking.cancel()
            await asyncio.wait([talking])

    async def _think(self) -> None:
        if self.mind is None:
            await asyncio.Event().wait()
        else:
            timeout_s = self.settings.model.timeout_s
            await Engine(self.inbox, self.mind, self.stage, lanes=self.settings.lanes, timeout_s=timeout_s).run()

    async def _talk(self) -> None:
        """One host at a time listens and sends, so order and pacing need no other lock."""
        while True:
            try:
                async with self.inbox.database.leading(), asyncio.TaskGroup() as tasks:
                    tasks.create_task(self.door.run())
                    tasks.create_task(self.sender.run())
                    for transport in self.stage.transports:
                        tasks.create_task(transport.listen(self.door.receive))
            except Unavailable as error:
                await outwait(error, 1)


@asynccontextmanager
async def open_bot(settings: Settings, transports: Sequence[Transport], mind: Mind | None) -> AsyncIterator[Bot]:
    """With no mind, messages are saved and stay pending."""
    async with AsyncExitStack() as stack:
        if mind:
            stack.push_async_callback(mind.close)
        opening = Inbox.open(settings.where(), policy=settings.policy, owners=settings.telegram.owners)
        inbox = await stack.enter_async_context(opening)
        for transport in transports:
            stack.push_async_callback(transport.close)
            await transport.open()
        await inbox.database.write(admission.follow_settings, settings.listed, settings.tuned)
        system = prompts.system(settings.persona, transports[0].name if transports else Transport.name, settings.policy)
        sender = Sender(inbox.database, transports)
        stage = Stage(inbox.database, system, transports, settings.servers)
        yield Bot(settings, inbox, stage, mind, sender, Door(inbox, sender, settings, transports, mind))
