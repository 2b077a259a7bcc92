"""What every reader writes to: it turns prompts, tool calls and their results into a short list of records."""

# A path here is text from a log, perhaps of another system.
# ruff: noqa: PTH118, PTH119
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from heedful.agents.logs import shell
from heedful.agents.logs.files import Source, rows_from, seconds
from heedful.agents.logs.rows import Damage, Row, Rows, items, string, table, tables
from heedful.agents.logs.wrappers import own_words, typed
from heedful.projects import inside
from heedful.threads import Kind, Record
from heedful.threads.facts import clipped
from heedful.threads.thread import short_id

SHELLS = frozenset({"bash", "powershell", "shell", "shell_command", "exec_command", "run_shell_command", "local_shell"})
_EDITORS = frozenset(
    {"edit", "write", "multiedit", "notebookedit", "replace", "write_file", "edit_file", "create_file"}
)
_PATCHERS = frozenset({"apply_patch", "patch"})
_CHECKLISTS = frozenset({"todowrite", "write_todos", "update_plan"})
_PLANS = frozenset({"exitplanmode", "exit_plan_mode", "plan_exit"})
_QUESTIONS = frozenset({"askuserquestion", "request_user_input", "ask_user", "question"})
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_AGENTS_OWN = (
    *("/.claude/plans/", "/.claude/projects/", "/.codex/memories/", "/.copilot/session-state/", "/.cursor/plans/"),
    *("/.gemini/tmp/", "/.opencode/plans/", "/.qwen/plans/", "/.qwen/projects/"),
)
_REMEMBERED = 12
_ERROR_CHARS = 300


def _path_in(arguments: Row) -> str:
    for key in _PATH_KEYS:
        if path := arguments.get(key):
            return string(path)
    return ""


@lru_cache(maxsize=4096)
def _whole(cwd: str, path: str) -> str:
    """The absolute path, or nothing for the notes that an agent keeps for itself."""
    whole = os.path.normpath(os.path.join(cwd, path))
    return "" if not path or any(map(whole.replace("\\", "/").__contains__, _AGENTS_OWN)) else whole


class Log:
    def __init__(self, source: Source, start: int = 0, *, numbered: bool = True, verbatim: bool = False) -> None:
        self.source = source
        self._start, self._numbered, self._verbatim = start, numbered, verbatim
        self.session = source.session
        self.cwd = source.cwd
        self.branch = self.title = ""
        self.provider = self.model = ""
        """The provider and model that had the session, if the log says."""
        self.asked_at = 0
        """The line of the person's last message."""
        self.records: list[Record] = []
        self.line = 0
        self.stamp: Any = None
        """The current row's timestamp. Most rows make no record, so it is parsed only when needed."""
        self.seen = self.known = self.strange = 0
        self.spoken = self.answered = False
        """Whether any prompt was understood, and whether any agent's work was.

        Work with no prompt means a changed format.
        """
        self.damage = Damage()
        self.awaited: dict[str, tuple[str, Row]] = {}
        """The calls whose results matter, by their ids."""
        self.replies: dict[float, dict[str, None]] = {}
        """With `verbatim`, all that the agent said, unclipped and unmasked, by the time of the message it answered."""
        self.files_read: dict[float, dict[str, None]] = {}
        """Likewise, every file that it read. The records name only the first few."""
        self._pull_requests: dict[str, float] = {}
        self._time = self._asked = 0.0
        self._work: Kind | None = None
        self._work_stamp: Any = None
        self._progress = self._narration = self._purpose = ""
        self._read: list[str] = []
        self._edited: dict[str, None] = {}
        self._staged: tuple[str, ...] | None = ()
        """What `git add` has named since the last commit, or None once it took more than can be told."""

    def rows(self, *, header: bool = False) -> Rows:
        """The part of a JSON Lines source that is to be read. With `header`, that always includes the first row."""
        return rows_from(self.source, self.damage, self._start, numbered=self._numbered, header=header)

    @property
    def last(self) -> str:
        """The kind of the last record."""
        return self.records[-1].kind if self.records else ""

    def message(self, text: str, key: str = "", via: str = "", into: str = "", fork_key: str = "") -> None:
        """`fork_key` is the key that a fork's copy of the message will have, if that is another."""
        self.spoken = True
        if not (text := typed(text)):
            return
        if words := own_words(text):
            key = f"{key or self.stamp}:{short_id(text)}" if key or self.stamp else ""
            others = (short_id(f"{fork_key}:{short_id(text)}"),) if fork_key else ()
            self.add("message", words, line=self.line, via=via, key=key, into=into, others=others)
            self.asked_at, self._asked = self.line, self._time
        elif via != "queued":
            self.notice(job="notification>" in text[:40])

    def notice(self, *, job: bool = False, asked_at: int = 0) -> None:
        """A turn begins that no person started."""
        self.spoken = True
        self.add("notice", via="job" * job, reply_to=asked_at)
        self._asked *= job

    @property
    def at_rest(self) -> bool:
        """Whether the last turn is over."""
        return not self._work and self.last in ("reply", "interrupt", "error")

    def summary(self, text: str, key: str = "") -> None:
        """Keep the part of a compaction's summary that says what was asked."""
        self.spoken = True
        asked = re.search(
            r"(?is)(?:primary request and intent|<overall_goal>)[:*\s]*(.+?)(?:\n[#* ]*2\.|</over|$)", text
        )
        self.add("summary", asked[1].strip() if asked else text.strip(), line=self.line, key=key)
        self._asked = self._asked or self._time

    def reply(self, text: str, final: bool = True) -> None:
        if not text.strip():
            return
        self.answered = True
        self.said(text)
        if final:
            self.flush()
            if self.last == "reply":
                text = f"{self.records.pop().text}\n{text}"
            self._append("reply", clipped(text))
        else:
            self._progress = text
            self._working("progress")

    def said(self, text: str) -> None:
        """The agent put these words to the person, in a reply, a plan or a question."""
        if self._verbatim and text.strip():
            self.replies.setdefault(self._asked, {})[text] = None

    def unsay(self, summary: str) -> None:
        """If the model's last words were this summary for itself, which tells of other threads too, forget them."""
        said = self.replies.get(self._asked, {})
        if said and summary.endswith(last := next(reversed(said))):
            del said[last]

    def end_turn(self) -> None:
        """The turn is over, so its last words were its answer, however they were marked."""
        if self._work == "progress":
            self.reply(self._progress)

    def pull_request(self, url: str) -> None:
        """The session has this pull request. Agents repeat that, so it belongs to the turn that first had it."""
        if shell.pull_requests(url) == [url]:
            self._pull_requests.setdefault(url, self._asked)

    def error(self, text: str) -> None:
        self.add("error", text[:_ERROR_CHARS])

    def add(self, kind: Kind, text: str = "", **fields: Any) -> None:
        self.flush()
        self._append(kind, text, **fields)

    def call(self, call_id: str, name: str, arguments: Row) -> None:
        """A tool was called. What it did is known only with its `result`."""
        self.answered = True
        name = name.lower()
        if name in _CHECKLISTS:
            steps = tables(arguments.get("todos") or arguments.get("plan"))
            self.checklist(
                [(string(s.get("content") or s.get("step") or s.get("description")), s.get("status")) for s in steps]
            )
        elif name in _PLANS:
            self.said(string(arguments.get("plan")))
            self.add("plan")
            self.awaited[call_id] = name, {}
        elif name in _QUESTIONS:
            first = table(next(iter(items(arguments.get("questions"))), arguments))
            self.said(question := string(first.get("question")))
            self.add("question", question)
            self.awaited[call_id] = name, {}
        else:
            command = shell.script(arguments.get("command") or arguments.get("cmd")) if name in SHELLS else ""
            purpose = shell.purpose(command) if command else ""
            if self._purpose != "ships" and (purpose != "looks" or not self._work):
                self._purpose = purpose
            self._working("tool")
            if command:
                if shell.may_matter(command):
                    self.awaited[call_id] = "shell", {"command": command, "cwd": arguments.get("workdir")}
            elif name in _EDITORS:
                self.awaited[call_id] = "edit", {"paths": [_path_in(arguments)]}
            elif name in _PATCHERS:
                patch = string(arguments.get("input") or arguments.get("patchText") or arguments.get("patch"))
                self.awaited[call_id] = "edit", {"paths": shell.patched(patch)}
            elif name.endswith(("create_pull_request", "create_merge_request")):
                self.awaited[call_id] = "pull request", {}
            elif "heedful" in name:
                self._resumes(" ".join([name, *map(string, arguments.values())]))
            elif path := _path_in(arguments):
                self._note_read(path)

    def rename(self, call_id: str, new_id: str) -> None:
        self.awaited[new_id] = self.awaited.pop(call_id)

    def result(self, call_id: str, output: str, failed: bool | None) -> None:
        """`failed` is None where the log does not say."""
        name, arguments = self.awaited.pop(call_id, ("", {}))
        if name == "shell":
            self.ran(arguments["command"], output, failed, string(arguments["cwd"]))
        elif name == "edit" and not failed:
            self.edit(arguments["paths"])
        elif name == "pull request" and not failed:
            self.pull_request(next(iter(shell.pull_requests(output)), ""))
        elif name in _PLANS:
            self.add("plan_cancelled" if failed or output.startswith("Plan rejected") else "plan_approved")
        elif name in _QUESTIONS and not failed:
            self._working("progress")

    def ran(self, command: str, output: str, failed: bool | None, cwd: str = "") -> None:
        """A shell command ended."""
        effects = shell.effects(command)
        cwd = os.path.join(self.cwd, cwd)
        if not failed:
            self.edit(os.path.join(cwd, path) for path in effects.written)
            if effects.resumed:
                self._resumes(f"resume {effects.resumed}")
        if effects.proposes:  # The program prints the address last on a line, even to say that it exists already.
            named = (
                url for url in reversed(shell.pull_requests(output)) if f"{url}\n" in f"{output}\n".replace("\r", "")
            )
            self.pull_request(next(named, ""))
        if effects.stages_more:
            self._staged = None
        elif self._staged is not None:
            self._staged += self._paths(os.path.join(cwd, path) for path in effects.staged)
        if effects.commits:
            kind, sha, via = shell.outcome(effects, output, failed)
            if via and self.cwd and not inside(os.path.normpath(os.path.join(cwd, effects.folder)), self.cwd):
                via = ""  # This checkout's git knows nothing of it.
            self.add(kind, sha, via=via, files=self._staged or ())
            self._staged = self._staged if kind == "commit_failed" else ()

    def edit(self, paths: Iterable[Any]) -> None:
        if files := self._paths(paths):
            self._edited.update(dict.fromkeys(files))
            self._working("edit")

    def checklist(self, steps: list[tuple[str, Any]]) -> None:
        left = [(step or "a step", status) for step, status in steps if status in ("pending", "in_progress", "blocked")]
        # Agents often finish the last step and never tick it off.
        forgotten = len(left) == 1 and left[0][1] == "in_progress"
        self.add("checklist", "" if forgotten else "\n".join(step for step, _ in left))

    def flush(self) -> None:
        """Write out the run of tool calls so far. However long it was, it takes three records at most."""
        if not (last := self._work):
            return
        now, self.stamp, self._work = self.stamp, self._work_stamp, None
        if (narration := self._progress or self._narration) and last != "progress":
            self._append("progress", clipped(narration), via="earlier")
        if self._edited:
            self._append("edit", files=tuple(self._edited))
        if self._progress and last == "progress":
            self._append("progress", clipped(self._progress))
        if self._purpose == "ships" or self._read or last == "tool" or not (self._edited or self._progress):
            self._append("tool", via=self._purpose, files=self._paths(self._read))
        self.stamp, self._progress, self._purpose, self._read, self._edited = now, "", "", [], {}
        self._narration = ""

    def finish(self) -> None:
        self.flush()
        if self.title and self.records:
            self.records.append(Record("title", self.title, session=self.session))
        if self._pull_requests:
            asked = {record.time for record in self.records}  # A turn that was rewound is no longer in the records.
            found = ((url, time) for url, time in self._pull_requests.items() if time in asked)
            self.records += (Record("pull_request", url, time, self.session) for url, time in found)
        if not self.session:
            self.session = os.path.basename(self.source.path).partition(".")[0]
        if self.records and self.records[0].session != self.session:
            self.records = [record._replace(session=self.session) for record in self.records]

    def _note_read(self, path: str) -> None:
        if len(self._read) < _REMEMBERED:
            self._read.append(path)
        if self._verbatim and (whole := _whole(self.cwd, path)):
            self.files_read.setdefault(self._asked, {})[whole] = None

    def _working(self, kind: Kind) -> None:
        self.seen += 1
        if self._work is None and self.last == "reply":
            self._narration = self.records.pop().text  # That reply was not the answer, since the work went on.
        self._work, self._work_stamp = kind, self.stamp

    def _append(self, kind: Kind, text: str = "", **fields: Any) -> None:
        self.seen += 1
        # Rows with no time, or with the same, keep their order.
        self._time = max(seconds(self.stamp), self._time + 1e-6)
        if kind in ("message", "summary"):
            fields |= {"agent": self.source.agent, "cwd": self.cwd, "branch": self.branch}
        self.records.append(Record(kind, text, self._time, self.session, **fields))

    def _paths(self, paths: Iterable[Any]) -> tuple[str, ...]:
        return tuple([whole for path in paths if isinstance(path, str) and (whole := _whole(self.cwd, path))])

    def _resumes(self, words: str) -> None:
        if "resume" in words and (thread := re.search(r"\b[0-9a-f]{8}\b", words)):
            self.add("resume", thread=thread[0], via="seen")
