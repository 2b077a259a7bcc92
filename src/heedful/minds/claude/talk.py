"""One turn of a mind on Claude Code, which may take several of Claude Code's own."""

import os
import time
from collections.abc import Callable
from typing import Any

from claude_agent_sdk import AssistantMessage, RateLimitEvent, ResultMessage, StreamEvent, SystemMessage

from heedful.minds import Brief, MindError, Prompt, sizes
from heedful.minds.claude.calls import Calls
from heedful.minds.claude.login import has_key
from heedful.minds.claude.process import Callback, Compacted, Event, Process, T, ToolCall, ToolsRan
from heedful.minds.connection import failed
from heedful.minds.failures import GATEWAY_TIMEOUTS, SHORTER, cut_short, filtered, refused, unreachable
from heedful.minds.prose import meant
from heedful.minds.toolbox import Toolbox
from heedful.minds.unicode import well_formed

_CUT = ("max_tokens", "model_context_window_exceeded")
_RESUME = (
    "Nobody interrupted you: this turn was compacted. Carry on where you were, and repeat nothing that you have done. "
    "This is how the turn began:"
)
_BLAMELESS = {
    "authentication_failed": "Claude Code's key or login was refused; run `claude` and log in, or set a key",
    "billing_error": "Claude Code's account is out of credit",
    "rate_limit": "Claude Code's usage limit was reached",
}


class Talk:
    def __init__(self, process: Process, brief: Brief, toolbox: Toolbox, on_answer: Callable[[], None]) -> None:
        """`on_answer` is called whenever the model begins to answer."""
        self._process = process
        self._brief = brief
        self._toolbox = toolbox
        self._on_answer = on_answer
        self._calls = Calls(brief.system, toolbox.tools)
        self._held: list[ToolCall] = []
        """Tool calls that wait for their answer to end.

        Claude Code makes them before it knows that it will end well.
        """
        self._cuts = 0
        """How many answers were cut since the last that was acted on."""
        self._asked_for_less = False
        self._billed = True
        """Whether the call is paid for. It is not if the server refused it or could not be reached."""
        self._error: str | None = None
        self._limited_until: float | None = None

    async def run(self, opening: Prompt) -> None:
        prompt: Prompt | None = opening
        try:
            while prompt:
                self._process.say(well_formed(prompt))
                self._calls.prompt_tokens += sizes.of_prompt(prompt)
                self._calls.under_way = True
                prompt = await self._next_prompt(opening)
        finally:
            if self._calls.under_way and (self._calls.streaming or self._billed):
                self._brief.spent(*self._calls.end())

    async def _next_prompt(self, opening: Prompt) -> Prompt | None:
        """Serve Claude Code until it stops. Return what to tell it next, or None to end the turn."""
        paused = compacted = False
        news = None
        while True:
            match event := await self._next_event():
                case ToolCall():
                    self._held.append(event)
                case ToolsRan():
                    step = await self._brief.after_tools(event.calls)
                    paused, news = step.done or step.news is not None, step.news
                    self._calls.under_way = not paused
                    _answer(event, not paused)
                case Compacted():
                    compacted = True
                case ResultMessage() if compacted and event.terminal_reason != "api_error":
                    return Prompt(f"{_RESUME}\n\n{opening.text}", opening.images)
                case ResultMessage() if event.is_error:
                    raise self._failure(event.api_error_status, event.terminal_reason)
                case ResultMessage():
                    self._calls.under_way = False
                    return news if paused else await self._stopped(event.result or "")
                case StreamEvent():
                    self._follow(event.event)
                case SystemMessage(subtype="compact_boundary"):
                    self._brief.spent(*self._calls.compaction(event.data.get("compact_metadata", {})))
                case SystemMessage(subtype="init"):
                    self._calls.model = event.data.get("model")
                case SystemMessage(subtype="api_retry"):
                    self._refuse_retry(event.data)
                case AssistantMessage():
                    self._error = event.error
                case RateLimitEvent(rate_limit_info=limit):
                    self._limited_until = limit.resets_at if limit.status == "rejected" else None
            while self._held and not self._calls.streaming:
                await self._use_tool(self._held.pop(0))

    async def _next_event(self) -> Event:
        try:
            return await self._process.next_event()
        except MindError as error:
            self._billed = not error.blameless  # A blameless error here means that Claude Code never started.
            raise

    def _follow(self, event: dict[str, Any]) -> None:
        if event["type"] == "message_start":
            self._on_answer()
            self._brief.answering()
        if piece := self._calls.grown(event):
            self._brief.answering(piece)
        if (spent := self._calls.hear(event)) is None:
            return
        self._brief.spent(*spent)
        if self._calls.ending == "refusal":
            raise filtered()
        if self._calls.ending in _CUT:
            self._cuts += 1
            if self._cuts > 1:
                raise cut_short()

    async def _use_tool(self, call: ToolCall) -> None:
        if self._calls.ending in _CUT:
            self._asked_for_less = True
            result = failed(SHORTER)
        else:
            self._cuts, self._asked_for_less = 0, False
            if calls := list(self._calls.take_tool_calls()):
                await self._toolbox.run_early(calls)
            result = await self._toolbox.call(call.name, call.arguments)
        self._calls.prompt_tokens += sizes.of_prompt(result.prompt)
        _answer(call, result)

    async def _stopped(self, text: str) -> Prompt | None:
        # After a cut Claude Code has the model carry on, and gives only that last piece.
        if self._cuts and not self._asked_for_less:
            self._asked_for_less = True
            return Prompt(SHORTER)
        self._cuts, self._asked_for_less = 0, False
        read = meant(well_formed(text), self._toolbox.all_tools)
        if not read.calls:
            return await self._brief.at_stop(read.prose)
        await self._toolbox.run_early(read.calls)
        told = [Prompt("You wrote tool calls as text, and they were run. Their results, in order:")]
        told += [(await self._toolbox.call(*call)).prompt for call in read.calls]
        step = await self._brief.after_tools(len(read.calls))
        if step.news:
            told.append(step.news)
        elif step.done:
            return None
        return Prompt("\n".join(each.text for each in told), tuple(image for each in told for image in each.images))

    def _refuse_retry(self, retry: dict[str, Any]) -> None:
        status, delay_s = retry.get("error_status"), retry.get("retry_delay_ms", 0) / 1000
        if status == 401 and not has_key(os.environ):
            return  # This retry is how a login is renewed.
        self._billed = status in GATEWAY_TIMEOUTS
        if status is None:
            raise unreachable()
        # A delay under a second is Claude Code's own back-off, and did not come from the server.
        raise refused(status, delay_s if delay_s >= 1 else None)

    def _failure(self, status: int | None, ending: str | None) -> MindError:
        self._billed = status in GATEWAY_TIMEOUTS
        after_s = max(0, self._limited_until - time.time()) if self._limited_until else None
        if self._error in _BLAMELESS:
            return MindError(_BLAMELESS[self._error], blameless=True, after_s=after_s)
        if status:
            return refused(status, after_s)
        return MindError(f"Claude Code ended the turn with an error ({self._error or ending})")


def _answer(callback: Callback[T], answer: T) -> None:
    if not callback.answer.done():  # It is cancelled if the process has died.
        callback.answer.set_result(answer)
