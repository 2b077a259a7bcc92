"""Calls to the Bot API, in plain JSON, with the token kept out of everything else.

The token is part of every URL, and libraries repeat URLs in logs, errors and reprs. So python-telegram-bot is given a
stand-in, and the real token joins the URL only as the request leaves. On the way back it is blanked in each response,
which covers a proxy's error page and an owner who pastes it into a chat.

Results stay JSON. The library's objects are several times slower to build, and one missing field fails a whole poll.
"""

import asyncio
import json
import logging
import re
import textwrap
import warnings
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
from telegram import Bot
from telegram.error import NetworkError, RetryAfter, TelegramError
from telegram.request import HTTPXRequest
from telegram.warnings import PTBUserWarning

from heedful.errors import HeedfulError
from heedful.proxies import is_loopback, proxy_for
from heedful.transports.pasted import bare_token, base_url

API_URL = "https://api.telegram.org"
NOT_JSON = ". Parsing the server response"
"""The library adds these words to an error whose body is not JSON."""
_STAND_IN = "TOKEN"
_TOKEN_IN_URL = re.compile(r"/bot\d+(?::|%3A)[\w-]+")


def whole_characters(text: str) -> str:
    """Join surrogate pairs, and replace lone halves, which can be neither stored nor sent."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def explain(error: TelegramError) -> str:
    """One short line, even if the server answered with a whole page."""
    return textwrap.shorten(error.message.partition(NOT_JSON)[0], 200, placeholder="…")


def after_s(error: Exception) -> float:
    """How long Telegram asked the bot to wait, if it did."""
    wait = error.retry_after if isinstance(error, RetryAfter) else 0
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


class Api:
    def __init__(self, token: str, api_url: str | None) -> None:
        token = bare_token(token)
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            raise HeedfulError("TELEGRAM_BOT_TOKEN is not a bot token: @BotFather gives one that reads 123456:ABC-DEF…")
        url = base_url(api_url or API_URL, "telegram.api_url", "http://127.0.0.1:8081")
        url = re.sub("(?<!/)/bot$", "", url)
        self.is_local = is_loopback(url)
        self._request = _Request(token, proxy_for(url))
        self.blanked, self.unblanked = self._request.blanked, self._request.unblanked
        _keep_logs_clean()
        self._bot = Bot(_STAND_IN, f"{url}/bot", f"{url}/file/bot", self._request, self._request)

    async def call(self, method: str, timeout_s: float = 30, /, **fields: object) -> Any:
        """Raises `TelegramError` and nothing else. Fields that are None are left out."""
        try:
            async with asyncio.timeout(3 * timeout_s):  # The client's own limits leave out the talk with a SOCKS proxy.
                return await self._bot.do_api_request(method, fields, read_timeout=timeout_s)
        except TimeoutError:
            raise NetworkError("Timed out") from None
        except (KeyError, TypeError, AttributeError):
            raise NetworkError("the answer is not the Bot API's") from None

    async def download(self, path: str) -> bytes:
        return await self._request.retrieve(f"{self._bot.base_file_url}/{quote(path)}", read_timeout=30)

    async def close(self) -> None:
        await self._request.shutdown()


class _Request(HTTPXRequest):
    def __init__(self, token: str, proxy: str | None) -> None:
        transport = httpx.AsyncHTTPTransport(proxy=proxy, limits=httpx.Limits(max_connections=256))
        super().__init__(connect_timeout=10, write_timeout=30, pool_timeout=30, httpx_kwargs={"transport": transport})
        self._token = token
        secret = token.partition(":")[2]
        # A local server's made-up token can end in an everyday word.
        self._secret = (secret if len(secret) >= 20 else token).encode()

    async def do_request(self, url: str, *args: Any, **kwargs: Any) -> tuple[int, bytes]:
        try:
            code, body = await super().do_request(
                url.replace(f"/bot{_STAND_IN}/", f"/bot{self._token}/", 1), *args, **kwargs
            )
        except Exception as error:
            reason = self.blanked(str(error).encode()).decode().rstrip(": ")
        else:
            return code, self.blanked(body)
        # Raised out here, so that it does not carry the first error and the URL inside it.
        raise NetworkError(reason)

    def blanked(self, data: bytes) -> bytes:
        """Hide the token behind as many stars, so that the offsets of entities still hold."""
        return data.replace(self._secret, b"*" * len(self._secret))

    def unblanked(self, path: str) -> str:
        return path.replace("*" * len(self._secret), self._secret.decode())

    @staticmethod
    def parse_json_payload(payload: bytes) -> Any:
        try:
            return msgspec.json.decode(payload)
        except (msgspec.DecodeError, UnicodeError):
            pass
        # Half an emoji in one message must not cost the whole poll.
        try:
            mended = json.dumps(json.loads(payload.decode(errors="replace")), ensure_ascii=False)
        except ValueError:
            raise TelegramError("the answer is not JSON") from None
        return json.loads(whole_characters(mended))


def _keep_logs_clean() -> None:
    for name in ("httpx", "httpcore.http11"):
        logging.getLogger(name).addFilter(_without_token)
    logging.getLogger("telegram.Bot").addFilter(_without_messages)
    warnings.filterwarnings("ignore", "Please use 'Bot|.*`retry_after`", PTBUserWarning)


def _without_token(record: logging.LogRecord) -> bool:
    line, found = _TOKEN_IN_URL.subn(f"/bot{_STAND_IN}", record.getMessage())
    if found:
        record.msg, record.args = line, ()
    return True


def _without_messages(record: logging.LogRecord) -> bool:
    """Its debug lines quote every message in full."""
    return record.levelno > logging.DEBUG
