import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from heedful.chat.messages import Reply
from heedful.errors import HeedfulError, Unavailable
from heedful.transports import ChatClosed, Receive, SendLater, SendRefused, Transport, commands
from heedful.transports.backoff import Backoff
from heedful.transports.command_order import with_commands_in_order
from heedful.transports.matrix import ids, media
from heedful.transports.matrix.account import Account
from heedful.transports.matrix.api import WHOAMI, Api, MatrixError, path
from heedful.transports.matrix.pacing import Pacer
from heedful.transports.matrix.rooms import short
from heedful.transports.matrix.syncing import Syncer
from heedful.transports.matrix.wire import Me, text_at
from heedful.transports.matrix.writing import Writer, count_parts

TYPING_MS = 6000


async def who_am_i(api: Api) -> Me:
    """Raises `MatrixError` only if asking again may help."""
    try:
        return await api.get(Me, WHOAMI, 10)
    except MatrixError as error:
        if error.code and error.status in (401, 403):
            raise HeedfulError(
                "The homeserver refused the token in MATRIX_ACCESS_TOKEN: get a new one with `heedful init`"
            ) from None
        if 200 <= error.status < 500 and error.status != 429:
            raise HeedfulError(
                "matrix.homeserver does not answer as a homeserver does. It is often not the name in people's ids, "
                "but such as https://matrix.example.org; `heedful init` finds it"
            ) from None
        raise


def _why_closed(error: Exception) -> tuple[str, float]:
    if isinstance(error, MatrixError):
        return f"Cannot reach Matrix: {error}", error.after_s
    return f"Cannot read the keys for Matrix: {error}", 0


class Matrix(Transport):
    """A Matrix account. `homeserver` is the address of its client-server API."""

    title = "Matrix"
    can = frozenset({"edit", "files"})
    command_prefix = commands.PREFIX
    _api: Api
    _account: Account

    def __init__(self, homeserver: str, token: str) -> None:
        self._connect: Callable[[], Api] = lambda: Api(homeserver, token)
        self._pacer = Pacer()
        self._typing: set[str] = set()
        self._background: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        """Waits for as long as the homeserver cannot be reached."""
        self._api = self._connect()
        try:
            await Backoff(self.title).insist(self._log_in, (MatrixError, Unavailable), _why_closed)
        except BaseException:
            await self.close()
            raise

    async def _log_in(self) -> None:
        me, name = await who_am_i(self._api), ""
        with suppress(MatrixError):
            profile = await self._api.get(dict[str, Any], path("profile", me.user_id, "displayname"), 5)
            name = short(text_at(profile, "displayname"))
        listed = {each.removeprefix(ids.PREFIX) for each in self.listed}
        account = Account(self._api, self.positions, me, name, listed, time.time)
        await account.open()
        self._account, self.name = account, name or me.user_id

    async def close(self) -> None:
        await asyncio.gather(*self._background)
        if hasattr(self, "_api"):
            await self._api.aclose()

    async def listen(self, receive: Receive) -> None:
        account, receive = self._account, with_commands_in_order(receive, self.positions, "matrix", time.time)
        account.unload()
        try:
            await account.load()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(account.invites.accept())
                tasks.create_task(account.encryption.mend())
                tasks.create_task(Syncer(account, receive, tasks).run())
        finally:
            account.unload()

    def carries(self, chat: str) -> bool:
        return chat.startswith(ids.PREFIX)

    def parts(self, reply: Reply) -> int:
        return count_parts(reply)

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        await self._pacer.pace(urgent=urgent)

    async def send(self, reply: Reply, part: int) -> str | None:
        sent = None
        with self._as_send_errors():
            await self._account.load()
            await self._account.encryption.publish()
            sent = await Writer(self._account).write(reply, part)
        if (room := ids.place_of(reply.chat).room) in self._typing:
            # Clients go on showing "typing" after a message, so it is turned off. The next part need not wait for that.
            self._typing.discard(room)
            self._background.add(task := asyncio.create_task(self._tell_typing(room, {"typing": False})))
            task.add_done_callback(self._background.discard)
        return sent or None

    @contextmanager
    def _as_send_errors(self) -> Iterator[None]:
        try:
            yield
        except MatrixError as error:
            if error.after_s:
                self._pacer.refused(asyncio.get_running_loop().time(), error.after_s)
            if not error.lasting:
                raise SendLater(str(error), error.after_s or None) from None
            if error.status == 403:
                raise ChatClosed(str(error)) from None
            if error.code != "M_DUPLICATE_ANNOTATION":
                raise SendRefused(str(error)) from None

    async def typing(self, chat: str) -> None:
        if ids.ROOM.fullmatch(room := ids.place_of(chat).room):
            self._typing.add(room)
            await self._tell_typing(room, {"typing": True, "timeout": TYPING_MS})

    async def _tell_typing(self, room: str, body: dict[str, Any]) -> None:
        with suppress(MatrixError, TimeoutError):
            async with asyncio.timeout(5):
                await self._api.put(path("rooms", room, "typing", self._account.me.user_id), body)

    async def fetch(self, ref: str) -> bytes:
        return await media.fetch(self._api, ref)
