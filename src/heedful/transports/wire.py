"""Reading a server's JSON. What cannot be read is skipped, or it would fail on every try and hold up what follows."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

log = logging.getLogger(__name__)

T = TypeVar("T")


@contextmanager
def unless_unreadable(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only msgspec's errors are sure to quote no message text.
        reason = error if isinstance(error, msgspec.ValidationError) else type(error).__name__
        log.warning("Skipped %.60s that cannot be read: %s", what, reason)


def each_readable(items: Iterable[Any], kind: type[T], what: str) -> list[T]:
    found = []
    for item in items:
        with unless_unreadable(what):
            found.append(msgspec.convert(item, kind, strict=False))
    return found


def dig(value: Any, *names: str) -> Any:
    """A nested field of some JSON, or None if the JSON has another shape."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
