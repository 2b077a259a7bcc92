"""Copilot CLI: typed events. A turn in its sense is one step of the model, so only a message with no call ends ours."""

from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, items, string, table

_TOOLS = {"create": "write", "str_replace": "edit"}
_FAMILIES = ("assistant.", "hook.", "model.", "permission.", "session.", "skill.", "subagent.", "system.", "tool")


def read(log: Log) -> None:
    for log.line, row in log.rows(header=True):
        kind, data = string(row.get("type")), row.get("data")
        if not isinstance(data, dict):
            log.strange += 1
            continue
        log.stamp = row.get("timestamp")
        if row.get("agentId") or data.get("parentToolCallId"):
            if not log.at_rest:  # A subagent's edits and commits are the turn's own, but its words are not.
                _tool_event(log, kind, data)
        elif kind == "user.message":
            _prompt(log, data)
        elif kind == "assistant.message":
            log.model = string(data.get("model")) or log.model
            log.reply(string(data.get("content")), not data.get("toolRequests") and data.get("phase") != "commentary")
        elif kind.startswith("tool.execution"):
            _tool_event(log, kind, data)
        elif kind == "abort":
            log.add("interrupt")
        elif kind.startswith(_FAMILIES):
            log.known += 1
            _session_event(log, kind, data)
        else:
            log.strange += 1


def _prompt(log: Log, data: Row) -> None:
    origin = string(data.get("source"))
    if origin in ("", "user") and not data.get("isAutopilotContinuation"):
        text = string(data.get("content")) or "[Attachment]" * bool(data.get("attachments"))
        log.message(text, via="queued" * (data.get("delivery") == "steering"))
    elif log.at_rest or not log.records:
        log.notice(job=not origin.startswith("schedule"))


def _tool_event(log: Log, kind: str, data: Row) -> None:
    call_id = string(data.get("toolCallId"))
    if kind == "tool.execution_start":
        name, given = string(data.get("toolName")), data.get("arguments")
        arguments = table(given) or {"input": given}  # A patch comes as a bare string.
        if name == "str_replace_editor":
            name = "view" if arguments.get("command") == "view" else "edit"
        if name != "task_complete":
            log.call(call_id, _TOOLS.get(name, name), arguments)
    elif kind == "tool.execution_complete":
        log.edit(table(edit).get("path") for edit in items(data.get("fileEdits")))
        if call_id in log.awaited:
            output = string(table(data.get("result")).get("content")) or string(table(data.get("error")).get("message"))
            log.result(call_id, output, _failed(data, output, is_shell=log.awaited[call_id][0] == "shell"))


def _failed(data: Row, output: str, *, is_shell: bool) -> bool | None:
    """Whether a call failed, or None if it still runs.

    Copilot CLI calls any command that ran a success, so this reads the exit code.
    """
    if not (data.get("success") and is_shell):
        return not data.get("success")
    code = table(data.get("shellExecution")).get("exitCode")
    _, told, ending = output[-60:].rpartition("with exit code ")
    return code != 0 if code is not None else ending.strip() != "0>" if told else None


def _session_event(log: Log, kind: str, data: Row) -> None:
    if kind in ("session.start", "session.resume", "session.context_changed"):
        place = table(data.get("context")) or data
        log.session = log.session or string(data.get("sessionId"))
        log.cwd = string(place.get("cwd")) or log.cwd
        log.branch = string(place.get("branch")) or log.branch
    elif kind == "session.error":
        log.error(string(data.get("message")))
    elif kind == "session.task_complete" and data.get("success") is not False:
        log.reply(string(data.get("summary")))
    elif kind == "system.notification" and log.at_rest:
        log.notice(job=True)
