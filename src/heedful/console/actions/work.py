"""Ending or bringing back what a chat has under way: turns, jobs, asks, notes and schedules."""

from typing import Any, Literal

from heedful.console.actions.base import GONE, OnChat, Outcome, Serial
from heedful.console.cautions import Caution
from heedful.console.state import Console
from heedful.console.text import isolated, name_of
from heedful.errors import HeedfulError
from heedful.inbox.controls import Controls
from heedful.inbox.views import Views
from heedful.threads.text import counted


class Stop(OnChat):
    do: Literal["stop"]

    def change(self, do: Controls, console: Console) -> Outcome:
        chat, _ = self.admitted(do)
        do.stop([chat.id])
        return Outcome(f"Nothing is running in {name_of(chat)} now.")

    async def caution(self, console: Console) -> Caution | None:
        chat, lost = await self.tried(console)
        way_back = "A job that is stopped may already have taken effect."
        return Caution(f"Stop all work in {name_of(chat)}?", "Stop", lost, way_back) if lost else None


class Retry(OnChat):
    do: Literal["retry"]

    def change(self, do: Controls, console: Console) -> Outcome:
        messages, replies = do.retry([self.admitted(do)[0].id])
        back = [counted(count, noun) for count, noun in ((messages, "message"), (replies, "unsent answer")) if count]
        return Outcome(f"Brought back {' and '.join(back)}." if back else "Nothing is set aside there.")


class Parked(OnChat):
    do: Literal["unpark", "end_parked"]
    number: Serial

    def change(self, do: Controls, console: Console) -> Outcome:
        if not (do.bring_back_parked if self.do == "unpark" else do.end_parked)(do.entries([self.number])):
            raise HeedfulError("that ask is no longer parked")
        return Outcome("The mind is brought back to it now." if self.do == "unpark" else "That ask is closed.")

    async def caution(self, console: Console) -> Caution | None:
        lost = ["The mind will not come back to it, and whoever asked is not told."]
        return Caution("Close this ask?", "Close the ask", lost) if self.do == "end_parked" else None


class Remove(OnChat):
    do: Literal["forget_note", "unschedule"]
    number: Serial

    def _find(self, see: Views) -> Any:
        kept = (see.notes if self.do == "forget_note" else see.schedules)(self.admitted(see)[1])
        if not (found := [each for each in kept if each.id == self.number]):
            raise HeedfulError(GONE)
        return found[0]

    def change(self, do: Controls, console: Console) -> Outcome:
        found = self._find(do)
        if self.do == "forget_note":
            do.remove_notes([found.id])
        else:
            do.remove_schedules([found])
        return Outcome(f"Deleted {isolated(found.name)}.")

    async def caution(self, console: Console) -> Caution:
        found = await console.bot.inbox.look(self._find)
        question = f"Delete the {'note' if self.do == 'forget_note' else 'schedule'} {isolated(found.name)}?"
        return Caution(question, "Delete", [f"It reads: {isolated(found.text)}"], "This cannot be undone.")
