"""The inbox: messages go in, turns come out."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from heedful.errors import HeedfulError, need_text
from heedful.extras import missing_extra
from heedful.focus.messages import ChatKind, Message, Reply
from heedful.focus.policy import Policy
from heedful.focus.queue import Rank
from heedful.inbox import acts, admission, chats, intake, mutes, outbox, starts
from heedful.inbox.chats import Chat
from heedful.inbox.database import Clock, Database, Tx, Unavailable, outwait, wait
from heedful.inbox.mutes import Missed
from heedful.inbox.sqlite import SQLite
from heedful.inbox.turn import Turn

if TYPE_CHECKING:
    from heedful.inbox.postgres import PostgreSQL

T = TypeVar("T")

LOOK_EVERY_S = 15
"""Another process, a new day or a jump of the clock can make a turn due with no wake-up."""


class Inbox:
    """A durable queue of chat messages that hands out one conversation at a time.

    ```python
    async with Inbox.open("inbox.db") as inbox:
        await inbox.admit("lobby")
        await inbox.add(Message(chat="lobby", id="1", sender="7", text="Anyone here?", addressed=True))
        async with await inbox.next_turn() as turn:
            print(turn.messages)
    ```
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._yielding_since: float | None = None
        self._looked_at = database.clock()
        self._look_again_at = 0.0

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        database: str | Path | None,
        *,
        policy: Policy | None = None,
        owners: Iterable[str] = (),
        clock: Clock = time.time,
        serving: bool = True,
    ) -> AsyncIterator[Self]:
        """Open a SQLite file, a `postgresql://` URL or, with None, a database in memory.

        What an earlier process showed and did not settle is pending again. Pass `serving=False` to look in on an
        inbox that another process may be running.
        """
        store = _database(database, clock)
        store.policy = policy or Policy()
        store.owners = frozenset([owners] if isinstance(owners, str) else map(str, owners))
        try:
            await store.open(serving=serving)
            if serving:
                await store.write(starts.replan)
            yield cls(store)
        finally:
            await store.close()

    async def add(self, *messages: Message) -> int:
        """Save messages in one commit, and say how many were new. They reach a turn once their chat is admitted."""
        return await self.database.write(intake.add, messages)

    async def admit(self, chat: str, circle: str | None = None, *, kind: ChatKind = "group") -> None:
        """Put a chat in a circle, or with no name in its own. Moving it out of another resets that one."""
        await self.database.write(admission.admit, need_text("a chat's id", chat), circle, kind)

    async def deny(self, chat: str) -> None:
        await self.database.write(admission.deny, need_text("a chat's id", chat))

    async def next_turn(self, circle: str | None = None, *, room: Callable[[], Rank] = lambda: Rank.CHATTER) -> Turn:
        """Wait for the next turn, in one circle or any. A circle has one turn at a time.

        `room` gives the last rank that the caller has room for. Call `wake` when it grows.
        """
        failures = 0
        while True:
            changed = self.database.watch("slots")
            try:
                if turn := await self.poll(circle, room()):
                    return turn
            except Unavailable as error:
                failures += 1
                await outwait(error, failures, changed)
            else:
                failures = 0
                # The floor is for a timer that fires a hair before its time.
                await wait(changed, min(max(self._look_again_at - self.database.clock(), 1e-3), LOOK_EVERY_S))

    async def poll(self, circle: str | None = None, room: Rank = Rank.CHATTER) -> Turn | None:
        """The next turn, if one is due now."""
        if not self.database.present:
            raise Unavailable("the database is unavailable: the connection to it was lost")
        now = self.database.clock()
        if now < self._looked_at - 1:
            await self.database.write(starts.replan)
        self._looked_at = now
        starting = asyncio.ensure_future(self.database.write(starts.start, circle, room, self._yielding_since))
        try:
            outlook = await asyncio.shield(starting)
        except asyncio.CancelledError:
            # A turn that nobody holds would block its circle until the next start.
            with suppress(Unavailable):
                if started := (await starting).started:
                    await Turn(self.database, started).hand_back()
            raise
        self._yielding_since, self._look_again_at = outlook.yielding_since, outlook.look_again_at
        return Turn(self.database, outlook.started) if outlook.started else None

    def wake(self) -> None:
        self.database.wake("slots")

    async def focus(self, chat: str) -> None:
        """Turn the chat's circle to it, and make whatever it holds due now."""
        await self._on(chat, acts.refocus)

    async def mute(self, chat: str, minutes: float) -> None:
        await self._on(chat, lambda tx, found: mutes.mute(tx, found, mutes.until(tx, minutes, mutes.OWNER_MINUTES)))

    async def unmute(self, chat: str) -> Missed:
        return await self._on(chat, lambda tx, found: mutes.unmute(tx, [found]))

    async def reset(self, circle: str) -> None:
        """Start the circle's mind afresh."""
        await self.database.write(admission.reset, circle)

    async def pause(self, paused: bool = True) -> None:
        """While paused, only owners get turns."""
        await self.database.write(acts.set_paused, paused)

    async def chat(self, chat: str) -> Chat | None:
        return await self.database.read(chats.get, chat, lock=False)

    async def send(self, reply: Reply) -> None:
        """Queue words of heedful's own, which no mind sees."""
        await self.database.write(outbox.put, reply)

    async def _on(self, chat: str, query: Callable[[Tx, Chat], T]) -> T:
        def on_admitted(tx: Tx) -> T:
            found = chats.get(tx, need_text("a chat's id", chat))
            if found is None or found.circle is None:
                raise HeedfulError(f"no admitted chat has the id {chat[:80]!r}")
            return query(tx, found)

        return await self.database.write(on_admitted)


def _database(where: str | Path | None, clock: Clock) -> Database:
    if isinstance(where, str) and "://" in where:
        return on_postgres(where, clock)
    return SQLite(Path(where) if where and where != ":memory:" else None, clock)


def on_postgres(url: str, clock: Clock) -> "PostgreSQL":
    if not url.startswith(("postgresql://", "postgres://")):
        raise HeedfulError("a database's URL must begin with postgresql://")
    if find_spec("psycopg") is None:
        raise missing_extra("PostgreSQL", "postgres")
    from heedful.inbox.postgres import PostgreSQL

    return PostgreSQL(url, clock)
