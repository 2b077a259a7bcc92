"""One running Claude Code, as a queue of events.

The SDK calls tools and hooks from tasks of its own, and turns what they raise into words for the model. Here they
only queue a `Callback` and wait. So the `Brief` is used from the turn's task alone: its tools run one at a time, what
it raises fails the turn, and cancelling the turn cancels it.
"""

import asyncio
import base64
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher, Message
from mcp import types
from mcp.server import Server

from heedful.minds import MindError, Prompt, ToolResult, over_mcp
from heedful.minds.claude.proxy import proxy_variables
from heedful.minds.claude.setup import SERVER, Setup, prepare
from heedful.minds.prose import PREFIX
from heedful.scratch import Folder

T = TypeVar("T")

# Claude Code tells the model why it was stopped, and by default makes it sound like a fault.
_PAUSED = {"continue_": False, "stopReason": "This is routine. All of your tool calls ran."}


@dataclass
class Callback(Generic[T]):
    answer: asyncio.Future[T] = field(default_factory=asyncio.Future, kw_only=True)


@dataclass
class ToolCall(Callback[ToolResult]):
    name: str
    arguments: dict[str, Any]


@dataclass
class ToolsRan(Callback[bool]):
    """All the calls of one model answer have run. Should the model be called again at once?"""

    calls: int


class Compacted:
    """The conversation was compacted, and the model call that would have followed is being stopped."""


Event = Message | ToolCall | ToolsRan | Compacted


class Process:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._events: asyncio.Queue[Event | MindError] = asyncio.Queue()
        self._prompts: asyncio.Queue[Prompt | None] = asyncio.Queue()
        self._client: ClaudeSDKClient | None = None
        self._stopping = False
        self.task = asyncio.create_task(self._live())

    def say(self, prompt: Prompt) -> None:
        self._prompts.put_nowait(prompt)

    async def next_event(self) -> Event:
        event = await self._events.get()
        if isinstance(event, MindError):
            raise event
        return event

    @property
    def alive(self) -> bool:
        return not self._stopping

    def stop(self) -> None:
        """Begin to stop. `task` ends once the process and its files are gone."""
        self._stopping = True
        self._prompts.put_nowait(None)

    async def _live(self) -> None:
        folder = None
        try:
            folder = await asyncio.to_thread(Folder)
            options = await asyncio.to_thread(prepare, folder.path, self.setup)
            async with proxy_variables(os.environ) as variables:
                options.env |= variables
                async with ClaudeSDKClient(self._wired(options)) as self._client:
                    await self._converse(self._client)
        except Exception as error:
            # If it had started, a message may have caused the failure.
            reason = f"Claude Code {'failed' if self._client else 'could not start'} ({type(error).__name__})"
            self._events.put_nowait(MindError(reason, blameless=not self._client))
        finally:
            self._stopping = True
            self._events.put_nowait(MindError("Claude Code stopped in mid-turn"))
            if folder:
                await asyncio.to_thread(folder.remove)

    async def _converse(self, client: ClaudeSDKClient) -> None:
        listening = asyncio.create_task(self._listen(client))
        try:
            while (prompt := await self._prompts.get()) and not self._stopping:
                await client.query(_user_message(prompt))
        finally:
            if not listening.done():
                # Closing its input is not enough: it would first finish the turn, however long the model hangs.
                with suppress(Exception):
                    await asyncio.wait_for(client.interrupt(), 1)
            listening.cancel()

    async def _listen(self, client: ClaudeSDKClient) -> None:
        try:
            async for message in client.receive_messages():
                self._events.put_nowait(message)
        except Exception as error:
            self._events.put_nowait(MindError(f"Claude Code stopped in mid-turn ({type(error).__name__})"))
        self.stop()

    def _wired(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        server = Server(SERVER, on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        options.mcp_servers = {SERVER: {"type": "sdk", "name": SERVER, "instance": server}}
        # Claude Code calls both of these, though the SDK's type does not list them.
        hooks: Any = {
            "PostToolBatch": [HookMatcher(hooks=[self._tools_ran], timeout=3600)],
            "SessionStart": [HookMatcher("compact", hooks=[self._compacted])],
        }
        options.hooks = hooks
        return options

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return over_mcp.listed(
            [replace(t, name=start + t.name) for start in ("", PREFIX) for t in self.setup.all_tools]
        )

    async def _call_tool(self, _: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        self._events.put_nowait(call := ToolCall(request.name, request.arguments or {}))
        return over_mcp.answered(await call.answer)

    async def _tools_ran(self, batch: Any, *_: object) -> Any:
        self._events.put_nowait(ran := ToolsRan(len(batch["tool_calls"])))
        return {} if await ran.answer else _PAUSED

    async def _compacted(self, *_: object) -> Any:
        assert self._client is not None
        self._events.put_nowait(Compacted())
        await self._client.interrupt()
        return {}


async def _user_message(prompt: Prompt) -> AsyncIterator[dict[str, Any]]:
    content: list[dict[str, Any]] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": _base64(image.data)}}
        for image in prompt.images
    ]
    content.append({"type": "text", "text": prompt.text})
    yield {"type": "user", "message": {"role": "user", "content": content}, "parent_tool_use_id": None}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
