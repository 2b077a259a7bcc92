"""Threads for a person at a terminal. A line is a list of (text, style), so text is never read as markup."""

import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from heedful.threads import Objective, State, Status, Strand, printable
from heedful.threads.text import ago, counted, end_of, one_line

if TYPE_CHECKING:
    from heedful.transcripts.searching import Found

Line = list[tuple[str, str]]

_RECENT = 3
_LINE_CHARS = 100
_MATCH = "bold red"
_STYLES = {
    Status.ACTIVE: "bold green",
    Status.PAUSED: "yellow",
    Status.PARKED: "blue",
    Status.COMPLETED: "dim",
    Status.DROPPED: "dim",
}


def write(lines: Iterable[Line]) -> None:
    safe = [[(printable(text), style) for text, style in line] for line in lines]
    if not sys.stdout.isatty():  # Loading rich would take longer than all the rest.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows would turn most scripts into question marks.
        print("\n".join("".join(text for text, _ in line) for line in safe))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text("\n").join(Text.assemble(*line) for line in safe), soft_wrap=True)


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        print(f"heedful: cannot read {printable(problem)}", file=sys.stderr)


def listing(state: State, place: str, now: float, *, everything: bool) -> Iterator[Line]:
    running = [thread for thread in state.unfinished() if thread.running]
    unfinished = [thread for thread in state.unfinished() if not thread.running]
    left_behind = [thread for thread in state.completed if thread.uncommitted]
    closed = [thread for thread in state.threads if not thread.status.unfinished and thread not in left_behind]
    recent = closed if everything else closed[:_RECENT]
    if not (running or unfinished):
        yield [(_nothing_open(state, place), "bold")]
    sections = {
        "Unfinished": unfinished,
        "Running in another terminal": running,
        "Finished, with uncommitted changes": left_behind,
        "Closed" if everything else "Recently closed": recent,
    }
    for number, (heading, threads) in enumerate(pair for pair in sections.items() if pair[1]):
        if number or not (running or unfinished):
            yield []
        yield [(heading, "bold")]
        for thread in threads:
            yield from _entry(thread, now)
    if state.decisions:
        yield from ([], [("Objectives", "bold")], *([(f"  {one_line(title, 200)}", "")] for title in state.decisions))
    hint = (
        f"`heedful threads show {unfinished[0].id}` prints the whole ask, and how to resume it." if unfinished else ""
    )
    if footer := "\n".join(filter(None, [_beyond(state, len(closed) - len(recent)), hint])):
        yield from ([], [(footer, "dim")])


def projects(states: dict[str, State], now: float, *, everything: bool, unread: int) -> Iterator[Line]:
    shown = 0
    for root, state in states.items():
        if (threads := state.threads if everything else state.unfinished()) or state.beyond or state.faded:
            shown += 1
            yield [(root, "bold")]
            for thread in threads:
                yield from _entry(thread, now)
            if beyond := _beyond(state, len(state.threads) - len(threads)):
                yield [(f"  {beyond}", "dim")]
            yield []
    quiet = counted(len(states) - shown, "other project" if shown else "project")
    if unread:
        yield [(f"{counted(unread, 'log')} could not be read in full, so this list may be incomplete.", "yellow")]
    elif not states:
        yield [("No sessions of any coding agent were found.", "bold")]
    elif len(states) > shown:
        yield [(f"Nothing is unfinished in the latest work of {quiet}.", "dim")]


def hits(found: "Found", now: float, *, name_projects: bool) -> Iterator[Line]:
    for thread, root, matches in found.hits:
        yield [(f"  {thread.id}  ", "cyan"), *highlighted(thread.title, found.words, "", _MATCH)]
        facts = " · ".join(filter(None, [ago(thread.time, now), thread.agent, root * name_projects]))
        yield [(" " * 12, ""), _status(thread), (f" · {facts}", "dim")]
        for place, text in matches:
            shown = [("as above", "dim")] if text == thread.title else highlighted(text, found.words, "", _MATCH)
            yield [(f"{'':12}{place}: ", "dim"), *shown]
    if more := found.total - len(found.hits):
        yield from ([], [(f"…and {counted(more, 'more thread')}. Add a word, or --all.", "dim")])
    elif not found.total:
        yield [("No thread holds all of those words." if found.words[1:] else "No thread holds that word.", "bold")]


def highlighted(text: str, words: Sequence[str], style: str, of_words: str) -> Line:
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    parts = re.split(f"({pattern})", text, flags=re.IGNORECASE) if words else [text]
    return [(part, of_words if at % 2 else style) for at, part in enumerate(parts) if part]


def details(thread: Strand, command: str, now: float) -> Iterator[Line]:
    yield [(thread.id, "cyan"), ("  ", ""), _status(thread), (f"  {thread.note}", "")]
    where = [ago(thread.time, now), f"{thread.agent} session {thread.session}", f"line {thread.line}", thread.branch]
    yield [(" · ".join(filter(None, where)), "dim")]
    sections = {
        "Ask": thread.full.splitlines(),
        "Still open": thread.open_followup.splitlines(),
        "Follow-ups": [line for pair in zip(thread.aliases, thread.followups, strict=True) for line in _item(*pair)],
        "Evidence": [f"- {fact}" for fact in thread.evidence],
        "The agent's last words": [thread.reply] if thread.reply else [],
        "Edited": thread.file_lines(),
        "Pull request": list(thread.pull_requests),
        "Resume": [command] if command else [],
    }
    for heading, lines in sections.items():
        if lines:
            yield from ([], [(heading, "bold")], *([(f"  {line}", "")] for line in lines))


def _item(id_: str, text: str) -> list[str]:
    first, *rest = text.splitlines() or [""]
    return [f"{id_} - {first}", *(f"{'':11}{line}" for line in rest)]


def confirmation(thread: Strand, command: str = "") -> Iterator[Line]:
    yield [(thread.id, "cyan"), ("  ", ""), _status(thread), (f"  {thread.title}", "")]
    if command:
        yield [(command, "bold")]


def objectives(listed: list[Objective]) -> Iterator[Line]:
    for objective in listed:
        style = "green" if objective.status == "active" else "dim"
        yield [(objective.id, "cyan"), (f"  {objective.status:<6}  ", style), (one_line(objective.title, 2000), "")]
    if not listed:
        yield [("No objectives. `heedful objective add TITLE` makes one.", "")]


def _entry(thread: Strand, now: float) -> Iterator[Line]:
    yield [(f"  {thread.id}  ", "cyan"), (thread.title, "" if thread.status.unfinished else "dim")]
    facts = " · ".join(filter(None, [ago(thread.time, now), thread.agent, thread.note]))
    yield [(" " * 12, ""), _status(thread), (f" · {one_line(facts, 300)}", "dim")]
    if thread.pull_requests:
        yield [(f"{'':12}pull request: ", "dim"), (thread.pull_requests[-1], "")]
    if thread.open_followup:
        yield [(f"{'':12}left: ", "dim"), (one_line(thread.left, _LINE_CHARS), "")]
    # A guess's note already quotes the reply.
    if thread.status.unfinished and thread.reply and thread.reply[-20:] not in thread.note:
        yield [(f"{'':12}agent: {end_of(thread.reply, _LINE_CHARS)}", "dim")]


def _status(thread: Strand) -> tuple[str, str]:
    if thread.running:
        return "running", "magenta"
    return thread.status + " (a guess)" * (thread.basis == "guess" and thread.status.unfinished), _STYLES[thread.status]


def _nothing_open(state: State, place: str) -> str:
    if state.problems:
        return f"{counted(len(state.problems), 'log')} could not be read in full, so heedful cannot tell what is open."
    if state.older or state.faded:
        return "Nothing is unfinished in the latest stretch of work."
    if state.threads:
        return "Nothing is unfinished."
    return f"No coding agent's asks were found in {place}."


def _beyond(state: State, hidden: int) -> str:
    closed = hidden + state.elided - state.elided_unfinished
    counts = {"older unfinished thread": state.elided_unfinished, "closed thread": closed}
    left_out = " and ".join(counted(number, noun) for noun, number in counts.items() if number)
    sentences = [f"…and {left_out}."] * bool(left_out)
    if state.older and not state.beyond:
        sentences.append("Older sessions lie beyond this stretch of work.")
    sentences += state.out_of_view()
    return " ".join([*sentences, "--all lists everything."]) if sentences else ""
