"""A turn of one question, with no chat behind it. No tool that the model calls is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from heedful.minds import McpServer, Piece, Prompt, Run, Step, Tool, ToolResult


@dataclass
class Question:
    """A `Brief` that keeps what the model answered."""

    circle: str
    system: str
    text: str
    tools: Sequence[Tool] = ()
    all_tools: Sequence[Tool] = ()
    servers: Mapping[str, McpServer] = field(default_factory=dict)

    answer: str = field(default="", init=False)
    calls: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list, init=False)
    costs: list[tuple[int, float | None]] = field(default_factory=list, init=False)
    """The tokens and the price of each model call."""

    async def opening(self) -> Prompt:
        return Prompt(self.text)

    async def call(self, name: str, arguments: Mapping[str, Any], run: Run | None = None) -> ToolResult:
        self.calls.append((name, arguments))
        return ToolResult(Prompt("Tools are off for this question."), failed=True)

    async def after_tools(self, calls: int) -> Step:
        return Step(done=True)

    async def at_stop(self, prose: str) -> None:
        self.answer = prose

    def answering(self, piece: Piece | None = None) -> None:
        pass

    def spent(self, tokens: int, usd: float | None = None) -> None:
        self.costs.append((tokens, usd))
