"""Reading the part of a room's timeline that a sync leaves out.

A sync's token is for all rooms, so it cannot wait long for one room's history. If the server keeps failing to give it,
the gap is stored and the token moves on. The gap is then asked for in the background until it comes.
"""

import asyncio
import json
import logging
import time
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from heedful.transports.backoff import Backoff
from heedful.transports.matrix import rooms
from heedful.transports.matrix.account import Account
from heedful.transports.matrix.api import MatrixError, path
from heedful.transports.matrix.rooms import Gap
from heedful.transports.matrix.wire import Events, Page, RoomEvent, room_events

log = logging.getLogger(__name__)

PAGE = 500
NEW_ROOM_EVENTS = 10_000
"""How far back a new room is read in search of its invite."""
TRIES = 3
"""How often one sync is tried before it goes on without a room's history."""
AT_ONCE = 3
SENDERS = {"lazy_load_members": True, "include_redundant_members": True}
"""With this filter each batch names its own senders, so no room's members need be kept."""


class Batch(NamedTuple):
    events: list[RoomEvent]
    """Oldest first."""
    senders: list[RoomEvent]
    """The state that names their senders."""
    rest: Gap | None = None


class History:
    def __init__(self, account: Account, tasks: asyncio.TaskGroup) -> None:
        self._account, self._api, self._gaps, self._tasks = account, account.api, account.gaps, tasks
        self._fetching: dict[Gap, asyncio.Task[Batch]] = {}
        self._at_once = asyncio.Semaphore(AT_ONCE)
        self.failures = 0
        """How often the present sync has failed because the server did not give a room's history or state."""

    async def next_page(self, gap: Gap) -> Batch | None:
        """The oldest page of a gap in a known room. None if the gap was put off."""
        try:
            return await self._forwards(gap)
        except MatrixError as error:
            self._raise_until_tried_enough(error)
        self._keep(gap)
        return None

    async def of_new_room(self, whole: Gap, timeline: Events, running_ms: float) -> Batch:
        """What the bot should read of a room that it has just entered.

        `whole` starts at the end of the timeline, and `running_ms` is from when the timeline came.
        """
        newest_first, start = room_events(timeline.events)[::-1], timeline.prev_batch if timeline.limited else None
        try:
            return await self._backwards(whole, start, newest_first, running_ms)
        except MatrixError as error:
            self._raise_until_tried_enough(error)
        self._keep(whole)
        return await self._backwards(whole, None, newest_first, running_ms)

    async def state_of(self, room: str, synced: list[RoomEvent]) -> list[RoomEvent] | None:
        """Empty if the bot may not see it. None if the server keeps failing to say who has had a place in the room.

        `synced` is the state that the sync gave, which may lack some members.
        """
        try:
            return room_events(await self._api.get(list[object], path("rooms", room, "state"), 120))
        except MatrixError as error:
            if not error.lasting:
                self._raise_until_tried_enough(error)
            elif not error.absent:
                return []
        try:
            return room_events((await self._api.get(Page, path("rooms", room, "members"))).chunk) + synced
        except MatrixError as error:
            if error.absent:
                return synced or None
            self._raise_until_tried_enough(error)
        return None

    def arrived(self) -> Iterator[tuple[str, Batch]]:
        """The batches of stored gaps that have come, with their rooms. Commit the gaps' changes with their events."""
        for gap in [gap for gap, task in self._fetching.items() if task.done()]:
            batch = self._fetching[gap].result()
            self._gaps.put(gap.name, None)
            if batch.rest:
                self._keep(batch.rest)
            yield gap.room, batch

    def fetch_stored(self) -> None:
        """Call this before each sync. A batch is kept until its gap is gone, since a sync that reads it may fail."""
        self._fetching = {gap: task for gap, task in self._fetching.items() if gap.name in self._gaps.all}
        for gap in set(self._gaps.all.values()) - self._fetching.keys():
            self._fetching[gap] = self._tasks.create_task(self._insist(gap))

    def _keep(self, gap: Gap) -> None:
        self._gaps.put(gap.name, gap)

    def _raise_until_tried_enough(self, error: MatrixError) -> None:
        """A rate limit is for the whole account, so it is waited out and does not count."""
        self.failures += not error.after_s
        if error.after_s or self.failures < TRIES:
            raise error

    async def _insist(self, gap: Gap) -> Batch:
        async def fetch() -> Batch:
            async with self._at_once:
                return await (self._forwards(gap) if gap.end else self._backwards(gap, gap.start, [], 0))

        return await Backoff(f"The history of {gap.room}").insist(
            fetch, MatrixError, lambda error: (f"Cannot fetch what was missed in {gap.room}: {error}", error.after_s)
        )

    async def _forwards(self, gap: Gap) -> Batch:
        page = await self._page(gap.room, "f", gap.start, gap.end)
        rest = Gap(gap.room, page.end, gap.end) if page.end else None
        return Batch(room_events(page.chunk), room_events(page.state), rest)

    async def _backwards(self, gap: Gap, start: str | None, newest_first: list[RoomEvent], running_ms: float) -> Batch:
        me, senders = self._account.me.user_id, list[RoomEvent]()
        while True:
            count, is_sure = _since_invite(me, newest_first) if gap.invited else _younger(running_ms, newest_first)
            if is_sure or not start or len(newest_first) > NEW_ROOM_EVENTS:
                return Batch(newest_first[:count][::-1], senders)
            page = await self._page(gap.room, "b", start, None)
            newest_first = newest_first + room_events(page.chunk)
            start, running_ms = page.end, self._account.running_ms()
            senders += room_events(page.state)

    async def _page(self, room: str, direction: str, start: str, end: str | None) -> Page:
        """The last page has no `end`. A history that the server refuses for good counts as empty."""
        query = {"from": start, "to": end, "dir": direction, "filter": json.dumps(SENDERS)}
        try:
            page = await self._api.get(Page, path("rooms", room, "messages"), limit=PAGE, **query)
        except MatrixError as error:
            if not error.lasting:
                raise
            log.warning("Matrix will not give the messages that were missed in %s: %s", room, error)
            return Page()
        return Page(page.chunk, page.state) if page.end in (start, end) else page


def _younger(than_ms: float, newest_first: Sequence[RoomEvent]) -> tuple[int, bool]:
    """Count the events that are younger than this, and say whether older events could add none.

    The server gives each event's age, so its clock need not agree with this one.
    """
    young = [*takewhile(lambda event: _age_ms(event) < than_ms, newest_first)]
    return len(young), len(young) < len(newest_first)


def _age_ms(event: RoomEvent) -> float:
    age_ms = event.unsigned.get("age")
    return age_ms if isinstance(age_ms, int | float) else 1000 * time.time() - event.origin_server_ts


def _since_invite(me: str, newest_first: Sequence[RoomEvent]) -> tuple[int, bool]:
    """Count the events since the bot was invited, or since it joined if the server shows no invite.

    If the join is not among the events either, they all came after it.
    """
    count = len(newest_first)
    for index, event in enumerate(newest_first):
        membership = event.membership(me)
        if membership in rooms.PRESENT:
            count = index
        elif membership:
            count = min(count, index)
        if membership not in ("", "join") or event.type == "m.room.create":
            return count, True
        if membership and "prev_content" not in event.unsigned and "replaces_state" not in event.unsigned:
            return count, True
    return count, False
