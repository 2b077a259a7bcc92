"""An API mind's history: one stored entry for each turn.

Providers cache a prompt by its prefix, and dropping the oldest turn every time would miss that cache every time. So
the history only grows until it reaches its limit, and then loses half at once. Cuts fall between turns, where no tool
call is parted from its result. Images have a limit of their own, and leave their turn's words behind when they go.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic_ai.messages import BinaryContent, ModelMessage, ModelMessagesTypeAdapter, ModelRequest, UserPromptPart

MARK = "api/1 "
MAX_CHARS = 240_000
MAX_IMAGES = 4
MAX_IMAGE_BYTES = 4_000_000
GONE = "[an image that is no longer shown]"


@dataclass(frozen=True, slots=True)
class StoredTurn:
    messages: Sequence[ModelMessage]
    chars: int
    """Its stored size without images. That counts each message's metadata, and so bounds their number too."""
    image_sizes: tuple[int, ...]

    @classmethod
    def of(cls, messages: Sequence[ModelMessage], stored_chars: int) -> Self:
        sizes = tuple(len(image.data) for image in _images(messages))
        return cls(messages, stored_chars - sum(sizes) * 4 // 3, sizes)

    @classmethod
    def load(cls, text: str) -> Self:
        return cls.of(ModelMessagesTypeAdapter.validate_json(text), len(text))

    def without_images(self) -> Self:
        return replace(self, messages=[*map(_without_images, self.messages)], image_sizes=())


def entry(messages: Sequence[ModelMessage]) -> str:
    return MARK + ModelMessagesTypeAdapter.dump_json(list(messages)).decode()


def halved(turns: Sequence[StoredTurn], max_chars: int = MAX_CHARS) -> list[StoredTurn]:
    """The newest turns that fit in half of the limit, or in half of what there is."""
    room = min(max_chars, sum(turn.chars for turn in turns) - 1) // 2
    first = len(turns)
    while first and turns[first - 1].chars <= room:
        first -= 1
        room -= turns[first].chars
    return list(turns[first:])


def trimmed(turns: Sequence[StoredTurn], max_chars: int) -> list[StoredTurn] | None:
    """The history brought within its limits, or None if it is within them."""
    too_long = sum(turn.chars for turn in turns) > max_chars
    kept = halved(turns, max_chars) if too_long else list(turns)
    if _images_fit(kept):
        return kept if too_long else None
    newest = next(turn for turn in reversed(kept) if turn.image_sizes)
    return [turn if turn is newest and _images_fit([turn]) else turn.without_images() for turn in kept]


def _images_fit(turns: Sequence[StoredTurn]) -> bool:
    sizes = [size for turn in turns for size in turn.image_sizes]
    return len(sizes) <= MAX_IMAGES and sum(sizes) <= MAX_IMAGE_BYTES


def _images(messages: Sequence[ModelMessage]) -> Iterator[BinaryContent]:
    for message in messages:
        for part in message.parts:
            if isinstance(part, UserPromptPart) and not isinstance(part.content, str):
                yield from (item for item in part.content if isinstance(item, BinaryContent))


def _without_images(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelRequest):
        return message
    parts = [
        replace(part, content=[GONE if isinstance(item, BinaryContent) else item for item in part.content])
        if isinstance(part, UserPromptPart) and not isinstance(part.content, str)
        else part
        for part in message.parts
    ]
    return replace(message, parts=parts)


class Copies:
    """The histories of the circles that spoke last, already parsed, up to a total stored size."""

    def __init__(self, max_chars: int) -> None:
        self._room = max_chars
        self._held: OrderedDict[str, tuple[int, list[StoredTurn]]] = OrderedDict()

    def take(self, circle: str) -> tuple[int | None, list[StoredTurn]]:
        """Remove a circle's copy, and return the turn that it ends with and the copy."""
        ends_with, turns = self._held.pop(circle, (None, []))
        self._room += _size(turns)
        return ends_with, turns

    def keep(self, circle: str, ends_with: int, turns: list[StoredTurn]) -> None:
        self._held[circle] = ends_with, turns
        self._room -= _size(turns)
        while self._room < 0:
            self.take(next(iter(self._held)))


def _size(turns: Sequence[StoredTurn]) -> int:
    return sum(turn.chars + sum(turn.image_sizes) for turn in turns)
