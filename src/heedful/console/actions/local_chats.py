"""Making local chats, and typing in them."""

import re
from typing import Literal

from pydantic import Field

from heedful.bot import demo
from heedful.chat import ids
from heedful.chat.messages import ChatKind
from heedful.console.actions.base import Action, Name, OnChat, Outcome
from heedful.console.state import Console
from heedful.errors import HeedfulError
from heedful.transports import Command, local


class NewChat(Action):
    do: Literal["new"]
    title: Name = Field(min_length=1)
    kind: ChatKind = "group"

    async def run(self, console: Console) -> Outcome:
        chat = local.new_chat()
        await console.bot.inbox.control(demo.add_chat, chat, self.kind, self.title)
        return Outcome(open=chat)


class Rush(Action):
    do: Literal["rush"]

    async def run(self, console: Console) -> None:
        await demo.rush(console.bot)


class Say(OnChat):
    do: Literal["say"]
    text: str
    who: Literal["owner", "guest"]
    name: Name = ""

    async def run(self, console: Console) -> None:
        chat, owners = await console.bot.inbox.look(self.known), console.bot.inbox.owners
        if not local.is_local(chat.id):
            raise HeedfulError("only local chats can be typed into")
        if not (text := re.sub(r"\A\s*\n", "", self.text.rstrip())):
            raise HeedfulError("type a message first")
        if self.who == "owner" and not owners:
            raise HeedfulError("the bot has no owner yet; send it the one-time code from the terminal")
        owners = frozenset(owner for owner in owners if not ids.is_prefixed(owner))
        if self.who == "owner" and not owners:
            raise HeedfulError("your owners are owners only on their own platforms; write as someone else")
        name = demo.OWNER_NAME if self.who == "owner" else self.name or "Guest"
        sender = min(owners) if self.who == "owner" else local.person(name)
        typed = local.typed(chat.id, chat.kind, sender, name, text)
        if chat.denied and not (self.who == "owner" and isinstance(typed, Command)):
            raise HeedfulError("this chat is shut out, so nothing said in it is kept")
        await console.bot.door.receive([typed])
