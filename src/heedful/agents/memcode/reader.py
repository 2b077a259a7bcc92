"""memcode: plain events. It stores no tool results, so only git can say whether a commit worked."""

from heedful.agents.logs import shell
from heedful.agents.logs.files import seconds
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import string, table

_LONGEST_CALL_S = 45
_NOTICES = ("[background", "[attachment-only")
_REFUSALS = ("den", "reject", "cancel", "no")
_BOOKKEEPING = (
    *("session_started", "session_finished", "compaction", "preference_signal", "lesson_signal", "context_inlined"),
    *("adherence", "facts", "tool_result"),
)


def read(log: Log) -> None:
    for log.line, row in log.rows():
        kind, text = row.get("kind"), string(row.get("text"))
        refused = kind == "approval" and string(row.get("decision")).lower().startswith(_REFUSALS)
        if kind != "approval" or refused:  # The call before this row is over.
            _end_call(log, seconds(row.get("ts")), True if refused else None)
        log.stamp = row.get("ts")
        if kind == "user_message" and text.startswith(_NOTICES):
            log.spoken = True
            if log.at_rest:
                log.notice(job=True)
        elif kind == "user_message":
            log.message(text)
        elif kind == "assistant_message":
            log.reply(text)
        elif kind == "tool_call" and row.get("tool") == "shell":
            command = string(row.get("input"))
            if shell.commits(command):
                log.ran(command, string(row.get("content")), bool(row.get("exit") or row.get("is_error")))
        elif kind == "tool_call":
            log.call("", string(row.get("tool")), table(row.get("input")))
        elif kind in ("plan_presented", "plan_cancelled"):
            log.add("plan" if kind == "plan_presented" else "plan_cancelled")
        elif kind == "approval" or kind in _BOOKKEEPING:
            log.known += 1
        else:
            log.strange += 1
    _end_call(log, float("inf"), None)


def _end_call(log: Log, next_row: float, failed: bool | None) -> None:
    if "" in log.awaited:
        log.stamp = min(next_row, seconds(log.stamp) + _LONGEST_CALL_S)
        log.result("", "", failed)
