"""Codex: events, beside the items that were sent to the model.

A prompt is logged as both. The event is the person's words alone, so items stand in only when a file has no events.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from os import DirEntry
from urllib.parse import unquote

from heedful.agents.logs import shell
from heedful.agents.logs.files import VERBATIM, open_log
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Damage, Row, Rows, Unreadable, items, string, table, text_of
from heedful.agents.logs.rows import rows as rows_of

_BOOKKEEPING = ("turn_context", "world_state", "token_usage_record", "compacted")
_REQUEST = "## My request for Codex:"
_SUMMARY_END_CHARS = 500
"""Only the start and the end of a long reply are kept."""
_HANDOFF = "A previous agent produced the plan below"
_CARRY_ON = ("<subagent_notif", "<hook_prompt", "<goal_context", "<codex_internal")
_NOT_TYPED = (*_CARRY_ON, "<user_shell_command", "<turn_aborted")
_INJECTED = re.compile(r"\s*(?:<[A-Za-z_]+[ >]|# AGENTS\.md|Warning: )")
_EXIT = re.compile(r'(?:Process exited with code|Exit code:|"exit_code":) ?(-?\d{1,9})')


Rollouts = Callable[[], Iterable[DirEntry[str]]]


def read(log: Log, rows: Rows, rollouts: Rollouts) -> None:
    reader = _Reader(log)
    reverted = "_" in log.source.path.rpartition("rollout-")[2]
    for line, row in _with_history(log, rows, rollouts) if reverted else rows:
        log.line = line
        kind, payload = row.get("type"), row.get("payload")
        if not isinstance(payload, dict):
            log.strange += 1
            continue
        log.stamp = row.get("timestamp")
        if kind == "event_msg":
            if payload.get("type") != "token_count":
                reader.event(payload)
        elif kind == "response_item":
            reader.item(payload)
        elif kind == "session_meta":
            reader.header(payload)
        elif kind in _BOOKKEEPING:
            reader.turn = string(payload.get("turn_id")) or reader.turn
            log.model = string(payload.get("model")) or log.model
            if kind == "compacted":
                reader.compacted(string(payload.get("message")))
        else:
            log.strange += 1
    reader.settle_item()


def _with_history(log: Log, rows: Rows, rollouts: Rollouts, depth: int = 0) -> Iterator[tuple[int, Row]]:
    """A reverted thread's file begins by pointing at the part of an earlier file that still stands."""
    for line, row in rows:
        if line == 1 and depth < 50:
            base = table(table(row.get("payload")).get("history_base"))
            name, end = f"{string(base.get('thread_id'))}.jsonl", base.get("end_ordinal_exclusive")
            if isinstance(end, int):
                paths = [e.path for e in rollouts() if name in e.name and e.path != log.source.path]
                if not paths:
                    raise Unreadable("the earlier part of this reverted thread is missing")
                damage = Damage()
                with open_log(min(paths)) as file:
                    kept = takewhile(lambda pair: _ordinal(*pair) < end, rows_of(file, damage))  # noqa: B023
                    yield from _with_history(log, kept, rollouts, depth + 1)
                if damage.count:
                    log.damage.add(line, f"points to {min(paths)}, where a row is damaged")
        yield line, row


def _folder(cwd: str) -> str:
    if cwd.startswith("file://"):
        return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(cwd[7:]))
    return cwd.removeprefix(VERBATIM)


def _ordinal(line: int, row: Row) -> int:
    return ordinal if isinstance(ordinal := row.get("ordinal"), int) else line - 1


class _Reader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.turn = ""
        self.prompts_in_turn = 0
        self.has_header = self.has_events = self.has_reply_events = self.turns_are_marked = False
        self.unprompted = False
        """A turn has started, and no prompt has come with it."""
        self.has_goal = False
        """The session has a goal, so Codex starts turns by itself until that is met."""
        self.is_internal = False
        """Codex ran the session for itself, as when it reviews a request for approval."""
        self.held: tuple[int, object, str] | None = None
        """A prompt item, until it is clear that no event repeats it."""
        self.settled: set[str] = set()
        """Calls whose outcome an event has told."""

    def header(self, payload: Row) -> None:
        if not self.has_header:  # A fork repeats its parent's.
            self.has_header, log = True, self.log
            log.session = string(payload.get("id") or payload.get("session_id")) or log.session
            log.cwd = _folder(string(payload.get("cwd")))
            log.branch = string(table(payload.get("git")).get("branch"))
            log.provider = string(payload.get("model_provider"))
            source = table(payload.get("source"))
            self.is_internal = "internal" in source or "other" in table(source.get("subagent"))

    def compacted(self, summary: str) -> None:
        log = self.log
        log.unsay(summary)
        if summary and not log.spoken:
            log.summary(summary)
        elif self.prompts_in_turn and self.turns_are_marked:
            log.reply("…", final=False)  # The turn goes on, so the model's summary just before this was no answer.
        elif log.last == "reply" and summary.endswith(log.records[-1].text[-_SUMMARY_END_CHARS:]):
            log.records.pop()  # The same goes for a summary that was written between turns.

    def event(self, payload: Row) -> None:
        log, kind = self.log, payload.get("type")
        if kind == "item_completed":
            self._completed(table(payload.get("item")))
        elif kind == "user_message":
            self._prompt_event(string(payload.get("message")) or ("[Image]" if payload.get("images") else ""))
        elif kind == "agent_message":
            self._reply_event(string(payload.get("message")), payload)
        elif kind in ("task_started", "turn_started"):
            self.turn, self.prompts_in_turn, self.turns_are_marked = string(payload.get("turn_id")), 0, True
            self.settled.clear()
            self.unprompted = True
        elif kind in ("task_complete", "turn_complete"):
            self.settle_item()
            log.flush()
            self.prompts_in_turn = 0
            if payload.get("error"):
                log.error(string(table(payload["error"]).get("message")))
            elif log.last not in ("", "reply", "plan", "error"):
                log.reply(string(payload.get("last_agent_message")))
        elif kind == "turn_aborted":
            self.settle_item()
            self.prompts_in_turn = 0
            log.add("interrupt")
        elif kind == "error":
            self.settle_item()
            log.error(string(payload.get("message")))
        elif kind == "patch_apply_end" and payload.get("success"):
            log.edit(table(payload.get("changes")))
        elif kind == "thread_name_updated":
            log.title = string(payload.get("thread_name"))
        elif kind == "thread_goal_updated":
            self.has_goal, goal = True, string(table(payload.get("goal")).get("objective"))
            if not any(record.text == goal.strip() for record in log.records):
                log.message(goal)
        elif kind == "thread_rolled_back" and isinstance(turns := payload.get("num_turns"), int) and turns > 0:
            log.flush()
            starts = [at for at, record in enumerate(log.records) if record.kind == "message" and not record.via]
            del log.records[starts[-min(turns, len(starts))] if starts else 0 :]

    def _completed(self, item: Row) -> None:
        log, kind = self.log, item.get("type")
        if kind == "UserMessage":
            self._prompt_event(text_of(item.get("content")) or ("[Image]" if item.get("content") else ""))
        elif kind == "AgentMessage":
            self._reply_event(text_of(item.get("content")), item)
        elif kind == "Plan":
            log.said(string(item.get("text")))
            log.add("plan")
        elif kind == "FileChange" and item.get("status", "completed") == "completed":
            log.edit(table(item.get("changes")))
        elif kind == "CommandExecution":
            call_id = string(item.get("id"))
            log.call(call_id, "shell", {"command": item.get("command"), "workdir": _folder(string(item.get("cwd")))})
            failed = bool(item.get("exit_code")) or item.get("status") in ("failed", "declined")
            log.result(call_id, string(item.get("aggregated_output")), failed)
            self.settled.add(call_id)

    def item(self, payload: Row) -> None:
        log, kind, role = self.log, payload.get("type"), payload.get("role")
        if role == "user":
            if not self.has_events:
                parts = (text_of(part) for part in items(payload.get("content")) or [payload.get("content")])
                if text := "\n".join(part for part in parts if part and not _INJECTED.match(part)):
                    self.settle_item()
                    self.held = log.line, log.stamp, text
                    return
            if text_of(payload.get("content")).startswith("<turn_aborted>") and not self.turns_are_marked:
                self.settle_item()
                log.add("interrupt")
        elif role == "assistant":
            self.settle_item()
            if not self.has_reply_events:
                log.reply(text_of(payload.get("content")), payload.get("phase") != "commentary")
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self.settle_item()
            self._call(string(payload.get("call_id")), string(payload.get("name")) or "shell", payload)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(string(payload.get("call_id")), payload)

    def _call(self, call_id: str, name: str, payload: Row) -> None:
        log = self.log
        arguments = table(payload.get("arguments") or payload.get("action")) or {"input": payload.get("input")}
        if name == "write_stdin" and (process := f"process {arguments.get('session_id')}") in log.awaited:
            log.rename(process, call_id)
        elif name == "exec":  # Code Mode: a script whose string literals are the commands.
            commands = []
            for literal in re.findall(r'\b(?:cmd|command)"?: ?("(?:[^"\\]|\\.)*")', string(payload.get("input"))):
                with suppress(ValueError):
                    commands.append(json.loads(literal))
            name, arguments = "shell", {"command": "\n".join(commands)}
            log.edit(shell.patched(string(payload.get("input")).replace("\\n", "\n")))
        server = string(payload.get("namespace"))
        log.call(call_id, f"{server}{name}" if "heedful" in server else name, arguments)

    def _output(self, call_id: str, payload: Row) -> None:
        log = self.log
        if call_id in self.settled or call_id not in log.awaited:
            return
        output = payload.get("output")
        output = text_of(output) or string(table(output).get("content"))
        header = output[:400].partition("\nOutput:")[0] + output[-120:] * output.startswith("{")
        if running := re.search(r"Process running with session ID (\d+)", header):
            log.rename(call_id, f"process {running[1]}")
            return
        failed = code[1] != "0" if (code := _EXIT.search(header)) else None
        if failed is None and any(word in header for word in ("failed", "rejected", "aborted")):
            failed = True
        log.result(call_id, string(table(output).get("output")) or output, failed)

    def _prompt_event(self, text: str) -> None:
        self.has_events, self.held = True, None
        if not text.startswith(_NOT_TYPED):
            self._prompt(text)
        elif text.startswith(_CARRY_ON) and self.log.at_rest:
            self.log.notice(job=True)

    def _reply_event(self, text: str, payload: Row) -> None:
        log = self.log
        self.settle_item()
        repeated = not self.has_reply_events and log.last == "reply"
        self.has_reply_events = True
        if not repeated:
            log.reply(text, payload.get("phase") != "commentary")

    def settle_item(self) -> None:
        if self.held:
            log, now = self.log, (self.log.line, self.log.stamp)
            log.line, log.stamp, text = self.held
            self.held = None
            self._prompt(text)
            log.line, log.stamp = now
        if self.unprompted and self.log.at_rest:
            self.log.notice(job=self.has_goal)
        self.unprompted = False

    def _prompt(self, text: str) -> None:
        text = text.rpartition(_REQUEST)[2]
        key = f"{self.turn}:{self.prompts_in_turn}" if self.turn else ""
        via = "queued" if self.prompts_in_turn and self.turns_are_marked else ""
        if text.startswith((_HANDOFF, "PLEASE IMPLEMENT THIS PLAN", "Implement the plan.")):
            via = "handoff"
        self.prompts_in_turn += 1
        self.unprompted = False
        if self.is_internal:
            self.log.notice()
        else:
            self.log.message(text, key, via)
