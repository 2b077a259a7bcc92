"""Gemini CLI: a log of operations on a list of messages, which is replayed and then read."""

from typing import Any

from heedful.agents.logs.log import SHELLS, Log
from heedful.agents.logs.rows import Row, Rows, items, string, table, tables, text_of
from heedful.agents.logs.wrappers import typed

_ATTACHED = "--- Content from referenced files ---"
_KEPT_OUTPUT_CHARS = 4_000
_NOT_ASKS = ("/", "?", "<session_context>", "<hook_context>", "This is the Gemini CLI.")
_CANCELLED = "Request cancelled"
_SNAPSHOT = "<state_snapshot>"
_KINDS = ("user", "gemini", "info", "error", "warning")


def read(log: Log, rows: Rows) -> None:
    messages: dict[str, tuple[int, Row]] = {}

    def put(line: int, message: Row) -> None:
        if message.get("type") in _KINDS:
            key = string(message.get("id")) or f"#{len(messages)}"
            log.model = string(message.get("model")) or log.model
            messages[key] = messages.get(key, (line,))[0], _slim(message)
        else:
            log.strange += 1

    undone: list[tuple[str, tuple[int, Row]]] = []
    for line, row in rows:
        if undone and _is_rollback([message for _, (_, message) in undone], row):
            messages.update(reversed(undone))
            put(line, {"type": "info", "id": f"rollback {line}", "content": _CANCELLED})
        undone = []
        if "$rewindTo" in row:
            while messages and not (undone and undone[-1][0] == row["$rewindTo"]):
                undone.append(messages.popitem())
        elif "$patch" in row:  # It trims what the model will be sent. What was asked and done stays as it was.
            log.known += 1
        elif "type" in row:
            put(line, row)
        else:
            # `$set.messages` replaces the list, and so lets a summary displace the prompts. They were still asked.
            row = table(row.get("$set")) or row
            log.session = string(row.get("sessionId")) or log.session
            log.title = string(row.get("summary")) or log.title
            log.strange += row.keys().isdisjoint(("sessionId", "messages", "lastUpdated")) or "history" in row
            if row.get("kind") == "subagent":
                return
            said = {message["text"] for _, message in messages.values()} if "messages" in row else set()
            for message in tables(row.get("messages")):
                if string(message.get("id")) in messages or _slim(message)["text"] not in said:
                    put(line, message)
    before = ""
    for key, (log.line, message) in messages.items():
        log.known += 1
        log.stamp = message["timestamp"]
        # A summary is followed by a set acknowledgement in the model's name, which answers nothing.
        if not (_SNAPSHOT in before and message["type"] == "gemini" and not message["calls"]):
            _tell(log, message, f"{key}:{log.stamp}")
        before = message["text"] if message["type"] == "user" else ""


def _is_rollback(undone: list[Row], next_row: Row) -> bool:
    """Whether Gemini CLI itself took back a request that failed or was cancelled, so that the ask still stands.

    It logs that like the person's own rewind, but takes back one unanswered turn at most, and then notes the time.
    `undone` is newest first.
    """
    answered = any(message["type"] == "gemini" and message["text"] and not message["calls"] for message in undone)
    asks = sum(message["type"] == "user" and bool(message["text"]) for message in undone)
    return table(next_row.get("$set")).keys() == {"lastUpdated"} and asks <= 1 and not answered


def _slim(message: Row) -> Row:
    """A message with only the fields that are read later, since all of them are held in memory."""
    calls = []
    for call in tables(message.get("toolCalls")):
        arguments = {
            k: v for k, v in table(call.get("args")).items() if k not in ("content", "old_string", "new_string")
        }
        ended = call.get("timestamp") or message.get("timestamp")
        calls.append((string(call.get("name")), arguments, call.get("status"), _output(call.get("result")), ended))
    text = text_of(message.get("displayContent")) or text_of(message.get("content"))
    if message.get("type") == "user":
        text = typed(text.partition(_ATTACHED)[0])
    return {"type": message.get("type"), "timestamp": message.get("timestamp"), "text": text, "calls": calls}


def _output(result: Any) -> str:
    responses = (table(table(table(part).get("functionResponse")).get("response")) for part in items(result))
    text = "\n".join(string(response.get("output") or response.get("error")) for response in responses)
    return text if len(text) < _KEPT_OUTPUT_CHARS else f"{text[:1000]}\n{text[-1000:]}"


def _tell(log: Log, message: Row, key: str) -> None:
    kind, text = message["type"], message["text"]
    if kind == "user":
        log.spoken = True
        if _SNAPSHOT in text:
            log.summary(text, key)
        # A first word with a second slash in it is a path, and not a command.
        elif not text.startswith(_NOT_ASKS) or (text.startswith("/") and "/" in text.split()[0][1:]):
            log.message(text, key)
    elif kind == "gemini":
        log.reply(text, final=not message["calls"])
        for name, arguments, status, output, ended in message["calls"]:
            log.call("", name, arguments)
            log.stamp = ended
            if status in ("success", "error", "cancelled"):
                exited = name in SHELLS and "Exit Code: " in output and "Exit Code: 0" not in output
                log.result("", output, status != "success" or exited)
            if status == "cancelled":
                log.add("interrupt")
    elif kind == "error":
        log.error(text)
    elif text.startswith(_CANCELLED):
        log.add("interrupt")
