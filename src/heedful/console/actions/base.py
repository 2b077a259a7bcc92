"""What all actions are made of."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from heedful.console.cautions import Caution, follows
from heedful.console.state import Console
from heedful.console.text import name_of
from heedful.errors import HeedfulError
from heedful.focus.chats import Chat
from heedful.inbox.controls import Controls
from heedful.inbox.views import Views

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^[^\x00]*$")]
Serial = Annotated[int, Field(ge=0, le=2**53)]
GONE = "that is gone already"


@dataclass(frozen=True, slots=True)
class Outcome:
    say: str = ""
    undo: dict[str, object] | None = None
    """An action that takes this one back."""
    open: str = ""
    """The id of a chat for the page to open."""
    dialog: str = ""
    """The name of a dialog for the page to show, which is drawn from the `facts`."""
    facts: dict[str, Any] = field(default_factory=dict)


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    warn: bool = False
    """If the action would take something away, say what that is and do nothing."""

    async def caution(self, console: Console) -> Caution | None:
        return None


class OnChat(Action):
    chat: str = Field(max_length=500, pattern=r"^[^\x00]+$")

    def known(self, see: Views) -> Chat:
        if (chat := see.chat(self.chat)) is None:
            raise HeedfulError("there is no such chat")
        return chat

    def admitted(self, see: Views) -> tuple[Chat, str]:
        if (chat := self.known(see)).circle is None:
            raise HeedfulError(f"{name_of(chat)} is {'shut out' if chat.denied else 'not admitted'}")
        return chat, chat.circle

    def change(self, do: Controls, console: Console) -> Outcome | None:
        raise NotImplementedError

    async def run(self, console: Console) -> Outcome | None:
        return await console.bot.inbox.control(self.change, console)

    async def tried(self, console: Console, circle: str = "") -> tuple[Chat, list[str]]:
        """The chat, and what `change` would take away. `circle` is one that the chat would join."""
        chat = await console.bot.inbox.look(self.known)
        return chat, await follows(console, chat.id, partial(self.change, console=console), circle)
