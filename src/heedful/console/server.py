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
from typing import TYPE_CHECKING

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from heedful.bot.app import Bot
from heedful.bot.external import tokens
from heedful.console.state import LOOPBACK, Console
from heedful.errors import HeedfulError, Unavailable

if TYPE_CHECKING:
    from heedful.console.pages import Pages

log = logging.getLogger(__name__)

# Any port, because a tunnel may change it.
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class _App:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._agents_ready = asyncio.Event()

    @cached_property
    def _pages(self) -> "Pages":
        from heedful.console.pages import Pages  # Most runs never open the page.

        return Pages(self._console)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive), send)
        except ClientDisconnect:
            return
        except HeedfulError as error:
            response = PlainTextResponse(str(error), 503 if isinstance(error, Unavailable) else 400)
        except Exception as error:
            # Its words may quote a message.
            log.warning("the console failed: %s", type(error).__name__)
            log.debug("the console", exc_info=error)
            response = PlainTextResponse("Something went wrong in heedful.", 500)
        if response:
            response.headers.update(_HEADERS)
            await response(scope, receive, send)

    async def _answer(self, request: Request, send: Send) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not _HOST.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse(f"The console answers only its own page, at {LOOPBACK} or localhost.", 403)
        if path == "/healthz":
            return PlainTextResponse("ok")
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else request.query_params.get("key", "")

        if path not in ("/mcp", "/stop"):
            if secrets.compare_digest(given.encode(), self._console.secret.encode()):
                return await self._pages.answer(request)
            return PlainTextResponse("Open the whole link that `heedful run` printed. It is new at each start.", 403)
        if not self._console.tokens:
            return PlainTextResponse('Agents can connect only when the model\'s name is "external".', 403)
        if held := await self._console.bot.inbox.look(self._console.tokens.check, given):
            await self._agents_ready.wait()
            assert self._console.agents
            await self._console.agents.serve(held, request.scope, request.receive, send)
            return None
        # A 401 would send an MCP client looking for a login page.
        return PlainTextResponse("This needs a circle's current token. `heedful connect CIRCLE` gives it.", 403)

    async def seat_agents(self) -> None:
        await self._console.bot.connected.wait()
        from heedful.console.agents import Agents  # MCP takes half a second and 20 MB.

        self._console.agents = Agents(self._console.bot)
        async with self._console.agents.running():
            self._agents_ready.set()
            await asyncio.Event().wait()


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
        app = _App(console)
        config = uvicorn.Config(
            app,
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
            tasks.append(asyncio.create_task(app.seat_agents()))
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
