"""The parts of the bot, put together."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from heedful.bot import prompts
from heedful.bot.brief import Stage
from heedful.bot.door import Door, follow_settings
from heedful.bot.engine import Engine
from heedful.bot.sender import Sender
from heedful.bot.settings import EXTERNAL, Settings
from heedful.focus.listing import PRIVATE
from heedful.inbox import chats, outbox
from heedful.inbox.database import Tx, Unavailable, outwait, wait
from heedful.inbox.inbox import LOOK_EVERY_S, Inbox
from heedful.minds import Mind
from heedful.transports import Transport

T = TypeVar("T")

FLUSH_S = 2
CONNECT_A_MODEL = (
    "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, log in to Claude Code, or name a model under [model] in heedful.toml. "
    "Then start heedful again."
)
NO_MODEL = f"No model is connected, so messages are saved and stay pending. {CONNECT_A_MODEL}"


class Bot:
    stage: Stage
    """Known once it is connected."""

    def __init__(self, settings: Settings, inbox: Inbox, transports: Sequence[Transport], mind: Mind | None) -> None:
        self.settings, self.inbox, self.transports, self.mind = settings, inbox, transports, mind
        self.sender = Sender(inbox.database, transports)
        self.door = Door(inbox, self.sender, settings, transports)
        self.connected = asyncio.Event()

    @property
    def external(self) -> bool:
        return self.settings.model.name == EXTERNAL

    @property
    def name(self) -> str:
        return self.transports[0].name if self.transports else Transport.name

    async def connect(self) -> None:
        """Open the transports. That takes as long as a server is out of reach, so the inbox is usable before it."""
        if self.connected.is_set():
            return
        for transport in self.transports:
            await transport.open()
        system = prompts.system(self.settings.persona, self.name, self.settings.policy)
        servers = await self.inbox.database.insist(_by_circle, self.settings.servers)
        self.stage = Stage(self.inbox.database, system, self.transports, servers)
        self.connected.set()

    async def run(self) -> None:
        """Run until cancelled. Replies go on being sent while the last turns finish."""
        await self.connect()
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
        if self.mind:
            timeout_s = self.settings.model.timeout_s
            await Engine(self.inbox, self.mind, self.stage, lanes=self.settings.lanes, timeout_s=timeout_s).run()
        elif not self.external:
            database = self.inbox.database
            while not database.owners:
                await wait(database.watch("anything"), LOOK_EVERY_S)
            await database.insist(outbox.tell_owners, NO_MODEL)
        await asyncio.Event().wait()

    async def _talk(self) -> None:
        """One host at a time listens and sends, so order and pacing need no other lock."""
        while True:
            try:
                async with self.inbox.database.leading(), asyncio.TaskGroup() as tasks:
                    tasks.create_task(self.door.run())
                    tasks.create_task(self.sender.run())
                    for transport in self.transports:
                        tasks.create_task(transport.listen(self.door.receive))
            except Unavailable as error:
                await outwait(error, 1)


def _by_circle(tx: Tx, given: Mapping[str, T]) -> dict[str, T]:
    """A private circle is named after its chat's first id, and the settings may give one that it has moved to."""

    def circle(name: str) -> str:
        chat = chats.get(tx, name.removeprefix(PRIVATE), lock=False) if name.startswith(PRIVATE) else None
        return chat.circle if chat and chat.circle and chat.circle.startswith(PRIVATE) else name

    return {circle(name): each for name, each in given.items()}


@asynccontextmanager
async def open_bot(
    settings: Settings, transports: Sequence[Transport], mind: Mind | None, database: str | Path | None = None
) -> AsyncIterator[Bot]:
    """With no mind, messages are saved and stay pending. `database` replaces the one that the settings give."""
    async with AsyncExitStack() as stack:
        if mind:
            stack.push_async_callback(mind.close)
        opening = Inbox.open(database or settings.where(), policy=settings.policy, owners=settings.telegram.owners)
        inbox = await stack.enter_async_context(opening)
        for transport in transports:
            stack.push_async_callback(transport.close)
        await follow_settings(inbox, settings)
        yield Bot(settings, inbox, transports, mind)
