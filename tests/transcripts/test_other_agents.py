import hashlib
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from heedful.transcripts import from_log, list_threads, read_log
from tests.transcripts.logs import HOUR, Codex, commit, iso, notes, open_asks, write_rows

A, B = "Add paging to the orders table", "Write a script that rotates the backups"
EXPECTED = {B: "interrupted", A: "committed abc1234"}
THEN = time.time() - HOUR


class TestCodex:
    def worked(self, repo, **options):
        log = Codex(repo, **options).user(A).edit("a.py").bash("git commit -am x", "[main abc1234] x").reply()
        return log.user(f"# Context from my IDE\n## My request for Codex:\n{B}").interrupt()

    @pytest.mark.parametrize("paginated", [True, False])
    def test_both_history_modes_give_the_same_threads(self, repo, paginated):
        self.worked(repo, paginated=paginated).save()
        assert notes(list_threads(repo)) == EXPECTED

    def test_a_file_without_events_is_read_from_its_items(self, repo):
        assert Codex(repo).item("user", A).item("assistant", "Here it is.").notes() == {A: "answered"}

    def test_a_compressed_rollout_is_read_unless_its_plain_twin_is_there(self, repo):
        log = self.worked(repo)
        packed = log.path.with_suffix(".jsonl.zst")
        plain = log.save().read_bytes()
        packed.write_bytes(zstandard.compress(plain))
        log.reply().save()
        assert open_asks(repo) == []
        log.path.unlink()
        assert notes(list_threads(repo)) == notes(read_log(packed)) == EXPECTED

    def test_rolled_back_turns_and_replayed_history_are_no_asks(self, repo):
        log = self.worked(repo).event("thread_rolled_back", num_turns=1)
        log.row("compacted", message="", replacement_history=[{"role": "user", "content": B}])
        assert log.notes() == {A: "committed abc1234"}

    def test_the_summary_written_for_a_compaction_is_no_answer(self, repo):
        log = Codex(repo).user(A).edit("a.py").item("assistant", "We talked.").row("compacted", message="We talked.")
        assert log.notes() == {A: "stopped mid-turn"}
        assert log.reply().notes() == {A: "delivered"}

    def test_a_reverted_thread_keeps_what_came_before_the_revert(self, repo):
        log = self.worked(repo)
        log.save()
        kept = next(at for at, row in enumerate(log.rows) if row["payload"].get("type") == "task_complete") + 1
        later = Codex(repo, ago=60 * 30, history_base={"thread_id": log.id, "end_ordinal_exclusive": kept})
        later.path = log.path.with_stem(f"{log.path.stem}_{later.id}")
        later.user("Translate the landing page").save()
        assert list(notes(list_threads(repo))) == ["Translate the landing page", A]

    def test_a_fork_with_new_timestamps_repeats_nothing(self, repo):
        parent, fork = self.worked(repo), Codex(repo, ago=HOUR / 2)
        fork.rows += [row | {"timestamp": fork.stamp()} for row in parent.rows]
        parent.save(), fork.save()
        assert len(list_threads(repo).threads) == 2

    def test_a_subagents_prompt_is_no_ask(self, repo):
        Codex(repo, source={"subagent": "review"}).user(A).save()
        assert list_threads(repo).empty()

    @pytest.mark.parametrize(("code", "note"), [(0, "committed"), (1, "the commit failed")])
    def test_a_slow_commit_is_settled_by_the_call_that_sees_it_end(self, repo, code, note):
        log = Codex(repo).user(A).call("exec_command", "Process running with session ID 7", cmd="git commit -qam x")
        assert log.call("write_stdin", f"Process exited with code {code}", session_id=7).notes() == {A: note}

    def test_a_command_inside_a_code_mode_script_is_seen(self, repo):
        script = 'await tools.exec_command({cmd: "git commit -m \\"x\\""})'
        log = Codex(repo).user(A).row("response_item", type="custom_tool_call", name="exec", call_id="c", input=script)
        log.row("response_item", type="custom_tool_call_output", call_id="c", output="[main abc1234] x")
        assert log.notes() == {A: "committed abc1234"}

    def test_a_plan_stays_open_until_it_is_implemented(self, repo):
        log = Codex(repo).user(A).event("item_completed", item={"type": "Plan", "text": "1. Page"}).reply()
        assert log.notes() == {A: "plan written, never carried out"}
        assert log.user("Implement the plan.").edit("a.py").reply().notes() == {A: "delivered"}

    def test_an_unknown_form_of_prompt_is_named_and_not_taken_for_an_empty_log(self, repo):
        path = Codex(repo).event("prompt_v9", text=A).reply().save()
        (problem,) = list_threads(repo).problems
        assert problem.startswith(f"{path}: it holds an agent's work, but no prompt")


@pytest.mark.parametrize("prompt", ["<heartbeat>\n<instructions>Watch CI</instructions>\n</heartbeat>", None])
@pytest.mark.parametrize("leave", [Codex.interrupt, lambda log: log.reply("Which table do you mean?")])
def test_a_codex_turn_that_no_person_started_finishes_nothing(repo, prompt, leave):
    before = leave(log := Codex(repo).user(A).bash("ls")).notes()
    log.user(prompt) if prompt else log.event("task_started", turn_id="t")
    assert log.bash("date").reply("All is quiet.").notes() == before
    assert log.state().current == A


class TestGemini:
    HEADER = ({"sessionId": "12345678-aaaa", "kind": "main"},)

    def messages(self, output="[main abc1234] x"):
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"name": "run_shell_command", "args": {"command": "git commit"}, "status": "success", "result": result}
        rows = [
            {"type": "user", "content": [{"text": "<session_context>This folder</session_context>"}]},
            {"type": "user", "content": f"{A}\n--- Content from referenced files ---\ncode"},
            {"type": "gemini", "content": "", "toolCalls": [call]},
            {"type": "user", "content": result},
            {"type": "user", "content": "/stats"},
            {"type": "user", "content": [{"text": B}, {"text": "<hook_context>Old threads</hook_context>"}]},
            {"type": "info", "content": "Request cancelled."},
        ]
        return [row | {"id": f"m{n}", "timestamp": iso(THEN + n)} for n, row in enumerate(rows)]

    def read(self, repo, *rows, base=".gemini"):
        folder = Path.home() / base / "tmp/shop"
        write_rows(folder / "chats/session-2026-01-01T10-00-12345678.jsonl", [*self.HEADER, *rows])
        (folder / ".project_root").write_text(str(repo))
        return notes(list_threads(repo))

    def test_the_log_is_replayed_with_repeated_ids_replacing(self, repo):
        first, second, call, *rest = self.messages()
        assert self.read(repo, first, second, call | {"toolCalls": []}, call, *rest) == EXPECTED
        assert from_log(repo, "12345678-aaaa").empty()

    def test_logs_from_the_macos_sandbox_are_read(self, repo):
        assert self.read(repo, *self.messages(), base=".cache/.gemini") == EXPECTED

    def test_an_exit_code_fails_a_commit(self, repo):
        assert self.read(repo, *self.messages("Exit Code: 1"))[A] == "the commit failed"

    def test_a_rewind_removes_the_message_and_all_after_it(self, repo):
        assert list(self.read(repo, *self.messages(), {"$rewindTo": "m5"})) == [A]

    def test_an_ask_stands_when_gemini_rolls_back_its_own_failed_request(self, repo):
        rollback = {"$rewindTo": "m5"}, {"$set": {"lastUpdated": iso(THEN + 9)}}
        assert self.read(repo, *self.messages()[:6], *rollback) == EXPECTED
        answer = {"id": "m6", "type": "gemini", "content": "Here it is.", "timestamp": iso(THEN + 6)}
        assert list(self.read(repo, *self.messages()[:6], answer, *rollback)) == [A]

    def test_patches_change_nothing_that_was_asked(self, repo):
        patch = {"$patch": {"removeIds": ["m1"], "updates": [{"id": "m5", "content": "Shortened"}]}}
        assert self.read(repo, *self.messages(), patch) == EXPECTED
        assert self.read(repo, patch) == {}
        assert not list_threads(repo).problems

    def test_a_summary_does_not_displace_prompts(self, repo):
        summary = {"id": "s", "type": "user", "content": "<state_snapshot>Paging</state_snapshot>"}
        nod = {"id": "n", "type": "gemini", "content": "Understood."}
        assert self.read(repo, *self.messages(), {"$set": {"messages": [summary, nod]}}) == EXPECTED

    def test_an_older_whole_file_session_is_found_by_its_hashed_folder(self, repo):
        path = Path.home() / ".gemini/tmp" / hashlib.sha256(bytes(repo)).hexdigest() / "chats/session-1.json"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(self.HEADER[0] | {"messages": self.messages()}, indent=2))
        assert notes(list_threads(repo)) == notes(read_log(path)) == EXPECTED


class TestOpencode:
    STATE = ({"status": "completed", "input": {"command": "git commit"}, "output": "[main abc1234] x"},)
    MS = int(THEN * 1000)

    @pytest.fixture
    def database(self):
        path = Path.home() / ".local/share/opencode/opencode.db"
        path.parent.mkdir(parents=True)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("pragma journal_mode = wal")
            yield database

    def tables(self, database, **tables):
        for name, rows in tables.items():
            database.execute(f"create table {name} ({', '.join(rows[0])})")
            values = [[json.dumps(v) if isinstance(v, dict) else v for v in row.values()] for row in rows]
            database.executemany(f"insert into {name} values ({', '.join('?' * len(rows[0]))})", values)

    def sessions(self, repo, revert=None):
        session = {"id": "s", "parent_id": None, "directory": str(repo), "revert": revert, "time_updated": self.MS}
        return [session, session | {"id": "child", "parent_id": "s"}]

    def version_1(self, database, repo, revert=None):
        data = [{"role": "user"}, {"role": "assistant"}, {"role": "user"}]
        data += [{"role": "assistant", "error": {"name": "MessageAbortedError"}}]
        parts = [
            (0, {"type": "text", "text": A}),
            (0, {"type": "text", "text": "Called the Read tool", "synthetic": True}),
            (1, {"type": "tool", "tool": "bash", "state": self.STATE[0]}),
            (2, {"type": "text", "text": B}),
        ]
        self.tables(
            database,
            session=self.sessions(repo, revert),
            message=[
                {"id": f"m{n}", "session_id": "s", "time_created": self.MS + n, "data": d} for n, d in enumerate(data)
            ],
            part=[{"id": f"p{n}", "message_id": f"m{m}", "data": d} for n, (m, d) in enumerate(parts)],
        )

    def version_2(self, database, repo):
        rows = [
            ("user", {"text": A}),
            ("assistant", {"content": [{"type": "tool", "name": "shell", "state": self.STATE[0]}]}),
            ("synthetic", {"text": "A reminder"}),
            ("user", {"text": B}),
            ("assistant", {"content": [], "error": {"type": "aborted"}}),
        ]
        common = {"session_id": "s", "time_created": self.MS}
        messages = [
            common | {"id": f"m{n}", "type": kind, "seq": n, "data": data} for n, (kind, data) in enumerate(rows)
        ]
        self.tables(database, session_v2=self.sessions(repo), session_message=messages)

    @pytest.mark.parametrize("versions", ["1", "2", "12"])
    def test_each_schema_is_read_and_an_upgraded_database_only_once(self, database, repo, versions):
        for version in versions:
            getattr(self, f"version_{version}")(database, repo)
        state = list_threads(repo)
        assert (notes(state), len(state.threads), state.problems) == (EXPECTED, 2, ())

    @pytest.mark.parametrize("name", ["{}/elsewhere.db", "mine.sqlite", "opencode.db"])
    def test_the_database_that_the_environment_names_is_read_once(self, database, repo, name, monkeypatch):
        self.version_1(database, repo)
        database.close()
        monkeypatch.setenv("OPENCODE_DB", name := name.format(repo.parent))
        folder = Path.home() / ".local/share/opencode"
        (folder / "opencode.db").rename(folder / name)
        assert (notes(state := list_threads(repo)), len(state.threads)) == (EXPECTED, 2)

    def test_undone_messages_are_no_asks(self, database, repo):
        self.version_1(database, repo, revert={"messageID": "m2"})
        assert list(notes(list_threads(repo))) == [A]

    def test_an_unknown_schema_is_named(self, database, repo):
        self.tables(database, session_v3=self.sessions(repo))
        assert "opencode.db: this opencode schema is unknown" in list_threads(repo).problems[0]


class TestMemcode:
    def read(self, root, *rows):
        path = root / ".memcode/sessions/sess_0a1b2c3d/events.jsonl"
        write_rows(path, [row | {"ts": iso(THEN + 5 * n)} for n, row in enumerate(rows)])
        return from_log(root)

    COMMITS = (
        {"kind": "user_message", "text": A},
        {"kind": "tool_call", "tool": "bash", "input": json.dumps({"command": "git commit -am x"})},
    )

    def test_events_and_objectives_are_read(self, tmp_path):
        (tmp_path / ".memcode").mkdir()
        with closing(sqlite3.connect(tmp_path / ".memcode/state.db")) as database, database:
            database.execute("create table objectives (id, title, status, created_at)")
            database.execute("insert into objectives values (1, 'Ship 2.0', 'active', 1), (2, 'Old', 'done', 2)")
        notice = {"kind": "user_message", "text": "[background job finished]"}
        state = self.read(
            tmp_path, *self.COMMITS, notice, {"kind": "user_message", "text": B}, {"kind": "plan_cancelled"}
        )
        assert notes(state) == {B: "plan cancelled, never carried out", A: "committed"}
        assert (state.decisions, state.paused[0].session) == (["Ship 2.0"], "sess_0a1b2c3d")

    def test_git_overrules_a_commit_whose_result_was_not_stored(self, repo):
        assert notes(self.read(repo, *self.COMMITS)) == {A: "the commit failed"}
        commit(repo, "a.py", at=THEN + 20)
        assert from_log(repo).completed[0].full == A

    def test_a_refused_commit_completes_nothing(self, tmp_path):
        assert self.read(tmp_path, *self.COMMITS, {"kind": "approval", "decision": "denied"}).current == A


def test_compacting_codex_between_turns_does_not_finish_what_was_interrupted(repo):
    log = Codex(repo).user(A).interrupt().event("task_started").item("assistant", "Paging was begun.")
    log.row("compacted", message="A summary follows.\nPaging was begun.").event("task_complete")
    assert log.notes() == {A: "interrupted"}
