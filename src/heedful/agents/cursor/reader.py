"""Cursor: prompts, the model's words and its calls. With no results, only git can say whether a commit worked."""

import re

from heedful.agents.cursor.times import seconds_at
from heedful.agents.logs import shell
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string, table, tables, text_of

_TOOLS = {"strreplace": "edit", "editnotebook": "edit", "delete": "edit", "applypatch": "apply_patch"}
_WAITING = {"askquestion": "question", "createplan": "exitplanmode"}
_STOPPED = re.compile("abort|interrupt|cancel", re.I)
_JOB_ENDED = "Briefly inform the user about the task result"


def read(log: Log) -> None:
    prompts = 0
    log.stamp = log.source.modified  # For a log from before prompts had times.
    for log.line, row in log.rows():
        content = table(row.get("message")).get("content")
        if row.get("role") == "user":
            prompts += _prompt(log, text_of(content), f"{log.session}:{prompts}")
        elif row.get("role") == "assistant":
            _assistant(log, content)
        elif row.get("type") == "turn_ended":
            _end(log, row)
        else:
            log.strange += 1
    log.flush()
    if log.last in ("tool", "edit", "progress"):  # The turn may still be running, and only the file's date can tell.
        log.stamp = log.source.modified
        log.add("tool")


def _prompt(log: Log, text: str, key: str) -> bool:
    """Whether the person spoke."""
    before, wrapped, rest = text.partition("<user_query>")
    if not wrapped and text.lstrip().startswith("<"):
        log.known += 1
        return False
    words = (rest.rpartition("</user_query>")[0] or rest) if wrapped else text
    log.stamp = seconds_at(before.partition("<timestamp>")[2]) or log.stamp
    if (wrapped and "<system_notification>" in before) or words.lstrip().startswith(_JOB_ENDED):
        log.notice(job=True)
        return False
    log.message(words, key)
    return True


def _assistant(log: Log, content: object) -> None:
    calls = [part for part in tables(content) if part.get("type") == "tool_use"]
    log.reply(text_of(content).replace("[REDACTED]", ""), final=not calls)  # Cursor logs reasoning as that.
    for call in calls:
        name, given = string(call.get("name")).lower(), call.get("input")
        arguments = table(given) or {"input": given}  # A patch comes as a bare string.
        if name in ("callmcptool", "calldynamictool"):
            name = " ".join(string(arguments.get(key)) for key in ("server", "namespace", "toolName"))
            arguments = table(arguments.get("arguments"))
        if name in _WAITING:
            log.call("waiting", _WAITING[name], arguments)
        else:
            place = {"workdir": arguments.get("working_directory"), "notebook_path": arguments.get("target_notebook")}
            log.call("", _TOOLS.get(name, name), arguments | place)
            # A call has no time of its own, so a commit cannot be checked. One in git's log closes the thread.
            if shell.commits(shell.script(arguments.get("command"))):
                log.awaited.pop("", None)
            log.result("", "", None)


def _end(log: Log, row: Row) -> None:
    log.known += 1
    status, error = string(row.get("status")), string(row.get("error"))
    if status in ("success", "completed"):
        log.end_turn()
    elif _STOPPED.search(status + error):
        if not log.at_rest:  # Opening a chat closes any turn that has no such row, however it ended.
            log.add("interrupt")
    else:
        log.error(error)
