"""A mind on Claude Code, through claude-agent-sdk.

Claude Code runs the model loop itself, so a turn is steered by stopping it. Whenever the model must be told something
(news, an objection, where things stand after a compaction), Claude Code is stopped before its next model call and
given a new prompt. That costs no call, and every word takes the one path that is verbatim, whole and in the user's
voice. The other ways in fall short: a hook's context is capped at 10,000 characters, and both it and a queued message
reach the model as system text, which no stranger's message should be.

The stored history is Claude Code's transcript, a line to an entry. A process is only a copy of it. One whose turn
failed is ended, and the next turn resumes from what was stored.
"""

import asyncio
import json
import logging
import os
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from claude_agent_sdk import AssistantMessage, RateLimitEvent, ResultMessage, StreamEvent, SystemMessage

from heedful.minds import Brief, Memory, MindError, Prompt
from heedful.minds._claude_login import has_key
from heedful.minds._claude_process import Compacted, Process, Question, T, ToolCall, ToolsRan
from heedful.minds._failures import refused, unreachable
from heedful.minds._stored import is_current, own
from heedful.minds._toolbox import Servers, Toolbox
from heedful.minds.folders import sweep

log = logging.getLogger(__name__)

MARK = "claude-code/1 "
_RESUME = "Nobody interrupted you: your history was compacted. Carry on where you were."
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_BLAMELESS = {
    "authentication_failed": "Claude Code's key or login was refused; run `claude` and log in, or set a key",
    "billing_error": "Claude Code's account is out of credit",
    "rate_limit": "Claude Code's usage limit was reached",
}


class ClaudeMind:
    def __init__(self, model: str | None = None, *, max_idle: int = 4, idle_s: float = 300) -> None:
        """Between turns, the `max_idle` processes that ran last are kept, each for `idle_s`."""
        self._model = model
        self._max_idle = max_idle
        self._idle_s = idle_s
        self._servers = Servers()
        self._idle: OrderedDict[str, tuple[Process, asyncio.TimerHandle]] = OrderedDict()
        self._circles: dict[Process, str] = {}
        sweep()

    async def run(self, brief: Brief) -> Memory:
        toolbox = await self._servers.toolbox(brief)
        process = self._wake(brief.circle)
        if process and not _serves(process, brief, toolbox):
            process.stop()
            process = None
        fresh, foreign = process is None, False
        if process is None:
            stored = await brief.recall()
            transcript = _transcript(stored)
            foreign = len(transcript) != len(stored)
            process = self._start(brief, toolbox, transcript)
        try:
            talk = _Talk(process, brief, toolbox)
            await talk.run(await brief.opening(fresh))
            lines = process.take_lines()
            if talk.compacted:
                lines = _since_compaction([*([] if foreign else own(await brief.recall(), MARK)), *lines])
        except BaseException:
            process.stop()
            await asyncio.wait([process.task], timeout=1)
            raise
        if talk.compacted:
            process.stop()  # Its own file still holds all that was dropped.
        else:
            self._rest(brief, process)
        return Memory([MARK + line for line in lines], replace=foreign or talk.compacted)

    async def forget(self, circle: str) -> None:
        await self._end([process for process, its in self._circles.items() if its == circle])
        await self._servers.forget(circle)

    async def close(self) -> None:
        await asyncio.gather(self._end(list(self._circles)), self._servers.close())

    def _start(self, brief: Brief, toolbox: Toolbox, transcript: Sequence[str]) -> Process:
        process = Process(self._model, brief.system, toolbox.tools, transcript)
        self._circles[process] = brief.circle
        process.task.add_done_callback(lambda _: self._circles.pop(process))
        return process

    def _rest(self, brief: Brief, process: Process) -> None:
        process.ends_with = brief.turn
        timer = asyncio.get_running_loop().call_later(self._idle_s, self._retire, brief.circle)
        self._idle[brief.circle] = process, timer
        if len(self._idle) > self._max_idle:
            self._retire(next(iter(self._idle)))

    def _wake(self, circle: str) -> Process | None:
        if circle not in self._idle:
            return None
        process, timer = self._idle.pop(circle)
        timer.cancel()
        return process

    def _retire(self, circle: str) -> None:
        if process := self._wake(circle):
            process.stop()

    async def _end(self, processes: Sequence[Process]) -> None:
        for process in processes:
            self._retire(self._circles.get(process, ""))
            process.stop()
        if processes:
            await asyncio.wait([process.task for process in processes])


def _serves(process: Process, brief: Brief, toolbox: Toolbox) -> bool:
    started_alike = process.system == brief.system and process.tools == toolbox.tools
    return process.alive and started_alike and is_current(process.ends_with, brief)


def _transcript(stored: Sequence[str]) -> list[str]:
    """The lines to resume from, or none if they are another mind's or cannot be resumed."""
    lines = own(stored, MARK)
    try:
        if lines:
            json.loads(lines[-1])["sessionId"]
    except (ValueError, LookupError, TypeError):
        log.warning("A circle's stored history cannot be read, so its mind starts afresh.")
        return []
    return lines


def _since_compaction(lines: list[str]) -> list[str]:
    """The last compaction and what followed, with the few earlier lines that it says it kept."""
    entries = [json.loads(line) for line in lines]
    last = max((at for at, entry in enumerate(entries) if entry.get("subtype") == "compact_boundary"), default=0)
    kept = set(entries[last].get("compactMetadata", {}).get("preservedMessages", {}).get("allUuids", ()))
    return [line for at, line in enumerate(lines) if at >= last or entries[at]["uuid"] in kept]


class _Talk:
    """One turn, which may take several of Claude Code's."""

    def __init__(self, process: Process, brief: Brief, toolbox: Toolbox) -> None:
        self.compacted = False
        self._process = process
        self._brief = brief
        self._toolbox = toolbox
        self._usage: dict[str, int] = {}
        self._error: str | None = None
        self._limited_until: float | None = None

    async def run(self, opening: Prompt) -> None:
        prompt: Prompt | None = opening
        while prompt:
            self._process.say(prompt)
            prompt = await self._next_prompt()

    async def _next_prompt(self) -> Prompt | None:
        """Serve Claude Code until it stops. Return what to tell it next, or None to end the turn."""
        paused = compacted = False
        news = None
        while True:
            match event := await self._process.next_event():
                case ToolCall():
                    _answer(event, await self._toolbox.call(event.name, event.arguments))
                case ToolsRan():
                    step = await self._brief.after_tools(event.calls)
                    paused, news = step.done or step.news is not None, step.news
                    _answer(event, not paused)
                case Compacted():
                    compacted = self.compacted = True
                case ResultMessage() if compacted and event.terminal_reason != "api_error":
                    return Prompt(f"{_RESUME}\n\n{await self._brief.orientation()}")
                case ResultMessage() if event.is_error:
                    raise self._failure(event.api_error_status, event.terminal_reason)
                case ResultMessage():
                    return news if paused else await self._brief.at_stop(event.result or "")
                case StreamEvent():
                    self._count(event.event)
                case SystemMessage(subtype="compact_boundary"):
                    sizes = event.data.get("compact_metadata", {})
                    self._brief.spent(sizes.get("pre_tokens", 0) + sizes.get("post_tokens", 0))
                case SystemMessage(subtype="api_retry"):
                    self._refuse_retry(event.data)
                case AssistantMessage():
                    self._error = event.error
                case RateLimitEvent(rate_limit_info=limit):
                    self._limited_until = limit.resets_at if limit.status == "rejected" else None

    def _count(self, event: dict[str, Any]) -> None:
        if event["type"] == "message_stop":
            self._brief.spent(sum(self._usage.values()))
            self._usage = {}
        elif usage := event.get("message", event).get("usage"):
            self._usage |= {kind: usage[kind] for kind in _TOKENS if usage.get(kind)}

    def _refuse_retry(self, retry: dict[str, Any]) -> None:
        status, delay_s = retry.get("error_status"), retry.get("retry_delay_ms", 0) / 1000
        if status == 401 and not has_key(os.environ):
            return  # This retry is how a login is renewed.
        if status is None:
            raise unreachable()
        # A shorter delay is its own back-off, and not the server's word.
        raise refused(status, delay_s if delay_s >= 1 else None)

    def _failure(self, status: int | None, ending: str | None) -> MindError:
        after_s = max(0, self._limited_until - time.time()) if self._limited_until else None
        if self._error in _BLAMELESS:
            return MindError(_BLAMELESS[self._error], blameless=True, after_s=after_s)
        if status:
            return refused(status, after_s)
        return MindError(f"Claude Code ended the turn with an error ({self._error or ending})")


def _answer(question: Question[T], answer: T) -> None:
    if not question.answer.done():  # It is cancelled if the process has died.
        question.answer.set_result(answer)
