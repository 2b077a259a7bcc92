"""Discord's HTTP API. hikari makes the requests and keeps to each route's limit; all the retrying is heedful's."""

import asyncio
import contextlib
import logging
import re
from typing import Any, cast

import aiohttp
import hikari
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError
from hikari.impl import EntityFactoryImpl, HTTPSettings, ProxySettings, RESTBucketManager, RESTClientImpl

from heedful.errors import HeedfulError
from heedful.transports.clocks import ahead_s
from heedful.transports.pacing import Pacer
from heedful.transports.pasted import bare_token, base_url
from heedful.transports.sessions import Sessions, new_session

URL = "https://discord.com"
OVERALL = (10, 0.25)
"""This stays under Discord's 50 requests a second, since requests take uneven times to arrive."""
LONGEST_WAIT_S = 10
"""hikari waits up to this long for a route's limit. A longer wait is left to the caller, which can give up."""
TIMEOUT = aiohttp.ClientTimeout(total=120, connect=15, sock_read=30)
REFUSED_S = 30
"""No request follows a refused token for this long, since Discord shuts out an address that makes many such."""
UNKNOWN_MESSAGE = 10008
TOO_FAST = "Discord asks the bot to slow down"
BAD_TOKEN = (
    "Discord refused the token in DISCORD_BOT_TOKEN: get a new one with Reset Token, "
    "on your application's Bot page at https://discord.com/developers/applications"
)

_OPTIONAL = {
    "type": 0,
    "content": "",
    "flags": 0,
    "tts": False,
    "pinned": False,
    "edited_timestamp": None,
    "embeds": (),
}
_PLAIN_USER = {"avatar": None, "discriminator": "0"}
_UNCOUNTED = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
_ESSENTIAL = (
    *("id", "channel_id", "guild_id", "author", "webhook_id", "type", "content", "timestamp", "edited_timestamp"),
    *("mentions", "mention_roles", "attachments", "message_reference"),
)


class NotNow(Exception):
    def __init__(self, reason: str, after_s: float) -> None:
        super().__init__(reason)
        self.after_s = after_s


FAILURES = (
    *(hikari.HikariError, aiohttp.ClientError, OSError, NotNow),
    *(ProxyError, ProxyConnectionError, ProxyTimeoutError, asyncio.IncompleteReadError),
)


class Factory(EntityFactoryImpl):
    """hikari insists on fields that a chat does not need, and gives up on a message if any part of it is strange."""

    def deserialize_gateway_bot_info(self, payload: Any) -> hikari.GatewayBotInfo:
        limit = _UNCOUNTED | (payload.get("session_start_limit") or {})
        return super().deserialize_gateway_bot_info({"shards": 1} | payload | {"session_start_limit": limit})

    def deserialize_user(self, payload: Any) -> hikari.User:
        return super().deserialize_user(_PLAIN_USER | payload)

    def deserialize_my_user(self, payload: Any) -> hikari.OwnUser:
        return super().deserialize_my_user(_PLAIN_USER | {"mfa_enabled": False, "flags": 0} | payload)

    def deserialize_message(self, payload: Any) -> hikari.Message:
        files = [{"proxy_url": ""} | file for file in payload.get("attachments") or ()]
        written_at = payload.get("timestamp") or hikari.Snowflake(payload["id"]).created_at.isoformat()
        payload = payload | {"attachments": files, "timestamp": written_at}
        try:
            return super().deserialize_message(_OPTIONAL | payload)
        except (LookupError, TypeError, ValueError, hikari.UnrecognisedEntityError):
            return super().deserialize_message(_OPTIONAL | {key: payload[key] for key in payload.keys() & _ESSENTIAL})


class Buckets(RESTBucketManager):
    """Until hikari knows a channel's limit, it queues that channel's requests behind those of every other such channel.

    It does keep tokens apart. The bot has one token, so the channel takes its place as the key.
    """

    def acquire_bucket(self, compiled_route: Any, authentication: str | None) -> Any:
        return super().acquire_bucket(compiled_route, compiled_route.major_param_hash)

    def update_rate_limits(self, compiled_route: Any, authentication: str | None, *args: Any, **kwargs: Any) -> None:
        super().update_rate_limits(compiled_route, compiled_route.major_param_hash, *args, **kwargs)


class Api:
    rest: RESTClientImpl

    def __init__(self, token: str, url: str | None) -> None:
        self.token = bare_token(token).removeprefix("Bot ").strip()
        if not re.fullmatch("[!-~]+", self.token):
            raise HeedfulError("DISCORD_BOT_TOKEN holds a space or some other character that no token has")
        self.factory = Factory(cast(hikari.RESTAware, None))  # Only the models' own shortcuts use the application.
        self.url = base_url(url or URL, "discord.api_url", "http://127.0.0.1:8080")
        self.sessions = Sessions(timeout=TIMEOUT)
        """For the gateway and for files. These do not add the bot's token."""
        self._closing = contextlib.AsyncExitStack()
        self._pacer = Pacer(OVERALL)
        self._held_until, self._held_for = 0.0, ""
        self.ahead_s = 0.0
        """How far Discord's clock is ahead of this machine's."""
        logging.getLogger("hikari").setLevel(logging.ERROR)  # Below that it logs requests, and its guesses at limits.

    async def log_in(self) -> hikari.OwnUser:
        """The URL may end with the API's own path, with a part of it, or before it."""
        rooted = self.url if re.search(r"/v\d+$", self.url) else f"{self.url.removesuffix('/api')}/api/v10"
        try:
            return await self._log_in_at(rooted)
        except hikari.NotFoundError:
            return await self._log_in_at(self.url)

    async def _log_in_at(self, url: str) -> hikari.OwnUser:
        await self.close()
        session = new_session(url, timeout=TIMEOUT, middlewares=[self._keep_to_limits])
        self._closing.push_async_callback(session.close)
        self.rest = RESTClientImpl(
            token=self.token,
            token_type=hikari.TokenType.BOT,
            rest_url=url,
            client_session=session,
            client_session_owner=False,
            bucket_manager=Buckets(LONGEST_WAIT_S),
            max_retries=0,
            entity_factory=self.factory,
            cache=None,
            executor=None,
            http_settings=HTTPSettings(max_redirects=None),
            proxy_settings=ProxySettings(),
        )
        await self._closing.enter_async_context(self.rest)
        return await self.rest.fetch_my_user()

    async def close(self) -> None:
        await self.sessions.close()
        await self._closing.aclose()

    async def _keep_to_limits(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """hikari does not count towards the overall limit, and after some refusals it tries again with no pause."""
        now = asyncio.get_running_loop().time
        if (held_s := self._held_until - now()) > 0:
            raise NotNow(self._held_for, held_s)
        await self._pacer.pace("", urgent=request.method != "GET")  # A reply goes ahead of catching up.
        response = await send(request)
        if request.url.path.endswith("/users/@me"):
            self.ahead_s = ahead_s(response.headers.get("Date", ""))
        if response.status == 401 and "Authorization" in request.headers:
            self._held_until, self._held_for = now() + REFUSED_S, BAD_TOKEN
        if response.status != 429:
            return response
        after_s, overall = 5.0, "X-RateLimit-Global" in response.headers
        with contextlib.suppress(LookupError, ValueError):
            after_s = float(response.headers["Retry-After"])
        try:
            said = await response.json()
            after_s, overall = float(said["retry_after"]), overall or said.get("global") is True
        except (aiohttp.ClientError, LookupError, TypeError, ValueError):
            overall = True  # Cloudflare has shut this address out for a while.
        finally:
            response.release()
        if overall:
            self._held_until, self._held_for = now() + after_s, TOO_FAST
        raise NotNow(TOO_FAST, after_s)


def code_of(error: BaseException) -> int:
    """Discord's own number for a refusal. It is 0 for any other failure, such as a proxy's error page."""
    return error.code if isinstance(error, hikari.ClientHTTPResponseError) and isinstance(error.code, int) else 0


def is_absent(error: BaseException) -> bool:
    """Whether the error is an emulator's or a proxy's way of saying that it has no such API call."""
    return isinstance(error, hikari.HTTPResponseError) and error.status in (403, 404, 405, 501) and not code_of(error)


def after_s(error: BaseException) -> float:
    """How long Discord asked the bot to wait, if it did."""
    if isinstance(error, hikari.RateLimitTooLongError):
        return error.retry_after
    return error.after_s if isinstance(error, NotNow) else 0


def explain(error: BaseException) -> str:
    """Describe the error without quoting any token, URL or message."""
    if isinstance(error, hikari.RateLimitTooLongError):
        return TOO_FAST
    if isinstance(error, hikari.UnauthorizedError):
        return BAD_TOKEN
    if isinstance(error, hikari.HTTPResponseError):
        return f"{str(error.message)[:200]} (error {error.code})" if code_of(error) else f"HTTP {int(error.status)}"
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}{' from the proxy' if isinstance(error, aiohttp.ClientHttpProxyError) else ''}"
    if isinstance(error, hikari.HTTPError):
        return explain(error.__cause__) if error.__cause__ else "the answer is not JSON"
    if isinstance(error, aiohttp.ClientConnectorError | ProxyError | ProxyConnectionError | NotNow | HeedfulError):
        return str(error).partition("\n")[0]
    return "no answer in time" if isinstance(error, TimeoutError) else type(error).__name__
