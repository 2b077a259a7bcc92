"""How messages come in and replies go out. A new transport is a subclass of `Transport` with two methods."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from heedful.chat.messages import Button, ChatKind, Message, Reply
from heedful.errors import HeedfulError

BUTTON_BYTES = 64


@dataclass(frozen=True, slots=True)
class Command:
    """A message that reads as a command to this bot, such as `/mute 30`. From anyone but an owner it is just text."""

    message: Message
    name: str
    argument: str
    late: bool = False
    """Its sender's next command arrived first. It could undo that one, so it is not carried out."""


@dataclass(frozen=True, slots=True)
class Pressed:
    """Someone pressed one of a reply's buttons."""

    chat: str
    sender: str
    data: str


@dataclass(frozen=True, slots=True)
class Joined:
    """The bot was added to a chat."""

    chat: str
    kind: ChatKind
    title: str


@dataclass(frozen=True, slots=True)
class Moved:
    """A chat has a new id."""

    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Deleted:
    """Someone took a message back."""

    chat: str
    id: str


@dataclass(frozen=True, slots=True)
class Reacted:
    """Someone put an emoji on the message `id`, or took it off."""

    chat: str
    id: str
    sender: str
    emoji: str
    name: str = ""
    removed: bool = False


@dataclass(frozen=True, slots=True)
class Position:
    """How far the transport has read. It is stored with the events before it, and never ahead of them."""

    name: str
    """The name of the position, which begins with the platform's name."""
    value: str | None
    """A value of None removes the position."""


class Positions(Protocol):
    """What a transport keeps in the inbox, so that it outlives a restart and reaches the host that takes over."""

    async def read(self, prefix: str) -> dict[str, str]: ...
    async def write(self, values: Mapping[str, str | None]) -> None: ...


Event = Message | Command | Pressed | Joined | Moved | Deleted | Reacted | Position
Receive = Callable[[Sequence[Event]], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Streaming:
    by: Literal["draft", "edit"]
    """Streaming by edit goes through `pace` and `send`, like any reply, and needs `delete`."""
    every_s: float
    characters: int
    """How much plain text is sure to fit in one message."""


class SendLater(HeedfulError):
    """The send may work another time. `after_s` is how long the server asked for, if it did."""

    def __init__(self, reason: str, after_s: float | None = None) -> None:
        super().__init__(reason)
        self.after_s = after_s


class SendRefused(HeedfulError):
    """This reply will never be accepted."""


class ChatClosed(HeedfulError):
    """The bot is blocked, removed or silenced there. Its replies wait."""


class ChatMoved(HeedfulError):
    def __init__(self, move: Moved) -> None:
        super().__init__(f"chat {move.old} is now {move.new}")
        self.move = move


class Transport(ABC):
    title: str = "the chat server"
    """The platform's name, for people."""
    can: frozenset[Literal["edit", "files", "buttons"]] = frozenset()
    """What `send` supports besides text. It is never given a reply that needs anything else."""
    remote: bool = True
    """False if it needs no server. The bot stops once every remote transport has failed for good."""
    down: bool = False
    """The supervisor keeps this true until `open` has worked."""
    name: str = "assistant"
    """What people call the bot here. Known after `open`."""
    hears_chatter: bool = True
    """False if the server passes on only some of a group's messages. Known after `open`."""
    command_prefix: str = "/"
    """What begins an owner's command. Some platforms' clients keep `/` for themselves."""
    positions: Positions
    """Set by the bot, before `open`."""
    listed: Sequence[str] = ()
    """The chats and people that the settings name, for a platform that cannot list its DMs.

    The bot sets this before `open`.
    """

    @abstractmethod
    async def listen(self, receive: Receive) -> None:
        """Pass events to `receive` until cancelled.

        They are on disk when it returns, and only then may be confirmed to the server. If it raises, offer them again
        later. Passing a message twice is harmless.
        """

    @abstractmethod
    async def send(self, reply: Reply, part: int) -> str | None:
        """Deliver one part of a reply, counted from 0. Give the platform's id for the message, if it has one."""

    def parts(self, reply: Reply) -> int:
        """How many messages the reply takes. The outbox records each as it is sent."""
        return 1

    def carries(self, chat: str) -> bool:
        return True

    async def open(self) -> None:  # noqa: B027
        """Connect. Raise `HeedfulError` if that can never work."""

    async def close(self) -> None:  # noqa: B027
        """Disconnect."""

    async def hears_all_in(self, chat: str) -> bool:
        """Whether the server passes on all of this group's messages. It is also False if the transport cannot tell."""
        return self.hears_chatter

    def hearing_advice(self, where: str) -> str:
        """Advice for an owner when the server hides messages.

        `where` is "there", "in groups" or the like, or is empty.
        """
        return f"{self.title} hides some messages from the bot {where or 'in groups'}."

    async def pace(self, chat: str, *, urgent: bool = False) -> None:  # noqa: B027
        """Wait until the server's limits allow one more message to this chat, and claim that slot.

        An owner's DM is `urgent`, and should not wait behind other chats.
        """

    def quota(self, chat: str) -> tuple[int, float] | None:
        """A slow limit, of so many messages in so many seconds, that must hold when another host takes over."""
        return None

    async def typing(self, chat: str) -> None:  # noqa: B027
        """Show for a few seconds that a reply is being written. Never raises."""

    def streams(self, chat: str) -> Streaming | None:
        """How a reply can be shown there while it is written, if the platform's limits leave room for that."""
        return None

    async def draft(self, chat: str, number: int, text: str) -> None:  # noqa: B027
        """Show plain text that goes away by itself. A later draft of the same number replaces it."""

    async def delete(self, chat: str, message_id: str) -> None:  # noqa: B027
        """Remove one of the bot's own messages. It raises as `send` does, but not if the message is gone already."""

    async def fetch(self, ref: str) -> bytes:
        """The content of an attachment."""
        raise HeedfulError("this chat cannot pass on files")


def carrier(transports: Sequence[Transport], chat: str) -> Transport | None:
    """The transport that carries this chat, or None while it is down. No other transport may take its place."""
    found = _own(transports, chat)
    return None if found and found.down else found


def is_down(transports: Sequence[Transport], chat: str) -> bool:
    found = _own(transports, chat)
    return bool(found and found.down)


def _own(transports: Sequence[Transport], chat: str) -> Transport | None:
    return next((transport for transport in transports if transport.carries(chat)), None)


def can_show(transport: Transport, buttons: Sequence[Button]) -> bool:
    """Whether the transport can show these buttons. One may hold another platform's chat id, which can be too long."""
    return "buttons" in transport.can and all(len(button.data.encode()) <= BUTTON_BYTES for button in buttons)


def fitted(reply: Reply, transport: Transport) -> Reply:
    """Fit a reply to what the transport can do: an edit becomes a new message, and files become a list of names."""
    if reply.buttons and not can_show(transport, reply.buttons):
        reply = replace(reply, buttons=())  # Its text names the commands instead.
    if "edit" not in transport.can:
        reply = replace(reply, edits=None)
    if reply.files and "files" not in transport.can:
        note = f"[This chat cannot take files: {', '.join(file.name for file in reply.files)}]"
        reply = replace(reply, text=f"{reply.text}\n\n{note}".strip(), files=())
    return reply
