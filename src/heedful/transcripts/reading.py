"""From one log to its threads, in a single pass with little memory."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from heedful.threads import BURST_PER_SESSION, Record
from heedful.threads.thread import Thread
from heedful.threads.weaving import Session
from heedful.transcripts.readers.log import Log, Row
from heedful.transcripts.sources import Source, Unreadable, open_log

MAX_ROW_BYTES = 32 << 20
"""A longer row is passed over. Only a tool's output gets that large."""

_WORTH_MSGSPEC_BYTES = 3 << 20
_bytes_parsed = 0


def read_session(
    source: Source, tail_bytes: int | None = None, *, numbered: bool = True
) -> tuple[list[Thread], list[Record], bool]:
    """A session's threads and facts, and whether its beginning was left unread."""
    seekable = source.agent in ("claude-code", "codex", "memcode") and not source.path.endswith(".zst")
    while seekable and tail_bytes and source.size > tail_bytes:
        log = _read(source, source.size - tail_bytes, numbered)
        session = Session(log.records)
        # The first thread of a tail may have lost its ask. The later ones were seen to begin.
        threads = sorted(session.threads(), key=lambda thread: thread.started)
        if len(threads) > 1 and log.seen >= BURST_PER_SESSION and threads[0].spoke < threads[1].started:
            return threads[1:], session.facts(), True
        tail_bytes *= 8
    session = Session(read_records(source))
    return session.threads(), session.facts(), False


def read_records(source: Source) -> list[Record]:
    log = _read(source, 0, True)
    if log.answered and not log.spoken:
        raise Unreadable("it holds an agent's work, but no prompt in a form that heedful knows")
    if not log.spoken and log.strange > log.known:
        raise Unreadable(f"its rows are not in a form that heedful knows for {source.agent}")
    return log.records


def _read(source: Source, start: int, numbered: bool) -> Log:
    log = Log(source)
    reader = import_module(f"heedful.transcripts.readers.{source.agent.replace('-', '_')}")
    if source.agent == "opencode":
        reader.read(log)
    else:
        with open_log(source.path) as file:
            if source.agent == "gemini" and (document := _document(file)):
                reader.read(log, [(1, document)])
            else:
                reader.read(log, _tail(file, start, numbered, log) if start else rows(file, log))
    log.finish()
    return log


def rows(file: IO[bytes], log: Log | None = None, first: int = 1) -> Iterator[tuple[int, Row]]:
    """Each JSON object in the file, with its line."""
    global _bytes_parsed
    decode = _decoder()
    for number, line in enumerate(iter(partial(file.readline, MAX_ROW_BYTES), b""), first):
        try:
            row = decode(line)
        except (ValueError, RecursionError):
            row = _loosely(line) if len(line) < MAX_ROW_BYTES else None
            if len(line) == MAX_ROW_BYTES:
                _skip_line(file, line)
        if decode is json.loads:
            _bytes_parsed += len(line)
            decode = _decoder()
        if type(row) is dict:
            yield number, row
        elif log and line.endswith(b"\n") and line.strip():  # A last line may just be half written.
            log.strange += 1


def _decoder() -> Callable[[bytes], Any]:
    """msgspec parses three times as fast, but a starting agent's few logs are read before it would have loaded."""
    if _bytes_parsed < _WORTH_MSGSPEC_BYTES:
        return json.loads
    import msgspec

    return msgspec.json.decode


def _skip_line(file: IO[bytes], start: bytes = b"?") -> None:
    while start and not start.endswith(b"\n"):
        start = file.readline(1 << 20)


def _loosely(text: bytes) -> Any:
    """JavaScript writes half an emoji as a lone surrogate, which strict JSON forbids. A power cut leaves NULs."""
    try:
        return json.loads(text.lstrip(b"\0").decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _tail(file: IO[bytes], start: int, numbered: bool, log: Log) -> Iterable[tuple[int, Row]]:
    header = list(islice(rows(file), 1)) if log.source.agent == "codex" else []
    file.seek(0 if numbered else start)
    skipped = 0
    while block := file.read(min(1 << 20, start - file.tell())):
        skipped += block.count(b"\n")
    _skip_line(file)
    tail = rows(file, log, skipped + 2)
    return chain(header, tail if numbered else ((0, row) for _, row in tail))


def _document(file: IO[bytes]) -> Row | None:
    """The whole file, if it is one indented JSON object, as Gemini CLI's older sessions are."""
    indented = file.readline(16).removeprefix(b"\xef\xbb\xbf").strip() == b"{"
    file.seek(0)
    if not indented:
        return None
    if not isinstance(document := _loosely(file.read()), dict):
        raise Unreadable("it is not valid JSON")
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
    with open_log(str(path)) as file:
        start = file.read(20)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unreadable("it is UTF-16; save it as UTF-8, as the agent wrote it")
    if start.startswith(b"SQLite format 3"):
        from heedful.transcripts.databases import opencode_sessions

        return opencode_sessions(str(path))
    if not start.strip():
        return []
    with open_log(str(path)) as file:
        indented = start.removeprefix(b"\xef\xbb\xbf").splitlines()[:1] == [b"{"]
        found = (agent for _, row in islice(rows(file), 200) for agent, fits in _SHAPES.items() if fits(row))
        agent = "gemini" if indented else next(found, None)
    if not agent:
        raise Unreadable("it is not a transcript of Claude Code, Codex, Gemini CLI, opencode or memcode")
    session = path.absolute().parent.name if agent == "memcode" else ""
    return [Source(agent, str(path), session, size=path.stat().st_size)]
