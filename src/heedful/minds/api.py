"""A mind on any API or local model, through Pydantic AI.

It uses Pydantic AI's models and not its agent, because the loop is short and the `Brief` already decides each step.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import cast

from pydantic import ValidationError
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    BinaryContent,
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from heedful.minds import Brief, Memory, MindError, Prompt, ToolResult
from heedful.minds._api_history import MARK, MAX_CHARS, Copies, StoredTurn, entry, halved, trimmed
from heedful.minds._api_models import api_model
from heedful.minds._failures import refused, unreachable
from heedful.minds._stored import is_current, own
from heedful.minds._toolbox import Servers, Toolbox, failed

log = logging.getLogger(__name__)

# The engine retries, because it can keep the messages pending meanwhile.
SETTINGS = ModelSettings(cache=True, max_retries=0)
# OpenAI would keep every chat in its dashboard, where `heedful forget` cannot reach. Others may refuse the field.
OPENAI_SETTINGS = cast(ModelSettings, {**SETTINGS, "openai_store": False})
# Pydantic AI knows how the big providers say it. Local servers each have their own words.
_TOO_LONG = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)


class ApiMind:
    def __init__(
        self, name: str, base_url: str | None = None, *, history_chars: int = MAX_CHARS, copies_chars: int = 8_000_000
    ) -> None:
        self._model = api_model(name, base_url)
        self._served = base_url is not None
        self._history_chars = history_chars
        self._copies = Copies(copies_chars)
        self._servers = Servers()

    async def run(self, brief: Brief) -> Memory:
        toolbox = await self._servers.toolbox(brief)
        ends_with, past = self._copies.take(brief.circle)
        loaded, rewritten = not is_current(ends_with, brief), False
        if loaded:
            past, rewritten = _load(await brief.recall())
        if (shorter := trimmed(past, self._history_chars)) is not None:
            past, rewritten = shorter, True

        talk = _Talk(self._model, brief, toolbox, past)
        await talk.run(await brief.opening(loaded or rewritten))

        newest = entry(talk.messages)
        self._copies.keep(brief.circle, brief.turn, [*talk.past, StoredTurn.of(talk.messages, len(newest))])
        if rewritten or talk.past is not past:
            return Memory([*(entry(turn.messages) for turn in talk.past), newest], replace=True)
        return Memory([newest])

    async def forget(self, circle: str) -> None:
        self._copies.take(circle)
        await self._servers.forget(circle)

    async def close(self) -> None:
        await self._servers.close()
        async with AsyncExitStack() as stack:
            # Leaving a model closes the connections that its provider made, but not a client that it was given.
            await stack.enter_async_context(self._model)
            if self._served and self._model.provider:
                stack.push_async_callback(self._model.provider.client.close)


def _load(entries: Sequence[str]) -> tuple[list[StoredTurn], bool]:
    """The stored turns, and whether what is stored is of no use and must be replaced."""
    try:
        turns = [StoredTurn.load(text) for text in own(entries, MARK)]
    except ValidationError:
        log.warning("A circle's stored history cannot be read, so its mind starts afresh.")
        turns = []
    return turns, len(turns) != len(entries)


class _Talk:
    """One turn. It changes nothing that it was given, so a failure leaves no trace."""

    def __init__(self, model: Model, brief: Brief, toolbox: Toolbox, past: list[StoredTurn]) -> None:
        self.past = past
        self.messages: list[ModelMessage] = []
        self._model = model
        self._brief = brief
        self._toolbox = toolbox
        self._parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(content=brief.system)],
            function_tools=[
                ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.schema, strict=False)
                for t in toolbox.tools
            ],
        )

    async def run(self, opening: Prompt) -> None:
        self._say(opening)
        while True:
            answer = await self._ask()
            self._brief.spent(answer.usage.input_tokens + answer.usage.output_tokens)
            self.messages.append(answer)
            if answer.tool_calls:
                await self._use_tools(answer.tool_calls)
                step = await self._brief.after_tools(len(answer.tool_calls))
                if step.news:
                    self._say(step.news)
                elif step.done:
                    return
            elif objection := await self._brief.at_stop(answer.text or ""):
                self._say(objection)
            else:
                return

    def _say(self, prompt: Prompt) -> None:
        self.messages.append(ModelRequest(parts=[_user_part(prompt)]))

    async def _use_tools(self, calls: Sequence[ToolCallPart]) -> None:
        results: list[ModelRequestPart] = []
        # Few APIs take an image inside a tool's result, so images follow the results.
        pictures: list[ModelRequestPart] = []
        for call in calls:
            result = await self._use_tool(call)
            text, images = result.prompt.text, result.prompt.images
            results.append(
                ToolReturnPart(
                    call.tool_name, text, call.tool_call_id, outcome="failed" if result.failed else "success"
                )
            )
            if images:
                pictures.append(_user_part(Prompt(f"The images in the result of {call.tool_name}:", images)))
        self.messages.append(ModelRequest(parts=results + pictures))

    async def _use_tool(self, call: ToolCallPart) -> ToolResult:
        try:
            arguments = call.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError):
            return failed("The arguments must be one valid JSON object. Call the tool again.")
        return await self._toolbox.call(call.tool_name, arguments)

    async def _ask(self) -> ModelResponse:
        settings, oriented = OPENAI_SETTINGS if self._model.system == "openai" else SETTINGS, False
        while True:
            messages = [message for turn in self.past for message in turn.messages] + self.messages
            try:
                return await model_request(
                    self._model, messages, model_settings=settings, model_request_parameters=self._parameters
                )
            except Exception as error:
                if not (self.past and _is_too_long(error)):
                    raise _failure(error) from None
            # A small model is full before our limit is reached, and would otherwise stay full for ever.
            self.past = halved(self.past)
            if not oriented and (orientation := await self._brief.orientation()):
                self._say(Prompt(orientation))
            oriented = True


def _user_part(prompt: Prompt) -> UserPromptPart:
    images = [BinaryContent(image.data, media_type=image.media_type) for image in prompt.images]
    return UserPromptPart([prompt.text, *images] if images else prompt.text)


def _is_too_long(error: Exception) -> bool:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return True
    return isinstance(error, exceptions.ModelHTTPError) and (
        error.status_code == 413 or (error.status_code in (400, 500) and bool(_TOO_LONG.search(str(error.body))))
    )


def _failure(error: Exception) -> MindError:
    if _is_too_long(error):
        return MindError("the turn does not fit in the model's context window")
    match error:
        case exceptions.ModelQuotaExceededError():
            return MindError("the model's account is out of credit or quota", blameless=True, after_s=error.retry_after)
        case exceptions.ModelAuthenticationError() if getattr(error, "status_code", None) not in (401, 403):
            return MindError("the model's key was refused", blameless=True)
        case exceptions.ModelHTTPError():
            return refused(error.status_code, error.retry_after)
        case exceptions.ModelConnectionError():
            return unreachable()
        case _:
            return MindError(f"the model call failed ({type(error).__name__})")
