"""What every tool is: a model of its arguments with a `run` method. Its docstring is what the mind reads."""

from collections.abc import Callable
from typing import Annotated, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, WithJsonSchema

from heedful.inbox.turn import Turn
from heedful.minds import Prompt

# Models write an id as a number or a string, and both are right.
Id = Annotated[str, WithJsonSchema({"type": ["string", "integer"]})]
MaybeId = Id | None


class Context(Protocol):
    """The running turn, as a tool sees it."""

    held: Turn
    now: Callable[[], float]

    def closing(self) -> None: ...
    def sent(self, *, answered: bool) -> None: ...
    def quiet(self) -> None: ...
    def wasted(self) -> None: ...
    async def switch(self, chat: str | None) -> Prompt: ...
    async def sleep(self, seconds: float) -> str: ...


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
    lasting: ClassVar[bool] = False
    """Its effect outlives a turn that is cut short, so the next one is told that it ran."""
    promises: ClassVar[bool] = False
    """A reply that goes with it says that it worked. So if it fails, that reply is held back."""
    runs_once: ClassVar[bool] = False
    """If a turn that was cut short has run it, a retry gets that result instead."""

    async def run(self, brief: Context) -> str | Prompt:
        raise NotImplementedError
