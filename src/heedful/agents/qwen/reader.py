"""Qwen Code: rows like Claude Code's, around messages like Gemini's. Failures show only in its telemetry rows."""

from heedful.agents.logs.branches import Branches
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string, table, tables, text_of

_TOOLS = {"notebook_edit": "edit", "todo_write": "todowrite", "ask_user_question": "askuserquestion"}
_ATTACHED = "--- Content from referenced files ---"


def read(log: Log) -> None:
    reader = _Reader(log)
    for log.line, row in log.rows():
        kind = row.get("type")
        log.stamp = row.get("timestamp")
        log.session = log.session or string(row.get("sessionId"))
        if kind == "system" or row.get("isSidechain"):
            log.known += 1
            reader.bookkeeping(row)
        elif kind in ("user", "assistant", "tool_result"):
            log.cwd = string(row.get("cwd")) or log.cwd
            log.branch = string(row.get("gitBranch")) or log.branch
            reader.conversation(row)
        else:
            log.strange += 1


class _Reader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.branches = Branches(log)
        self.responded = False
        """The model's last response arrived whole."""
        self.command = ""
        """The slash command whose text is about to be logged as a prompt."""

    def bookkeeping(self, row: Row) -> None:
        log, payload = self.log, table(row.get("systemPayload"))
        self.branches.anchor(row)
        event = table(payload.get("uiEvent"))
        if event.get("event.name") == "qwen-code.api_response":
            self.responded = True
        elif event.get("event.name") == "qwen-code.api_error":
            # Titles, suggestions and subagents make calls too, under ids of their own.
            if string(event.get("prompt_id")).startswith(f"{log.session}##") and not log.at_rest:
                log.error(string(event.get("error_message")))
        elif row.get("subtype") == "custom_title":
            log.title = string(payload.get("customTitle"))
        elif row.get("subtype") == "slash_command" and payload.get("phase") == "invocation":
            self.command = string(payload.get("rawCommand")) if payload.get("sentToModel") else ""

    def conversation(self, row: Row) -> None:
        parts = tables(table(row.get("message")).get("parts"))
        self.branches.follow(row)
        if row["type"] == "user":
            self._prompt(row, parts)
        elif row["type"] == "assistant":
            self._assistant(row, parts)
        else:
            self._results(table(row.get("toolCallResult")).get("status"), parts)
        self.branches.last, self.responded, self.command = row, False, ""

    def _prompt(self, row: Row, parts: list[Row]) -> None:
        log, subtype = self.log, row.get("subtype")
        if row.get("provenance", "real_user") != "real_user" or subtype in ("cron", "notification"):
            if log.at_rest or not log.records:
                log.notice(job=subtype != "cron")
            return
        shown = self.command or string(table(row.get("systemPayload")).get("displayText"))
        text = shown or text_of(parts).partition(_ATTACHED)[0] or "[Image]" * bool(parts)
        log.flush()
        self.branches.rewind(row, text)
        log.message(text, via="queued" if subtype == "mid_turn_user_message" else "slash" * bool(self.command))

    def _assistant(self, row: Row, parts: list[Row]) -> None:
        log = self.log
        log.model = string(row.get("model")) or log.model
        calls = [table(part["functionCall"]) for part in parts if "functionCall" in part]
        # An answer that was stopped has no usage. Nor has one from a server that reports none.
        stopped = not (calls or self.responded or "usageMetadata" in row)
        log.reply(text_of(parts), final=not (calls or stopped))
        for call in calls:
            if call.get("name") == "tool_call":  # This calls a tool that was not in the model's list.
                bridged = table(call.get("args"))
                call = {"id": call.get("id"), "name": bridged.get("name"), "args": bridged.get("arguments")}
            name, arguments = string(call.get("name")), table(call.get("args"))
            log.call(
                string(call.get("id")), _TOOLS.get(name, name), arguments | {"workdir": arguments.get("directory")}
            )
        if stopped:
            log.add("interrupt")

    def _results(self, status: object, parts: list[Row]) -> None:
        log = self.log
        for result in (table(part["functionResponse"]) for part in parts if "functionResponse" in part):
            response = table(result.get("response"))
            output = string(response.get("output") or response.get("error"))
            exited = "\nExit Code: " in output and "\nExit Code: 0" not in output
            printed = output.partition("\nOutput: ")[2] or output
            log.result(string(result.get("id")), printed, exited or "error" in response)
        if status == "cancelled":
            log.add("interrupt")
