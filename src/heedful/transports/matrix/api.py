"""Calls to the homeserver. The token travels only in a header, and is blanked out of every error."""

import asyncio
import json
import re
import textwrap
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from heedful.errors import HeedfulError
from heedful.proxies import proxy_for
from heedful.transports.downloads import gathered
from heedful.transports.pasted import bare_token

T = TypeVar("T")

TIMEOUT_S = 30
FILE_TIMEOUT_S = 120
SHORTEST_RETRY_S, USUAL_RETRY_S, LONGEST_RETRY_S = 0.05, 5.0, 3600.0
WHOAMI = "account/whoami"
UNRECOGNIZED = "M_UNRECOGNIZED"
_NO_SUCH_CALL = (403, 404, 405, 501)


class MatrixError(HeedfulError):
    """`status` is 0 if no answer came. `code` is empty if the answer was not a homeserver's."""

    def __init__(self, reason: str, status: int = 0, code: str = "", after_s: float = 0) -> None:
        super().__init__(reason)
        self.status, self.code, self.after_s = status, code, after_s

    @property
    def lasting(self) -> bool:
        """Whether the same request would be refused again. A bad token is no fault of the request's."""
        refused = bool(self.code) and 400 <= self.status < 500 and self.status not in (401, 429)
        return refused or self.status == 413 or self.absent

    @property
    def absent(self) -> bool:
        """Whether the server has no such call, or no such thing."""
        return self.code == UNRECOGNIZED or (bool(self.code) and self.status in (404, 405, 501))


def path(*segments: str) -> str:
    # A segment of dots alone would lead out of its path.
    return "/".join(quote(each, safe="") if each.strip(".") else "%2E" * len(each) for each in segments)


class Api:
    def __init__(self, homeserver: str, token: str = "") -> None:
        self.token = bare_token(token)
        if token and not re.fullmatch(r"[!-~]+", self.token):
            raise HeedfulError("MATRIX_ACCESS_TOKEN is not an access token, which is one word: `heedful init` gets one")
        self.url = homeserver.strip().rstrip("/")
        try:
            httpx.URL(self.url)
        except httpx.InvalidURL:
            raise HeedfulError("matrix.homeserver is not a web address, such as https://matrix.example.org") from None
        transport = httpx.AsyncHTTPTransport(proxy=proxy_for(self.url), limits=httpx.Limits(max_connections=64))
        headers = {"Authorization": f"Bearer {self.token}"} if token else {}
        self._http = httpx.AsyncClient(transport=transport, headers=headers, timeout=None)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, shape: type[T], where: str, timeout_s: float = TIMEOUT_S, /, **query: str | int | None) -> T:
        given = {name: value for name, value in query.items() if value is not None}
        return await self._json(shape, "GET", f"_matrix/client/v3/{where}", timeout_s, params=given)

    async def put(self, where: str, body: Mapping[str, Any]) -> dict[str, Any]:
        return await self._json(dict[str, Any], "PUT", f"_matrix/client/v3/{where}", TIMEOUT_S, json=body)

    async def post(self, where: str, body: Mapping[str, Any], **query: str) -> dict[str, Any]:
        return await self._json(dict[str, Any], "POST", f"_matrix/client/v3/{where}", 60, json=body, params=query)

    async def well_known(self) -> dict[str, Any]:
        return await self._json(dict[str, Any], "GET", ".well-known/matrix/client", 5, follow_redirects=True)

    async def upload(self, data: bytes, media_type: str) -> str:
        where, headers = "_matrix/media/v3/upload", {"Content-Type": media_type}
        return (await self._json(_Uploaded, "POST", where, FILE_TIMEOUT_S, content=data, headers=headers)).content_uri

    async def download(self, server: str, media_id: str) -> bytes:
        """The token does not follow a redirect to another host."""
        try:
            return await self._download(f"_matrix/client/v1/media/download/{path(server, media_id)}")
        except MatrixError as error:
            if error.absent or error.status in _NO_SUCH_CALL:
                with suppress(MatrixError):  # Before Matrix 1.11, files were here.
                    return await self._download(f"_matrix/media/v3/download/{path(server, media_id)}")
            raise

    async def _download(self, where: str) -> bytes:
        async with self._answer("GET", where, FILE_TIMEOUT_S, follow_redirects=True) as answer:
            return await gathered(answer.aiter_bytes())

    async def _json(self, shape: type[T], method: str, where: str, timeout_s: float, **options: Any) -> T:
        """A proxy gives the same bare error for a call that it never passes on as for a server that is restarting.

        So such a call counts as absent only if the server answers another, and this one then fails again.
        """
        for is_up in False, True:
            try:
                return await self._ask(shape, method, where, timeout_s, **options)
            except MatrixError as error:
                if error.code or error.status not in _NO_SUCH_CALL or not self.token or where.endswith(WHOAMI):
                    raise
                bare = error
            if not is_up:
                await self.get(dict[str, Any], WHOAMI)
        raise MatrixError(str(bare), 404, UNRECOGNIZED)

    async def _ask(self, shape: type[T], method: str, where: str, timeout_s: float, **options: Any) -> T:
        async with self._answer(method, where, timeout_s, **options) as answer:
            body = await answer.aread()
        try:
            # msgspec's own parser would refuse the whole answer for half an emoji in one message.
            return msgspec.convert(json.loads(body), shape)
        except (ValueError, msgspec.ValidationError):
            raise MatrixError("the answer is not a homeserver's", answer.status_code) from None

    @asynccontextmanager
    async def _answer(self, method: str, where: str, timeout_s: float, **options: Any) -> AsyncIterator[httpx.Response]:
        try:
            async with asyncio.timeout(timeout_s), self._http.stream(method, f"{self.url}/{where}", **options) as got:
                if not got.is_success:
                    await got.aread()
                    raise self._refusal(got)
                yield got
        except TimeoutError:
            raise MatrixError("the homeserver did not answer in time") from None
        except (httpx.HTTPError, OSError) as error:
            raise MatrixError(self._told(str(error) or type(error).__name__)) from None

    def _refusal(self, answer: httpx.Response) -> MatrixError:
        said, after_s = _Refusal(), 0.0
        with suppress(msgspec.DecodeError):
            said = msgspec.json.decode(answer.content, type=_Refusal)
        if answer.status_code == 429:
            header = answer.headers.get("Retry-After", "")
            after_s = int(header) if header.isdecimal() else USUAL_RETRY_S
            # The older field is the more exact, and can be 0.
            after_s = max(SHORTEST_RETRY_S, after_s if said.retry_after_ms is None else said.retry_after_ms / 1000)
        reason = self._told(f"{said.errcode or f'HTTP {answer.status_code}'} {said.error}")
        return MatrixError(reason, answer.status_code, said.errcode, min(after_s, LONGEST_RETRY_S))

    def _told(self, reason: str) -> str:
        reason = reason.replace(self.token, "***") if self.token else reason
        return textwrap.shorten("".join(c if c.isprintable() else " " for c in reason[:1000]), 200, placeholder="…")


class _Uploaded(msgspec.Struct):
    content_uri: str


class _Refusal(msgspec.Struct):
    errcode: str = ""
    error: str = ""
    retry_after_ms: float | None = None
