"""Listening that loses nothing.

An event is acknowledged only once it is saved. That is not enough, since Slack gives up on an event after five minutes
and may keep none while no socket is open. So each channel's progress is saved with its messages, and after every
connection is made each channel's gap is fetched from its history. The socket opens first, so nothing falls between.

A channel's live events wait for its gap, which keeps them in order, and its gap then goes ahead of the others. If Slack
is too slow with it they go on without it, and the channel's progress stays where it was until the gap is in.
"""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TypeVar

from heedful.transports import Event, Position, Positions, Pressed, Receive
from heedful.transports.backoff import Backoff
from heedful.transports.command_order import with_commands_in_order
from heedful.transports.recent import Recent
from heedful.transports.saving import save
from heedful.transports.slack import history, ids, wire
from heedful.transports.slack.api import Api, SlackError
from heedful.transports.slack.connection import SWITCHED_OFF, Connection, socket_url
from heedful.transports.slack.envelopes import Envelope, opened
from heedful.transports.slack.progress import TRAIL_S, Progress, decode, encode, position_name
from heedful.transports.slack.reading import Reader, Said

log = logging.getLogger(__name__)

T = TypeVar("T")

LISTED = "slack/listed"
"""When the bot's conversations were last listed. One that was not among them is read from then on."""
BATCH = 500
HOLD_S = 20
LIST_S = 5
"""The chats that are known already wait this long for the list of all."""
GAPS_AT_ONCE = 4
STEADY_S = 5
SAVED_KNOWN = 10_000


class Listener:
    def __init__(self, api: Api, positions: Positions, receive: Receive) -> None:
        self._api, self._positions, self._receive = api, positions, receive
        self._reader = Reader(api)
        self._saved = Recent[tuple[str, str], int](SAVED_KNOWN)
        """The latest messages, with how many files each had. A mention comes twice, and Slack repeats other events."""
        self._progress: dict[str, Progress] = {}
        self._stored: set[str] = set()
        self._named: set[str] = set()
        self._listed = 0.0
        self._gaps: dict[str, asyncio.Task[None]] = {}
        self._before_socket: set[str] | None = None
        """The conversations that can have a gap, once they are known. Any other began while the socket was open."""
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._saving = asyncio.Lock()

    async def run(self, first_start: float, url: str | None, named: Iterable[str]) -> None:
        """A first start reads nothing before `first_start`. The `named` chats are read if Slack will list none."""
        self._named = {ids.place_of(chat).channel for chat in named}
        backoff, now, is_first = Backoff("Slack"), asyncio.get_running_loop().time, True
        while True:
            await self._load(first_start)
            began = now()
            try:
                async with Connection(self._api, url or await socket_url(self._api)) as connection:
                    if connection.others and is_first:
                        log.warning(
                            "Another program uses this Slack app, and takes some of its messages: stop one of them."
                        )
                    is_first = False
                    backoff.connected()
                    steady = asyncio.get_running_loop().call_later(STEADY_S, backoff.worked)
                    await self._serve(connection)
                    steady.cancel()
            except SlackError as error:
                await backoff.failed(f"Cannot get messages from Slack: {error}", error.after_s)
            else:
                if connection.farewell == "link_disabled":
                    await backoff.failed(SWITCHED_OFF)
                elif now() - began < STEADY_S:
                    await backoff.failed("Slack closed the connection")
            url = None

    def answered(self, place: ids.Place, ts: str) -> None:
        """Note that the bot wrote in a thread. Someone's reply can arrive before the event for the bot's message."""
        if place.thread and (progress := self._progress.get(place.channel)):
            progress.wrote(place.thread, float(ts), by_bot=True)

    async def _load(self, first_start: float) -> None:
        """What is in memory may have run ahead of what was saved when the last connection ended."""
        stored = await self._positions.read("slack/read/")
        self._progress = {name.split("/")[2]: decode(value) for name, value in stored.items()}
        self._stored, self._gaps, self._before_socket = set(self._progress), {}, None
        if not (listed := (await self._positions.read(LISTED)).get(LISTED)):
            await self._positions.write({LISTED: (listed := repr(first_start))})
        self._listed = float(listed)

    async def _serve(self, connection: Connection) -> None:
        connected_at, now = self._api.now(), asyncio.get_running_loop().time

        def gap(channel: str) -> asyncio.Task[None]:
            if channel not in self._gaps:
                self._gaps[channel] = tasks.create_task(self._fetch_gap(channel, connected_at))
                self._gaps[channel].add_done_callback(lambda _: connection.stirred.set())
            return self._gaps[channel]

        async with asyncio.TaskGroup() as tasks:
            everywhere = tasks.create_task(self._fetch_gaps(gap))
            waiting: list[Envelope] = []
            while (frames := await connection.take()) is not None:
                for frame in frames:
                    waiting.append(envelope := opened(frame, now()))
                    self._note_join(envelope)
                overdue = {each.channel for each in waiting if each.came_at < now() - HOLD_S}
                held = {each.channel for each in waiting if each.channel and not gap(each.channel).done()} - overdue
                ready = [each for each in waiting if each.channel not in held]
                waiting = [each for each in waiting if each.channel in held]
                for start in range(0, len(ready), BATCH):
                    await self._pass_on(batch := ready[start : start + BATCH])
                    for envelope in batch:
                        await connection.acknowledge(envelope.id)
            for task in everywhere, *self._gaps.values():
                task.cancel()

    def _note_join(self, envelope: Envelope) -> None:
        """A join counts as soon as it comes, so that the channel's gap is not read from before it."""
        event = envelope.content
        if envelope.channel and isinstance(event, wire.Message) and history.is_join(event, self._api.me):
            self._of(envelope.channel).joined(float(event.event_ts or event.ts) - 1e-6)

    def _of(self, channel: str) -> Progress:
        if channel not in self._progress:
            self._progress[channel] = Progress(self._listed, self._listed)
        return self._progress[channel]

    async def _pass_on(self, batch: Sequence[Envelope]) -> None:
        channels = {each.channel for each in batch if each.channel}
        async with AsyncExitStack() as locks:
            for channel in channels:
                await locks.enter_async_context(self._locks[channel])
            found: list[Said | Event | None] = []
            news: dict[tuple[str, str], int] = {}
            for _, _, where, content in batch:
                if isinstance(content, Pressed):
                    found.append(content)
                elif where and content:
                    found.append(self._live(where, content, news))
            await self._save(found, channels, news, live=True)

    def _live(self, channel: str, event: wire.Message, news: dict[tuple[str, str], int]) -> Said | Event | None:
        progress, key, file_count = self._of(channel), (channel, event.ts), len(event.files or ())
        whole_to = math.inf if self._gaps[channel].done() else progress.through
        if event.message and event.message.edited:
            progress.mark(float(event.message.edited.ts), whole_to)
        if event.message or event.deleted_ts or event.edited or event.type not in ("message", "app_mention"):
            return self._reader.sort(channel, event, progress)
        had = news.get(key, self._saved.get(key, file_count if float(event.ts) in progress.seen else None))
        if had is not None and had >= file_count:
            return None
        news[key] = file_count
        progress.mark(float(event.ts), whole_to)
        found = self._reader.sort(channel, event, progress)
        if had is not None and isinstance(found, Said):
            found.edited_at = float(event.ts)  # The copy that came first lacked the files.
        return found

    async def _fetch_gaps(self, gap: Callable[[str], asyncio.Task[None]]) -> None:
        known = set(self._stored)

        def priority(channel: str) -> tuple[bool, bool, float]:
            """New conversations are the likeliest to hold an ask. After those come the ones last written in."""
            return (
                channel not in known,
                channel not in known and ids.is_dm(channel),
                float(self._progress[channel].latest or 0) if channel in self._progress else 0,
            )

        async def fetch_some(channels: Iterator[str]) -> None:
            for own in channels:
                channel = await self._insist(partial(history.dm_with, self._api, own)) if ids.is_person(own) else own
                if channel and channel not in self._gaps:
                    await self._api.until_spare("conversations.history")
                    await asyncio.wait([gap(channel)], timeout=HOLD_S)

        async def fetch_all(wanted: set[str]) -> None:
            channels = iter(sorted(wanted, key=priority, reverse=True))
            await asyncio.gather(*(fetch_some(channels) for _ in range(GAPS_AT_ONCE)))

        async with asyncio.TaskGroup() as tasks:
            listing = tasks.create_task(self._list())
            if not (await asyncio.wait([listing], timeout=LIST_S))[0]:
                tasks.create_task(fetch_all(known | self._named))
            await fetch_all(self._stored if await listing else self._stored | self._named)

    async def _list(self) -> bool:
        """Give each of the bot's conversations a stored progress. False if Slack will not list them."""
        began = self._api.now()
        if (listed := await self._insist(lambda: history.conversations(self._api))) is None:
            return False
        for conversation in listed:
            self._reader.names.note(conversation)
        async with self._saving:
            fresh = encode(Progress(self._listed, self._listed))
            unstored = {each.id for each in listed} - self._stored
            rows = [Position(position_name(channel), fresh) for channel in unstored]
            rows.append(Position(LISTED, repr(max(self._listed, began - TRAIL_S))))
            await save(self._receive, rows, "Slack")
            self._stored |= unstored
        if not any(scope.endswith(":read") for scope in self._api.missing_scopes):
            self._before_socket = set(self._stored)
        return True

    async def _fetch_gap(self, channel: str, connected_at: float) -> None:
        if self._before_socket is not None and channel not in self._before_socket:
            return
        progress = self._of(channel)
        if (missed := await self._insist(lambda: history.gap(self._api, channel, progress))) is None:
            return
        async with self._locks[channel]:
            for start in range(0, len(missed) + 1, BATCH):
                found: list[Said | Event | None] = []
                news: dict[tuple[str, str], int] = {}
                for at, message in missed[start : start + BATCH]:
                    if history.is_join(message, self._api.me):
                        progress.joined(at - 1e-6)
                    if progress.is_new(at) and (at > float(message.ts) or (channel, message.ts) not in self._saved):
                        # What came after the socket opened was fetched at different times, so it may have holes.
                        progress.mark(at, connected_at)
                        news[channel, message.ts] = len(message.files or ())
                        found.append(self._reader.sort(channel, message, progress))
                if start + BATCH > len(missed):
                    progress.advance(connected_at - TRAIL_S)
                await self._save(found, {channel}, news, live=False)

    async def _insist(self, fetch: Callable[[], Awaitable[T]]) -> T | None:
        """None if Slack will not give it, as when the bot has left a channel."""
        backoff = Backoff("Slack")
        while True:
            try:
                found = await fetch()
                backoff.connected()
                return found
            except SlackError as error:
                if error.passing:
                    await backoff.failed(f"Cannot fetch what was missed on Slack: {error}", error.after_s)
                    continue
                backoff.connected()
                if error.code not in ("missing_scope", "channel_not_found", "not_in_channel"):
                    log.warning("Slack will not say what was missed while the bot was away: %s.", error)
                return None

    async def _save(
        self, found: list[Said | Event | None], channels: set[str], news: dict[tuple[str, str], int], *, live: bool
    ) -> None:
        events = await self._reader.finish([each for each in found if each], self._progress, patient=not live)
        events += [Position(position_name(channel), encode(self._of(channel))) for channel in channels]
        async with self._saving:
            receive = with_commands_in_order(self._receive, self._positions, "slack", self._api.now, across_chats=live)
            await save(receive, events, "Slack")
            self._stored |= channels
        self._saved.update(news)
