"""The parts of the bot, put together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from heedful.bot import prompts
from heedful.bot.brief import Stage
from heedful.bot.door import Door
from heedful.bot.engine import Engine
from heedful.bot.routing import Router
from heedful.bot.sender import Sender
from heedful.bot.settings import EXTERNAL, Settings
from heedful.bot.speech.server import Server
from heedful.bot.speech.worker import Transcriber
from heedful.bot.typing import type_to_those_waiting
from heedful.errors import Unavailable
from heedful.focus.admission import PRIVATE
from heedful.inbox.inbox import LOOK_EVERY_S, Inbox
from heedful.inbox.views import Views
from heedful.minds import Mind
from heedful.transports import Transport
from heedful.transports.supervisor import Supervisor
from heedful.waiting import insist, outwait, wait

log = logging.getLogger(__name__)

T = TypeVar("T")

FLUSH_S = 2
OPENING_S = 2
"""How long the first turn waits for transports to open, since the prompt holds the name that they give."""
CONNECT_A_MODEL = (
    "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, log in to Claude Code, or name a model under [model] in heedful.toml. "
    "Then start heedful again. `heedful init` sets up a model together with a platform."
)
NO_MODEL = f"No model is connected, so messages are saved and stay pending. {CONNECT_A_MODEL}"


class Bot:
    def __init__(self, settings: Settings, inbox: Inbox, transports: Sequence[Transport], mind: Mind | None) -> None:
        self.settings, self.inbox, self.transports, self.mind = settings, inbox, transports, mind
        for transport in transports:
            transport.positions = inbox.positions
            transport.listed = list(filter(transport.carries, settings.listed))
        self.sender = Sender(inbox, transports)
        self.door = Door(inbox, self.sender, settings, transports)
        self.supervisor = Supervisor(transports, self._on_open)
        self.stage = Stage(inbox, self._system(), transports)
        self.connected = asyncio.Event()
        speech = settings.transcription
        self.transcriber = Transcriber(inbox, transports, Server(speech, settings.names)) if speech else None
        self.engine: Engine | None = None

    @property
    def external(self) -> bool:
        return self.settings.model.name == EXTERNAL

    @property
    def name(self) -> str:
        """The bot's name, or its names joined by "or" if they differ between platforms."""
        reached = [transport for transport in self.transports if not transport.down]
        names = [transport.name for transport in reached if transport.remote] or [each.name for each in reached]
        return " or ".join(dict.fromkeys(names)) or Transport.name

    async def connect(self) -> None:
        """Open each transport independently. A slow one goes on trying after this returns."""
        self.supervisor.start()
        if not self.connected.is_set():
            instructions = {circle: table.instructions for circle, table in self.settings.by_circle.items()}
            self.stage.instructions = await self._by_circle(instructions)
            self.stage.servers = await self._by_circle(self.settings.servers)
            if isinstance(self.mind, Router):
                self.mind.by_circle = await self._by_circle(self.mind.by_circle)
            await self.supervisor.opened(OPENING_S)
            self.connected.set()

    async def _by_circle(self, given: Mapping[str, T]) -> dict[str, T]:
        return await insist(lambda: self.inbox.look(_by_circle, given))

    def _system(self) -> str:
        return prompts.system(self.settings.persona, self.name, self.settings.policy)

    def _on_open(self, transport: Transport) -> None:
        if not transport.hears_chatter:
            log.warning(transport.hearing_advice(""))
        self.stage.system = self._system()
        self.inbox.wake("outbox")

    async def run(self) -> None:
        """Run until cancelled. Replies go on being sent while the last turns finish."""
        self.supervisor.start()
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
        await self.connect()
        jobs = [asyncio.create_task(job) for job in (self._serve(), self.inbox.keep_time(), self.supervisor.opened())]
        try:
            done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_EXCEPTION)
            for job in done:
                job.result()
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.wait(jobs)

    async def _serve(self) -> None:
        if self.mind:
            timeout_s = self.settings.model.timeout_s
            self.engine = Engine(self.inbox, self.mind, self.stage, lanes=self.settings.lanes, timeout_s=timeout_s)
            await self.engine.run()
        elif not self.external:
            while not self.inbox.owners:
                await wait(self.inbox.watch("anything"), LOOK_EVERY_S)
            await insist(lambda: self.inbox.tell_owners(NO_MODEL))
            while True:
                await asyncio.sleep(LOOK_EVERY_S)
                await insist(lambda: self.inbox.tell_late(failing=True))

    async def _talk(self) -> None:
        """One host at a time listens and sends, so order and pacing need no other lock."""
        while True:
            try:
                async with self.inbox.leading(), asyncio.TaskGroup() as tasks:
                    tasks.create_task(self.door.run())
                    tasks.create_task(self.sender.run())
                    tasks.create_task(type_to_those_waiting(self.inbox, self.transports))
                    if self.transcriber:
                        tasks.create_task(self.transcriber.run())
                    tasks.create_task(self.supervisor.listen(self.door.receive))
            except Unavailable as error:
                await outwait(error, 1)


def _by_circle(see: Views, given: Mapping[str, T]) -> dict[str, T]:
    """The settings by stored circle name.

    A private circle keeps its chat's first id as its name, though the settings may give the id that the chat has moved
    to.
    """

    def circle(name: str) -> str:
        chat = see.chat(name.removeprefix(PRIVATE)) if name.startswith(PRIVATE) else None
        return chat.circle if chat and chat.circle and chat.circle.startswith(PRIVATE) else see.spelling(name)

    return {circle(name): each for name, each in given.items()}


@asynccontextmanager
async def open_bot(
    settings: Settings, transports: Sequence[Transport], mind: Mind | None, database: str | Path | None = None
) -> AsyncIterator[Bot]:
    """Open the bot. With no mind, messages are saved and stay pending. `database` overrides the settings."""
    async with AsyncExitStack() as stack:
        if mind:
            stack.push_async_callback(mind.close)
        opening = Inbox.open(database or settings.where(), policy=settings.policy, owners=settings.owners)
        inbox = await stack.enter_async_context(opening)
        bot = Bot(settings, inbox, transports, mind)
        stack.push_async_callback(bot.supervisor.close)
        await inbox.follow(settings.listed, settings.tuned, settings.open_dms)
        yield bot
