"""The bot's account on its homeserver: all that listening and sending share."""

import asyncio
from collections.abc import Callable, Collection

from heedful.transports import Positions
from heedful.transports.matrix.api import Api
from heedful.transports.matrix.encryption import Encryption
from heedful.transports.matrix.invites import Invite, Invites
from heedful.transports.matrix.reading import Locked, Reader
from heedful.transports.matrix.rooms import Gap, Room
from heedful.transports.matrix.stored import Stored
from heedful.transports.matrix.wire import Me
from heedful.transports.split_replies import SplitReplies


class Account:
    def __init__(
        self,
        api: Api,
        positions: Positions,
        me: Me,
        display_name: str,
        listed: Collection[str],
        clock: Callable[[], float],
    ) -> None:
        self.api, self.me, self.clock = api, me, clock
        prefix = f"matrix/{me.user_id}"
        self.progress = Stored(positions, f"{prefix}/sync/", str)
        self.rooms = Stored(positions, f"{prefix}/rooms/", Room)
        self.gaps = Stored(positions, f"{prefix}/gaps/", Gap)
        self.invites = Invites(api, Stored(positions, f"{prefix}/invites/", Invite), listed)
        self.encryption = Encryption(api, positions, me, clock)
        locked = Stored(positions, f"{prefix}/locked/", Locked)
        self.reader = Reader(api, self.encryption, locked, me.user_id, display_name, clock)
        self.records = self.rooms, self.gaps, self.invites.stored, locked, self.progress
        """What is committed with a sync's events."""
        self.held: dict[str, float] = {}
        """DMs that have just become groups, and until when nothing is sent there. The inbox withdraws their replies."""
        self.outgrown: set[str] = set()
        """DMs in which a send found someone else, before any sync told of them."""
        self.split = SplitReplies()
        self.making_dm = asyncio.Lock()
        """Held while a DM is being made, since a sync would mistake a half-made DM for a group."""
        self._loading, self._loaded = asyncio.Lock(), False

    async def open(self) -> None:
        """Every host calls this.

        The first call stores when the bot began, so later messages are answered even after a crash.
        """
        await self.encryption.check_device()
        await self.progress.load()
        if "began" not in self.progress.all:
            self.progress.put("began", str(self.clock()))
            await self.progress.save()

    async def load(self) -> None:
        """Load the account's stored state. Further calls do nothing until `unload`."""
        async with self._loading:
            if not self._loaded:
                await self.encryption.load()
                await self.load_records()
                self._loaded = True

    def unload(self) -> None:
        """Another host may lead from here on."""
        self._loaded = False

    async def load_records(self) -> None:
        async with self.making_dm:
            for stored in self.records:
                await stored.load()

    def running_ms(self) -> float:
        """How long ago the bot first started."""
        return 1000 * (self.clock() - float(self.progress.all.get("began", self.clock())))

    def dm_with(self, person: str) -> str | None:
        live = (id for id, room in self.rooms.all.items() if not (room.left or room.deserted or room.successor))
        return next((id for id in live if self.rooms.all[id].person == person), None)
