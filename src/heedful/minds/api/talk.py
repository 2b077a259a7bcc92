"""One turn of an API mind."""

import logging
import math
from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from heedful.minds import Brief, MindError, Prompt
from heedful.minds.api import errors
from heedful.minds.api.answers import broke_off, understood, was_cut, was_filtered
from heedful.minds.api.fit import Fitted, fixed_size, tools_within, turn_within
from heedful.minds.api.messages import Size, images_in, replayable, user_part, with_images
from heedful.minds.api.models import Api, is_chat_completions
from heedful.minds.api.settings import settings_for
from heedful.minds.api.spending import spending
from heedful.minds.api.templates import alternating, single_types
from heedful.minds.api.window import SMALLEST_TOKENS, Window
from heedful.minds.connection import failed
from heedful.minds.failures import SHORTER, cut_short, filtered, too_long
from heedful.minds.toolbox import Toolbox
from heedful.minds.unicode import well_formed

log = logging.getLogger(__name__)

UNSEEN = "[An image was here, but you cannot see it. Say so if it matters, and do not guess what it shows.]"
NOT_JSON = "The arguments must be one valid JSON object. Call the tool again."
FITTINGS = 12
LEEWAY_TOKENS = 32


class Talk:
    def __init__(
        self, api: Api, window: Window, brief: Brief, toolbox: Toolbox, *, paged_for: int | None, blind: bool
    ) -> None:
        """`paged_for` is the window as it was known when the turn's messages were chosen."""
        self._messages: list[ModelMessage] = []
        self._counted: dict[tuple[int, bool], int] = {}
        """By how much the server's count of a request exceeded `at_least`. A longer request will exceed it by as much.

        Templates differ in where they put the tools, so the key is the tools' size and whether a result comes last.
        """
        self._api = api
        self._templated = api.self_hosted or (
            "stral" in api.model.model_name.lower() and is_chat_completions(api.model)
        )
        self._window = window
        self._brief = brief
        self._toolbox = toolbox
        self._paged_for = paged_for or math.inf
        self._blind = blind
        self._trying: int | None = None
        """The window that this turn fits in, once a request has proved too long."""

    async def run(self, opening: Prompt) -> None:
        self._say(opening)
        while True:
            answer = await self._answer()
            self._messages += replayable([answer])
            if answer.tool_calls:
                await self._use_tools(answer.tool_calls)
                step = await self._brief.after_tools(len(answer.tool_calls))
                if step.news:
                    self._say(step.news)
                elif step.done:
                    return
            elif objection := await self._brief.at_stop((answer.text or "").strip()):
                self._say(objection)
            else:
                return

    def _say(self, prompt: Prompt) -> None:
        self._messages.append(ModelRequest(parts=[user_part(well_formed(prompt))]))

    async def _use_tools(self, calls: Sequence[ToolCallPart]) -> None:
        results: list[ModelRequestPart] = []
        # Few APIs take an image inside a tool's result, so images follow the results.
        pictures: list[ModelRequestPart] = []
        parsed = [(call, _arguments(call)) for call in calls]
        await self._toolbox.run_early((call.tool_name, given) for call, given in parsed if given is not None)
        for call, given in parsed:
            result = failed(NOT_JSON) if given is None else await self._toolbox.call(call.tool_name, given)
            text, images = result.prompt.text, result.prompt.images
            results.append(
                ToolReturnPart(
                    call.tool_name, text, call.tool_call_id, outcome="failed" if result.failed else "success"
                )
            )
            if images:
                pictures.append(user_part(Prompt(f"The images in the result of {call.tool_name}:", images)))
        self._messages.append(ModelRequest(parts=results + pictures))

    async def _answer(self) -> ModelResponse:
        """Get a complete answer. If the first is cut off, the model is asked once for a shorter one."""
        answer = await self._ask()
        if was_cut(answer):
            self._say(Prompt(SHORTER))
            answer = await self._ask()
        if was_cut(answer):
            raise cut_short()
        if was_filtered(answer):
            raise filtered()
        if broke_off(answer):
            raise MindError("the model's server broke off its answer")
        return understood(answer, self._toolbox.all_tools)

    async def _ask(self) -> ModelResponse:
        """Get an answer to a request that the model read in full, shrinking the request until it fits."""
        window, shown = self._window, None
        for _ in range(FITTINGS):
            if self._trying and self._trying < SMALLEST_TOKENS / 2:
                break
            request = self._fit(self._trying or window.tokens)
            size = request.size
            self._check_pages(request)
            try:
                answer = await self._send(request, size)
            except Exception as error:
                if any(images_in(request.messages)) and errors.may_be_about_images(error):
                    self._blind, self._counted = True, {}
                elif errors.is_too_long(error):
                    shown = errors.named_window(error) or 0
                    self._trying = window.smaller(size.tokens, shown)
                else:
                    raise errors.failure(error) from None
                continue
            if self._api.self_hosted and (cut := self._cut_at(request, size, answer.usage.input_tokens)):
                shown, self._trying = cut, window.smaller(size.tokens, cut)
                continue
            # A shorter request worked, so length was the fault. If the known window was right, this text was just
            # dense.
            if self._trying and shown not in (None, window.tokens):
                log.warning("A request was too long for the model. Requests now fit in %d tokens.", self._trying)
                window.learn(self._trying)
                self._check_pages(request)
            return answer
        raise too_long()

    def _cut_at(self, request: Fitted, size: Size, count: int) -> int | None:
        if request.messages is not self._messages:
            self._counted = {}
        key = request.fixed.tokens, isinstance(request.messages[-1].parts[-1], ToolReturnPart)
        cut = self._window.cut_at(count, estimate=size.tokens, at_least=size.at_least + self._counted.get(key, 0))
        # A template may leave the model's reasoning out of a later request.
        reasoned = any(isinstance(m, ModelResponse) and m.parts != m.tool_calls for m in self._messages)
        if not (cut or reasoned) and request.messages is self._messages and count < 1.5 * size.tokens:
            self._counted = {**self._counted, key: max(0, count - size.at_least - LEEWAY_TOKENS)}
        return cut

    def _fit(self, window_tokens: int | None) -> Fitted:
        brief, tools, budget = self._brief, self._toolbox.tools, self._window.budget(window_tokens)
        if self._blind:
            self._messages = with_images(self._messages, 0, UNSEEN)
        if window_tokens:
            tools = tools_within(brief.system, brief.tools, tools[len(brief.tools) :], budget)
        fixed = fixed_size(brief.system, tools)
        self._window.fixed_tokens, room = fixed.tokens, budget - fixed.tokens
        if room <= 0 and window_tokens == self._window.tokens:
            raise MindError(f"the persona does not fit in the model's window of {window_tokens} tokens", blameless=True)
        if (messages := turn_within(self._messages, room)) is None:
            raise too_long()
        return Fitted(tools, messages, fixed)

    def _check_pages(self, request: Fitted) -> None:
        """Fail the turn if its messages were chosen for a larger window.

        Smaller pages are better than shortened text.
        """
        if request.messages is not self._messages and (self._window.tokens or math.inf) < self._paged_for:
            reason = f"the model's window is only {self._window.tokens} tokens, so it will be shown less at a time"
            raise MindError(reason, blameless=True)

    async def _send(self, request: Fitted, size: Size) -> ModelResponse:
        messages, system = request.messages, self._brief.system
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=single_types(tool.schema) if self._templated else tool.schema,
                strict=False,
            )
            for tool in request.tools
        ]
        try:
            answer = await self._api.requests.make(
                alternating(messages) if self._templated else messages,
                self._brief.answering if tools else None,
                model_settings=settings_for(self._api, system, request.tools, first=len(self._messages) == 1),
                model_request_parameters=ModelRequestParameters(
                    instruction_parts=[InstructionPart(content=system)], function_tools=tools
                ),
            )
        except BaseException as error:
            if errors.may_be_billed(error):
                self._brief.spent(*spending(self._api.model, size.tokens))
            raise
        self._brief.spent(*spending(self._api.model, size.tokens, answer))
        return answer


def _arguments(call: ToolCallPart) -> dict[str, Any] | None:
    try:
        return call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return None
