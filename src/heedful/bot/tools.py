"""The bot's tools, each defined once for every mind and MCP client.

A tool is a model of its arguments with a `run` method. Its docstring is what the mind reads.
"""

import inspect
import re
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from heedful.bot import prompts
from heedful.errors import HeedfulError
from heedful.focus.markup import line, tag, text, when
from heedful.focus.pages import Said
from heedful.inbox.mutes import MIND_MINUTES
from heedful.minds import Prompt, Tool

if TYPE_CHECKING:
    from heedful.bot.brief import TurnBrief

# Models write an id as a number or a string, and both are right.
Id = Annotated[str, WithJsonSchema({"type": ["string", "integer"]})]
MaybeId = Id | None
Minutes = Annotated[float, Field(gt=0, le=MIND_MINUTES)]

_BY_NAME: dict[str, type["Call"]] = {}


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _BY_NAME[re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()] = cls

    async def run(self, brief: "TurnBrief") -> str | Prompt:
        raise NotImplementedError


class SendMessage(Call):
    """Send Markdown text to a chat. This ends your turn once every ask is answered, so set more=true if you have
    more to do. With reply_to, a message's id, it answers only that person."""

    text: str
    chat_id: MaybeId = None
    reply_to: MaybeId = None
    more: bool = False

    async def run(self, brief: "TurnBrief") -> str:
        chat = await brief.held.reply(self.text, self.chat_id, reply_to=self.reply_to, answers=not self.more)
        if chat is None:
            return "Not sent again: these words went out before your last turn was cut short."
        brief.sent()
        if not self.more:
            brief.closing()
        return f"Sent to {text(chat)}."


class React(Call):
    """Put one emoji on a message. It counts as an answer to that person."""

    message_id: Id
    emoji: str = Field(min_length=1, max_length=16)
    chat_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        await brief.held.react(self.emoji, self.message_id, self.chat_id)
        brief.closing()
        return "Reacted."


class PassOver(Call):
    """Close asks that need no reply: those of that message's sender, or with no message_id all in the chat."""

    chat_id: MaybeId = None
    message_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        closed = await brief.held.pass_over(self.chat_id, self.message_id)
        brief.closing()
        return f"Closed {closed}."


class ParkAsk(Call):
    """Put an ask off, and be brought back to it later. Give until (ISO 8601) or minutes. Tell the person too."""

    message_id: Id
    until: datetime | None = None
    minutes: float | None = None
    chat_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        if (self.until is None) == (self.minutes is None):
            raise HeedfulError("give either until or minutes")
        until = self.until.timestamp() if self.until else brief.now() + 60 * (self.minutes or 0)
        await brief.held.park(self.message_id, until, self.chat_id)
        return f"Parked until {when(until)}."


class SwitchFocus(Call):
    """Turn to a chat, by chat_id or alias name, and read what is pending there. With neither, clear the focus."""

    chat_id: MaybeId = None
    name: MaybeId = None

    async def run(self, brief: "TurnBrief") -> Prompt:
        return await brief.switch(self.chat_id or self.name)


class GetFocusState(Call):
    """Show your focus, the queue with its counts, mutes, and the other chats with their aliases."""

    async def run(self, brief: "TurnBrief") -> str:
        return prompts.focus_state(await brief.held.overview())


class ListQueuedChats(Call):
    """List the chats outside your focus that have pending messages, and any with open asks."""

    async def run(self, brief: "TurnBrief") -> str:
        return prompts.roster("queued", await brief.held.queued())


class PeekChat(Call):
    """Read a chat's latest messages, by chat_id or alias name. It moves no focus and marks nothing as read."""

    chat_id: MaybeId = None
    name: MaybeId = None
    limit: int = Field(20, ge=1)

    async def run(self, brief: "TurnBrief") -> str:
        if (target := self.chat_id or self.name) is None:
            raise HeedfulError("give a chat_id or a name")
        chat, recent = await brief.held.peek(target, self.limit)
        return tag("peek", map(line, recent), chat_id=chat.id, title=chat.title, pending=chat.queue.pending)


class SearchHistory(Call):
    """Find the latest messages that hold all these words, in your chats or in one."""

    query: str = Field(max_length=200)
    chat_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        found = await brief.held.search(self.query, self.chat_id)
        hits = [tag("hit", line(hit), chat_id=hit.chat if isinstance(hit, Said) else hit.message.chat) for hit in found]
        return tag("found", hits or "Nothing matches.")


class SetChatAlias(Call):
    """Give a chat a name that works wherever its id does."""

    chat_id: MaybeId = None
    name: str = Field(validation_alias=AliasChoices("name", "alias"))

    async def run(self, brief: "TurnBrief") -> str:
        return text(f"{self.name} now names chat {await brief.held.set_alias(self.chat_id, self.name)}.")


class RemoveChatAlias(Call):
    """Remove an alias."""

    name: str = Field(validation_alias=AliasChoices("name", "alias"))

    async def run(self, brief: "TurnBrief") -> str:
        await brief.held.remove_alias(self.name)
        return "Removed."


class MuteChat(Call):
    """Stop reading a chat for a time. Its chatter is skipped, addressed messages wait, and owners get through."""

    chat_id: MaybeId = None
    duration_minutes: Minutes

    async def run(self, brief: "TurnBrief") -> str:
        await brief.held.mute(self.chat_id, self.duration_minutes)
        return f"Muted until {when(brief.now() + 60 * self.duration_minutes)}."


class UnmuteChat(Call):
    """End a chat's mute early, and learn what you missed."""

    chat_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        return f"Unmuted. {await brief.held.unmute(self.chat_id)}"


class MuteDms(Call):
    """Mute every DM but your owners' for a time. Their messages wait."""

    duration_minutes: Minutes

    async def run(self, brief: "TurnBrief") -> str:
        await brief.held.mute_dms(self.duration_minutes)
        return f"DMs are muted until {when(brief.now() + 60 * self.duration_minutes)}."


class UnmuteDms(Call):
    """End the mute on DMs early, and learn what you missed."""

    async def run(self, brief: "TurnBrief") -> str:
        return f"DMs are unmuted. {await brief.held.unmute_dms()}"


class MarkRead(Call):
    """Skip a chat's pending chatter without reading it. Addressed messages stay."""

    chat_id: MaybeId = None

    async def run(self, brief: "TurnBrief") -> str:
        cleared, staying = await brief.held.mark_read(self.chat_id)
        return f"Skipped {cleared}; {staying} addressed to you stay pending."


class Sleep(Call):
    """Wait for the next message in your focus, at most this long. There is no need to: you are woken if you stop."""

    seconds: float = Field(2, ge=0, le=60)

    async def run(self, brief: "TurnBrief") -> str:
        return await brief.sleep(self.seconds)


async def call(brief: "TurnBrief", name: str, arguments: Mapping[str, Any]) -> str | Prompt:
    if name not in _BY_NAME:
        raise HeedfulError(f"there is no tool named {name[:80]!r}; there are: {', '.join(_BY_NAME)}")
    tool = _BY_NAME[name]
    try:
        parsed = tool.model_validate(_tidied(arguments))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise HeedfulError(f"{problems}. {name} takes: {', '.join(tool.model_fields) or 'nothing'}") from None
    return await parsed.run(brief)


def _tidied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Some models write null or "" for what they leave out, and some write every number, ids too, as a float."""
    return {
        name: int(given) if isinstance(given, float) and given.is_integer() else given
        for name, given in arguments.items()
        if given is not None and given != ""
    }


def _describe(name: str, tool: type[Call]) -> Tool:
    """Every model call pays for these, so they say no more than they must."""
    schema = tool.model_json_schema()
    for field in schema["properties"].values():
        field |= field.pop("anyOf", [{}])[0]
        del field["title"]
        if field.get("default") is None:
            field.pop("default", None)
    del schema["title"], schema["description"]
    return Tool(name, " ".join((inspect.getdoc(tool) or "").split()), schema)


TOOLS = tuple(_describe(name, tool) for name, tool in _BY_NAME.items())
