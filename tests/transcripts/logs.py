"""Logs as the agents write them, and a repository to go with them."""

import json
import os
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from heedful.transcripts import list_threads, read_log

HOUR, DAY = 3_600, 86_400


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def git(folder, *words, at=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(at or time.time())} +0000")
    subprocess.run(["git", *identity, *words], cwd=folder, env=os.environ | dates, check=True, capture_output=True)


def commit(folder, name, at=None):
    (folder / name).write_text(str(uuid.uuid4()))
    git(folder, "add", name)
    git(folder, "commit", "-m", "A change", at=at)


def notes(state):
    return {thread.full: thread.note for thread in state.threads}


def open_asks(root):
    return [thread.full for thread in list_threads(root).unfinished()]


class Session:
    def __init__(self, cwd, ago=HOUR):
        self.cwd, self.id, self.rows, self.time = str(cwd), str(uuid.uuid4()), [], time.time() - ago

    def stamp(self):
        self.time += 5
        return iso(self.time)

    def save(self):
        return write_rows(self.path, self.rows)

    def state(self):
        return read_log(self.save(), everything=True)

    def notes(self):
        return notes(self.state())


class Claude(Session):
    tip = None

    @property
    def path(self):
        folder = "".join(c if c.isascii() and c.isalnum() else "-" for c in self.cwd)
        return Path.home() / ".claude/projects" / folder / f"{self.id}.jsonl"

    def row(self, kind, content=None, **more):
        row = {"type": kind, "uuid": str(uuid.uuid4()), "parentUuid": self.tip, "sessionId": self.id, "cwd": self.cwd}
        row |= {"timestamp": self.stamp(), "gitBranch": "main", "message": {"role": kind, "content": content}}
        self.rows.append(row | more)
        self.tip = self.rows[-1]["uuid"]
        return self

    def user(self, text, **more):
        return self.row("user", text, **more)

    def reply(self, text="That is in place now.", **more):
        return self.row("assistant", [{"type": "text", "text": text}], **more)

    def tool(self, name, output="", error=False, details=None, **arguments):
        call = str(uuid.uuid4())
        self.row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}
        return self.row("user", [result], toolUseResult=details or output)

    def edit(self, name):
        return self.tool("Edit", file_path=f"{self.cwd}/{name}")

    def bash(self, command, output="", error=False):
        return self.tool("Bash", output, error, command=command)

    def interrupt(self):
        return self.user([{"type": "text", "text": "[Request interrupted by user]"}])

    def queue(self, operation, text=None):
        self.rows.append(
            {"type": "queue-operation", "operation": operation, "timestamp": self.stamp(), "content": text}
        )
        return self


class Codex(Session):
    def __init__(self, cwd, ago=HOUR, paginated=True, **header):
        super().__init__(cwd, ago)
        self.paginated = paginated
        began = datetime.fromtimestamp(self.time, UTC)
        self.path = Path.home() / f".codex/sessions/{began:%Y/%m/%d}/rollout-{began:%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        self.row("session_meta", id=self.id, cwd=self.cwd, **{"source": "cli"} | header)
        self.item("user", "<environment_context>linux</environment_context>")

    def row(self, kind, /, **payload):
        self.rows.append({"timestamp": self.stamp(), "type": kind, "payload": payload})
        return self

    def event(self, kind, /, **payload):
        return self.row("event_msg", type=kind, **payload)

    def item(self, role, text):
        return self.row("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def _both(self, role, legacy, paginated, text):
        self.item(role, text)
        if self.paginated:
            return self.event("item_completed", item={"type": paginated, "content": [{"type": "text", "text": text}]})
        return self.event(legacy, message=text)

    def user(self, text):
        self.event("task_started", turn_id=str(uuid.uuid4()))
        return self._both("user", "user_message", "UserMessage", text)

    def reply(self, text="That is in place now."):
        return self._both("assistant", "agent_message", "AgentMessage", text).event("task_complete")

    def call(self, name, output, **arguments):
        call = str(uuid.uuid4())
        self.row("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call)
        return self.row("response_item", type="function_call_output", call_id=call, output=output)

    def bash(self, command, output="", code=0):
        return self.call("exec_command", f"Process exited with code {code}\nOutput:\n{output}", cmd=command)

    def edit(self, name):
        changes = {f"{self.cwd}/{name}": {"type": "update"}}
        if self.paginated:
            return self.event("item_completed", item={"type": "FileChange", "changes": changes, "status": "completed"})
        return self.event("patch_apply_end", success=True, changes=changes)

    def interrupt(self):
        return self.event("turn_aborted", reason="interrupted")
