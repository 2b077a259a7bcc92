"""The door: what becomes of each event that a transport brings."""

from collections.abc import Sequence
from itertools import groupby

from heedful.bot.sender import Sender
from heedful.bot.settings import Settings
from heedful.focus.messages import Message
from heedful.inbox import admission, intake
from heedful.inbox.inbox import Inbox
from heedful.minds import Mind
from heedful.transports import Command, Event, Joined, Moved, Transport


class Door:
    def __init__(
        self, inbox: Inbox, sender: Sender, settings: Settings, transports: Sequence[Transport], mind: Mind | None
    ) -> None:
        self._inbox, self._sender = inbox, sender

    async def run(self) -> None:
        pass

    async def receive(self, events: Sequence[Event]) -> None:
        plain = [event.message if isinstance(event, Command) else event for event in events]
        for are_messages, run in groupby(plain, lambda event: isinstance(event, Message)):
            if are_messages:
                batch = [event for event in run if isinstance(event, Message)]
                await self._inbox.add(*batch)
                self._sender.heard_from(message.chat for message in batch)
                continue
            for event in run:
                if isinstance(event, Moved):
                    await self._inbox.database.write(admission.move, event.old, event.new)
                elif isinstance(event, Joined):
                    await self._inbox.database.write(intake.knock, event.chat, event.kind, event.title)
                    self._sender.heard_from([event.chat])
