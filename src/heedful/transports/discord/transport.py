import asyncio
import contextlib
import time

import hikari

from heedful.chat.messages import Reply
from heedful.errors import HeedfulError, Unavailable
from heedful.transports import Receive, SendRefused, Streaming, Transport, commands
from heedful.transports.backoff import Backoff, Sleep
from heedful.transports.command_order import with_commands_in_order
from heedful.transports.discord import ids, progress
from heedful.transports.discord.api import BAD_TOKEN, FAILURES, Api, after_s, explain
from heedful.transports.discord.directory import Directory
from heedful.transports.discord.events import Events
from heedful.transports.discord.files import Files
from heedful.transports.discord.listening import Listener
from heedful.transports.discord.markdown import MAX_CHARACTERS
from heedful.transports.discord.reading import Reader
from heedful.transports.discord.writing import Writer, texts_of
from heedful.transports.pacing import Pacer

OVERALL = (8, 0.25)
"""The limit on replies, which leaves some of Discord's 50 requests a second for other calls."""
STREAMING = Streaming("edit", every_s=1.5, characters=MAX_CHARACTERS // 2)
"""Escaping can double a text's length."""
NOT_DISCORD = "the server at discord.api_url does not answer as Discord's API does"


class Discord(Transport):
    """A Discord bot. `api_url` names a server other than Discord's own."""

    title = "Discord"
    can = frozenset({"edit", "files", "buttons"})
    command_prefix = commands.PREFIX
    _directory: Directory
    _writer: Writer

    def __init__(self, token: str, api_url: str | None = None, *, sleep: Sleep = asyncio.sleep) -> None:
        self._api, self._sleep = Api(token, api_url), sleep
        self._files, self._pacer = Files(self._api), Pacer(OVERALL)
        self._started_at = time.time()

    async def open(self) -> None:
        """Waits for as long as Discord cannot be reached."""
        me = await Backoff(self.title, self._sleep).insist(
            lambda: log_in(self._api),
            FAILURES,
            lambda error: (f"Cannot reach Discord: {explain(error)}", after_s(error)),
        )
        self.name, self._directory = f"@{me.username}", Directory(me.id)
        self._writer = Writer(self._api, self._directory)
        with contextlib.suppress(Unavailable):  # Then `listen` does it.
            await self._progress()

    async def _progress(self) -> progress.Progress:
        """The first call ever stores the time from which messages count."""
        bot, started_at = self._directory.me, self._started_at + self._api.ahead_s
        reached = progress.Progress(bot, await self.positions.read(progress.prefix(bot)), started_at, self._api.url)
        if changes := reached.take_changes():
            await self.positions.write({change.name: change.value for change in changes})
        return reached

    async def close(self) -> None:
        await self._api.close()

    async def listen(self, receive: Receive) -> None:
        reached = await self._progress()
        reader = Reader(self.name, self._directory, self._files, self._api.token)
        events = Events(self._api, self._directory, reader, reached.since)
        receive = with_commands_in_order(receive, self.positions, "discord", lambda: time.time() + self._api.ahead_s)
        listener = Listener(self._api, self._directory, events, reached, receive, self._sleep)
        await listener.run(self.positions, list(filter(None, map(ids.own, self.listed))))

    def carries(self, chat: str) -> bool:
        return chat.startswith(ids.PREFIX)

    def parts(self, reply: Reply) -> int:
        return 1 if reply.form == "reaction" else max(1, len(texts_of(reply)) + len(reply.files))

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        """A channel's own limit is whatever Discord's last answer said, and `send` keeps to that."""
        await self._pacer.pace(chat, urgent=urgent)

    async def send(self, reply: Reply, part: int) -> str | None:
        return await self._writer.write(_own(reply.chat), reply, part)

    def streams(self, chat: str) -> Streaming | None:
        return STREAMING if self._writer.can_edit else None

    async def delete(self, chat: str, message_id: str) -> None:
        await self._writer.delete(_own(chat), message_id)

    async def typing(self, chat: str) -> None:
        with contextlib.suppress(Exception):
            async with asyncio.timeout(5):
                await self._api.rest.trigger_typing(self._writer.channel(_own(chat)))

    async def fetch(self, ref: str) -> bytes:
        return await self._files.fetch(ref)


async def log_in(api: Api) -> hikari.OwnUser:
    """Raises `HeedfulError` for what trying again cannot mend."""
    try:
        return await api.log_in()
    except BaseException as error:
        await api.close()
        if isinstance(error, hikari.UnauthorizedError):
            raise HeedfulError(BAD_TOKEN) from None
        if isinstance(error, hikari.NotFoundError | LookupError | TypeError | ValueError | AssertionError):
            raise HeedfulError(NOT_DISCORD) from None
        raise


def _own(chat: str) -> int:
    if (id := ids.own(chat)) is None:
        raise SendRefused(f"{chat} is not a Discord chat")
    return id
