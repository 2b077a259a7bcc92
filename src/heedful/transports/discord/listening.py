"""Listening that loses nothing.

Discord takes no acknowledgement, so each channel has a position, which is stored in the same commit as the messages
up to it. When a session begins, every channel is in doubt. One is current again once its history has been read from its
position to its end, or when the gateway shows that nothing was written there.

A live message must not move a position across a gap. So a channel's live events are held until it is current, and
then follow its history in order. Other channels do not wait. A crash at any point finds the same gap again, less the
pages that were stored. If the history cannot be had for a while, live events go ahead, and leave the position alone.
"""

import asyncio
import contextlib
import itertools
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import partial

import hikari
import msgspec
from hikari import Permissions

from heedful.transports import Event, Positions, Receive
from heedful.transports.backoff import FIRST_RETRY_S, LAST_RETRY_S, Sleep
from heedful.transports.discord import history, wire
from heedful.transports.discord.api import Api, after_s, explain
from heedful.transports.discord.directory import Directory
from heedful.transports.discord.events import CHANGES, Events
from heedful.transports.discord.gateway import Dispatch, Gateway, Session
from heedful.transports.discord.progress import Progress
from heedful.transports.saving import save
from heedful.transports.wire import unless_unreadable

log = logging.getLogger(__name__)

BATCH = 500
WAITING = 10_000
"""Past this many unsaved events the gateway is left unread."""
AT_ONCE = 3
HOLD_TRIES, HOLD_S = 3, 5
"""Live events are held for this many tries at reading the history, and for a rate limit of up to this many seconds."""
SERVERS_S = 10

_CANNOT_READ = Permissions.VIEW_CHANNEL | Permissions.READ_MESSAGE_HISTORY


@dataclass(slots=True)
class Gap:
    guild: int | None
    closing: asyncio.Task[None] | None = None
    held: list[Dispatch] = field(default_factory=list)
    holds: bool = True


class Listener:
    def __init__(
        self, api: Api, directory: Directory, events: Events, progress: Progress, receive: Receive, sleep: Sleep
    ) -> None:
        self._api, self._directory, self._events, self._progress = api, directory, events, progress
        self._receive, self._sleep = receive, sleep
        self._tasks = asyncio.TaskGroup()
        self._behind, self._in_doubt = asyncio.Semaphore(AT_ONCE), asyncio.Semaphore(AT_ONCE)
        """Channels that are known to be behind do not wait while every DM and archive is asked for."""
        self._saving = asyncio.Lock()
        """Held from when an event moves a position until both are stored."""
        self._current: defaultdict[int | None, set[int]] = defaultdict(set)
        """The channels that are current, by server. DMs are under None."""
        self._gaps: dict[int, Gap] = {}
        self._servers: set[int] = set()
        """The servers that the bot was in when the session began."""
        self._all_listed = asyncio.Event()
        self._searches: dict[int | None, asyncio.Task[None]] = {}
        """For each server of this session, and for DMs, the search for chats that the gateway does not list."""
        self._session: Session | None = None
        self._listed: Sequence[int] = ()
        self._trouble = ""

    async def run(self, positions: Positions, listed: Sequence[int]) -> None:
        """Any of the `listed` ids may be a person's or a DM's, where a first message may be waiting."""
        self._listed, progress = listed, self._progress
        waiting: asyncio.Queue[Dispatch] = asyncio.Queue(WAITING)
        gateway = Gateway(self._api, waiting.put, lambda at: positions.write(progress.identifying(at)), self._sleep)
        async with self._tasks:
            self._tasks.create_task(gateway.run(progress.session, progress.identified_at))
            while True:
                batch = [await waiting.get()]
                batch += [waiting.get_nowait() for _ in range(min(BATCH, waiting.qsize()))]
                async with self._saving:
                    events = [event for dispatch in batch for event in self._take(dispatch)]
                    self._session = batch[-1].session
                    if events or any(dispatch.name in ("READY", "GUILD_CREATE") for dispatch in batch):
                        await self._save(events)

    async def _save(self, events: list[Event]) -> None:
        if not any(gap.held for gap in self._gaps.values()):
            self._progress.resume_from(self._session)
        await save(self._receive, [*events, *self._progress.take_changes()], "Discord", self._sleep)
        for pressed in self._events.take_presses():
            self._tasks.create_task(self._events.answer(pressed))

    def _take(self, dispatch: Dispatch) -> list[Event]:
        name, data, _ = dispatch
        with unless_unreadable(f"a Discord event ({name})"):
            if name == "MESSAGE_CREATE" or name in CHANGES:
                where = msgspec.convert(data, wire.InChannel, strict=False)
                known = self._directory.channels.get(channel := where.channel_id)
                if self._holds(guild := where.guild_id or (known.guild_id if known else None), channel, dispatch):
                    return []
                if name in CHANGES:
                    return self._events.change(guild, channel, name, data)
                return self._created(guild, self._api.factory.deserialize_message(data))
            if name == "INTERACTION_CREATE":
                return self._events.press(data)
            if name == "READY":
                self._begin(msgspec.convert(data, wire.Ready, strict=False))
            elif name in ("GUILD_CREATE", "GUILD_DELETE"):
                self._server_changed(msgspec.convert(data, wire.Guild, strict=False), present=name == "GUILD_CREATE")
            elif name in ("CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE"):
                is_new = name == "CHANNEL_CREATE" or data.get("newly_created") is True
                self._channel_changed(msgspec.convert(data, wire.Channel, strict=False), is_new=is_new)
            else:
                self._directory.update(name, data)
        return []

    def _holds(self, guild: int | None, channel: int, dispatch: Dispatch) -> bool:
        if channel in self._current[guild]:
            return False
        gap = self._gaps.setdefault(channel, Gap(guild))
        if gap.holds:
            gap.held.append(dispatch)
            # A resumed session says nothing of its servers, so their events wait for the new one.
            if (len(gap.held) == 1 or not gap.closing) and (guild is None or None in self._searches):
                self._close(guild, channel)
        return gap.holds

    def _created(self, guild: int | None, message: hikari.Message) -> list[Event]:
        if message.channel_id in self._current[guild]:
            self._progress.reach(guild, message.channel_id, message.id)
            if guild and self._is_current(guild):
                self._progress.reach_everywhere(guild, message.id)
        return self._events.message(guild, message)

    def _channel_changed(self, channel: wire.Channel, *, is_new: bool) -> None:
        """A new channel has no history to read. Nor does the bot read the history of one that was hidden from it."""
        was_hidden = self._directory.hides(channel.id)
        self._directory.channels[channel.id], guild = channel, channel.guild_id
        if (is_new or was_hidden) and guild and guild in self._searches and channel.id not in self._gaps:
            self._current[guild].add(channel.id)
            self._progress.reach(guild, channel.id, channel.last_message_id or 0)

    def _is_current(self, guild: int) -> bool:
        searched = guild in self._searches and self._searches[guild].done()
        return searched and not any(gap.guild == guild for gap in self._gaps.values())

    def _doubt(self, applies: Callable[[int | None], bool]) -> None:
        """Events were missed, so these servers' channels are no longer current, and any catching up starts again."""
        for guild in list(filter(applies, self._current)):
            del self._current[guild]
        for gap in self._gaps.values():
            if gap.closing and applies(gap.guild):
                gap.closing.cancel()
                gap.closing = None
        for guild in list(filter(applies, self._searches)):
            self._searches.pop(guild).cancel()

    def _begin(self, ready: wire.Ready) -> None:
        self._doubt(lambda _: True)
        self._trouble = ""
        self._servers = {guild.id for guild in ready.guilds}
        # The gaps in those servers wait for each one's list of channels.
        others = {id: gap.guild for id, gap in self._gaps.items() if gap.guild not in self._servers}
        for channel, guild in (others | dict.fromkeys(self._progress.dms)).items():
            self._close(guild, channel)
        self._searches[None] = self._start(self._find_dms)
        self._all_listed = asyncio.Event()

    def _server_changed(self, guild: wire.Guild, *, present: bool) -> None:
        self._doubt(lambda id: id == guild.id)
        if guild.unavailable:
            return
        if not present:
            self._gaps = {id: gap for id, gap in self._gaps.items() if gap.guild != guild.id}
            self._progress.leave(guild.id)
            return
        self._directory.add(guild)
        joined_at = guild.joined_at.timestamp() if guild.joined_at else 0
        self._progress.enter(guild.id, joined_at, just_added=guild.id not in self._servers)
        for channel in [id for id, gap in self._gaps.items() if gap.guild == guild.id]:
            self._close(guild.id, channel)
        for each in (*guild.channels, *guild.threads):
            self._check(guild.id, each)
        self._searches[guild.id] = self._start(partial(self._find_threads, guild.id, guild.channels))
        if self._searches.keys() >= self._servers:
            self._all_listed.set()

    def _check(self, guild: int, channel: wire.Channel) -> None:
        if channel.id in self._gaps or channel.id in self._current[guild] or not channel.has_messages:
            return
        if channel.last_message_id and channel.last_message_id <= self._progress.reached(guild, channel.id):
            self._current[guild].add(channel.id)
        elif not self._directory.hides(channel.id):
            if channel.last_message_id:
                self._events.warn(channel.id, self._directory.lacking(channel.id) & _CANNOT_READ)
            self._close(guild, channel.id)

    async def _find_threads(self, guild: int, channels: Sequence[wire.Channel]) -> None:
        for parent in channels:
            if parent.has_threads and not parent.is_hidden:
                async with self._in_doubt:
                    async for thread in history.archived(self._api, parent, self._progress.reached(guild)):
                        if (thread.last_message_id or thread.id) > self._progress.reached(guild, thread.id):
                            self._check(guild, self._directory.channels.setdefault(thread.id, thread))

    async def _find_dms(self) -> None:
        # The servers' lists show which ids are only channels.
        if not self._searches.keys() >= self._servers:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._all_listed.wait(), SERVERS_S)
        for id in self._listed:
            async with self._in_doubt:
                if id in self._directory.channels or self._progress.knows(None, id):
                    continue
                dm = await history.dm(self._api, id)
                if dm and dm not in self._gaps and dm not in self._current[None]:
                    self._close(None, dm)

    def _close(self, guild: int | None, channel: int) -> None:
        """Begin to read a channel's history. A channel with held events does not queue behind the others."""
        gap = self._gaps.setdefault(channel, Gap(guild))
        if gap.closing:
            gap.closing.cancel()
        gap.closing = self._start(partial(self._catch_up, channel, gap), partial(self._release, gap))

    async def _catch_up(self, channel: int, gap: Gap) -> None:
        guild, progress = gap.guild, self._progress
        async with contextlib.nullcontext() if gap.held else self._behind if guild else self._in_doubt:
            is_unknown = guild and channel not in self._directory.channels
            if is_unknown and (found := await history.channel(self._api, channel)):
                self._directory.channels[channel] = found
            while True:
                page = await history.page(self._api, channel, progress.reached(guild, channel))
                async with self._saving:
                    events = [event for message in page for event in self._events.message(guild, message)]
                    if page:
                        progress.reach(guild, channel, page[-1].id)
                    if ended := len(page) < history.PAGE:
                        del self._gaps[channel]
                        self._current[guild].add(channel)
                        events += [event for dispatch in gap.held for event in self._take(dispatch)]
                    if page or events or gap.held:
                        await self._save(events)
                if ended:
                    return

    async def _release(self, gap: Gap) -> None:
        async with self._saving:
            held, gap.held, gap.holds = gap.held, [], False
            if held:
                await self._save([event for dispatch in held for event in self._take(dispatch)])

    def _start(
        self, step: Callable[[], Coroutine[None, None, None]], if_late: Callable[[], Awaitable[None]] | None = None
    ) -> asyncio.Task[None]:
        async def insist() -> None:
            for tries in itertools.count(1):
                try:
                    await step()
                    return
                except Exception as error:
                    if if_late and (tries >= HOLD_TRIES or after_s(error) > HOLD_S):
                        await if_late()
                    if (reason := explain(error)) != self._trouble:  # Thousands of chats may fail alike.
                        self._trouble = reason
                        log.warning("Cannot fetch what was missed on Discord: %s. Trying again.", reason)
                    await self._sleep(max(after_s(error), min(FIRST_RETRY_S * tries**2, LAST_RETRY_S)))

        return self._tasks.create_task(insist())
