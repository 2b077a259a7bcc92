"""The baseline: Claudir's focus mode as its authors describe it. Nothing here is used by the bot.

One mind has one focus. A message in the focused chat is forwarded at once, and reaches the mind with its next model
call, even in mid-turn. Any other message queues, and the mind is told. `switch_focus` returns the newest 50 and moves
the cursor past them all, so what lies beyond 50 is never shown.

Where the description leaves a choice, the baseline gets the better of it. It starts focused on the first chat that
speaks. Every call sees the whole queue, oldest chat first, as a model with perfect memory would, so it never stops
only to be rejected. It replies and switches in one call, and a reply with nothing else waiting ends the turn at no
further cost. Nothing is debounced before delivery.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from heedful.bot import prompts, tools
from heedful.chat.markup import tag
from heedful.chat.messages import Message
from heedful.focus.markup import render
from heedful.focus.pages import Entry, Page
from heedful.focus.policy import Policy
from heedful.focus.queue import Rank
from heedful.minds import McpServer, Mind, Piece, Prompt, Run, Step, Tool, ToolResult

PAGE_MESSAGES = 50


class Claudir:
    """This is both the engine and the mind's `Brief`, since there is only one mind."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.circle = "all"
        self.system = prompts.system("", "assistant", Policy(steering="model"))
        self.tools: Sequence[Tool] = tools.TOOLS
        self.all_tools: Sequence[Tool] = tools.TOOLS
        self.servers: Mapping[str, McpServer] = {}
        self._clock = clock
        self._focus: str | None = None
        self._forwarded: dict[str, list[Entry]] = {}
        # What lies above each chat's cursor. A dict keeps its order, so the first chat has waited longest.
        self._queued: dict[str, list[Entry]] = {}
        self._stirred = asyncio.Event()
        self._switched = False

    async def add(self, *messages: Message) -> None:
        for message in messages:
            self._focus = self._focus or message.chat
            rank = Rank.ADDRESSED if message.addressed else Rank.CHATTER
            waiting = self._forwarded if message.chat == self._focus else self._queued
            waiting.setdefault(message.chat, []).append(Entry(0, message, self._clock(), rank, "pending"))
        self._stirred.set()

    async def run(self, mind: Mind) -> None:
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            while self._forwarded or self._queued:
                await mind.run(self)

    async def opening(self) -> Prompt:
        return self._news() or Prompt("")

    async def call(self, name: str, arguments: Mapping[str, Any], run: Run | None = None) -> ToolResult:
        chat = arguments["chat_id"]
        if name != "switch_focus":
            return ToolResult(Prompt(f"Sent to {chat}."))
        self._focus, self._switched = chat, True
        pending = self._queued.pop(chat)
        return ToolResult(Prompt(self._page(pending[-PAGE_MESSAGES:], len(pending))))

    async def after_tools(self, calls: int) -> Step:
        switched, self._switched = self._switched, False
        news = self._news()
        return Step(done=not (switched or news), news=news)

    async def at_stop(self, prose: str) -> Prompt | None:
        """A stop is rejected while anything is queued. The model always heeds that, so the limit of 3 never binds."""
        return self._news() if self._queued else None

    def answering(self, piece: Piece | None = None) -> None:
        pass

    def spent(self, tokens: int, usd: float | None = None) -> None:
        pass

    def _news(self) -> Prompt | None:
        parts = [self._page(entries, len(entries)) for entries in self._forwarded.values()]
        self._forwarded.clear()
        if self._queued:
            parts.append(
                tag("queue", [tag("entry", chat_id=chat, pending=len(each)) for chat, each in self._queued.items()])
            )
        return Prompt("\n".join(parts)) if parts else None

    def _page(self, entries: list[Entry], total: int) -> str:
        last = entries[-1].message
        return render(Page(last.chat, last.title, last.kind, tuple(entries), total))
