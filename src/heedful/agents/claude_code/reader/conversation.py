"""The rows in order: prompts, replies, and how each turn ended."""

import re
from typing import Any

from heedful.agents.claude_code.reader.queue import Queue, Queued
from heedful.agents.claude_code.reader.speakers import (
    BUILT_IN,
    INTERRUPTED,
    NOT_TYPED,
    STARTS_A_TURN,
    is_human,
    is_injected,
    key_of,
    reports_a_job,
    tagged,
)
from heedful.agents.claude_code.reader.tools import Tools
from heedful.agents.logs import shell
from heedful.agents.logs.branches import Branches
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, items, string, table, text_of
from heedful.agents.logs.wrappers import typed

_BOOKKEEPING = frozenset(
    """system attachment progress summary file-history-snapshot last-prompt custom-title ai-title permission-mode mode
    pr-link agent-name agent-setting relocated worktree-state bridge-session tag queue-operation""".split()  # noqa: SIM905
)
_HANDOFF = "Implement the following plan:"
_SUMMARY = "This session is being continued from a previous conversation"
_FULL_REPLY_CHARS = 300
_NARRATION_BYTES = 80


def read(log: Log) -> None:
    reader = _Reader(log)
    branches = reader.branches
    for log.line, row in log.rows():
        kind = row.get("type")
        if kind == "assistant" or kind == "user":
            log.known += 1
            if row.get("isSidechain"):
                continue
            log.stamp = row.get("timestamp")
            if (cwd := row.get("cwd")) != log.cwd:
                log.cwd = string(cwd) or log.cwd
            if not branches.steady:
                log.session = log.session or string(row.get("sessionId"))
                branches.follow(row)
            if not isinstance(message := row.get("message"), dict):
                message = {"content": message}
            if kind == "user":
                reader.user(row, message.get("content"))
            else:
                reader.assistant(row, message)
            branches.last = row
        elif isinstance(kind, str) and kind in _BOOKKEEPING:
            log.known += 1
            reader.bookkeeping(kind, row)
        else:
            log.strange += 1
    reader.finish()


class _Reader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.branches, self.queue, self.tools = Branches(log), Queue(log), Tools(log)
        self.prompts: set[int] = set()
        self.turn_ended = False
        self.marks_ends = False
        """Whether this version of Claude Code marks the end of each turn."""
        self.unmarked = False
        """The last words had no such mark, and nothing since has shown that the turn was over."""
        self.own_command = ""
        self.afresh = self.scheduled = False

    def assistant(self, row: Row, message: Row) -> None:
        log, content = self.log, message.get("content")
        self.unmarked = self.scheduled = False
        if self.queue.dequeued:
            self.queue.record_dequeued()
        if row.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            if (text := text_of(content)) != "No response requested.":
                log.error(text)
            return
        log.model = string(message.get("model")) or log.model
        for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            kind = block.get("type") if isinstance(block, dict) else None
            self.turn_ended = False
            if kind == "tool_use":
                self.tools.call(block)
            elif kind == "text":
                text, stop = string(block.get("text")), message.get("stop_reason", "")
                self.marks_ends, self.unmarked = self.marks_ends or stop == "end_turn", stop is None
                self.turn_ended = stop == "end_turn" and len(text) > _FULL_REPLY_CHARS
                log.reply(text, final=stop not in ("tool_use", "max_tokens"))

    def user(self, row: Row, content: Any) -> None:
        self.unmarked = is_result = False
        for block in items(content):
            if isinstance(block, dict) and block.get("type") == "tool_result":
                self.tools.result(row, block)
                is_result = True
        if not is_result:
            self._words(row, content)
        elif len(content) > 1 and text_of(content[-1]).startswith(INTERRUPTED):
            self.log.add("interrupt")

    def bookkeeping(self, kind: str, row: Row) -> None:
        self.branches.anchor(row)
        if kind in ("system", "progress") and _follows_a_turn(row):
            self.unmarked = False
            self.log.end_turn()
        if kind == "custom-title" or (kind == "ai-title" and not self.log.title):
            self.log.title = string(row.get("customTitle") or row.get("aiTitle"))
        elif kind == "pr-link":
            self.log.pull_request(string(row.get("prUrl")))
        elif kind == "system" and row.get("subtype") == "scheduled_task_fire":
            self.scheduled = True  # Its prompt follows, as if the person had typed it.
        elif kind == "queue-operation":
            self.log.stamp, text = row.get("timestamp"), typed(text_of(row.get("content")))
            if row.get("operation") == "enqueue":
                self.tools.report(text)
            self.queue.operate(row.get("operation"), text)
        elif kind == "attachment" and (attachment := table(row.get("attachment"))).get("type") == "queued_command":
            self.tools.report(text := typed(text_of(attachment.get("prompt"))))
            if attachment.get("commandMode", "prompt") == "prompt" and is_human(attachment) and is_human(row):
                self.log.stamp = row.get("timestamp")
                self.queue.attached(text, string(row.get("uuid")))

    def finish(self) -> None:
        """A log that ends on a few words with no end mark stopped in mid-turn, if its other turns have that mark."""
        records = self.log.records
        stopped = self.marks_ends and self.unmarked and self.log.last == "reply"
        if stopped and len(records[-1].text.encode(errors="replace")) < _NARRATION_BYTES:
            records[-1] = records[-1]._replace(kind="progress")
        self.queue.drain()

    def _words(self, row: Row, content: Any) -> None:
        log, text, via, origin = self.log, text_of(content), "", ""
        log.branch = string(row.get("gitBranch")) or log.branch
        if row.get("isCompactSummary") or text.startswith(_SUMMARY):
            log.summary(text, key_of(row))
            return
        text = typed(text)
        if not text and any(table(block).get("type") in ("image", "document") for block in items(content)):
            text = "[Image]"
        queued = self.queue.take(text)
        log.spoken = log.spoken or bool(text)
        if text.startswith(INTERRUPTED):
            if not (self.turn_ended and log.last == "reply"):  # After a finished turn, only a hook was interrupted.
                log.add("interrupt")
            return
        if self.scheduled and table(row.get("origin")).get("kind") != "human":
            self.scheduled = False
            self.queue.take(_command(text)[1] if text.startswith("<command-") else "")
            log.notice()
            return
        if text.startswith(NOT_TYPED) or not text or not is_human(row):
            self._not_typed(row, text)
            return
        if text.startswith("<command-"):
            (name, text), via = _command(text), "slash"
            queued = self.queue.take(text)
            if name in BUILT_IN or text == "/plan":
                self.afresh = self.afresh or name in ("exit", "quit", "clear", "compact", "plan")
                return
        elif text.startswith(_HANDOFF):
            transcript = re.search(r"([\w-]{1,80})\.jsonl", text[-1500:].rpartition("transcript")[2] or text[-300:])
            via, origin = "handoff", transcript[1] if transcript else ""
            text = text.partition("\n\nIf you need specific details from before exiting plan mode")[0]
        self._prompt(row, text, via, origin, queued)

    def _prompt(self, row: Row, text: str, via: str, origin: str, queued: Queued | None) -> None:
        log, key = self.log, key_of(row)
        if key and hash((key, text)) in self.prompts:
            return
        self.prompts.add(hash((key, text)))
        if self.queue.just_recorded(text):
            return
        self.queue.drain(text)
        # It may have been listed while it waited, and its id must not change.
        key, fork_key = (queued.key, key) if queued and queued.key else (key, "")
        log.flush()
        reworded = self.branches.rewind(row, text)
        log.message(text, key, via or "afresh" * self.afresh, origin, fork_key)
        if reworded and log.last == "message":  # It is the same ask, so it keeps its place and its id.
            log.records[-1] = log.records[-1]._replace(key=reworded.key, line=reworded.line)
        self.tools.tasks_are_stale = True
        self.afresh = False

    def _not_typed(self, row: Row, text: str) -> None:
        log = self.log
        self.tools.report(text)
        own_action = text.startswith(("<bash-", "<local-command-", "Caveat: ", "Unknown s"))
        if text.startswith(STARTS_A_TURN) or (not own_action and (log.at_rest or (is_injected(row) and text))):
            job = tagged(text, "task-id")
            log.notice(job=reports_a_job(row, text), asked_at=self.tools.asked_at.get(job, 0))
        elif text.startswith("<bash-input>"):
            self.own_command = tagged(text, "bash-input")
        elif text.startswith("<bash-stdout>") and shell.commits(self.own_command):
            log.ran(self.own_command, text.removeprefix("<bash-stdout>"), None)
        elif text.startswith(("<local-command-", "Unknown s")) and log.records and log.records[-1].via == "slash":
            log.flush()
            if log.records[-1].via == "slash" and not log.records[-1].text.startswith(("/plan ", "/goal ")):
                log.records.pop()  # Claude Code itself handled the command, so it was not an ask.


def _command(text: str) -> tuple[str, str]:
    """A slash command's name, and the command as it was typed."""
    name = tagged(text, "command-name").lstrip("/") or tagged(text, "command-message")
    return name, f"/{name} {tagged(text, 'command-args')}".strip()


def _follows_a_turn(row: Row) -> bool:
    event = row.get("subtype") or table(row.get("data")).get("hookEvent")
    return event in ("turn_duration", "stop_hook_summary", "Stop")
