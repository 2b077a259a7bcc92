"""What the picker draws. Every line fits its width in terminal cells, and holds nothing that a terminal would obey."""

from collections.abc import Sequence

from prompt_toolkit.utils import get_cwidth

from heedful.cli._thread_views import Line, highlighted
from heedful.threads import Strand, printable
from heedful.threads.text import ago, relative

STYLES = {
    "dim": "dim",
    "id": "ansicyan",
    "heading": "bold",
    "match": "bold underline",
    "key": "bold",
    "chosen": "reverse",
    "problem": "ansiyellow",
    "active": "ansigreen",
    "paused": "ansiyellow",
    "parked": "ansiblue",
    "running": "ansimagenta",
    "completed": "dim",
    "dropped": "dim",
}
_JOINERS = dict.fromkeys([0x200D, 0xFE0E, 0xFE0F, *range(0x1F3FB, 0x1F400)])
"""Terminals disagree on the width of an emoji that holds these, and agree on that of its parts."""
_LEAST_TITLE = 28
_STATUS_CELLS, _MOST_NAME_CELLS = 9, 16


def row(thread: Strand, extras: Sequence[tuple[str, int]], words: Sequence[str], width: int, chosen: bool) -> Line:
    """One line of the list. Each of `extras` is a column with its width. The last go first when room is short."""
    status = "running" if thread.running else str(thread.status)
    label = "done" if status == "completed" else status + "?" * (thread.basis == "guess" and status != "running")
    line = [("> " if chosen else "  ", "key"), (fitted(label, _STATUS_CELLS), status)]
    room, tail = width - 2 - _STATUS_CELLS, ""
    for text, cells in extras:
        if room - cells - 2 < _LEAST_TITLE:
            break
        room, tail = room - cells - 2, f"{tail}  {fitted(text, cells)}"
    line += highlighted(fitted(thread.title, room), words, "" if thread.status.unfinished else "dim", "match")
    line.append((tail, "dim"))
    return [(text, "chosen match" if style == "match" else "chosen") for text, style in line] if chosen else line


def columns(threads: Sequence[Strand], projects: Sequence[str], now: float) -> list[list[tuple[str, int]]]:
    """The `extras` of each row: its project if `projects` are given, its age and its agent."""
    table = [
        *([projects] if projects else []),
        [ago(thread.time, now).removesuffix(" ago").removeprefix("just ") for thread in threads],
        [thread.last_agent for thread in threads],
    ]
    widths = [min(max(map(get_cwidth, column), default=0), _MOST_NAME_CELLS) for column in table]
    return [list(zip(texts, widths, strict=True)) for texts in zip(*table, strict=True)]


def preview(thread: Strand, root: str, words: Sequence[str], now: float, width: int, height: int) -> list[Line]:
    """The facts, then as much of each text as its share of the height allows."""
    facts = [thread.id, thread.note, ago(thread.time, now), thread.last_agent, thread.branch, *thread.pull_requests]
    lines: list[Line] = [[(text, "dim")] for text in wrapped(" · ".join(filter(None, facts)), width, 2)]
    texts = {
        "Still open": thread.open_followup,
        "Ask": thread.full,
        "The agent's last words": thread.reply,
        "Edited": ", ".join(relative("\n".join(thread.file_lines()), [root]).splitlines()),
    }
    sections = {name: text for name, text in texts.items() if text}
    gap = height - len(lines) >= 4 * len(sections)
    sections = dict(list(sections.items())[: max((height - len(lines)) // 2, 1)])
    room = height - len(lines) - (1 + gap) * len(sections)
    needs = {name: len(wrapped(text, width - 2, height)) for name, text in sections.items()}
    shares = {}
    for done, name in enumerate(sorted(needs, key=needs.__getitem__)):  # Long texts get what short ones leave.
        shares[name] = min(needs[name], max(room // (len(needs) - done), 1))
        room -= shares[name]
    for name, text in sections.items():
        lines += [*[Line()] * gap, [(fitted(name, width), "heading")]]
        lines += (highlighted(f"  {line}", words, "", "match") for line in wrapped(text, width - 2, shares[name]))
    return lines[:height]


def agents(thread: Strand, titles: Sequence[str], chosen: int, width: int, height: int) -> list[Line]:
    """The choice of an agent for a hand-off."""
    lines = [[(fitted(f"Hand off “{thread.title}” to", width), "heading")]]
    top = max(chosen - height + 2, 0)
    for at, title in list(enumerate(titles))[top:]:
        lines.append([(f"{'>' if at == chosen else ' '} {fitted(title, width - 2)}", "chosen" * (at == chosen))])
    return lines


def keys(hints: Sequence[tuple[str, str]], width: int) -> list[Line]:
    """Each key and what it does, on as many lines as that takes."""
    lines: list[Line] = []
    used = width
    for key, action in hints:
        if used + (cells := len(key) + len(action) + 1) > width:
            lines, used = [*lines, []], 0
        lines[-1] += [(key, "key"), (f" {action}  ", "dim")]
        used += cells + 2
    return lines


def fitted(text: str, cells: int) -> str:
    """The text on one line of exactly so many cells."""
    text = " ".join(_clean(text[: cells * 8]).split())
    if get_cwidth(text) > cells:
        text = text[: _fitting(text, cells - 1)] + "…" * (cells > 0)
    return text + " " * (cells - get_cwidth(text))


def wrapped(text: str, cells: int, most_lines: int) -> list[str]:
    """The text's first lines, broken between words where it can be. An ellipsis says that there is more."""
    lines: list[str] = []
    start = _clean(text[: 8 * max(cells, 1) * (most_lines + 1)]).expandtabs(2)
    for rest in map(str.rstrip, start.splitlines()):
        while rest and len(lines) <= most_lines:
            end = max(_fitting(rest, cells), 1)
            if end < len(rest) and (space := rest.rfind(" ", end // 2, end + 1)) > 0:
                end = space
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
    if len(lines) > most_lines > 0:
        last = lines[most_lines - 1]
        lines[most_lines - 1] = last[: _fitting(last, cells - 1)] + "…"
    return lines[:most_lines]


def _fitting(text: str, cells: int) -> int:
    """How many of its characters fit."""
    for at, character in enumerate(text):
        if (cells := cells - get_cwidth(character)) < 0:
            return at
    return len(text)


def _clean(text: str) -> str:
    return printable(text).translate(_JOINERS)
