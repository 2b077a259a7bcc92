"""Where each agent keeps its sessions, and the little that must be read to tell whose they are."""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH111, PTH113, PTH116, PTH118, PTH123
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BufferedReader
from typing import Any, NamedTuple

from heedful.threads import Record
from heedful.threads.thread import Thread
from heedful.transcripts.projects import Project, inside
from heedful.transcripts.rows import Unreadable, refuse_utf_16

VERBATIM = "\\\\?\\"
"""On Windows, Codex writes some paths with this before the drive."""
_SETTLED_S = 86_400
_FOLDER_NAME_CHARS = 200
_SUBAGENT = (b'"source":{"subagent"', b'"source":{"internal"')
_HEADLESS = (b'"entrypoint":"sdk-', b'"source":"exec"', b'"source":"mcp"', b'"originator":"codex_exec"')
_PEEK_BYTES = (4096, 1 << 16, 1 << 20, 1 << 25)


class Source(NamedTuple):
    agent: str
    path: str
    session: str
    modified: float = 0.0
    size: int = 0
    cwd: str = ""
    """Known if the place of the log tells. For Claude Code, only a guess that the rows outrank."""


class Reading(NamedTuple):
    """What one session's log comes to."""

    threads: list[Thread]
    facts: list[Record]
    ids: list[str]
    """Of its messages."""
    unjudged: bool
    time: float
    problem: str
    """Names the rows that were passed over, if there were any."""
    provider: str
    model: str
    cut: bool = False
    """Whether the beginning was left unread."""


def find(project: Project | None, problems: list[str]) -> list[Source]:
    """Every session in the agents' own folders that may be the project's, or with no project, all of them."""
    return [
        source for finder in (claude_code_sessions, _codex, _gemini, _opencode) for source in finder(project, problems)
    ]


def claude_home() -> str:
    return _folder("CLAUDE_CONFIG_DIR", "~/.claude")


def codex_home() -> str:
    return _folder("CODEX_HOME", "~/.codex")


def gemini_home() -> str:
    return os.path.join(_folder("GEMINI_CLI_HOME", "~"), ".gemini")


def opencode_config() -> str:
    return os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "opencode")


def _folder(variable: str, default: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or default)


def _entries(folder: str, problems: list[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(problem(folder, error))
        return []


def _source(agent: str, entry: os.DirEntry[str], session: str, cwd: str = "") -> Source:
    try:
        stat = os.stat(entry.path)  # On Windows, the entry's own lags behind a file that is open.
    except OSError:  # Reading it will say what is wrong.
        return Source(agent, entry.path, session, float("inf"), -1, cwd)
    return Source(agent, entry.path, session, stat.st_mtime, stat.st_size, cwd)


def claude_code_sessions(project: Project | None, problems: list[str]) -> Iterator[Source]:
    checkouts = {claude_name(path): path for path in (*project.former, *project.checkouts)} if project else {"": ""}
    chosen = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    for folder in _entries(os.path.join(claude_home(), "projects"), problems):
        name = folder.name.lower()  # On Windows, a drive's letter comes in either case.
        # Claude Code's own names begin with the path's first separator, or a drive. Any other was chosen by the user.
        if name.startswith(tuple(checkouts)) or folder.name == chosen or "-" not in name[:2]:
            for entry in _entries(folder.path, problems):
                if entry.name.endswith(".jsonl") and not entry.name.startswith("agent-"):
                    yield _source("claude-code", entry, entry.name[:-6], checkouts.get(name, ""))


def claude_name(folder: str) -> str:
    units = unicodedata.normalize("NFC", folder)
    name = "".join(c if c.isascii() and c.isalnum() else "--" if c > "\uffff" else "-" for c in units)
    return name[:_FOLDER_NAME_CHARS].lower()


def _codex(project: Project | None, problems: list[str]) -> Iterator[Source]:
    newest: dict[str, os.DirEntry[str]] = {}
    for entry in codex_rollouts(problems):
        # rollout-TIME-THREAD[_ROLLOUT].jsonl[.zst]: a reverted thread goes on in a later file, and a plain file wins.
        thread = entry.name[28:].partition(".")[0].partition("_")[0] or entry.name
        rival = newest.get(thread)
        if not rival or _codex_rank(entry.name) > _codex_rank(rival.name):
            newest[thread] = entry
    return (_source("codex", entry, thread) for thread, entry in newest.items())


def _codex_rank(name: str) -> tuple[bool, str, bool]:
    return "_" in name, name.removesuffix(".zst"), name.endswith(".jsonl")


def codex_rollouts(problems: list[str]) -> Iterator[os.DirEntry[str]]:
    folders = [os.path.join(codex_home(), name) for name in ("sessions", "archived_sessions")]
    while folders:
        for entry in _entries(folders.pop(), problems):
            if entry.name.endswith((".jsonl", ".jsonl.zst")):
                yield entry
            elif entry.name.isdigit():
                folders.append(entry.path)


def _gemini(project: Project | None, problems: list[str]) -> Iterator[Source]:
    # Under the macOS sandbox, it may write only in the cache.
    for base in (gemini_home(), os.path.join(_folder("GEMINI_CLI_HOME", "~"), ".cache", ".gemini")):
        yield from _gemini_in(base, project, problems)


def _gemini_in(base: str, project: Project | None, problems: list[str]) -> Iterator[Source]:
    if not (folders := _entries(os.path.join(base, "tmp"), problems)):
        return
    roots = {}
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        roots = {
            slug: root for root, slug in json.loads(_text(os.path.join(base, "projects.json")))["projects"].items()
        }
    if project and any(len(folder.name) == 64 for folder in folders):
        from hashlib import sha256

        roots |= {sha256(os.fsencode(checkout)).hexdigest(): checkout for checkout in project.checkouts}
    places = (*project.checkouts, *project.former) if project else ()
    for folder in folders:
        root = roots.get(folder.name, "")
        with suppress(OSError):
            root = root or _text(os.path.join(folder.path, ".project_root")).strip()
        if root and (not project or any(inside(os.path.realpath(root), known) for known in places)):
            chats = {entry.name: entry for entry in _entries(os.path.join(folder.path, "chats"), problems)}
            for name, entry in chats.items():
                if name.endswith(".jsonl") or (name.endswith(".json") and f"{name}l" not in chats):
                    yield _source("gemini", entry, name.partition(".")[0][-8:], root)


def _opencode(project: Project | None, problems: list[str]) -> Iterator[Source]:
    folder = os.path.join(_folder("XDG_DATA_HOME", "~/.local/share"), "opencode")
    paths = [e.path for e in _entries(folder, problems) if e.name.startswith("opencode") and e.name.endswith(".db")]
    chosen = os.path.join(folder, os.environ.get("OPENCODE_DB", ""))
    for path in dict.fromkeys(map(os.path.realpath, paths + [chosen] * os.path.isfile(chosen))):
        try:
            yield from opencode_sessions(path)
        except Unreadable as error:
            problems.append(problem(path, error))


def opencode_sessions(path: str) -> list[Source]:
    from heedful.transcripts.databases import columns, read_only  # Most people's hooks need no SQLite.

    files = [os.stat(file) for file in (path, f"{path}-wal") if os.path.isfile(file)]
    written = max((file.st_mtime for file in files if file.st_size), default=0)
    sessions: dict[str, Source] = {}
    with read_only(path) as database:
        tables = {table: names for table in ("session", "session_v2") if (names := columns(database, table))}
        if not tables:
            raise Unreadable("this opencode schema is unknown: it has neither `session` nor `session_v2`")
        for table, names in tables.items():
            parents = "where parent_id is null" if "parent_id" in names else ""
            for session, cwd, updated in database.execute(f"select id, directory, time_updated from {table} {parents}"):
                # A session's own date lags behind its parts, so a recent one counts as changed when the file does.
                revision = int(written * 1000) if written - seconds(updated) < _SETTLED_S else 0
                sessions[session] = Source("opencode", path, str(session), seconds(updated), revision, str(cwd))
    return list(sessions.values())


def find_inside(project: Project, problems: list[str]) -> Iterator[Source]:
    """The sessions that are kept in the project itself, as memcode's are."""
    for checkout in project.checkouts:
        for folder in _entries(os.path.join(checkout, ".memcode", "sessions"), problems):
            for entry in _entries(folder.path, problems):
                if entry.name == "events.jsonl":
                    yield _source("memcode", entry, folder.name, checkout)


def _text(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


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


def peek(source: Source) -> tuple[str, bool]:
    """The folder that a session ran in, and whether it ran headless, as those do that a program starts.

    A subagent's session has no folder, since no person spoke in it.
    """
    if source.agent not in ("claude-code", "codex"):
        return source.cwd, False
    with open_log(source.path) if source.path.endswith(".zst") else open(source.path, "rb", buffering=0) as file:
        start = b""
        for size in _PEEK_BYTES:
            start += (more := file.read(size))
            if found := re.search(rb'"cwd": ?("(?:[^"\\\n]|\\.)*")', start):
                start += file.read(size) if start.find(b"\n", found.end()) < 0 else b""
                row = start[start.rfind(b"\n", 0, found.start()) + 1 :].partition(b"\n")[0].replace(b'": ', b'":')
                if source.agent == "codex" and any(map(row.__contains__, _SUBAGENT)):
                    return "", False
                with suppress(ValueError):
                    cwd = str(json.loads(found[1])).replace("\0", "").removeprefix(VERBATIM)
                    return cwd, any(map(row.__contains__, _HEADLESS))
            if not more:
                break
    refuse_utf_16(start)
    if source.agent == "codex" and b"\n" in start:
        raise Unreadable("no row says which folder it ran in")
    return source.cwd, False


def peek_time(source: Source) -> float:
    """When a session last moved. Copying or restoring a log makes its own date too recent."""
    if source.agent == "opencode" or source.path.endswith(".zst"):
        return source.modified
    with open(source.path, "rb", buffering=0) as file:
        for size in _PEEK_BYTES[:3]:
            file.seek(max(source.size - size, 0))
            end = file.read(size)
            name = b'"ts":' if source.agent == "memcode" else b'"timestamp":'
            if (at := end.rfind(name)) >= 0:
                stamp = end[at + len(name) : at + 64].lstrip(b' "').partition(b'"')[0]
                return min(seconds(stamp.decode(errors="replace")) or source.modified, source.modified)
    return source.modified


def seconds(stamp: Any) -> float:
    """Any agent's timestamp as seconds since the epoch, or 0."""
    try:
        if isinstance(stamp, str):
            moment = datetime.fromisoformat(stamp)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return float(stamp / 1000 if stamp > 1e11 else stamp) if 0 < stamp < 1e14 else 0.0
    except (ValueError, TypeError, OverflowError):
        return 0.0
