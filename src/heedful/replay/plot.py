"""The attention timeline, as SVG: for each policy, which chat every model call was spent on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from heedful.chat.markup import tag, text
from heedful.replay.meter import Log, ModelCall, figures
from heedful.replay.report import seconds
from heedful.replay.trace import Trace
from heedful.threads.text import one_line, span

ROWS = 18
ROW_PX = 13
CLOSE_UP_S = 180
WIDTH_PX = 1280
LABEL_CHARACTERS = 20
MOST_TICKS = 10
# A unit, its seconds, and how many of it may lie between two ticks.
_TICKS = (
    ("s", 1, (1, 5, 30, 60)),
    ("min", 60, (5, 15, 30)),
    ("h", 3600, (1, 3, 6)),
    ("d", 86_400, (1, 7, 30, 100, 365, 3650, 36_500, 365_000)),
)

# Marks are painted in this order. Colour-blind readers can tell these colours apart.
_LEGEND = {
    "switching": ("#cc79a7", "a call that only switches"),
    "chatter": ("#b4bcc6", "reads chatter"),
    "mixed": ("#e69f00", "mixes chats"),
    "asked": ("#0072b2", "answers"),
    "wait": ("#1a1a1a", "someone waits for a reply"),
}


@dataclass(frozen=True, slots=True)
class _Pane:
    left: float
    width: float
    since: float
    span_s: float

    def x(self, at: float) -> float:
        return round(self.left + self.width * min(max((at - self.since) / self.span_s, 0), 1), 1)

    def holds(self, start: float, end: float) -> bool:
        return end > self.since and start < self.since + self.span_s


def timeline(trace: Trace, logs: Mapping[str, Log]) -> str:
    labels, row_of = _rows(trace)
    arrived_at = next(iter(logs.values())).arrived_at
    end = max([1.0, *(log.calls[-1].ended_at for log in logs.values() if log.calls)])
    asks = [at for at, message in zip(arrived_at, trace.messages, strict=True) if message.addressed]
    [(busiest, _)] = Counter(at // CLOSE_UP_S for at in asks or arrived_at).most_common(1)
    whole, close = _Pane(160, 620, 0, end), _Pane(810, 450, busiest * CLOSE_UP_S, CLOSE_UP_S)

    height = len(labels) * ROW_PX
    parts = [*_legend(), _words(whole.left, 62, "The whole trace", fill="#555")]
    parts.append(_words(close.left, 62, f"Its busiest {span(CLOSE_UP_S)} (framed at left)", fill="#555"))
    top = 96
    for name, log in logs.items():
        found = figures(trace, log)
        summary = f"{found.model_calls:,} model calls, p95 wait {seconds(found.wait_p95_s)}"
        panel = [
            _words(20, -9, name, **{"font-size": 14, "font-weight": "bold"}),
            _words(whole.left, -9, f"{summary}, {found.mixed_turns:,} mixed turns", **{"font-size": 12}),
        ]
        for row, label in enumerate(labels):
            panel.append(_words(whole.left - 6, row * ROW_PX + 10, label, **{"text-anchor": "end", "font-size": 10}))
        for pane in whole, close:
            panel += [*_grid(pane, len(labels)), *_marks(pane, trace, log, row_of)]
        left, right = whole.x(close.since), whole.x(close.since + CLOSE_UP_S)
        panel.append(tag("path", d=f"M{left} -2H{right}V{height + 2}H{left}z", fill="none", stroke="#555"))
        parts.append(tag("g", panel, transform=f"translate(0 {top})"))
        top += height + 54
    size = {"width": WIDTH_PX, "height": top - 24}
    page = [tag("title", "Attention timeline"), tag("rect", **size, fill="white"), *parts]
    font = {"font-family": "sans-serif", "font-size": 11}
    return tag("svg", page, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH_PX} {top - 24}", **size, **font)


def _rows(trace: Trace) -> tuple[list[str], dict[str | None, int]]:
    """The busiest chats have a row each, and the rest share one. The last row, None's, is for calls that show none."""
    ranked = [chat for chat, _ in Counter(message.chat for message in trace.messages).most_common()]
    chats = trace.chats
    labels = [one_line(chats[chat].title, LABEL_CHARACTERS) for chat in ranked[:ROWS]]
    if len(ranked) > ROWS:
        labels[-1] = f"{len(ranked) - ROWS + 1:,} other chats"
    row_of: dict[str | None, int] = {chat: min(row, ROWS - 1) for row, chat in enumerate(ranked)}
    return [*labels, "(no chat)"], row_of | {None: len(labels)}


def _legend() -> Iterator[str]:
    yield _words(20, 30, "Where each model call went (simulated)", **{"font-size": 16, "font-weight": "bold"})
    x = 560
    for kind, (colour, meaning) in _LEGEND.items():
        yield tag(
            "rect", x=x, y=25 if kind == "wait" else 21, width=14, height=2 if kind == "wait" else 10, fill=colour
        )
        yield _words(x + 19, 30, meaning)
        x += 40 + 6 * len(meaning)


def _grid(pane: _Pane, rows: int) -> Iterator[str]:
    for row in range(0, rows, 2):
        yield tag("rect", x=pane.left, y=row * ROW_PX, width=pane.width, height=ROW_PX, fill="#f4f5f7")
    unit, size, step = next(
        (unit, size, step) for unit, size, steps in _TICKS for step in steps if pane.span_s <= MOST_TICKS * step * size
    )
    for count in range(0, int(pane.span_s / size) + 1, step):
        x, label = pane.x(pane.since + count * size), f"{count} {unit}"
        yield tag("path", d=f"M{x} 0V{rows * ROW_PX + 3}", stroke="#dde0e4")
        yield _words(x, rows * ROW_PX + 14, label, fill="#555", **{"text-anchor": "middle", "font-size": 10})


def _marks(pane: _Pane, trace: Trace, log: Log, row_of: Mapping[str | None, int]) -> Iterator[str]:
    """Marks that fall on the same spot are drawn once, so the file's size does not grow with the trace."""
    spots: defaultdict[str, set[tuple[int, float, float]]] = defaultdict(set)
    wide = pane.span_s <= pane.width

    def mark(kind: str, chat: str | None, start: float, end: float) -> None:
        if pane.holds(start, end):
            left, right = pane.x(start), pane.x(end)
            x, width = (left, right - left - 0.6) if wide else (round(left * 2) / 2, round(right - left))
            spots[kind].add((row_of[chat], x, max(width, 0.5)))

    for call in log.calls:
        for chat in call.chats or [None]:
            mark(_kind(call), chat, call.started_at, call.ended_at)
    for index, answered_at in log.answered_at.items() if wide else ():
        mark("wait", trace.messages[index].chat, log.arrived_at[index], answered_at)
    for kind, (colour, _) in _LEGEND.items():
        offset, height = (5.5, 2) if kind == "wait" else (1.5, ROW_PX - 3)
        boxes = (f"M{x} {row * ROW_PX + offset}h{w:.1f}v{height}h-{w:.1f}z" for row, x, w in sorted(spots[kind]))
        if path := "".join(boxes):
            yield tag("path", d=path, fill=colour)


def _kind(call: ModelCall) -> str:
    return "mixed" if len(call.chats) > 1 else "asked" if call.asked else "chatter" if call.chats else "switching"


def _words(x: float, y: float, words: str, **style: object) -> str:
    return tag("text", text(words), x=x, y=y, **style)
