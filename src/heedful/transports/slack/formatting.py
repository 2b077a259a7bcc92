"""A reply as Slack's messages. No I/O.

Each message has two forms. People see a rich text block, which Slack does not parse, so `__init__` stays whole and no
text can ping a channel. Notifications and search use `text`, which is in Slack's markup, with its three signs escaped.
"""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from heedful.chat.messages import Button, clean
from heedful.transports.slack.layout import Run, runs_of
from heedful.transports.splitting import break_at, ellipsized, past_blank_lines, split_text

MOST = 4000
"""Slack cuts a longer text into several messages, wherever it falls, and refuses a longer edit."""
LABEL_CHARACTERS = 75

_MARKS = {"code": "`", "strike": "~", "italic": "_", "bold": "*"}
_SPECIAL = re.compile(
    r"<@([UW][A-Z0-9]{2,20})>|<#([CG][A-Z0-9]{2,20})>|(?<!\S):([a-z][a-z0-9_+-]{1,40}|[+-]1):(?![\w:])"
)


class Part(NamedTuple):
    text: str
    runs: tuple[Run, ...]
    plain: bool


@functools.lru_cache(maxsize=64)
def parts_of(text: str, form: str) -> list[Part]:
    text = clean(text)
    if form != "markdown":
        return [
            Part(_escaped(piece), (Run(piece),), True) for piece in split_text(text, MOST, lambda t: len(_escaped(t)))
        ]
    return [Part(_markup(runs), runs, False) for runs in _split(runs_of(text))]


def blocks(part: Part, buttons: Sequence[Button]) -> list[dict[str, Any]]:
    sections = [
        {"type": f"rich_text_{kind}", "elements": [each for run in runs for each in _elements(run, part.plain)]}
        for kind, runs in groupby(part.runs, lambda run: run.kind)
    ]
    actions = [
        {"type": "button", "action_id": f"button{n}", "text": _label(button.label), "value": button.data}
        for n, button in enumerate(buttons)
    ]
    return [{"type": "rich_text", "elements": sections}, *[{"type": "actions", "elements": actions}] * bool(actions)]


def _label(words: str) -> dict[str, str]:
    return {"type": "plain_text", "text": ellipsized(words, LABEL_CHARACTERS)}


def _split(runs: list[Run]) -> Iterator[tuple[Run, ...]]:
    # A link with an address too long for a message is written out, so that it can be cut.
    runs = [
        Run(run.url if run.text == run.url else f"{run.text} ({run.url})", run.kind)
        if run.url and len(_escaped(run.url)) > MOST // 2
        else run
        for run in runs
    ]
    text, starts = "".join(run.text for run in runs), [0, *accumulate(len(run.text) for run in runs)]

    def between(start: int, end: int) -> tuple[Run, ...]:
        indexes = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        return tuple(runs[n]._replace(text=text[max(start, starts[n]) : min(end, starts[n + 1])]) for n in indexes)

    start = 0
    while (start := past_blank_lines(text, start, MOST)) < len(text):
        ends = range(start + 1, min(len(text), start + MOST) + 1)
        fits = len(ends)
        if len(_markup(between(start, ends[-1]))) > MOST:
            fits = bisect_right(ends, MOST, key=lambda end: len(_markup(between(start, end))))
        limit = start + max(1, fits)
        last = bisect_right(starts, limit, hi=len(runs)) - 1
        # Code or a link that would fit in the next message is not cut.
        whole = (runs[last].url or runs[last].kind == "preformatted") and len(_markup(runs[last : last + 1])) <= MOST
        end = starts[last] if whole and start < starts[last] and limit < len(text) else break_at(text, start, limit)
        if size := len(text[start:end].rstrip()):
            yield between(start, start + size)
        start = end


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _markup(runs: Sequence[Run]) -> str:
    pieces = []
    for kind, group in groupby(runs, lambda run: run.kind):
        words = "".join(map(_marked, group))
        if kind == "preformatted":
            words = f"```\n{words}\n```"
        pieces.append("\n".join(f"> {line}" for line in words.split("\n")) if kind == "quote" else words)
    return "\n".join(pieces)


def _marked(run: Run) -> str:
    words = _escaped(run.text)
    if run.url:
        url = _escaped(run.url).replace("|", "%7C")
        words = f"<{url}>" if run.text == run.url else f"<{url}|{words}>"
    elif run.kind != "preformatted" and "code" not in run.styles:
        words = re.sub(r"&lt;(@[UW][A-Z0-9]{2,20}|#[CG][A-Z0-9]{2,20})&gt;", r"<\1>", words)
    if marks := "".join(mark for style, mark in _MARKS.items() if style in run.styles):
        # A mark counts only if it touches the words.
        return re.sub(r"\S(?:.*\S)?", lambda found: f"{marks[::-1]}{found[0]}{marks}", words)
    return words


def _elements(run: Run, plain: bool) -> Iterator[dict[str, Any]]:
    style = {"style": dict.fromkeys(sorted(run.styles), True)} if run.styles else {}

    def texts(words: str) -> list[dict[str, Any]]:
        # Whatever reads the block as markup after all, such as a bridge, must not find `<!channel>` in it.
        return [{"type": "text", "text": piece, **style} for piece in re.split("(?<=<)(?=!)", words) if piece]

    if run.url:
        yield {"type": "link", "url": run.url, "text": run.text.replace("<!", "<\u200b!"), **style}
        return
    start, literal = 0, plain or run.kind == "preformatted" or "code" in run.styles
    for found in () if literal else _SPECIAL.finditer(run.text):
        yield from texts(run.text[start : found.start()])
        kind, name = [("user", "user_id"), ("channel", "channel_id"), ("emoji", "name")][(found.lastindex or 1) - 1]
        yield {"type": kind, name: found[found.lastindex or 1]}
        start = found.end()
    yield from texts(run.text[start:])
