"""Where to cut a long text. The same text always splits the same way, so a restart can go on from any part."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

Size = Callable[[str], int]
"""A text's length as a platform counts it. It is never less than `len`, and never falls as the text grows."""

_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_BLANK_LINES = re.compile(r"\s*\n")


def break_at(text: str, start: int, limit: int, unbroken: Sequence[tuple[int, int]] = ()) -> int:
    """The best end, at or before `limit`, for the part that begins at `start`. It avoids the `unbroken` spans."""
    if len(text) <= limit:
        return len(text)
    for first, last in unbroken:
        if start < first < limit < last:
            limit = first
    searches = [(mark, (start + limit) // 2) for mark in _BREAKS] + [("\n", start), (" ", start)]
    for mark, earliest in searches:
        latest = limit
        while (at := text.rfind(mark, earliest, latest)) >= 0:
            inside = [first for first, last in unbroken if first < at + len(mark) < last]
            if not inside:
                return at + len(mark)
            latest = max(0, min(inside))
    return limit


def past_blank_lines(text: str, start: int, most: int) -> int:
    return blank.end() if (blank := _BLANK_LINES.match(text, start, start + most)) else start


def reach(text: str, start: int, most: int, size: Size) -> int:
    """The furthest end for a part of this size. It takes at least one character."""
    ends = range(start + 1, min(len(text), start + most) + 1)
    if size(text[start : start + len(ends)]) <= most:
        return start + max(1, len(ends))
    return start + max(1, bisect_right(ends, most, key=lambda end: size(text[start:end])))


def ellipsized(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def split_text(text: str, most: int, size: Size) -> list[str]:
    parts, start = [], 0
    while (start := past_blank_lines(text, start, most)) < len(text):
        end = break_at(text, start, reach(text, start, most, size))
        if piece := text[start:end].rstrip():
            parts.append(piece)
        start = end
    return parts
