"""Steering what the bot attends to."""

from typing import Literal

from heedful.console import reasons
from heedful.console.actions.base import Action, OnChat, Outcome
from heedful.console.state import Console
from heedful.console.text import name_of
from heedful.inbox.controls import Controls


class Pause(Action):
    do: Literal["pause", "resume"]

    async def run(self, console: Console) -> None:
        await console.bot.inbox.pause(self.do == "pause")


class Focus(OnChat):
    do: Literal["focus"]

    async def run(self, console: Console) -> Outcome:
        health = console.health()

        def summon(do: Controls) -> Outcome:
            do.summon(do.admitted(self.admitted(do)[0].id))
            view = do.history(self.chat)
            assert view
            return Outcome(reasons.focused(view, reasons.Conditions(do.now, do.policy, *do.standing(), health)))

        return await console.bot.inbox.control(summon)


class Mute(OnChat):
    do: Literal["mute"]
    minutes: float

    async def run(self, console: Console) -> None:
        chat, _ = await console.bot.inbox.look(self.admitted)
        await console.bot.inbox.mute(chat.id, self.minutes)


class Unmute(OnChat):
    do: Literal["unmute"]

    async def run(self, console: Console) -> Outcome:
        chat, _ = await console.bot.inbox.look(self.admitted)
        return Outcome(f"{name_of(chat)} is unmuted. {await console.bot.inbox.unmute(chat.id)}")
