"""`/mcp` and `/stop`: the bot's tools and stop rejection, for an agent that holds a circle's token."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from heedful.bot.app import Bot
from heedful.bot.external.seat import RULE, TOOLS, Seat
from heedful.bot.external.tokens import Grant
from heedful.console.health import Presence
from heedful.minds import Prompt, ToolResult, over_mcp

log = logging.getLogger(__name__)

_HAND_BACK_S = 3


@dataclass(frozen=True, slots=True)
class _Caller:
    seat: Seat
    agent: str
    gone: asyncio.Event = field(default_factory=asyncio.Event)


class Agents:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._seats: dict[str, Seat] = {}
        self._arrivals: dict[str, int] = {}
        self._latest: dict[str, str] = {}  # A hook names no agent, so it counts as from the last one to call.
        self._called_at: dict[str, float] = {}  # When each circle's agent last called, until it leaves.
        self._calls: set[asyncio.Task[ToolResult]] = set()
        server = Server[Any](
            "heedful",
            version=version("heedful"),
            instructions=f"{bot.stage.system}\n{RULE}",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self._sessions = StreamableHTTPSessionManager(server)
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It quotes the requests that it cannot read.

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._sessions.run():
                yield
        finally:
            leaving = [seat.leave("its host stopped") for seat in self._seats.values()]
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*self._calls, *leaving, return_exceptions=True), _HAND_BACK_S)

    def present(self) -> dict[Grant, Presence]:
        """The agents that are present.

        The key is the grant, since an agent whose token has ended may still be waiting.
        """
        lately = self._bot.inbox.clock() - self._bot.settings.model.timeout_s
        return {
            seat.held: "attending" if seat.attended else "idle"
            for circle, seat in self._seats.items()
            if seat.attended or self._called_at.get(circle, 0) > lately
        }

    async def serve(self, held: Grant, scope: Scope, receive: Receive, send: Send) -> None:
        if held.circle not in self._seats or self._seats[held.circle].held != held:
            self._seats[held.circle] = Seat(self._bot, held)
        request, seat = Request(scope), self._seats[held.circle]
        if scope["path"] == "/stop":
            reason = await seat.stop(self._latest.get(held.circle, "")) if request.method == "POST" else None
            await JSONResponse({"decision": "block", "reason": reason} if reason else {})(scope, receive, send)
            return
        caller = _Caller(seat, self._agent(held.circle, request))
        self._latest[held.circle] = caller.agent
        self._called_at[held.circle] = self._bot.inbox.clock()

        async def listen() -> Message:
            message = await receive()
            if message["type"] == "http.disconnect":
                caller.gone.set()
            return message

        await self._sessions.handle_request({**scope, "caller": caller}, listen, send)
        if request.method == "DELETE":
            await self._lose(caller, "its agent left")

    async def _lose(self, caller: _Caller, reason: str) -> None:
        if self._latest.get(circle := caller.seat.held.circle) == caller.agent:
            self._called_at.pop(circle, None)
        await caller.seat.leave(reason, caller.agent)

    def _agent(self, circle: str, request: Request) -> str:
        """Since 2026 MCP has no sessions. There a client that introduces itself is taken for a new agent."""
        if request.headers.get("mcp-method") == "server/discover":
            self._arrivals[circle] = self._arrivals.get(circle, 0) + 1
        return request.headers.get("mcp-session-id") or f"arrival {self._arrivals.get(circle, 0)}"

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return over_mcp.listed(TOOLS)

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert context.request
        caller: _Caller = context.request.scope["caller"]
        # The call has a task of its own, so that it can still hand its messages back when this one is cancelled.
        call = asyncio.create_task(caller.seat.call(caller.agent, params.name, params.arguments or {}))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        gone = asyncio.create_task(caller.gone.wait())
        try:
            await asyncio.wait([call, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            call.cancel()
            gone.cancel()
        if call.done() and not call.cancelled() and (error := call.exception()):
            log.warning("an agent's call failed: %s", type(error).__name__)
        elif not caller.gone.is_set():
            return over_mcp.answered(call.result())
        await self._lose(caller, "its agent hung up")
        failure = Prompt("Error: the call failed, and what you were shown is pending again.")
        return over_mcp.answered(ToolResult(failure, failed=True))
