"""JSON Lines, as agents and crashes leave them, and the values in a row, any of which may be of the wrong type."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedReader
from typing import Any

from heedful.errors import HeedfulError

Row = dict[str, Any]
Rows = Iterable[tuple[int, Row]]
"""Rows, each with its line."""

MAX_ROW_BYTES = 32 << 20
"""A longer row is skipped. Only a tool's output is ever that long."""

_WORTH_MSGSPEC_BYTES = 3 << 20
_bytes_parsed = 0
_decode = json.JSONDecoder().raw_decode


class Unreadable(HeedfulError):
    """A log that was not understood. The message says why, and holds none of its text."""


class Damage:
    """The rows of one file that were passed over."""

    def __init__(self) -> None:
        self.count = self._line = 0
        self._reason = ""

    def add(self, line: int, reason: str) -> None:
        if not self.count:
            self._line, self._reason = line, reason
        self.count += 1

    def problem(self, path: object, *, numbered: bool = True) -> str:
        """One line that names the file and its first such row, or nothing."""
        if not self.count:
            return ""
        place = f"{path}:{self._line}" if numbered else path
        others = f", with {self.count - 1} more" if self.count > 1 else ""
        return f"{place}: a row {self._reason}; it was passed over{others}"


def rows(
    file: BufferedReader,
    damage: Damage,
    first: int = 1,
    taken: Callable[[bytes], bool] | None = None,
    decode: Callable[[bytes], Any] = json.loads,
) -> Iterator[tuple[int, Row]]:
    """Each JSON object in the file, with its line. A last line may be half written, and that is no damage.

    A line that is `taken` is not parsed.
    """
    if first == 1:
        refuse_utf_16(file.peek(2))
    for number, line in enumerate(iter(partial(file.readline, MAX_ROW_BYTES), b""), first):
        if taken and taken(line):
            continue
        try:
            row = decode(line)
        except (ValueError, RecursionError):
            if len(line) == MAX_ROW_BYTES:
                skip_line(file, line)
                damage.add(number, f"is over {MAX_ROW_BYTES >> 20} MB")
                continue
            try:
                row = loosely(line)
            except (ValueError, RecursionError):
                if line.endswith((b"\n", b"\r")) and line.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n"):
                    damage.add(number, "is not valid JSON")
                continue
        if type(row) is dict:
            yield number, row
        else:
            damage.add(number, "is not a JSON object")


def loosely(text: bytes) -> Any:
    """Parse JSON that is not strict.

    JavaScript writes half an emoji as a lone surrogate, and a power cut leaves NULs.
    """
    return json.loads(text.lstrip(b"\0").decode("utf-8-sig", errors="replace"))


def refuse_utf_16(start: bytes) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unreadable("it is UTF-16; save it as UTF-8")


def skip_line(file: BufferedReader, start: bytes = b"?") -> None:
    while start and not start.endswith(b"\n"):
        start = file.readline(1 << 20)


def decoder_for(size: int) -> Callable[[bytes], Any]:
    """The JSON parser to use. msgspec is three times as fast, but is worth importing only for a lot of text."""
    global _bytes_parsed
    _bytes_parsed += size
    if _bytes_parsed < _WORTH_MSGSPEC_BYTES:
        return json.loads
    import msgspec

    return msgspec.json.decode


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def table(value: Any) -> Row:
    """An object, even one that was stored as JSON inside a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = _decode(value)[0]
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Row]:
    return list(map(table, items(value)))


def text_of(content: Any) -> str:
    """The text of a string, of a part, or of a list of parts."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict):
        return "" if content.get("thought") else string(content.get("text"))
    return "\n".join(filter(None, (text_of(p) for p in items(content) if not isinstance(p, list))))
