"""The people's side of a platform, which is all that the contract needs from a transport's author."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from heedful.chat.messages import File

T = TypeVar("T")

Ability = Literal[
    "deletions",
    "files",
    "history",  # A bot can read what was said before it first started.
    "reactions",
    "send_once",  # A send can be repeated safely.
    "splitting",  # A long reply takes several messages.
    "streaming",  # A reply in a group grows by edits.
    "threads",
    "typing",
    "voice",
]
Failure = Literal["error", "rate_limit", "lost_answer"]

PATIENCE_S = 90


@dataclass(frozen=True, slots=True)
class Shown:
    """One of the bot's messages, as people see it now."""

    id: str
    text: str
    """Without the platform's markup or escapes."""
    bold: Sequence[str] = ()
    code: Sequence[str] = ()
    """Both inline code and blocks."""
    links: Sequence[str] = ()
    """The addresses behind words."""
    pings_many: bool = False
    """It notified everyone, a role or the room."""
    reply_to: str | None = None
    """The message that it replies to. This is also None if the platform does not show replies."""
    files: Sequence[tuple[str, bytes]] = ()


class Harness(ABC):
    """A server with one bot that has never started. The server outlives the bot, so it has a thread or a process.

    Ids are written as in heedful's events. Every method works whether or not the bot is running.
    """

    platform: str
    """The name of the transport's folder."""
    settings: Mapping[str, Any]
    """The platform's table, with no owners or chats."""
    environ: Mapping[str, str]
    """The environment variables that hold the platform's tokens."""
    pings: Sequence[str] = ()
    """Texts that would notify everyone, a role or the room, beyond the usual ones."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Stop the server."""

    @abstractmethod
    def person(self, name: str) -> str:
        """Make a person, and give the id that their messages have as `sender`."""

    @abstractmethod
    def group(self, *people: str) -> str:
        """Make a group of these people and the bot."""

    @abstractmethod
    def dm(self, person: str) -> str:
        """Make a DM between the person and the bot."""

    @abstractmethod
    def say(
        self,
        chat: str,
        person: str,
        text: str,
        *,
        mention: bool = False,
        reply_to: str | None = None,
        file: File | None = None,
    ) -> str:
        """Write as the person's client would, and give the message's id. An audio file is a voice message."""

    @abstractmethod
    def edit(self, chat: str, person: str, message: str, text: str) -> None: ...

    @abstractmethod
    def shown(self, chat: str) -> list[Shown]:
        """Oldest first, and without those in its threads."""

    @abstractmethod
    def fail_next_send(self, how: Failure) -> None:
        """Answer with a server's error, or ask for a second's wait, or show the message and then cut the connection."""

    @abstractmethod
    def remove_bot(self, group: str) -> None: ...

    def thread(self, group: str, root: str) -> str:
        """Start a thread at that message, and give its id as a chat."""
        raise NotImplementedError

    def delete(self, chat: str, person: str, message: str) -> None:
        raise NotImplementedError

    def react(self, chat: str, person: str, message: str, emoji: str) -> None:
        raise NotImplementedError

    def reactions(self, chat: str, message: str) -> list[str]:
        """The emoji that the bot put on this message, in Unicode."""
        raise NotImplementedError

    def typing(self, chat: str) -> bool:
        """Whether the bot has lately shown that it is typing."""
        raise NotImplementedError

    def answer(self, question: str, default: str) -> str:
        """What to type when `heedful init` asks for anything but a token."""
        return default


def wait(condition: Callable[[], T | None], what: str, timeout_s: float = PATIENCE_S) -> T:
    deadline, pause_s = time.monotonic() + timeout_s, 0.01
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s:.0f} s for {what}"
        time.sleep(pause_s := min(1.3 * pause_s, 0.25))
    return found
