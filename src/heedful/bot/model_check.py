"""One short turn, to see whether a model can be reached and calls tools."""

import asyncio

from heedful.errors import HeedfulError
from heedful.minds import Mind, Tool
from heedful.minds.question import Question

_SYSTEM = "You are a chat bot. People see only what you send with the send_message tool."
_ASK = 'This is a check. Call send_message with the text "ready".'
_SEND = Tool(
    "send_message",
    "Send a message to the chat.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)


async def calls_tools(mind: Mind, timeout_s: float) -> bool:
    """Whether the model calls a tool when asked.

    This closes the mind, and raises `HeedfulError` if there is no answer.
    """
    check = Question("check", _SYSTEM, _ASK, [_SEND], [_SEND])
    try:
        await asyncio.wait_for(mind.run(check), timeout_s)
    except TimeoutError:
        raise HeedfulError(f"the model did not answer within {timeout_s:.0f} s") from None
    finally:
        await mind.close()
    return any(name == _SEND.name and isinstance(arguments.get("text"), str) for name, arguments in check.calls)
