"""heedful replay: simulate a day of chat under four attention policies."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from heedful.errors import HeedfulError
from heedful.replay.bill import PRICE_USD

N = TypeVar("N", int, float)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE", help="a JSON Lines trace, or Telegram Desktop's result.json or its folder")
    add("--json", action="store_true", help="print the figures as JSON")
    add(
        "--plot", type=Path, nargs="?", const=Path("replay.svg"), metavar="FILE.svg", help="draw the attention timeline"
    )
    add("--speed", type=_between(0.1, 1000.0), default=1, metavar="N", help="make messages come N times as fast")
    add("--private", action="store_true", help="give each chat a circle of its own")
    add("--lanes", type=_between(1, 1000), default=1, metavar="N", help="let N circles have turns at once (default: 1)")
    add("--call-s", type=_between(0.1, 600.0), default=3, metavar="S", help="seconds for a model call (default: 3)")
    add(
        "--price",
        type=_between(0.001, 1000.0),
        default=PRICE_USD,
        metavar="USD",
        help="the price of a million input tokens (default: %(default)g)",
    )
    add("--chat", action="append", default=[], metavar="NAME", help="replay only this chat, by name or id; repeatable")
    add("--days", type=_between(0.001, 100_000.0), metavar="N", help="replay only the last N days")
    add(
        "--bot",
        action="append",
        default=[],
        metavar="WHO",
        help="who plays the bot in a Telegram export: a @username, display name or user id; repeatable",
    )


def _between(low: N, high: N) -> Callable[[str], N]:
    def number(word: str) -> N:
        value = type(low)(word)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help and shell completion do not load the whole bot.
    from rich.console import Console
    from rich.progress import Progress

    from heedful.replay import files, plot, report
    from heedful.replay.comparison import compare
    from heedful.replay.meter import figures
    from heedful.replay.simulation import POLICIES, Setup

    if args.plot and args.plot.suffix.lower() != ".svg":
        raise HeedfulError(f"the plot is an SVG, so name it {args.plot.stem or 'replay'}.svg")
    if args.plot and not args.plot.parent.is_dir():
        raise HeedfulError(f"cannot write {args.plot}: there is no folder {args.plot.parent}")
    trace = files.load(args.trace, bot=args.bot, chats=args.chat, days=args.days)
    setup = Setup(args.speed, args.lanes, args.private, args.call_s)
    notes = list(trace.notes)
    if not any(message.addressed for message in trace.messages):
        notes.append("No message is addressed to the bot, so there is no wait to measure.")
    if setup.lanes > 1 and not setup.private:
        notes.append("A circle has one turn at a time, so --lanes changes nothing without --private.")
    if setup.private:
        notes.append("claudir has no circles, so it keeps one mind for all chats.")
    for note in notes:
        print(note, file=sys.stderr)

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        tasks = {name: bar.add_task(name, total=1) for name in POLICIES}
        logs = compare(trace, setup, lambda name, part: bar.update(tasks[name], completed=part))

    policies = {name: figures(trace, log, args.price) for name, log in logs.items()}
    if args.json:
        print(json.dumps(report.as_json(trace, setup, args.price, policies), indent=2))
    else:
        print(*report.as_text(trace, setup, args.price, policies), sep="\n")
    if args.plot:
        try:
            args.plot.write_text(plot.timeline(trace, logs), encoding="utf-8")
        except OSError as error:
            raise HeedfulError(f"cannot write {args.plot}: {error.strerror}") from None
        print(f"The timeline is in {args.plot}.", file=sys.stderr)
