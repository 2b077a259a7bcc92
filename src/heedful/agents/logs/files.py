"""Finding and opening logs, and the little that must be read to tell whose they are and how old."""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH111, PTH116, PTH123
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BufferedReader
from itertools import islice
from typing import Any, NamedTuple

from heedful.agents.logs.rows import (
    Damage,
    Row,
    Unreadable,
    decoder_for,
    loosely,
    refuse_utf_16,
    rows,
    skip_line,
    table,
)

VERBATIM = "\\\\?\\"
"""On Windows, some paths are written with this before the drive."""
_PEEK_BYTES = (4096, 1 << 16, 1 << 20, 1 << 25)


class Source(NamedTuple):
    agent: str
    path: str
    session: str
    modified: float = 0.0
    size: int = 0
    """0 for a session in a database."""
    cwd: str = ""
    """The session's folder, if the log's path shows it. A folder that the rows name takes precedence."""
    revision: int = 0
    """A number that changes when the session may have, where its date and size would not show that."""


def folder_in(variable: str, default: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or default)


def entries(folder: str, problems: list[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(problem(folder, error))
        return []


def source(agent: str, path: str, session: str, cwd: str = "") -> Source:
    try:
        stat = os.stat(path)  # On Windows, a folder's entry lags behind a file that is open.
    except OSError:  # Reading it will say what is wrong.
        return Source(agent, path, session, float("inf"), -1, cwd)
    return Source(agent, path, session, stat.st_mtime, stat.st_size, cwd)


def source_if_there(agent: str, path: str, session: str, cwd: str = "") -> list[Source]:
    """The source for a log at a computed path, if it exists. A session with no prompt has no log."""
    found = source(agent, path, session, cwd)
    if found.size < 0:
        try:
            os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            pass
    return [found]


def dashed(path: str) -> str:
    """A path as JavaScript turns it into a folder's name, in lower case: a dash for each unit but A-Z and 0-9."""
    return "".join(c if c.isascii() and c.isalnum() else "--" if c > "\uffff" else "-" for c in path).lower()


def text_in(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def object_in(path: str) -> Row:
    """The JSON object in one of an agent's small files, or an empty one if the file is missing or damaged."""
    try:
        return table(json.loads(text_in(path)))
    except (OSError, ValueError, RecursionError):
        return {}


def open_log(path: str) -> BufferedReader:
    file = open(path, "rb", buffering=0)  # noqa: SIM115
    if not path.endswith(".zst"):
        return BufferedReader(file, 1 << 16)
    import zstandard

    return BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))


def read_errors(path: str) -> tuple[type[Exception], ...]:
    """What reading this log can raise."""
    if not path.endswith(".zst"):
        return OSError, Unreadable
    import zstandard

    return OSError, Unreadable, zstandard.ZstdError


def problem(path: object, error: Exception) -> str:
    """One line that names a file and why it could not be read."""
    return f"{path}: {getattr(error, 'strerror', None) or error}"


def rows_from(log: Source, damage: Damage, start: int, *, numbered: bool, header: bool) -> Iterator[tuple[int, Row]]:
    """The rows after the byte `start`, and with `header` the first row too. Unless `numbered`, lines are 0."""
    with open_log(log.path) as file:
        if not start:
            yield from rows(file, damage, decode=decoder_for(log.size))
            return
        yield from islice(rows(file, damage), header)
        file.seek(0 if numbered else start)
        skipped = 0
        while block := file.read(min(1 << 20, start - file.tell())):
            skipped += block.count(b"\n")
        skip_line(file)
        tail = rows(file, damage, skipped + 2, decode=decoder_for(log.size - start))
        yield from tail if numbered else ((0, row) for _, row in tail)


def document(file: BufferedReader) -> Row:
    """A log that is one JSON object."""
    try:
        whole = loosely(file.read())
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno} is not valid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise Unreadable("it nests too deeply, or a number in it is too long") from error
    if not isinstance(whole, dict):
        raise Unreadable("it is not a JSON object")
    return whole


def first_cwd(path: str, *, required: bool = False) -> tuple[str, bytes]:
    """The first folder that a log names, and the row that does, unparsed. With none, both are empty."""
    with open_log(path) if path.endswith(".zst") else open(path, "rb", buffering=0) as file:
        start = b""
        for size in _PEEK_BYTES:
            start += (more := file.read(size))
            if found := re.search(rb'"cwd": ?("(?:[^"\\\n]|\\.)*")', start):
                start += file.read(size) if start.find(b"\n", found.end()) < 0 else b""
                row = start[start.rfind(b"\n", 0, found.start()) + 1 :].partition(b"\n")[0].replace(b'": ', b'":')
                with suppress(ValueError):
                    return str(json.loads(found[1])).replace("\0", "").removeprefix(VERBATIM), row
            if not more:
                break
    refuse_utf_16(start)
    if required and b"\n" in start:
        raise Unreadable("no row says which folder it ran in")
    return "", b""


def last_stamp(log: Source, key: bytes) -> float:
    """The time after the last `key` in a log, unless the file's own date is earlier."""
    if log.path.endswith(".zst"):
        return log.modified
    with open(log.path, "rb", buffering=0) as file:
        for size in _PEEK_BYTES[:3]:
            file.seek(max(log.size - size, 0))
            end = file.read(size)
            if (at := end.rfind(key)) >= 0:
                stamp = end[at + len(key) : at + 64].lstrip(b' "').partition(b'"')[0]
                return min(seconds(stamp.decode(errors="replace")) or log.modified, log.modified)
    return log.modified


def seconds(stamp: Any) -> float:
    """Any agent's timestamp as seconds since the epoch, or 0."""
    try:
        if isinstance(stamp, str):
            moment = datetime.fromisoformat(stamp)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return float(stamp / 1000 if stamp > 1e11 else stamp) if 0 < stamp < 1e14 else 0.0
    except (ValueError, TypeError, OverflowError):
        return 0.0
