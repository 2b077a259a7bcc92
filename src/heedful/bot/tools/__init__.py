"""The bot's tools, each defined once for every mind and MCP client."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import ValidationError

from heedful.bot.tools import answering, attention, files, looking, notes, schedules
from heedful.bot.tools.base import Call, Context
from heedful.errors import HeedfulError
from heedful.minds import Prompt, Tool

_BY_NAME: dict[str, type[Call]] = {
    re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower(): tool
    for module in (answering, files, looking, notes, schedules, attention)
    for name, tool in vars(module).items()
    if tool in Call.__subclasses__()
}


async def call(brief: Context, name: str, arguments: Mapping[str, Any]) -> str | Prompt:
    if name not in _BY_NAME:
        raise HeedfulError(f"there is no tool named {name[:80]!r}; there are: {', '.join(_BY_NAME)}")
    tool = _BY_NAME[name]
    try:
        parsed = tool.model_validate(_tidied(arguments))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise HeedfulError(f"{problems}. {name} takes: {', '.join(tool.model_fields) or 'nothing'}") from None
    return await parsed.run(brief)


def is_recorded(name: str) -> bool:
    """Whether later turns are told that it ran: for its effect, or for its result."""
    return _BY_NAME[name].lasting or name in ("search_history", "peek_chat")


def promises(name: str) -> bool:
    return name in _BY_NAME and _BY_NAME[name].promises


def runs_once(name: str) -> bool:
    return name in _BY_NAME and _BY_NAME[name].runs_once


def _tidied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Some models write null or "" for what they leave out, and some write every number, ids too, as a float."""
    return {
        name: int(given) if isinstance(given, float) and given.is_integer() else given
        for name, given in arguments.items()
        if given is not None and given != ""
    }


def _describe(name: str, tool: type[Call]) -> Tool:
    """Describe a tool as briefly as possible, since every model call pays for the description."""
    schema = tool.model_json_schema()
    for field in schema["properties"].values():
        field |= field.pop("anyOf", [{}])[0]
        del field["title"]
        if not field.get("default"):
            field.pop("default", None)
    del schema["title"], schema["description"], schema["additionalProperties"]
    return Tool(name, " ".join((inspect.getdoc(tool) or "").split()), schema, early=tool.promises)


TOOLS = tuple(_describe(name, tool) for name, tool in _BY_NAME.items())

_ALWAYS = {"send_message", "react", "pass_over", "park_ask", "peek_chat", "search_history", "remember", "forget_note"}
_ALWAYS |= {"schedule", "unschedule", "mute_chat", "send_file"}
_OTHER_CHATS = {"get_focus_state", "set_chat_alias", "remove_chat_alias", "unmute_chat"}


@cache
def offered(*, steers: bool, shared: bool, oversees: bool) -> tuple[Tool, ...]:
    """The tools that a circle has a use for. The others still work when they are called."""
    names = _ALWAYS | (_OTHER_CHATS if shared or oversees else set())
    names |= ({"switch_focus"} if shared else set()) | ({"mute_dms", "unmute_dms"} if oversees else set())
    found = tuple(tool for tool in TOOLS if steers or tool.name in names)
    if shared:
        return tuple(_naming_its_chat(tool) if tool.name == "send_message" else tool for tool in found)
    return found if steers or oversees else tuple(map(_for_one_chat, found))


def _for_one_chat(tool: Tool) -> Tool:
    kept = {name: field for name, field in tool.schema["properties"].items() if name != "chat_id"}
    return replace(tool, schema=tool.schema | {"properties": kept})


def _naming_its_chat(tool: Tool) -> Tool:
    """Make `chat_id` required, since a reply can be streamed only if its chat comes before its text."""
    return replace(tool, schema=tool.schema | {"required": ["chat_id", "text"]})
