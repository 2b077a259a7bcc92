"""Cline: one JSON document of messages, in which a tool's result has the role of the user. Messages stand for lines."""

import re

from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, Unreadable, items, string, table, tables, text_of

_TOOLS = {"editor": "edit", "ask_question": "question"}
_TYPED = re.compile(r"<user_(input|command)\b([^<>]*)>(.*)</user_\1>", re.S)


def read(log: Log, document: Row, manifest: Row) -> None:
    if not isinstance(messages := document.get("messages"), list):
        raise Unreadable("it holds no list of messages")
    log.session = log.session or string(document.get("sessionId"))
    log.cwd = string(manifest.get("cwd"))
    log.provider, log.model = string(manifest.get("provider")), string(manifest.get("model"))
    log.branch = string(table(table(manifest.get("metadata")).get("git")).get("branch"))
    for log.line, message in enumerate(tables(messages), 1):
        log.stamp = message.get("ts")
        content = message.get("content")
        parts = tables(content) or [{"type": "text", "text": content}]
        if message.get("role") == "user":
            _user(log, parts)
        elif message.get("role") == "assistant":
            _assistant(log, parts, table(message.get("metadata")))
        else:
            log.strange += 1


def _user(log: Log, parts: list[Row]) -> None:
    for part in parts:
        if part.get("type") == "tool_result":
            _result(log, string(part.get("tool_use_id")), part)
    text = text_of([part for part in parts if part.get("type") == "text"])
    if typed := _TYPED.search(text):
        words = re.sub(r"(?s)\A\s*<mode_notice>.*?</mode_notice>", "", typed[3])
        command = re.search(r'slash="([^"]+)"', typed[2])
        log.message(f"/{command[1]} {words}" if command else words, via="slash" * bool(command))
    elif text.startswith("[SYSTEM]"):
        log.known += 1
    elif text:
        log.message(text)


def _assistant(log: Log, parts: list[Row], metadata: Row) -> None:
    text = text_of([part for part in parts if part.get("type") == "text"])
    if metadata.get("displayOnly"):
        if metadata.get("displayRole") == "error":
            log.error(text)
        return
    calls = [part for part in parts if part.get("type") == "tool_use"]
    log.reply(text, final=not calls)
    for call in calls:
        call_id, name, arguments = string(call.get("id")), string(call.get("name")), table(call.get("input"))
        if name == "submit_and_exit":  # A run with no terminal must end with this.
            log.reply(string(arguments.get("summary")))
        elif name == "run_commands":  # Each command has a result of its own.
            for number, command in enumerate(items(arguments.get("commands")) or [arguments.get("commands")]):
                log.call(f"{call_id} {number}", "shell", {"command": _script(command)})
        elif name == "heedful":  # Our plugin's one tool, which names the real one.
            log.call(call_id, f"heedful {arguments.get('tool')}", table(arguments.get("arguments")))
        elif name == "read_files":
            for file in items(arguments.get("files")) or [{}]:
                log.call(call_id, name, table(file))
        else:
            log.call(call_id, _TOOLS.get(name, name), arguments)


def _script(command: object) -> object:
    """A command is a line for the shell, or a program with its arguments."""
    return [command.get("command"), *items(command.get("args"))] if isinstance(command, dict) else command


def _result(log: Log, call_id: str, part: Row) -> None:
    content = part.get("content")
    outcomes = list(map(table, items(content) or [content]))
    for number, outcome in enumerate(outcomes):
        error = string(outcome.get("error"))
        failed = bool(part.get("is_error") or error) or outcome.get("success") is False
        key = call_id if call_id in log.awaited else f"{call_id} {number}"
        log.result(key, string(outcome.get("result")) or error or string(content), failed)
    if any(string(outcome.get("error")).endswith("was aborted") for outcome in outcomes):
        log.add("interrupt")
