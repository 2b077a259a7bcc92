"""Tool calls and their results, with the checklist and the background jobs that they keep."""

from heedful.agents.claude_code.reader.speakers import key_of, tagged
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string, table, text_of

_TELLING = frozenset({"gitOperation", "task", "agentId", "taskId", "backgroundTaskId"})
_REFUSED = "The user doesn't want to "


class Tools:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._tasks: dict[str, tuple[str, str]] = {}
        self.tasks_are_stale = False
        """A prompt has come since the last task was made, so the next one begins a new list."""
        self._jobs: dict[str, str] = {}
        self.asked_at: dict[str, int] = {}
        """The line of the message that each job was started for."""

    def call(self, block: Row) -> None:
        name, arguments = string(block.get("name")), table(block.get("input"))
        if name == "TaskUpdate" and (task := self._tasks.get(number := str(arguments.get("taskId")))):
            self._set_task(number, task[0], string(arguments.get("status")) or task[1])
        elif name in ("TaskStop", "KillShell", "TaskOutput"):
            self._job_ended(string(arguments.get("task_id") or arguments.get("shell_id")))
        self._log.call(string(block.get("id")), name, arguments)

    def result(self, row: Row, block: Row) -> None:
        log, call_id, failed = self._log, string(block.get("tool_use_id")), bool(block.get("is_error"))
        awaited = call_id in log.awaited
        output = text_of(block.get("content")) if failed or awaited else ""
        details = row.get("toolUseResult")
        if isinstance(details, dict) and not _TELLING.isdisjoint(details):
            if sha := string(table(table(details.get("gitOperation")).get("commit")).get("sha")):
                output += f"\n[HEAD {sha}] "
            if (task := table(details.get("task"))).get("subject"):
                if self.tasks_are_stale:
                    self._tasks, self.tasks_are_stale = {}, False
                self._set_task(str(task.get("id")), string(task["subject"]), string(task.get("status")) or "pending")
            launched = details.get("status") == "async_launched" or details.get("isAsync")
            if job := string(launched and (details.get("agentId") or details.get("taskId"))):
                self._job_began(job, "agent")
            elif job := string(details.get("backgroundTaskId")):
                self._job_began(job, "command")
                log.result(call_id, output, None)
        if awaited:
            log.result(call_id, output, failed)
        if failed and output.startswith(_REFUSED):
            _, said, words = output.partition("the user said:\n")
            if not said:
                log.add("interrupt")
            elif not words.startswith("The user "):  # That would be a menu's choice, in the program's words.
                log.message(words.partition("\n\nNote: The user's next message")[0], key_of(row), "feedback")

    def report(self, text: str) -> None:
        """End a job if this text is its report, which is logged as if the person had typed it."""
        if self._jobs and text.startswith("<task-notification"):
            self._job_ended(tagged(text, "task-id"))

    def _set_task(self, number: str, subject: str, status: str) -> None:
        self._tasks[number] = subject, status
        self._log.checklist(list(self._tasks.values()))

    def _job_began(self, job: str, kind: str) -> None:
        self._jobs[job], self.asked_at[job] = kind, self._log.asked_at
        self._tell_jobs()

    def _job_ended(self, job: str) -> None:
        if self._jobs.pop(job, None):
            self._tell_jobs()

    def _tell_jobs(self) -> None:
        self._log.add("background", "\n".join(sorted(set(self._jobs.values()))))
