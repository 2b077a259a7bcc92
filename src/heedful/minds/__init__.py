"""A mind runs turns. Each turn is a new model conversation, and nothing of it is kept.

A mind only carries words between a model and a `Brief`. What to show, when to stop and what to retry are the
engine's to decide, so every kind of mind behaves alike:

    prompt = await brief.opening()
    while True:
        answer = call the model, with brief.answering() as it comes;  brief.spent(tokens, usd)
        if it called tools:
            run each through brief.call()
            step = await brief.after_tools(how many)
            if step.done: break             # without another model call
            add step.news, if any, to the next request
        elif (objection := await brief.at_stop(prose)) is None: break
        else: add the objection to the next request

All that a mind remembers is in the opening, so that must stay in view however long the turn grows.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from heedful.chat.messages import File
from heedful.errors import HeedfulError


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    early: bool = False
    """It runs before the other calls in the same answer, wherever the model put it."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    prompt: Prompt
    failed: bool = False
    files: tuple[File, ...] = ()
    """The files that a server's tool returned, for the mind to pass on. The text names each one."""


Run = Callable[[], Awaitable[ToolResult]]
"""Makes one call to an attached server's tool."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A tool call that the model is still writing."""

    place: int
    """Its position in the model's answer."""
    tool: str
    arguments: str
    """The JSON so far."""


@dataclass(frozen=True, slots=True)
class Step:
    done: bool = False
    news: Prompt | None = None
    """New messages. They are already marked as shown, so the model must see them before the turn ends."""


@dataclass(frozen=True, slots=True)
class McpServer:
    """Extra tools for one circle: a program to start, or a URL."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)


class MindError(HeedfulError):
    """The turn failed. `blameless` says that no message can have caused it, as with a rate limit or a bad key."""

    def __init__(
        self,
        reason: str,
        *,
        blameless: bool = False,
        after_s: float | None = None,
        timed_out: bool = False,
        busy: bool = False,
    ) -> None:
        super().__init__(reason)
        self.blameless = blameless
        self.after_s = after_s
        self.timed_out = timed_out
        self.busy = busy


class Brief(Protocol):
    """One turn, as a mind sees it."""

    circle: str
    system: str
    tools: Sequence[Tool]
    """The tools that the model is told of."""
    all_tools: Sequence[Tool]
    """Every tool that works when it is called, with all its parameters."""
    servers: Mapping[str, McpServer]

    async def opening(self) -> Prompt:
        """The first prompt. Call it once."""

    async def call(self, name: str, arguments: Mapping[str, Any], run: Run | None = None) -> ToolResult:
        """Run one of heedful's tools or, with `run`, a server's.

        An unknown name or bad arguments give a failed result; anything raised must fail the turn.
        """

    async def after_tools(self, calls: int) -> Step:
        """Call once after the tool calls of one model answer. Count all, whichever server they went to."""

    async def at_stop(self, prose: str) -> Prompt | None:
        """The model answered without calling a tool. None lets it stop."""

    def answering(self, piece: Piece | None = None) -> None:
        """Call this when the model's answer begins, and whenever a tool call in it grows. The answer may still fail."""

    def spent(self, tokens: int, usd: float | None = None) -> None:
        """Call once for each model call, with its input and output tokens, and its price if that is known."""


class Mind(Protocol):
    async def run(self, brief: Brief) -> None:
        """Take one turn. Different circles run at once, but never two turns of one circle."""

    async def forget(self, circle: str) -> None:
        """Stop every process that may still hold this circle's words: its MCP servers, and its last turn's process."""

    async def close(self) -> None: ...
