import asyncio
import contextlib
from collections.abc import Iterator

from heedful.chat.messages import Reply
from heedful.errors import HeedfulError
from heedful.transports import ChatClosed, Receive, SendLater, SendRefused, Streaming, Transport, commands
from heedful.transports.backoff import Backoff
from heedful.transports.pacing import Pacer
from heedful.transports.slack import files, ids, progress
from heedful.transports.slack.api import BAD_TOKEN, Api, SlackError
from heedful.transports.slack.connection import socket_url
from heedful.transports.slack.formatting import MOST, parts_of
from heedful.transports.slack.listening import Listener
from heedful.transports.slack.status import Status
from heedful.transports.slack.writing import Writer

CHANNEL = (1, 1.1)
"""One message a second, in a window that is a little wide. A channel's threads share it."""
URL_FRESH_S = 15
_CLOSED = (
    "channel_not_found",
    "not_in_channel",
    "is_archived",
    "channel_is_frozen",
    "messages_tab_disabled",
    "no_permission",
    "access_denied",
    "ekm_access_denied",
    "restricted_action",
    "posting_to_",
)


class Slack(Transport):
    """A Slack app. `api_url` names a server other than Slack's own."""

    title = "Slack"
    can = frozenset({"edit", "files", "buttons"})
    command_prefix = commands.PREFIX
    _api: Api
    _status: Status
    _opened_at: float

    def __init__(self, bot_token: str, app_token: str, api_url: str | None) -> None:
        self._given = bot_token, app_token, api_url
        self._pacer = Pacer(None, lambda chat: (ids.place_of(chat).channel, [CHANNEL]))
        self._url: tuple[str, float] | None = None
        self._listener: Listener | None = None
        self._writing: Writer | None = None

    async def open(self) -> None:
        """Waits for as long as Slack cannot be reached."""
        self._api = Api(*self._given)
        self._status, self._writing = Status(self._api), None
        began = asyncio.get_running_loop().time()
        try:
            url = await Backoff(self.title).insist(
                lambda: check_tokens(self._api),
                SlackError,
                lambda error: (f"Cannot reach Slack: {error}", error.after_s),
            )
        except BaseException:
            await self.close()
            raise
        self._url = (url, self._api.now()) if url else None
        self._opened_at = self._api.now() - (asyncio.get_running_loop().time() - began)
        self._api.tell_of(self._api.missing_scopes)
        self.name = f"@{self._api.me.user}" if self._api.me.user else self.name

    async def close(self) -> None:
        if hasattr(self, "_api"):
            await self._status.close()
            await self._api.close()

    async def listen(self, receive: Receive) -> None:
        # Slack gives out about one address a minute, so the one that proved the token is used if it is fresh.
        url = self._url[0] if self._url and self._api.now() < self._url[1] + URL_FRESH_S else None
        self._url, self._listener = None, Listener(self._api, self.positions, receive)
        await self._writer.tidy()
        await self._listener.run(self._opened_at, url, self.listed)

    def carries(self, chat: str) -> bool:
        return chat.startswith(ids.PREFIX)

    def parts(self, reply: Reply) -> int:
        return 1 if reply.form == "reaction" else max(1, len(parts_of(reply.text, reply.form)) + len(reply.files))

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        await self._pacer.pace(chat, urgent=urgent)

    async def send(self, reply: Reply, part: int) -> str | None:
        with _as_send_errors(reply.chat):
            return await self._writer.write(reply, part) or None

    async def delete(self, chat: str, message_id: str) -> None:
        with _as_send_errors(chat):
            await self._writer.delete(chat, message_id)

    def streams(self, chat: str) -> Streaming | None:
        """Edits are limited in the whole workspace, and the last of them are kept for finished replies."""
        has_room = self._writer.can_edit and self._api.has_spare("chat.update")
        return Streaming("edit", 2.0, MOST * 3 // 4) if has_room else None

    async def typing(self, chat: str) -> None:
        channel, thread = ids.place_of(chat)
        with contextlib.suppress(HeedfulError):
            if thread := thread or await self._asked_in(channel):
                await self._status.show(ids.Place(channel, thread))

    async def fetch(self, ref: str) -> bytes:
        return await files.download(self._api, ref)

    @property
    def _writer(self) -> Writer:
        self._writing = self._writing or Writer(self._api, self.positions, self._on_post)
        return self._writing

    def _on_post(self, place: ids.Place, ts: str) -> None:
        self._status.end(place)
        if self._listener:
            self._listener.answered(place, ts)

    async def _asked_in(self, channel: str) -> str | None:
        """The thread in which the bot is being asked.

        It is read from the inbox, since another host may have heard the ask.
        """
        stored = {} if ids.is_dm(channel) else await self.positions.read(progress.position_name(channel))
        return next((progress.decode(each).being_answered(self._api.now()) for each in stored.values()), None)


async def check_tokens(api: Api) -> str | None:
    """Raises `SlackError` if it may work later, and any other `HeedfulError` if not. Gives an address for a socket."""
    try:
        await api.sign_in()
    except SlackError as error:
        if error.code in (*BAD_TOKEN, "not_allowed_token_type"):
            raise HeedfulError(
                f"Slack refused the token in SLACK_BOT_TOKEN ({error.code}): "
                "copy the Bot User OAuth Token again from the app's OAuth & Permissions page"
            ) from None
        if error.code == "unknown_method":
            raise HeedfulError("the server at slack.api_url does not answer as Slack's Web API does") from None
        raise
    try:
        return await socket_url(api)
    except SlackError as error:
        if error.code == "bad_app_token":
            raise HeedfulError(str(error)) from None
    return None


@contextlib.contextmanager
def _as_send_errors(chat: str) -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        if error.passing or error.code == "missing_scope":
            raise SendLater(
                str(error) if error.code else f"cannot reach Slack: {error}", error.after_s or None
            ) from None
        if error.code.startswith(_CLOSED):
            raise ChatClosed(f"the bot cannot write in chat {chat}: {error}") from None
        raise SendRefused(f"Slack refused the reply: {error}") from None
