"""Claude Code's model calls, followed through the events of their streams."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from genai_prices import Usage

from heedful.minds import Piece, Tool, sizes
from heedful.minds.prices import price_usd
from heedful.minds.prose import Call

Spent = tuple[int, float | None]
"""A call's tokens and its price."""

_WRITTEN, _READ = "cache_creation_input_tokens", "cache_read_input_tokens"
_INPUT = ("input_tokens", _WRITTEN, _READ)


class Calls:
    def __init__(self, system: str, tools: Sequence[Tool]) -> None:
        self.under_way = False
        self.streaming = False
        self.ending: str | None = None
        """Why the latest answer stopped."""
        self.prompt_tokens = sizes.estimate(system) + sizes.of_tools(tools)
        """An estimate of the next request, for a call that the server does not count."""
        self.model: str | None = None
        """The model that Claude Code asks for."""
        self._answered_by: str | None = None
        self._usage: dict[str, Any] = {}
        self._written = 0
        self._pieces: list[Piece] = []
        """The blocks of the latest answer."""

    def grown(self, event: dict[str, Any]) -> Piece | None:
        """The tool call that this event adds to, if any."""
        if event["type"] == "content_block_start":
            self._pieces.append(Piece(event["index"], event["content_block"].get("name", ""), ""))
        elif self._pieces and (more := (event.get("delta") or {}).get("partial_json")):
            self._pieces[-1] = piece = replace(self._pieces[-1], arguments=self._pieces[-1].arguments + more)
            return piece
        return None

    def take_tool_calls(self) -> Iterator[Call]:
        """The well-formed tool calls of the latest answer, once. Claude Code itself reveals them one at a time."""
        pieces, self._pieces = self._pieces, []
        for piece in pieces:
            with suppress(ValueError):
                if isinstance(arguments := json.loads(piece.arguments), dict):
                    yield piece.tool, arguments

    def hear(self, event: dict[str, Any]) -> Spent | None:
        """Return what a call cost when this event ends it."""
        delta, usage = event.get("delta") or {}, event.get("message", event).get("usage") or {}
        self._usage |= {kind: count for kind, count in usage.items() if count}
        match event["type"]:
            case "message_start":
                self.under_way = self.streaming = True
                self.ending, self._answered_by, self._pieces = None, event["message"].get("model"), []
            case "content_block_delta":
                self._written += sizes.estimate(
                    delta.get("text") or delta.get("thinking") or delta.get("partial_json", "")
                )
            case "message_delta":
                self.ending = delta.get("stop_reason")
            case "message_stop":
                return self.end()
        return None

    def end(self) -> Spent:
        """End the current call and return its cost, as the server counted it or else as an estimate."""
        counted = self._usage
        usage = Usage(
            input_tokens=sum(max(0, counted.get(kind, 0)) for kind in _INPUT) or self.prompt_tokens,
            output_tokens=max(0, counted.get("output_tokens", 0) if self.ending else 0) or self._written,
            cache_read_tokens=max(0, counted.get(_READ, 0)),
            cache_write_tokens=max(0, counted.get(_WRITTEN, 0)),
            cache_write_1h_tokens=counted.get("cache_creation", {}).get("ephemeral_1h_input_tokens"),
        )
        self.prompt_tokens, usd = self._spent(usage)
        self.under_way = self.streaming = False
        self._usage, self._written = {}, 0
        return self.prompt_tokens, usd

    def compaction(self, before_and_after: dict[str, int]) -> Spent:
        """The cost of a compaction. Its call is not streamed, so only the sizes before and after it are known."""
        read, wrote = (before_and_after.get(key, 0) for key in ("pre_tokens", "post_tokens"))
        return self._spent(Usage(input_tokens=read, output_tokens=wrote))

    def _spent(self, usage: Usage) -> Spent:
        # A name may end in its window, as in "[1m]".
        names = [self._answered_by, (self.model or "").partition("[")[0]]
        usd = price_usd(usage, names, provider="anthropic", url=os.environ.get("ANTHROPIC_BASE_URL"))
        return int(usage.input_tokens) + int(usage.output_tokens), usd
