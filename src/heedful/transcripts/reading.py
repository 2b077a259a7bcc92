"""From one log to its threads, in a single pass with little memory."""

import codecs
import json
from collections.abc import Callable
from importlib import import_module
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from heedful.threads import BURST_PER_SESSION
from heedful.threads.facts import Session
from heedful.threads.weaving import weave
from heedful.transcripts.journal import Journal
from heedful.transcripts.readers.log import Log, Rows
from heedful.transcripts.rows import Damage, Row, Unreadable, decoder_for, loosely, rows, skip_line
from heedful.transcripts.sources import Reading, Source, open_log, opencode_sessions


class Opened(NamedTuple):
    session: Session
    problem: str
    provider: str
    model: str


def read_session(source: Source, said: Journal, tail_bytes: int | None = None, *, numbered: bool = True) -> Reading:
    seekable = source.agent in ("claude-code", "codex", "memcode") and not source.path.endswith(".zst")
    while seekable and tail_bytes and source.size > tail_bytes:
        log = _read(source, source.size - tail_bytes, numbered)
        problem = log.damage.problem(source.path, numbered=numbered)
        reading = _woven(Opened(Session(log.records), problem, log.provider, log.model), said)
        # The first thread of a tail may have lost its ask. The later ones were seen to begin.
        threads = sorted(reading.threads, key=lambda thread: thread.started)
        if len(threads) > 1 and log.seen >= BURST_PER_SESSION and threads[0].spoke < threads[1].started:
            return reading._replace(threads=threads[1:], cut=True)
        tail_bytes *= 8
    return _woven(open_session(source), said)


def open_session(source: Source) -> Opened:
    log = _read(source, 0, True)
    problem = log.damage.problem(source.path)
    if not log.spoken and not problem:
        if log.answered:
            raise Unreadable("it holds an agent's work, but no prompt in a form that heedful knows")
        if log.strange > log.known:
            raise Unreadable(f"its rows are not in a form that heedful knows for {source.agent}")
    return Opened(Session(log.records), problem, log.provider, log.model)


def _woven(opened: Opened, said: Journal) -> Reading:
    turns, rulings = opened.session.turns(), said.rulings
    return Reading(
        *weave(opened.session, rulings),
        ids=[turn.id for turn in turns],
        unjudged=not all(map(rulings.current, turns)),
        time=turns[-1].time if turns else 0.0,
        problem=opened.problem,
        provider=opened.provider,
        model=opened.model,
    )


def _read(source: Source, start: int, numbered: bool) -> Log:
    log = Log(source)
    reader = import_module(f"heedful.transcripts.readers.{source.agent.replace('-', '_')}")
    if source.agent == "opencode":
        reader.read(log)
    else:
        with open_log(source.path) as file:
            if source.agent == "gemini" and _is_indented(file):
                reader.read(log, [(1, _document(file))])
            elif start:
                reader.read(log, _tail(file, start, numbered, log))
            else:
                reader.read(log, rows(file, log.damage, decode=decoder_for(source.size)))
    log.finish()
    return log


def _tail(file: BufferedReader, start: int, numbered: bool, log: Log) -> Rows:
    header = list(islice(rows(file, log.damage), 1)) if log.source.agent == "codex" else []
    file.seek(0 if numbered else start)
    skipped = 0
    while block := file.read(min(1 << 20, start - file.tell())):
        skipped += block.count(b"\n")
    skip_line(file)
    tail = rows(file, log.damage, skipped + 2, decode=decoder_for(log.source.size - start))
    return chain(header, tail if numbered else ((0, row) for _, row in tail))


def _is_indented(file: BufferedReader) -> bool:
    """Whether the file is one indented JSON object, as Gemini CLI's older sessions are."""
    return file.peek(16)[:16].removeprefix(codecs.BOM_UTF8).splitlines()[:1] == [b"{"]


def _document(file: BufferedReader) -> Row:
    try:
        document: Row = loosely(file.read())
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno} is not valid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise Unreadable("it nests too deeply, or a number in it is too long") from error
    return document


_SHAPES: dict[str, Callable[[Row], bool]] = {
    "codex": lambda row: "payload" in row and "type" in row,
    "memcode": lambda row: "kind" in row and "ts" in row,
    "gemini": lambda row: "$set" in row or ("type" not in row and not row.keys().isdisjoint(("sessionId", "messages"))),
    "claude-code": lambda row: "type" in row and not row.keys().isdisjoint(("message", "sessionId", "leafUuid")),
}


def identify(path: Path) -> list[Source]:
    """The sessions in a file of any agent's."""
    if path.is_fifo():
        raise Unreadable("it is a pipe, and a transcript must be a file")
    damage = Damage()
    with open_log(str(path)) as file:
        start = file.peek(20)
        if start.startswith(b"SQLite format 3"):
            return opencode_sessions(str(path))
        if not start.strip():
            return []
        found = (agent for _, row in islice(rows(file, damage), 200) for agent, fits in _SHAPES.items() if fits(row))
        agent = "gemini" if _is_indented(file) else next(found, None)
    if not agent:
        cause = ": it does not hold one JSON object a line" if damage.count or b"\n" not in start else ""
        raise Unreadable(f"it is not a transcript of Claude Code, Codex, Gemini CLI, opencode or memcode{cause}")
    session = path.absolute().parent.name if agent == "memcode" else ""
    return [Source(agent, str(path), session, size=path.stat().st_size)]
