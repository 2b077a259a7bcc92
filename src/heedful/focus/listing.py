"""What the settings say of a chat."""

from dataclasses import dataclass

from heedful.focus.messages import ChatKind

PRIVATE = "private/"
"""A chat's own circle is named with this, and then its id."""


@dataclass(frozen=True, slots=True)
class Listing:
    """A chat as the settings admit it."""

    kind: ChatKind
    circle: str | None = None


@dataclass(frozen=True, slots=True)
class Tuning:
    priority: int = 0
    context_only: bool = False
