"""Claude Code: one JSON row a line, of which few `user` rows are a person's words.

Rows are read in file order. Following `parentUuid` from the last row would lose real work, because parents go missing
and parallel tool calls make branches. A prompt is dropped only when a later one takes its place under the same parent,
and comes back if its own branch turns out to go on, as when two terminals share a session.
"""

import re
from collections import deque
from typing import NamedTuple

from heedful.threads import Record
from heedful.threads.endings import is_brief
from heedful.transcripts.readers import shell
from heedful.transcripts.readers.log import Log, Row, Rows, items, string, table, text_of, typed

_BOOKKEEPING = frozenset(
    """system attachment progress summary file-history-snapshot last-prompt custom-title ai-title permission-mode mode
    pr-link agent-name agent-setting relocated worktree-state bridge-session tag""".split()  # noqa: SIM905
)
_NOT_TYPED = (
    *("<local-command-", "<bash-", "<task-notification", "<session-start-hook", "<tick", "<goal", "<teammate-message"),
    *("<channel ", "<cross-session", "<scheduled-task", "<user-memory-input", "Caveat: The messages below"),
    *("Stop hook feedback:", "Base directory for this skill:", "Unknown skill:", "[Image: ", "Unknown slash command:"),
)
_NOT_PEOPLE = ("task-notification", "coordinator", "peer", "channel", "auto-continuation", "system", "cron")
_BUILT_IN = frozenset(
    """add-dir agents branch btw bug chrome clear color compact config context copy cost diff doctor effort exit export
    extra-usage fast feedback fork help hooks ide install-github-app keybindings login logout mcp memory model
    output-style permissions plugin plugins quit release-notes reload-plugins remote-control rename resume rewind
    sandbox skills stats status tasks terminal-setup theme todos upgrade usage usage-credits vim voice""".split()  # noqa: SIM905
)
_TELLING = frozenset({"gitOperation", "task", "agentId", "taskId", "backgroundTaskId"})
_ROOT = "root of "
_HANDOFF = "Implement the following plan:"
_SUMMARY = "This session is being continued from a previous conversation"
_REFUSED = "The user doesn't want to "
_SAME_START_CHARS = 12
_FULL_REPLY_CHARS = 300


class _Queued(NamedTuple):
    text: str
    line: int
    key: str


def read(log: Log, rows: Rows) -> None:
    reader = _Reader(log)
    for log.line, row in rows:
        kind = row.get("type")
        if kind == "assistant" or kind == "user":
            log.known += 1
            if not row.get("isSidechain"):
                reader.conversation(kind, row)
        elif kind == "queue-operation":
            reader.queue_operation(row)
        elif isinstance(kind, str) and kind in _BOOKKEEPING:
            log.known += 1
            reader.bookkeeping(kind, row)
        else:
            log.strange += 1
    reader.finish()


class _Reader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.queue: deque[_Queued] = deque()
        self.dequeued: deque[_Queued] = deque()
        self.absorbed: deque[str] = deque(maxlen=20)
        """Queued messages that are recorded already, and may be logged again in another form."""
        self.asked_under: dict[str, int] = {}
        """Where in the records the prompt under each parent is."""
        self.anchors: dict[str, str] = {}
        """The conversation row that each recent bookkeeping row hangs from."""
        self.tip = ""
        self.chained = False
        """Whether rows name their parents at all. If not, sharing one proves nothing."""
        self.rewound: tuple[str, int, list[Record]] | None = None
        self.prompts: set[int] = set()
        self.tasks: dict[str, tuple[str, str]] = {}
        self.tasks_are_stale = self.turn_ended = False
        self.marks_ends = False
        """Whether this version says so when a turn is over."""
        self.unmarked = False
        """The last words had no such mark, and nothing since has shown that the turn was over."""
        self.jobs: dict[str, str] = {}
        self.own_command = ""
        self.afresh = False

    def conversation(self, kind: str, row: Row) -> None:
        log, message = self.log, row.get("message")
        log.stamp = row.get("timestamp")
        if (cwd := row.get("cwd")) != log.cwd:
            log.cwd = string(cwd) or log.cwd
        log.session = log.session or string(row.get("sessionId"))
        if not self.chained:
            self.chained = bool(self.tip) and self._parent(row) == self.tip
        if self.rewound and self._parent(row) == self.rewound[0]:
            self._restore(*self.rewound[1:])
        self.unmarked = False
        content = message.get("content") if isinstance(message, dict) else message
        if kind == "assistant":
            self._assistant(row, table(message), content)
        elif results := [b for b in items(content) if isinstance(b, dict) and b.get("type") == "tool_result"]:
            for block in results:
                self._result(row, block)
            if text_of(items(content)[-1]).startswith("[Request interrupted"):
                log.add("interrupt")
        else:
            self._user(row, text_of(content), content)
        self.tip = string(row.get("uuid"))

    def bookkeeping(self, kind: str, row: Row) -> None:
        if uuid := string(row.get("uuid")):
            if len(self.anchors) > 20_000:
                self.anchors.clear()
            self.anchors[uuid] = self._parent(row) if row.get("subtype") != "compact_boundary" else uuid
        if self.unmarked and _follows_a_turn(row):
            self.unmarked = False
        attachment = row.get("attachment")
        if kind == "attachment" and isinstance(attachment, dict) and attachment.get("type") == "queued_command":
            text = typed(text_of(attachment.get("prompt")))
            self._notice(text)
            if attachment.get("commandMode", "prompt") == "prompt" and _is_human(attachment) and _is_human(row):
                self.log.stamp = row.get("timestamp")
                if text in self.absorbed:
                    self.absorbed.remove(text)
                else:
                    self._absorb(self._take(text) or _Queued(text, self.log.line, string(row.get("uuid"))))

    def queue_operation(self, row: Row) -> None:
        log, operation, text = self.log, row.get("operation"), typed(text_of(row.get("content")))
        log.known += 1
        log.stamp = row.get("timestamp")
        if operation == "enqueue":
            self._notice(text)
            self.queue.append(_Queued(text, log.line, string(log.stamp)))
        elif operation == "popAll":  # The text went back to the input box.
            self.queue.clear()
        elif self.queue and operation == "dequeue":
            self.dequeued.append(self.queue.popleft())
        elif self.queue and operation == "remove" and (queued := self._take(text) if text else self.queue.popleft()):
            self._absorb(queued)

    def finish(self) -> None:
        """A log that stops after a few words, where its other turns were marked as over, stopped mid-turn."""
        records = self.log.records
        if self.marks_ends and self.unmarked and records and records[-1].kind == "reply" and is_brief(records[-1].text):
            records[-1] = records[-1]._replace(kind="progress")
        self.deliver_queue()

    def deliver_queue(self) -> None:
        """What is still waiting was asked all the same."""
        while self.dequeued or self.queue:
            self._absorb((self.dequeued or self.queue).popleft(), via="")

    def _take(self, text: str) -> _Queued | None:
        for queue in (self.dequeued, self.queue):
            for queued in queue:
                if queued.text == text:
                    queue.remove(queued)
                    return queued
        return None

    def _absorb(self, queued: _Queued, via: str = "queued") -> None:
        text, log = queued.text, self.log
        command = text[1:].split(maxsplit=1)[:1] if text.startswith("/") else []
        if text and not text.startswith((*_NOT_TYPED, "<command-", '{"task_id"')) and _BUILT_IN.isdisjoint(command):
            line, log.line = log.line, queued.line
            log.message(text, queued.key, via)
            log.line = line
            self.absorbed.append(text)

    def _assistant(self, row: Row, message: Row, content: object) -> None:
        log = self.log
        while self.dequeued:
            self._absorb(self.dequeued.popleft(), via="")
        if row.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            if (text := text_of(content)) != "No response requested.":
                log.add("error", text[:300])
            return
        for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            kind = block.get("type") if isinstance(block, dict) else None
            self.turn_ended = False
            if kind == "text":
                stop = message.get("stop_reason", "")
                self.marks_ends, self.unmarked = self.marks_ends or stop == "end_turn", stop is None
                self.turn_ended = stop == "end_turn" and len(text_of(block)) > _FULL_REPLY_CHARS
                log.reply(string(block.get("text")), final=stop not in ("tool_use", "max_tokens"))
            elif kind == "tool_use":
                name, arguments = string(block.get("name")), table(block.get("input"))
                if name == "TaskUpdate" and (task := self.tasks.get(number := str(arguments.get("taskId")))):
                    self.tasks[number] = task[0], string(arguments.get("status")) or task[1]
                    log.checklist(list(self.tasks.values()))
                elif name in ("TaskStop", "KillShell", "TaskOutput"):
                    self._job_ended(string(arguments.get("task_id") or arguments.get("shell_id")))
                log.call(string(block.get("id")), name, arguments)

    def _result(self, row: Row, block: Row) -> None:
        log, call_id, failed = self.log, string(block.get("tool_use_id")), bool(block.get("is_error"))
        awaited = log.awaits(call_id)
        output = text_of(block.get("content")) if failed or awaited else ""
        details = row.get("toolUseResult")
        if isinstance(details, dict) and not _TELLING.isdisjoint(details):
            if "gitOperation" in details and (
                sha := string(table(table(details["gitOperation"]).get("commit")).get("sha"))
            ):
                output += f"\n[HEAD {sha}] "
            if "task" in details and (task := table(details["task"])).get("subject"):
                if self.tasks_are_stale:  # A new list begins, and an earlier ask's leftovers are no part of it.
                    self.tasks, self.tasks_are_stale = {}, False
                self.tasks[str(task.get("id"))] = string(task["subject"]), string(task.get("status")) or "pending"
                log.checklist(list(self.tasks.values()))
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
            if said and not words.startswith("The user "):  # That would be a menu's choice, in the program's words.
                log.message(words.partition("\n\nNote: The user's next message")[0], _key(row), "feedback")
            elif not said:
                log.add("interrupt")

    def _user(self, row: Row, text: str, content: object) -> None:
        log, via, origin = self.log, "", ""
        log.branch = string(row.get("gitBranch")) or log.branch
        if row.get("isCompactSummary") or text.startswith(_SUMMARY):
            log.summary(text, _key(row))
            return
        text = typed(text)
        if not text and any(table(block).get("type") in ("image", "document") for block in items(content)):
            text = "[Image]"
        queued = self._take(text)
        log.spoken = log.spoken or bool(text)
        if text.startswith("[Request interrupted"):
            if not (self.turn_ended and log.records and log.records[-1].kind == "reply"):  # Only a hook was left.
                log.add("interrupt")
            return
        if text.startswith(_NOT_TYPED):
            self._not_typed(text)
            return
        if not text or not _is_human(row):
            return
        if text.startswith("<command-"):
            name = _tagged(text, "command-name").lstrip("/") or _tagged(text, "command-message")
            text, via = f"/{name} {_tagged(text, 'command-args')}".strip(), "slash"
            queued = self._take(text)
            if name in _BUILT_IN or text == "/plan":
                self.afresh = self.afresh or name in ("exit", "quit", "clear", "compact", "plan")
                return
        elif text.startswith(_HANDOFF):
            transcript = re.search(r"([\w-]{1,80})\.jsonl", text[-1500:].rpartition("transcript")[2] or text[-300:])
            via, origin = "handoff", transcript[1] if transcript else ""
            text = text.partition("\n\nIf you need specific details from before exiting plan mode")[0]
        self._prompt(row, text, via, origin, queued)

    def _prompt(self, row: Row, text: str, via: str, origin: str, queued: _Queued | None) -> None:
        log, key = self.log, _key(row)
        if key and hash((key, text)) in self.prompts:
            return
        self.prompts.add(hash((key, text)))
        if text in self.absorbed and log.records and log.records[-1].text == text:
            return
        # Several queued messages can arrive as one row.
        self.dequeued = deque(waiting for waiting in self.dequeued if waiting.text not in text)
        self.queue = deque(waiting for waiting in self.queue if waiting.text not in text)
        self.deliver_queue()
        self.absorbed.clear()
        if queued:  # It may have been listed while it waited, and its id must not change.
            key = queued.key or key
        log.flush()
        reworded = "parentUuid" in row and self._rewind(self._parent(row) or f"{_ROOT}{row.get('sessionId')}", text)
        log.message(text, key, via or "afresh" * self.afresh, origin)
        if reworded:  # It is the same ask, so it keeps its place and its id.
            log.records[-1] = log.records[-1]._replace(key=reworded.key, line=reworded.line)
        self.tasks_are_stale = True
        self.afresh = False

    def _rewind(self, parent: str, text: str) -> Record | None:
        """Drop the branch that this prompt replaces. Return its prompt, if the new one only rewords that."""
        log, at = self.log, self.asked_under.get(parent)
        dead = log.records[at:] if at is not None and self.chained else []
        # A rewind undoes no commit. A new root may only be a broken chain, so it cannot erase a long history.
        long_history = parent.startswith(_ROOT) and sum(record.kind == "message" for record in dead) > 3
        if at is None or not dead or long_history or any(record.kind == "commit" for record in dead):
            self.asked_under[parent] = len(log.records)
            return None
        del log.records[at:]
        self.asked_under = {other: place for other, place in self.asked_under.items() if place <= at}
        self.rewound = (self.tip, at, dead) if self.tip else None
        first = dead[0]
        same_start = text.startswith(first.text[: max(_SAME_START_CHARS, len(first.text) // 3)])
        return first if first.kind == "message" and same_start else None

    def _restore(self, at: int, records: list[Record]) -> None:
        """Put back a branch that went on after all. It goes last, since the next rows are its own."""
        self.log.flush()
        if records[0].key != next((record.key for record in self.log.records[at : at + 1]), None):
            self.log.records += records
        self.rewound = None
        self.asked_under.clear()

    def _parent(self, row: Row) -> str:
        parent = string(row.get("parentUuid"))
        return self.anchors.get(parent, parent)

    def _not_typed(self, text: str) -> None:
        log = self.log
        self._notice(text)
        if text.startswith("<bash-input>"):
            self.own_command = _tagged(text, "bash-input")
        elif text.startswith("<bash-stdout>") and shell.may_matter(self.own_command):
            if shell.effects(self.own_command).commits:
                log.ran(self.own_command, text.removeprefix("<bash-stdout>"), None)
        elif text.startswith(("<local-command-", "Unknown s")) and log.records and log.records[-1].via == "slash":
            log.flush()
            if log.records[-1].via == "slash" and not log.records[-1].text.startswith(("/plan ", "/goal ")):
                log.records.pop()  # The program answered it, so it was no ask.

    def _notice(self, text: str) -> None:
        if self.jobs and text.startswith("<task-notification"):
            self._job_ended(_tagged(text, "task-id"))

    def _job_began(self, job: str, kind: str) -> None:
        self.jobs[job] = kind
        self.log.add("background", "\n".join(set(self.jobs.values())))

    def _job_ended(self, job: str) -> None:
        if self.jobs.pop(job, None):
            self.log.add("background", "\n".join(set(self.jobs.values())))


def _is_human(row: Row) -> bool:
    return not (row.get("isMeta") or row.get("teamName") or table(row.get("origin")).get("kind") in _NOT_PEOPLE)


def _follows_a_turn(row: Row) -> bool:
    event = row.get("subtype") or table(row.get("data")).get("hookEvent")
    return event in ("turn_duration", "stop_hook_summary", "Stop")


def _key(row: Row) -> str:
    return string(table(row.get("forkedFrom")).get("messageUuid") or row.get("uuid"))


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
