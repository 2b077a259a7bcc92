"""opencode: SQLite, in two schemas. An upgraded database has both, and a session's 2.x rows win."""

import sqlite3
from itertools import groupby
from operator import itemgetter

from heedful.agents.logs.databases import columns, read_only
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string, table, tables, text_of

_UNNAMED = "New session - "
_BOOKKEEPING = ("synthetic", "system", "compaction", "shell", "idle")


def read(log: Log) -> None:
    with read_only(log.source.path) as database:
        if not (columns(database, "session_v2") and _read_v2(log, database)) and columns(database, "session"):
            _read_v1(log, database)


def _header(log: Log, database: sqlite3.Connection, name: str) -> str | None:
    """Read the session's own row, and give the id of the first message that was undone."""
    row = dict(database.execute(f"select * from {name} where id = ?", (log.session,)).fetchone() or {})
    if not (title := string(row.get("title"))).startswith(_UNNAMED):
        log.title = title
    return string(table(row.get("revert")).get("messageID")) or None


def _read_v2(log: Log, database: sqlite3.Connection) -> bool:
    undone = _header(log, database, "session_v2")
    query = "select id, type, time_created, data from session_message where session_id = ? order by seq"
    for key, kind, stamp, raw in database.execute(query, (log.session,)):
        log.line, log.stamp = log.line + 1, stamp
        if key == undone:
            break
        data = table(raw)
        if kind == "user" and "text" in data:
            log.message(string(data["text"]))
        elif kind == "assistant":
            _assistant(log, data, tables(data.get("content")))
        elif kind == "synthetic" and log.at_rest:
            log.notice(job=True)
        elif kind in _BOOKKEEPING or string(kind).endswith("-switched"):
            log.known += 1
        else:
            log.strange += 1
    return log.line > 0


def _read_v1(log: Log, database: sqlite3.Connection) -> None:
    undone = _header(log, database, "session")
    query = """
        select message.id, message.time_created, message.data, part.data
        from message left join part on part.message_id = message.id
        where message.session_id = ? order by message.time_created, message.id, part.id
    """
    for (key, stamp, raw), rows in groupby(database.execute(query, (log.session,)), itemgetter(0, 1, 2)):
        log.line, log.stamp = log.line + 1, stamp
        if key == undone:
            break
        data, parts = table(raw), [table(row[3]) for row in rows]
        if data.get("role") == "user":
            typed = [p for p in parts if p.get("type") == "text" and not (p.get("synthetic") or p.get("ignored"))]
            if not typed and log.at_rest and any(part.get("synthetic") for part in parts):
                log.notice(job=True)
            log.message(text_of(typed))
        elif data.get("role") != "assistant":
            log.strange += 1
        elif data.get("summary") is True:
            log.summary(text_of([part for part in parts if part.get("type") == "text"]))
        else:
            _assistant(log, data, parts)


def _assistant(log: Log, data: Row, parts: list[Row]) -> None:
    model = table(data.get("model")) or data
    log.provider = string(model.get("providerID")) or log.provider
    log.model = string(data.get("modelID") or table(data.get("model")).get("id")) or log.model
    for part in parts:
        if part.get("type") == "text":
            log.reply(string(part.get("text")), final=data.get("finish") != "tool-calls")
        elif part.get("type") == "tool":
            state = table(part.get("state"))
            log.call("", string(part.get("tool") or part.get("name")), table(state.get("input")))
            log.stamp = table(state.get("time") or part.get("time")).get("end") or log.stamp
            if state.get("status") in ("completed", "error"):
                output = string(state.get("output")) or text_of(state.get("content"))
                exited = table(state.get("metadata") or state.get("structured")).get("exit")
                log.result("", output, state["status"] == "error" or bool(exited))
    if error := table(data.get("error")):
        if "abort" in string(error.get("name") or error.get("type")).lower():
            log.add("interrupt")
        else:
            log.error(string(table(error.get("data")).get("message") or error.get("message")))
