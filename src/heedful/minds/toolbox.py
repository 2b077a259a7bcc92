"""The tools of one turn: heedful's own, and those of the circle's MCP servers.

heedful is the MCP client for both minds. So a server behaves alike under either, outlives a Claude Code process, and
has its secrets on nobody's command line. It inherits only HOME, PATH and the like, never heedful's environment.
"""

import asyncio
import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from heedful.minds import Brief, ToolResult
from heedful.minds.connection import Connection
from heedful.minds.prose import PREFIX, SEND, Call
from heedful.minds.reasoning import without_leading_reasoning
from heedful.minds.unicode import well_formed

RETRY_S = 60


class Toolbox:
    def __init__(self, brief: Brief, connections: list[Connection]) -> None:
        self._brief = brief
        self._extra = {name: connection for connection in connections for name in connection.tools}
        attached = [connection.tools[name] for name, connection in self._extra.items()]
        self.tools, self.all_tools = [*brief.tools, *attached], [*brief.all_tools, *attached]
        self._early = {tool.name for tool in brief.all_tools if tool.early}
        self._ran: list[tuple[Call, ToolResult]] = []

    async def run_early(self, calls: Iterable[Call]) -> None:
        """Run those of one answer's calls that must come first. `call` then gives their results."""
        early = [call for call in itertools.starmap(_tidied, calls) if call[0] in self._early]
        self._ran = [(call, await self._run(*call)) for call in early]

    async def call(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        call = _tidied(name, arguments)
        # Claude Code may have mended the arguments since, as by turning "5" into 5, so the name alone will do.
        named = [at for at, (ran, _) in enumerate(self._ran) if ran[0] == call[0]]
        at = min(named, key=lambda at: self._ran[at][0] != call, default=None)
        return well_formed(await self._run(*call) if at is None else self._ran.pop(at)[1])

    async def _run(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        if name == SEND and isinstance(text := arguments.get("text"), str):
            arguments["text"] = without_leading_reasoning(text)
        if connection := self._extra.get(name):
            return await self._brief.call(name, arguments, lambda: connection.call(name, arguments))
        return await self._brief.call(name, arguments)


def _tidied(name: str, arguments: Mapping[str, Any]) -> Call:
    return well_formed(name).removeprefix(PREFIX), well_formed(dict(arguments))


class Servers:
    """Each circle's MCP servers, started at its first turn and kept running."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._circles: dict[str, dict[str, Connection]] = {}

    async def toolbox(self, brief: Brief) -> Toolbox:
        if not brief.servers:
            await self.forget(brief.circle)
            return Toolbox(brief, [])
        held = self._circles.setdefault(brief.circle, {})
        for name in [name for name in held if held[name].server != brief.servers.get(name)]:
            await held[name].close()
            del held[name]
        for name, server in brief.servers.items():
            old = held.get(name)
            if old is None or old.broken:
                if old:
                    await old.close()
                held[name] = Connection(name, server, self._clock(), waited_for=True)
            elif old.failed and self._clock() - old.since >= RETRY_S:
                # It may hang again, so no turn waits for it.
                held[name] = Connection(name, server, self._clock(), waited_for=False)
        for connection in held.values():
            if connection.waited_for:
                await connection.settled.wait()
        return Toolbox(brief, [held[name] for name in sorted(held)])

    async def forget(self, circle: str) -> None:
        if held := self._circles.pop(circle, None):
            await asyncio.gather(*(connection.close() for connection in held.values()))

    async def close(self) -> None:
        await asyncio.gather(*map(self.forget, list(self._circles)))
