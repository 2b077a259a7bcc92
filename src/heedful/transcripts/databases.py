"""The agents that keep things in SQLite. Their files are only ever opened to read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from heedful.threads import Objective
from heedful.transcripts.rows import Unreadable
from heedful.transcripts.sources import Source, seconds

_SETTLED_S = 86_400


@contextmanager
def read_only(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, timeout=1)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            database.row_factory = sqlite3.Row
            yield database
    except sqlite3.Error as error:
        raise Unreadable(str(error)) from error


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {row["name"] for row in database.execute("select name from pragma_table_info(?)", (table,))}


def opencode_sessions(path: str) -> list[Source]:
    files = [file.stat() for file in (Path(path), Path(f"{path}-wal")) if file.exists()]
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


def memcode_objectives(path: str) -> list[Objective]:
    with read_only(path) as database:
        if not columns(database, "objectives"):
            return []
        rows = database.execute("select title, status, id from objectives order by created_at").fetchall()
    return [Objective(str(title), str(status), str(id_)) for title, status, id_ in rows]
