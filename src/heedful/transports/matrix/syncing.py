"""A sync loop that loses nothing.

The server keeps every room's history, and a sync token says how far it has been read. So the token is committed with
the messages before it, and a crash at any other point reads them again. Three things need more care:

- After downtime a sync gives only the end of a busy room's timeline. The gap is paged through first, oldest first, and
  the token moves only when all of it is stored. If the server keeps failing, `history.py` stores the gap for later.
- A room that the bot has just joined is read from its invite. At the very first start, the rooms that it is in already
  are read from that moment.
- Keys and invites are told only once, so they are stored before the token moves past them.
"""

import asyncio
import json
import logging
import time

from heedful.transports import Receive
from heedful.transports.backoff import Backoff
from heedful.transports.matrix import ids, signing
from heedful.transports.matrix.account import Account
from heedful.transports.matrix.api import MatrixError
from heedful.transports.matrix.devices import ONE_TIME
from heedful.transports.matrix.history import SENDERS, History
from heedful.transports.matrix.rooms import Gap
from heedful.transports.matrix.timelines import Timelines
from heedful.transports.matrix.wire import RoomNews, Sync, room_events
from heedful.transports.saving import why_unsaved

log = logging.getLogger(__name__)

WAIT_S = 30
GAP_WAIT_S = 3
"""While a gap is stored, a sync waits only this long, since the gap's events are read between syncs."""
MIN_POLL_S = 0.2
TIMELINE = 100
HOLD_S = 1
"""Once a DM is stored as a group, sends there are refused for this long, since one may have left the outbox already."""
QUIET_COMMIT_S = 60
"""A token with nothing new before it is committed no more often than this."""

_NONE: dict[str, list[str]] = {"types": []}
_FILTER = json.dumps(
    {
        "presence": _NONE,
        "account_data": _NONE,
        "room": {"state": SENDERS, "timeline": {"limit": TIMELINE}, "ephemeral": _NONE, "account_data": _NONE},
    }
)


class Syncer:
    def __init__(self, account: Account, receive: Receive, tasks: asyncio.TaskGroup) -> None:
        self._account, self._api, self._receive = account, account.api, receive
        self._history = History(account, tasks)
        self._timelines = Timelines(account, self._history)
        self._committed_at = time.monotonic()
        self._signed = False

    async def run(self) -> None:
        backoff = Backoff("Matrix")
        while True:
            try:
                # What a failed step learned was not committed, so it must be learned again.
                self._timelines.events.clear()
                await self._account.load_records()
                await self._account.encryption.publish()
                # The first sync does not wait. One-time keys may have run out meanwhile, and that would not wake it.
                since = await self._step(self._account.progress.all.get("token"), 0)
                while True:
                    backoff.worked()
                    since = await self._step(since, WAIT_S)
            except Exception as error:
                log.debug("Matrix", exc_info=error)
                await backoff.failed(_reason(error), error.after_s if isinstance(error, MatrixError) else 0)

    async def _step(self, since: str | None, wait_s: float) -> str:
        account, began = self._account, time.monotonic()
        if not self._signed and account.encryption.works:
            await self._sign()
        if (due_s := account.reader.wait_s()) is not None:
            wait_s = min(wait_s, due_s)
        self._history.fetch_stored()
        if account.gaps.all:
            wait_s = min(wait_s, GAP_WAIT_S)
        patience_s = 20 * WAIT_S if since is None else 4 * WAIT_S
        sync = await self._api.get(Sync, "sync", patience_s, since=since, timeout=int(1000 * wait_s), filter=_FILTER)
        running_ms = None if since else account.running_ms()

        await account.encryption.take(sync)
        self._timelines.events += await account.reader.unlocked(account.rooms.all)
        for room_id, batch in self._history.arrived():
            await self._timelines.read_late(room_id, batch)
        await self._read_rooms(sync, since, running_ms)
        await self._commit(sync.next_batch, surely=since is None)
        account.reader.failures = self._history.failures = 0

        await account.encryption.publish(sync.device_one_time_keys_count.get(ONE_TIME, 0))
        if (sync.next_batch == since or sync.is_empty) and wait_s and time.monotonic() - began < MIN_POLL_S:
            await asyncio.sleep(MIN_POLL_S)
        return sync.next_batch

    async def _read_rooms(self, sync: Sync, since: str | None, running_ms: float | None) -> None:
        account, timelines = self._account, self._timelines
        # New rooms go last, so that an upgraded room has named its successor by then. This also keeps a gap's commit
        # from storing a new room ahead of the token. After a crash, that room would be read from before its invite.
        entered = {}
        for room_id, news in sync.rooms.join.items():
            if timelines.is_in(room_id):
                await self._follow(room_id, news, since)
            elif ids.ROOM.fullmatch(room_id):
                entered[room_id] = news
        for room_id, news in sync.rooms.leave.items():
            account.invites.take(room_id)
            if timelines.is_in(room_id):
                await self._follow(room_id, news, since)
                timelines.leave(room_id)
        for room_id, news in entered.items():
            await timelines.enter(room_id, news, sync.next_batch, running_ms)
        for room_id, news in sync.rooms.invite.items():
            timelines.leave(room_id)
            for event in room_events(news.invite_state.events):
                if event.membership(account.me.user_id) == "invite":
                    account.invites.add(room_id, event)
        while account.outgrown:
            timelines.make_group(account.outgrown.pop())

    async def _follow(self, room_id: str, news: RoomNews, since: str | None) -> None:
        end = news.timeline.prev_batch
        gap = Gap(room_id, since, end) if since and end and news.timeline.limited else None
        while gap and (batch := await self._history.next_page(gap)):
            await self._timelines.read(room_id, batch.events, batch.senders)
            await self._commit()
            gap = batch.rest
        await self._timelines.follow(room_id, news)

    async def _sign(self) -> None:
        try:
            signed = await signing.sign_device(self._api, self._account.me)
        except MatrixError as error:
            if not (error.lasting or error.status == 401):
                raise
            signed = False
        if not signed:
            log.warning(
                "The bot's Matrix account has not signed its device, so apps that trust only signed devices cannot "
                "talk to it in encrypted rooms. To mend that, log in with a password in `heedful init`."
            )
        self._signed = True

    async def _commit(self, token: str | None = None, *, surely: bool = False) -> None:
        account = self._account
        events = [*self._timelines.events, *(change for stored in account.records for change in stored.changes())]
        self._timelines.events.clear()
        if token and (events or surely or time.monotonic() > self._committed_at + QUIET_COMMIT_S):
            account.progress.put("token", token)
            self._committed_at = time.monotonic()
        if events := events + account.progress.changes():
            await self._receive(events)
        now = account.clock()
        account.held = {room: min(until, now + HOLD_S) for room, until in account.held.items() if until > now}


def _reason(error: Exception) -> str:
    if isinstance(error, MatrixError) and error.status == 401:
        return "Matrix no longer accepts the token: get a new one with `heedful init`, and restart"
    if isinstance(error, MatrixError):
        return f"Cannot get messages from Matrix: {error}"
    return why_unsaved("Matrix", error)
