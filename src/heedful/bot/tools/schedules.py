"""The tools that keep time."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, WithJsonSchema

from heedful.bot.tools.base import Call, Context, MaybeId
from heedful.chat.markup import text
from heedful.focus.schedules import Wish
from heedful.focus.times import in_words


class Schedule(Call):
    """Post text later, as it is written: a reminder. With task=true, text is instead what you will be asked to do
    then. Give at (local ISO time), in_minutes or cron. Using a name again replaces it. timezone is an IANA name, by
    default from a note that you remember as timezone. If several people asked, give message_id."""

    lasting = True
    promises = True
    runs_once = True  # Set again, its delay would restart, and a reminder could go out twice.
    name: str
    text: str
    # Some servers hold a "date-time" to having an offset, and a model would have to guess it.
    at: Annotated[datetime, WithJsonSchema({"type": "string"})] | None = None
    in_minutes: float | None = None
    cron: str | None = None
    task: bool = False
    timezone: Annotated[str, Field(max_length=64), WithJsonSchema({"type": "string"})] | None = None
    chat_id: MaybeId = None
    message_id: MaybeId = None

    async def run(self, brief: Context) -> str:
        wish = Wish(self.name, self.text, self.at, self.in_minutes, self.cron, self.task, self.timezone)
        new, replaced, namesakes = await brief.held.schedule(wish, self.chat_id, self.message_id)
        words = f"Set for {in_words(new.due_at, new.zone)}{', and then by its cron line' if new.cron else ''}."
        # The mind must read of any that it may not have meant to replace, or to keep.
        unmeant = [old for old in replaced if (old.name.casefold(), old.sender) != (new.name.casefold(), new.sender)]
        if unmeant:
            words += f" It replaces {unmeant[0].name!r} ({unmeant[0].text[:200]}). If that should stay, set it again."
        if namesakes:
            words += f" {namesakes[0].said_by}'s of the same name in chat {namesakes[0].chat} stays as it was."
        if not (unmeant or namesakes):
            brief.quiet()
        return text(words)


class Unschedule(Call):
    """Cancel a schedule or a parked ask, by its name in <scheduled>. Only whoever set it, or an owner, may ask."""

    lasting = True
    promises = True
    name: str
    message_id: MaybeId = None

    async def run(self, brief: Context) -> str:
        await brief.held.unschedule(self.name, self.message_id)
        brief.quiet()
        return "Cancelled."
