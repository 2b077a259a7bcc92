"""The console's own chats. They exist only in the inbox, where the page reads them."""

import re
import time
import uuid

from heedful.chat.messages import MESSAGE_CHARACTERS, ChatKind, Message, Reply
from heedful.transports import Command, Receive, Streaming, Transport
from heedful.transports.commands import command

PREFIX = "local-"
CIRCLE = "local-chats"
"""Local chats share this circle, and no real chat is in it unless an owner puts one there."""
MENTION = "@bot"

_MENTION = re.compile(rf"(?<!\w){MENTION}\b", re.IGNORECASE)


class Local(Transport):
    name = MENTION
    remote = False
    can = frozenset({"files"})

    async def listen(self, receive: Receive) -> None:
        """Do nothing.

        Only the leading host listens, so every host's console passes its messages straight to the door.
        """

    async def send(self, reply: Reply, part: int) -> None:
        """The page shows the outbox."""

    def streams(self, chat: str) -> Streaming:
        """The page shows the stored preview, so a draft has nothing to do."""
        return Streaming("draft", 0.2, MESSAGE_CHARACTERS)

    def carries(self, chat: str) -> bool:
        return is_local(chat)


def is_local(chat: str) -> bool:
    return chat.startswith(PREFIX)


def new_chat() -> str:
    return PREFIX + _new_id()


def person(name: str) -> str:
    """A user id that is neither a real person's nor a chat's, whatever the name."""
    return f"person/{name.casefold()}"


def typed(chat: str, kind: ChatKind, sender: str, name: str, text: str) -> Message | Command:
    message = Message(chat, _new_id(), sender, text, name, bool(_MENTION.search(text)), kind, at=time.time())
    return command(message, prefix="/")


def _new_id() -> str:
    return uuid.uuid4().hex[:10]
