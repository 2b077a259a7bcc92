"""Listening on loopback, and deciding who gets in.

The secret travels in the link and in a header, never in a cookie: a browser sends a cookie for 127.0.0.1 to every port
there, and with any site's request. It is new at each start, so an old log holds nothing that still works.
"""

import asyncio
import logging
import re
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from heedful.bot.app import Bot
from heedful.bot.external import tokens
from heedful.console.state import LOOPBACK, Console
from heedful.errors import HeedfulError, Unavailable

log = logging.getLogger(__name__)

# Any port is allowed, because a tunnel may change it.
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class _Guard:
    """Lets through only requests for a loopback name from the page itself, and gives each answer its headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        host = headers.get("host", "")
        if not _HOST.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            app = PlainTextResponse(f"The console answers only its own page, at {LOOPBACK} or localhost.", 403)
        await app(scope, receive, with_headers)


class _ForOwners:
    """The page and all that it loads, for whoever has the link."""

    def __init__(self, console: Console) -> None:
        self._console = console

    @cached_property
    def _pages(self) -> ASGIApp:
        from heedful.console.pages import Pages  # Most runs never open the page.

        return Pages(self._console).router

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not secrets.compare_digest(_key_of(scope).encode(), self._console.secret.encode()):
            raise HTTPException(403, "Open the whole link that `heedful run` printed. It is new at each start.")
        await self._pages(scope, receive, send)


class _ForAgents:
    """`/mcp` and `/stop`, for whoever has a circle's token."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._ready = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._console.tokens:
            raise HTTPException(403, 'Agents can connect only when the model\'s name is "external".')
        if not (held := await self._console.bot.inbox.look(self._console.tokens.check, _key_of(scope))):
            # A 401 would send an MCP client looking for a login page.
            raise HTTPException(403, "This needs a circle's current token. `heedful connect CIRCLE` gives it.")
        await self._ready.wait()
        assert self._console.agents
        await self._console.agents.serve(held, scope, receive, send)

    async def run(self) -> None:
        await self._console.bot.connected.wait()
        from heedful.console.agents import Agents  # MCP takes half a second and 20 MB.

        self._console.agents = Agents(self._console.bot)
        async with self._console.agents.running():
            self._ready.set()
            await asyncio.Event().wait()


def _key_of(scope: Scope) -> str:
    request = Request(scope)
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else request.query_params.get("key", "")


async def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503 if isinstance(error, Unavailable) else 400)


async def _apologise(_: Request, error: Exception) -> Response:
    log.warning("the console failed: %s", type(error).__name__)  # Its words may quote a message.
    log.debug("the console", exc_info=error)
    return PlainTextResponse("Something went wrong in heedful.", 500)


def _app(console: Console, for_agents: _ForAgents) -> ASGIApp:
    routes = [
        Route("/healthz", PlainTextResponse("ok")),
        Route("/mcp", for_agents),
        Route("/stop", for_agents),
        Mount("", _ForOwners(console)),
    ]
    handlers = {HeedfulError: _refuse, ClientDisconnect: _refuse, Exception: _apologise}
    return _Guard(Starlette(routes=routes, exception_handlers=handlers))


class _Server(uvicorn.Server):
    """Uvicorn as a guest in the bot's loop: it takes no signals, and does not wake ten times a second."""

    closing: asyncio.Event

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await self.closing.wait()


@asynccontextmanager
async def open_console(bot: Bot, *, model: str | None, demo: bool) -> AsyncIterator[Console]:
    """Serve on the port in the settings or, if that is taken, on a free one."""
    with _listen(bot.settings.console.port) as listener:
        console = Console(bot, listener.getsockname()[1], model=model, demo=demo)
        for_agents = _ForAgents(console)
        config = uvicorn.Config(
            _app(console, for_agents),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.CRITICAL,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        server.closing = console.closing
        tasks = [asyncio.create_task(server.serve([listener]))]
        if bot.external:
            tokens.announce(console.address, demo=demo)
            tasks.append(asyncio.create_task(for_agents.run()))
        try:
            yield console
        finally:
            console.closing.set()
            for task in tasks[1:]:
                task.cancel()
            await asyncio.wait(tasks)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    # Asyncio leaves this unset on a socket that it is handed, and each answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
