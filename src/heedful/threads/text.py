"""Putting a person's text, and a few figures, into a line."""

from collections.abc import Iterable
from datetime import UTC, datetime
from os import sep

TITLE_CHARS = 100

_UNSAFE = dict.fromkeys(
    [*range(9), *range(11, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], "\ufffd"
)


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey, or that would reorder the line around it."""
    return text.replace("\r\n", "\n").translate(_UNSAFE).encode(errors="replace").decode()


def one_line(text: str, chars: int) -> str:
    line = " ".join(text[: chars * 8].split())
    return line if len(line) <= chars else line[: chars - 1].rstrip() + "…"


def end_of(text: str, chars: int) -> str:
    """The end of a text on one line, from the start of a word."""
    line = " ".join(text[-chars * 8 :].split())
    end = line[1 - chars :]
    return line if len(line) <= chars else "…" + end[end.find(" ", 0, 20) + 1 :]


def title_of(ask: str) -> str:
    title, *rest = ask[: TITLE_CHARS * 8].strip().splitlines() or [""]
    last = title = title.rstrip()
    for line in map(str.strip, rest):
        if last.endswith((":", "：")):  # Such a line only announces the next.
            if not (line := line.lstrip("# ")):
                continue
        elif not _runs_on(last, line):
            break
        title, last = f"{title} {line}", line
    return one_line(title, TITLE_CHARS)


def _runs_on(line: str, following: str) -> bool:
    """Whether a line was broken only because it was full."""
    if not following or line.endswith(tuple(".!?。！？")) or line.startswith("#") or following[0] in "-*#>|`{<":
        return False
    is_item = following.partition(" ")[0].rstrip(".)").isdigit() and following.partition(" ")[0][-1] in ".)"
    return not is_item and (following[0].islower() or line.endswith(",") or len(line.encode(errors="replace")) >= 60)


def relative(paths: str, folders: Iterable[str]) -> str:
    """Paths, one a line, without these folders at their start."""
    paths = f"\n{paths}"
    for folder in sorted(folders, key=len, reverse=True):  # One may lie inside another.
        paths = paths.replace(f"\n{folder}{sep}", "\n")
    return paths[1:]


def repeats(text: str, earlier: str) -> bool:
    """Whether a text is the earlier one again, perhaps with more after it."""
    if text[:8].casefold()[: len(earlier)] != earlier[:8].casefold():
        return False
    text, earlier = text.casefold(), earlier.casefold().rstrip(".!。")
    follows = text[len(earlier) : len(earlier) + 1]
    return text.startswith(earlier) and not (follows.isascii() and (follows.isalnum() or follows == "_"))


def span(seconds: float) -> str:
    """A length of time, in the largest unit that rounding does not distort."""
    for unit, size in ("d", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size or seconds == size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(then: float, now: float) -> str:
    """How long ago something was. If it is not known what time it is now, its date."""
    if not 0 < then < 1e11:
        return ""
    if not now:
        return f"{datetime.fromtimestamp(then, UTC):%Y-%m-%d %H:%M} UTC"
    return f"{span(now - then)} ago" if now - then >= 60 else "just now"
