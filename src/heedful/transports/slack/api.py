"""Calls to Slack's Web API, within its rate limits, with the tokens kept out of everything else."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from heedful.errors import HeedfulError
from heedful.transports.clocks import ahead_s
from heedful.transports.pacing import Pacer
from heedful.transports.pasted import bare_token, base_url
from heedful.transports.reading import blanked
from heedful.transports.sessions import Sessions, proxy_to
from heedful.transports.slack import wire
from heedful.transports.slack.manifest import SCOPES, lacks

log = logging.getLogger(__name__)

API_URL = "https://slack.com/api/"
MINUTE_S = 60.5
SILENT = logging.Logger("slack_sdk", logging.CRITICAL + 1)
"""The library's log lines quote whole messages, and the socket's address, which is a secret."""

# Calls a minute, for each method by itself. Most are in Slack's tier 3.
_USUAL = 50
_TIERS = {
    "assistant.threads.setStatus": 600,
    "chat.postMessage": 300,
    "conversations.list": 20,
    "files.completeUploadExternal": 100,
    "files.getUploadURLExternal": 100,
    "files.info": 100,
    "users.info": 100,
}
_SPARE = 0.2
"""The share of each limit that work in the background leaves for what someone is waiting on."""
_AS_JSON = ("chat.postMessage", "chat.update", "agents.sessions.setStatus", "assistant.threads.setStatus")
BAD_TOKEN = ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired")
_PASSING = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_ABSENT = ("unknown_method", "not_implemented", "method_deprecated", "deprecated_endpoint")


class SlackError(HeedfulError):
    """`code` is Slack's, or empty if Slack gave no answer."""

    def __init__(self, reason: str, code: str = "", after_s: float = 0) -> None:
        super().__init__(reason)
        self.code, self.after_s = code, after_s

    @property
    def passing(self) -> bool:
        """Whether the same call may work later."""
        return self.code in ("", "team_added_to_org", "org_login_required", *_PASSING, *BAD_TOKEN)


class Api:
    me: wire.Me
    """Known after `sign_in`."""

    def __init__(self, bot_token: str, app_token: str, api_url: str | None) -> None:
        self.bot_token = _token(bot_token, "SLACK_BOT_TOKEN", "xoxb-", "xapp-")
        self.app_token = _token(app_token, "SLACK_APP_TOKEN", "xapp-", "xoxb-")
        self._urls = _bases(api_url or API_URL)
        self.url = self._urls[0]
        self.scopes: set[str] | None = None
        self.sessions = Sessions()
        self._limits, self._background_limits = _pacer(1), _pacer(1 - _SPARE)
        self._paused: dict[tuple[str, str | None], float] = {}
        self._told: set[str] = set()
        self._skew_s = 0.0

    async def close(self) -> None:
        await self.sessions.close()

    def now(self) -> float:
        """The time at Slack, which is what a message's `ts` counts in."""
        return time.time() + self._skew_s

    def blanked(self, text: str) -> str:
        return blanked(text, self.bot_token, self.app_token)

    async def sign_in(self) -> None:
        """Learn who the bot is, what it may do, and which form of `api_url` the server answers at."""
        for url in self._urls:
            self.url = url
            try:
                answer, headers = await self._request("auth.test", 10, {})
                break
            except SlackError as error:
                if error.code != "unknown_method" or url == self._urls[-1]:
                    raise
        if not (found := wire.each([answer], wire.Me)):
            raise SlackError("the answer is not the Web API's", "unknown_method")
        self.me = found[0]
        if scopes := headers.get("X-OAuth-Scopes"):
            self.scopes = set(scopes.replace(",", " ").split())
        self._skew_s = ahead_s(headers.get("Date", ""))

    @property
    def missing_scopes(self) -> list[str]:
        return [] if self.scopes is None else [scope for scope in SCOPES if scope not in self.scopes]

    def tell_of(self, missing: Iterable[str]) -> None:
        if untold := [scope for scope in missing if scope not in self._told]:
            self._told.update(untold)
            log.warning("%s.", lacks(untold))

    def has_spare(self, method: str) -> bool:
        now = time.monotonic()
        return not self._background_limits.chat_wait_s(method, now) and self._paused.get((method, None), 0) <= now

    async def until_spare(self, method: str) -> None:
        while not self.has_spare(method):
            await asyncio.sleep(0.25)

    async def call(self, method: str, timeout_s: float = 30, /, **fields: Any) -> dict[str, Any]:
        """Call a method, leaving out fields that are None.

        It raises only `SlackError`, and does so at once if a rate limit would outlast the timeout.
        """
        now = time.monotonic
        # Posting is limited in each channel, and every other method in the whole workspace.
        limited = method, fields["channel"] if method == "chat.postMessage" else None
        deadline = now() + timeout_s
        while (wait_s := self._paused.get(limited, 0) - now()) > 0 or not self._limits.claim(method, now()):
            wait_s = max(wait_s, self._limits.chat_wait_s(method, now()))
            if now() + wait_s > deadline:
                raise SlackError("Slack asks the bot to slow down", "ratelimited", wait_s)
            await asyncio.sleep(wait_s)
        self._paused.pop(limited, None)
        self._background_limits.claim(method, now())
        try:
            answer: dict[str, Any] = (await self._request(method, timeout_s, fields))[0]
        except SlackError as error:
            if error.after_s:
                self._paused[limited] = now() + error.after_s
            if error.code == "unknown_method" and not await self._answers(timeout_s):
                raise SlackError("the server has stopped answering as Slack's Web API does") from None
            raise
        return answer

    async def _answers(self, timeout_s: float) -> bool:
        """Whether the server answers at all. A proxy that cannot reach Slack reports every method as unknown."""
        try:
            await self._request("auth.test", timeout_s, {})
        except SlackError as error:
            return error.code == "ratelimited"
        return True

    async def pages(
        self, method: str, timeout_s: float = 30, /, *, spare: bool = False, **fields: Any
    ) -> AsyncGenerator[dict[str, Any], None]:
        """With `spare`, it waits while little of the limit is left, and waits out a 429 without starting over."""
        cursor = None
        while True:
            if spare:
                await self.until_spare(method)
            try:
                page = await self.call(method, timeout_s, cursor=cursor, **fields)
            except SlackError as error:
                if error.after_s and (spare or cursor):
                    await asyncio.sleep(error.after_s)
                    continue
                raise
            yield page
            before, cursor = cursor, (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor or cursor == before:
                return

    async def _request(self, method: str, timeout_s: float, fields: dict[str, Any]) -> tuple[Any, Mapping[str, str]]:
        token = self.app_token if method == "apps.connections.open" else self.bot_token
        # The library would send a message again after a broken connection, though the first may have arrived.
        client = AsyncWebClient(token, self.url, session=self.sessions.to(self.url), logger=SILENT, retry_handlers=[])
        client.proxy = None  # It has read the proxy variables in a way of its own.
        fields = {name: value for name, value in fields.items() if value is not None}
        try:
            async with asyncio.timeout(timeout_s):
                if method in _AS_JSON:
                    response = await client.api_call(method, json=fields)
                else:
                    response = await client.api_call(method, data={name: str(v) for name, v in fields.items()})
            return response.data, response.headers
        except SlackApiError as error:
            problem = self._refusal(error.response)
        except Exception as error:
            problem = SlackError(unreached(error))
        raise problem  # Out here, it does not carry the first error and the request inside it.

    def _refusal(self, response: Any) -> SlackError:
        status, body = getattr(response, "status_code", None), getattr(response, "data", None)
        body = body if isinstance(body, dict) else {}
        code = re.sub(r"[^\w.:-]", "", self.blanked(str(body.get("error", ""))))[:60]
        if status == 429 or code in ("ratelimited", "rate_limited"):
            after = re.fullmatch(r"\d{1,5}(\.\d+)?", response.headers.get("Retry-After", ""))
            return SlackError(
                "Slack asks the bot to slow down", "ratelimited", max(float(after[0]), 0.1) if after else 30
            )
        if status in (404, 405, 501) or code in _ABSENT:
            return SlackError("the server has no such method", "unknown_method")
        if not code or (status or 500) >= 500:
            return SlackError(f"the answer is not the Web API's (HTTP {status or 200})")
        if code == "missing_scope":
            needed = re.findall(r"[\w.]+:[\w.]+", str(body.get("needed"))) or ["a scope"]
            self.tell_of(scope for scope in needed if scope in SCOPES)
            return SlackError(lacks(needed), code)
        return SlackError(f"Slack no longer accepts the token ({code})" if code in BAD_TOKEN else code, code)


def unreached(error: Exception) -> str:
    """Why a request failed. The error's own words may hold a proxy's password, or an address with a ticket in it."""
    if isinstance(error, HeedfulError):
        return str(error)
    return "timed out" if isinstance(error, TimeoutError) else f"the connection failed ({type(error).__name__})"


def _pacer(share: float) -> Pacer:
    """Keeps each method to this share of its limit."""
    return Pacer(None, lambda method: (method, [(int(_TIERS.get(method, _USUAL) * share), MINUTE_S)]))


def _token(given: str, variable: str, start: str, other: str) -> str:
    token = bare_token(given)
    if token.startswith(other):
        raise HeedfulError(f"{variable} holds the other token: it takes the one that begins with {start}")
    if token.startswith("xoxp-"):
        raise HeedfulError(f"{variable} holds a person's token: it takes the app's, which begins with {start}")
    if not re.fullmatch(r"[!-~]+", token):
        raise HeedfulError(f"{variable} is not a token: Slack gives one that begins with {start}")
    return token


def _bases(api_url: str) -> list[str]:
    url = base_url(api_url, "slack.api_url", "http://127.0.0.1:4003/api/")
    proxy_to(url)  # A proxy that cannot be used is refused at once.
    return [f"{url}/"] if urlsplit(url).path.endswith("/api") else [f"{url}/api/", f"{url}/"]
