"""Putting a person's text, and a few figures, into a line."""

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


def title_of(ask: str) -> str:
    first, _, rest = ask.strip().partition("\n")
    if first.rstrip().endswith((":", "：")):  # Such a line only announces the next.
        first += " " + rest.lstrip("\r\n #").partition("\n")[0]
    return one_line(first, TITLE_CHARS)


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
