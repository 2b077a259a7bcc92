"""Changing a circle: its chats, their aliases, its mind and its token."""

from typing import Literal

from pydantic import Field

from heedful.bot.external import tokens
from heedful.bot.owner import knocks
from heedful.chat.messages import clean
from heedful.console.actions.base import GONE, Name, OnChat, Outcome
from heedful.console.cautions import Caution
from heedful.console.state import Console
from heedful.console.text import circle_name, isolated, name_of
from heedful.errors import HeedfulError
from heedful.focus.admission import PRIVATE
from heedful.focus.chats import Chat
from heedful.inbox.controls import Controls


class Alias(OnChat):
    do: Literal["alias"]
    name: Name

    def change(self, do: Controls, console: Console) -> Outcome:
        chat, circle = self.admitted(do)
        former = do.aliased(circle, clean(self.name).casefold())
        do.set_alias(circle, chat.id, self.name)
        words = f"{name_of(chat)} now has the alias {isolated(self.name.casefold())}."
        same_circle = former and (other := do.chat(former)) and other.id != chat.id and other.circle == circle
        return Outcome(words, {"do": "alias", "chat": former, "name": self.name} if same_circle else None)

    async def caution(self, console: Console) -> Caution | None:
        chat, lost = await self.tried(console)
        question = f"Give the alias {isolated(self.name)} to {name_of(chat)}?"
        return Caution(question, "Move the alias", lost, "Undo gives it back.") if lost else None


class Unalias(OnChat):
    do: Literal["unalias"]
    name: Name

    def change(self, do: Controls, console: Console) -> Outcome:
        chat, circle = self.admitted(do)
        if do.aliased(circle, self.name.casefold()) != chat.id:
            raise HeedfulError(GONE)
        do.remove_alias(circle, self.name)
        return Outcome(f"Removed the alias {isolated(self.name)}.", {"do": "alias", "chat": chat.id, "name": self.name})


def _way_back(do: Controls, chat: Chat) -> dict[str, object] | None:
    if chat.circle is None:
        return None
    circle = "" if chat.circle.startswith(PRIVATE) else chat.circle
    family = do.with_topics(chat.id)
    own = [(alias, of) for alias, of in do.stakes(chat.id, [chat.circle]).aliases if of in family]
    return {"do": "admit", "chat": chat.id, "circle": circle, "aliases": sorted(own)}


class Admit(OnChat):
    do: Literal["admit"]
    circle: Name = ""
    aliases: list[tuple[str, str]] = Field([], max_length=1_000)
    """The aliases to restore, each with its chat.

    An alias that another chat has taken meanwhile stays with that chat.
    """

    def change(self, do: Controls, console: Console) -> Outcome:
        before = do.whole(self.known(do).id)
        was, undo, rules = before.circle, _way_back(do, before), console.bot.door.rules
        knocks.allow(do, rules, before.id, self.circle or None)
        chat, circle = self.admitted(do)
        for alias, chat_id in self.aliases:
            if not do.aliased(circle, clean(alias)):
                do.set_alias(circle, chat_id, alias)
        advice = rules.privacy.advice(before.id) if chat.kind == "group" else ""
        return Outcome(
            f"{name_of(before)} is in {circle_name(circle)}. {advice}".strip(), undo if was != circle else None
        )

    async def caution(self, console: Console) -> Caution | None:
        if not (self.circle or (await console.bot.inbox.look(self.known)).circle):
            return None
        chat, lost = await self.tried(console, self.circle)
        if not lost:
            return None
        question = f"Move {name_of(chat)} to {circle_name(self.circle or PRIVATE)}?"
        way_back = "Undo moves it back, with its aliases, notes and schedules. The rest cannot be undone."
        return Caution(question, "Move", [*lost, *([knocks.SHARING] if self.circle else [])], way_back)


class Deny(OnChat):
    do: Literal["deny"]

    def change(self, do: Controls, console: Console) -> Outcome:
        chat = do.whole(self.known(do).id)
        undo = _way_back(do, chat)
        knocks.deny(do, self.chat)
        return Outcome(f"{name_of(chat)} is shut out.", undo)

    async def caution(self, console: Console) -> Caution:
        chat, lost = await self.tried(console)
        whole = await console.bot.inbox.control(lambda do: do.whole(chat.id))
        wider = [f"This shuts out all of {name_of(whole)}, with its other topics."] if whole.id != chat.id else []
        way_back = "It stays on the board under Shut out, where you can let it back in."
        way_back += " Undo also brings back its aliases." if chat.circle else ""
        return Caution(
            f"Shut out {name_of(chat)}?", "Shut out", [*wider, "Nothing more from it is kept.", *lost], way_back
        )


class Reset(OnChat):
    do: Literal["reset"]

    def change(self, do: Controls, console: Console) -> Outcome:
        do.reset(self.admitted(do)[1])
        return Outcome("The circle's token has ended." if console.tokens else "The circle's mind starts afresh.")

    async def caution(self, console: Console) -> Caution:
        question, verb = ("End this circle's token?", "End token") if console.tokens else ("Reset this mind?", "Reset")
        kept = "Messages, open asks and notes are kept. This cannot be undone."
        return Caution(question, verb, (await self.tried(console))[1], kept)


class Token(OnChat):
    do: Literal["token"]

    async def run(self, console: Console) -> Outcome:
        if not console.tokens:
            raise HeedfulError('agents can connect only when the model\'s name is "external"')
        _, circle = await console.bot.inbox.look(self.admitted)
        token = await console.bot.inbox.look(console.tokens.token, circle)
        servers, settings = tokens.claude_code(console.address, token)
        facts = {"circle": circle, "token": token, "url": f"{console.address}/mcp"}
        facts["command"] = tokens.claude_command(console.address, circle, token)
        return Outcome(dialog="agent", facts=facts | {"servers": servers, "settings": settings})
