"""The door: what becomes of each event that a transport brings."""

import logging
import re
import secrets
from collections.abc import Sequence

from heedful.bot.owner import admitting
from heedful.bot.owner.commands import COMMANDS, Commands
from heedful.bot.sender import Sender
from heedful.bot.settings import Settings
from heedful.focus.messages import Message
from heedful.inbox import admission, intake, knocks, outbox
from heedful.inbox.database import Tx, Unavailable, wait
from heedful.inbox.inbox import Inbox
from heedful.transports import Command, Event, Joined, Moved, Pressed, Transport

log = logging.getLogger(__name__)

KNOCKS_EVERY_S = 600
"""For those that the hourly limit held back."""
CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


async def follow_settings(inbox: Inbox, settings: Settings) -> None:
    database = inbox.database
    database.owners = await database.write(knocks.follow, settings.listed, settings.tuned, settings.telegram.open_dms)


class Door:
    def __init__(self, inbox: Inbox, sender: Sender, settings: Settings, transports: Sequence[Transport]) -> None:
        self._inbox, self._db, self._sender = inbox, inbox.database, sender
        self.rules = admitting.Rules(settings.listed, settings.telegram.open_dms, transports)
        self._code = "".join(secrets.choice(CODE_LETTERS) for _ in range(10))

    async def run(self) -> None:
        """Say what the person at the terminal must know, then see to knocks as they come."""
        if not self._db.owners and (user := await self._db.insist(outbox.claimant)):
            self._db.owners = frozenset([user])  # Claimed through another host.
        if not self._db.owners:
            print(f"To become the bot's owner, send it this one-time code in a DM: {self._code}", flush=True)
        if not self.rules.hears_chatter:
            log.warning(admitting.PRIVACY_MODE)
        while True:
            knocked = self._db.watch("knocks")
            await self._db.insist(admitting.answer_knocks, self.rules)
            await wait(knocked, KNOCKS_EVERY_S)

    async def receive(self, events: Sequence[Event]) -> None:
        """Runs of plain messages are saved in one commit. Anything else takes effect in its place between them."""
        batch: list[Message] = []
        for event in events:
            if isinstance(event, Command) and not (event.message.sender in self._db.owners and event.name in COMMANDS):
                event = event.message
            if isinstance(event, Message) and not self._claims(event):
                batch.append(event)
                continue
            await self._save(batch)
            try:
                await self._handle(event)
            except Unavailable:
                raise
            except Exception as error:
                # It would be offered again for ever, and nothing behind it would get in.
                problem = f"I could not carry out an event ({type(event).__name__}, {type(error).__name__})."
                log.warning(problem)
                await self._db.write(outbox.tell_owners, problem)
        await self._save(batch)

    async def _save(self, batch: list[Message]) -> None:
        if batch:
            await self._inbox.add(*batch)
            self._sender.heard_from({message.chat for message in batch})
            batch.clear()

    async def _handle(self, event: Event) -> None:
        match event:
            case Message():
                await self._db.write(_welcome, event.sender)
                self._db.owners = frozenset([event.sender])
                log.info("user %s is now the owner", event.sender)
            case Command(message):
                self._sender.heard_from([message.chat])
                await self._db.write(lambda tx: Commands(tx, self.rules, message).obey(event))
            case Pressed(chat, sender, data) if sender in self._db.owners:
                await self._db.write(admitting.press, self.rules, chat, data)
            case Joined(chat, kind, title):
                await self._db.write(intake.knock, chat, kind, title)
                self._sender.heard_from([chat])
            case Moved(old, new):
                await self._db.write(admission.move, old, new)

    def _claims(self, message: Message) -> bool:
        if self._db.owners or message.chat != message.sender or message.from_bot or message.forwarded_from is not None:
            return False
        return any(secrets.compare_digest(word, self._code) for word in re.findall("[A-Z0-9]+", message.text.upper()))


def _welcome(tx: Tx, user: str) -> None:
    knocks.claim(tx, user)
    outbox.say(tx, user, "You are my owner now. Talk to me here, or add me to a group. /help lists your commands.")
