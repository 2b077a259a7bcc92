import pytest

from heedful.threads import render
from heedful.transcripts import from_log, list_threads
from tests.transcripts.logs import HOUR, Claude, notes

A, B = "Add paging to the orders table", "Write a script that rotates the backups"
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
SUMMARY = f"This session is being continued from a previous conversation.\n1. Primary Request and Intent:\n{A}\n2. Key"


@pytest.fixture
def log(tmp_path):
    return Claude(tmp_path.resolve())


@pytest.mark.parametrize(
    ("text", "more"),
    [
        (B, {"isMeta": True}),
        (B, {"isSidechain": True}),
        (B, {"isCompactSummary": True}),
        (B, {"origin": {"kind": "task-notification"}}),
        ("<task-notification><summary>Rotate backups</summary></task-notification>", {}),
        ("<bash-input>ls backups</bash-input>", {}),
        ("<system-reminder>Rotate the backups</system-reminder>", {}),
        ("<command-name>/model</command-name><command-args>opus</command-args>", {}),
    ],
)
def test_an_injected_row_is_no_ask(log, text, more):
    assert log.user(A).edit("a.py").reply().user(text, **more).notes() == {A: "delivered"}


def test_typed_words_are_found_beside_editor_context_and_heedfuls_own_block(log):
    block = render(Claude(log.cwd).user(B).state())
    assert list(log.user(f"<ide_opened_file>a.py</ide_opened_file>\n{block}\n{A}").notes()) == [A]


def test_a_slash_commands_arguments_are_the_persons_words_unless_the_program_answers(log):
    log.user("<command-name>/newer-builtin</command-name>").user("<local-command-stdout>ok</local-command-stdout>")
    log.user(
        f"<command-message>feat</command-message><command-name>/feat</command-name><command-args>{A}</command-args>"
    )
    assert list(log.edit("a.py").notes()) == [f"/feat {A}"]


@pytest.mark.parametrize(
    "forms", ["remove", "attachment", "remove attachment", "attachment remove", "dequeue user", ""]
)
def test_an_ask_typed_mid_turn_appears_once_under_one_id(log, forms):
    waiting = log.user(A).edit("a.py").queue("enqueue", B).state().threads[0]
    for form in forms.split():
        if form == "attachment":
            log.row("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": B})
        else:
            log.user(B) if form == "user" else log.queue(form)
    threads = log.state().threads
    assert [(thread.full, thread.followups) for thread in threads] == [(B, ()), (A, ())]
    assert threads[0].id == waiting.id


def test_a_queued_message_that_was_taken_back_is_no_ask(log):
    assert list(log.user(A).queue("enqueue", B).queue("popAll").notes()) == [A]


def test_words_inside_a_rejection_are_a_follow_up(log):
    log.user(A).tool("Edit", f"{REFUSED} To tell you how to proceed, the user said:\nuse a cursor", True, file_path="a")
    (thread,) = log.state().threads
    assert (thread.followups, thread.files) == (("use a cursor",), ())


def test_a_plan_handed_to_a_new_session_is_one_thread(log):
    log.user(A).tool("ExitPlanMode", REFUSED, True, plan="# Paging").interrupt().save()
    assert notes(list_threads(log.cwd)) == {A: "plan cancelled, never carried out"}
    handoff = f"Implement the following plan:\n\n# Paging\n\nRead the full transcript at: {log.path}"
    Claude(log.cwd, ago=HOUR / 2).user(handoff).edit("a.py").reply().save()
    assert notes(list_threads(log.cwd)) == {A: "delivered"}


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_rewound_ask_is_gone(log, from_the_start):
    fork = None if from_the_start else log.user("What is in this folder?").reply("Code.").tip
    log.user(A).edit("a.py").user(B, parentUuid=fork)
    assert [thread.full for thread in log.state().unfinished()] == [B]


def test_a_rewind_does_not_erase_committed_work(log):
    log.user(A).edit("a.py").bash("git commit -am x", "[main abc1234] x").reply().user(B, parentUuid=None)
    assert log.notes() == {B: "no reply yet", A: "committed abc1234"}


def test_a_reworded_ask_keeps_its_id(log):
    fork = log.user("What is in this folder?").reply("Code.").tip
    first = log.user(A).state().threads[0]
    second = log.user(f"{A}, 50 rows a page", parentUuid=fork).state().threads[0]
    assert (second.id, second.full) == (first.id, f"{A}, 50 rows a page")


def test_two_terminals_in_one_session_lose_nothing(log):
    fork = log.user("What is in this folder?").reply("Code.").tip
    first_terminal = log.user(A).edit("a.py").tip
    log.user(B, parentUuid=fork).reply(parentUuid=first_terminal)
    assert {A, B} <= set(log.notes())


def test_missing_parents_lose_nothing(log):
    assert list(log.user(A, parentUuid="lost").reply().user(B, parentUuid="gone").notes()) == [B, A]


@pytest.mark.parametrize("new_uuids", [True, False])
def test_a_fork_does_not_repeat_its_parents_threads(log, new_uuids):
    log.user(A).edit("a.py").save()
    fork = Claude(log.cwd, ago=HOUR / 2)
    for row in log.rows:
        copied = {"uuid": f"new-{row['uuid']}", "forkedFrom": {"messageUuid": row["uuid"]}} if new_uuids else {}
        fork.rows.append(row | {"sessionId": fork.id} | copied)
    fork.reply().save()
    assert [(thread.full, thread.note) for thread in list_threads(log.cwd).threads] == [(A, "delivered")]


def test_compaction_reopens_nothing(log):
    log.user(A).edit("a.py").bash("git commit -am x", "[main abc1234] x").reply().user(B).edit("b.py")
    log.row("system", subtype="compact_boundary", parentUuid=None).user(SUMMARY, isCompactSummary=True).edit("b.py")
    assert log.notes() == {B: "stopped mid-turn", A: "committed abc1234"}


def test_go_on_after_a_summary_gives_the_summarys_task_and_says_so(log):
    log.user(SUMMARY, isCompactSummary=True).user("go on").edit("a.py")
    assert log.notes() == {A: "stopped mid-turn; from the agent's summary, not the person's words"}


def test_sessions_that_reuse_row_ids_for_other_asks_stay_apart(log):
    log.user(A, uuid="1").save()
    Claude(log.cwd).user(B, uuid="1").save()
    assert len({thread.id for thread in list_threads(log.cwd).threads}) == 2


def test_an_api_error_is_no_reply(log):
    log.user(A).reply("API Error: 529", isApiErrorMessage=True)
    assert log.notes() == {A: "ended on an error: API Error: 529"}


def test_open_tasks_keep_a_thread_open_until_they_are_ticked(log):
    log.user(A).tool("TaskCreate", details={"task": {"id": "1", "subject": "Add the index"}}).edit("a.py").reply()
    assert log.notes() == {A: "checklist not finished: Add the index"}
    assert log.tool("TaskUpdate", taskId="1", status="completed").reply().notes() == {A: "delivered"}


def test_a_background_agent_keeps_a_thread_open_until_it_reports(log):
    log.user(A).tool("Agent", details={"status": "async_launched", "agentId": "a1"}).reply("It has started.")
    assert log.notes() == {A: "background work never reported back"}
    log.user("<task-notification><task-id>a1</task-id></task-notification>").reply()
    assert log.notes() == {A: "answered"}


def test_a_thread_that_the_agent_took_up_by_id_is_finished_by_that_work(log):
    (thread,) = log.user(A).interrupt().state().threads
    later = Claude(log.cwd, ago=HOUR / 2).user("Do the first open item")
    later.tool("mcp__heedful__mark_thread", id=thread.id, action="resume").edit("a.py").reply().save()
    assert notes(from_log(log.cwd)) == {A: "delivered"}


@pytest.mark.parametrize(
    ("command", "output", "error", "note"),
    [
        ("git commit -m x", "[main abc1234] x\n 1 file changed", False, "committed abc1234"),
        ("git commit -m x", "[main (root-commit) abc1234] x", False, "committed abc1234"),
        ("git add -A && git commit -q -m x", "", False, "committed"),
        ("git -C /p -c user.name='A B' commit -qm x 2>&1", "", False, "committed"),
        ("cd sub && HUSKY=0 /usr/bin/git commit -qm \"$(cat <<'EOF'\nit's done\nEOF\n)\"", "", False, "committed"),
        ("git commit -q -F - <<EOF\nmessage\nEOF", "", False, "committed"),
        ("bash -lc 'timeout 60 git commit -qm x'", "", False, "committed"),
        ("git commit -m x && git psuh", "[main abc1234] x\ngit: 'psuh' is not a command", True, "committed abc1234"),
        ("git commit -m x", "husky - pre-commit hook exited with code 1", True, "the commit failed"),
        ("git commit -m x | tail -1", "nothing to commit, working tree clean", False, "the commit failed"),
        ("git commit -qm x || true", "", False, "stopped mid-turn"),
        ("git commit -qm x; echo finished", "finished", False, "stopped mid-turn"),
        ("git commit --dry-run", "", False, "stopped mid-turn"),
        ("echo git commit -m x", "git commit -m x", False, "stopped mid-turn"),
        ("echo 'a && git commit -m x'; echo '[main abc1234] x'", "[main abc1234] x", False, "stopped mid-turn"),
        ("cat <<EOF\ngit commit -m x\nEOF", "", False, "stopped mid-turn"),
        ("ls # git commit -m x", "", False, "stopped mid-turn"),
        ("git log --grep commit", "[main abc1234] x", False, "stopped mid-turn"),
    ],
)
def test_only_a_commit_that_ran_and_worked_completes(log, command, output, error, note):
    assert log.user(A).edit("a.py").bash(command, output, error).notes() == {A: note}


def test_a_commit_that_the_person_ran_in_the_session_counts(log):
    log.user(A).edit("a.py").interrupt().user("<bash-input>git commit -am x</bash-input>")
    assert log.user("<bash-stdout>[main abc1234] x</bash-stdout>").notes() == {A: "committed abc1234"}


def test_files_written_by_the_shell_are_edits(log):
    log.user(A).bash("cd src && echo x > a.py 2>/dev/null; sed -i s/a/b/ b.py; echo 'x > c.py'; ls > /tmp/d")
    assert log.state().threads[0].files == (f"{log.cwd}/src/a.py", f"{log.cwd}/src/b.py")


@pytest.mark.parametrize(("marks_ends", "note"), [(True, "stopped mid-turn"), (False, "delivered")])
def test_a_log_that_stops_on_unmarked_words_stopped_mid_turn_if_it_marks_its_ends(log, marks_ends, note):
    log.user(B).reply().rows[-1]["message"]["stop_reason"] = "end_turn" if marks_ends else None
    log.user(A).edit("a.py").reply("Seuraavaksi testit.").rows[-1]["message"]["stop_reason"] = None
    assert log.notes()[A] == note
    assert log.row("system", subtype="turn_duration").notes()[A] == "delivered"
    log.rows.pop()
    assert log.row("progress", data={"type": "hook_progress", "hookEvent": "Stop"}).notes()[A] == "delivered"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'<pasted_content id="7b1c">\n{A}\n</pasted_content id="7b1c">', A),
        (f'{A}, like this:\n<pasted_content id="7b1c">\n1 2 3\n</pasted_content>', f"{A}, like this:\n1 2 3"),
        (f"<user_query>\n{A}\n</user_query>", A),
        (f'<editor_state version="2">\na.py\n</editor_state>\n<user_message>{A}</user_message>', A),
        (f"{A}\n\n<environment_details>\ncwd\n</environment_details>", A),
        (f"<system-instruction>Rename the branch.</system-instruction>\n\n{A}", A),
        (f"# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Claude:\n{A}", A),
        (f"<acceptance_criteria>\n50 a page\n</acceptance_criteria>\n{A}", f"{A}\n\n50 a page"),
        (f"<task_instructions>\n{A}\n</task_instructions>", A),
        (f'<IDE_CONTEXT>a.py</IDE_CONTEXT>\n{A}\n<attached_file path="a.py"/>', A),
        (f'<environmentDetails>x</environmentDetails>\n<pasted_content id="7b1c">\n{A}', A),
        *((text, text) for text in ("Fix this\n<event-card>x</event-card>", "# Bug\nFix it\n## User query\nshoes")),
        *((text, text) for text in ("<my-button>Save</my-button> is too small", "<div>\nx\n</div>\nCentre this")),
        *((text, text) for text in ("Why is this blank:\n<app-root>\n</app-root>", "# Paging\n\n## Goal\nAdd it")),
    ],
)
def test_a_wrapping_is_not_the_persons_words(log, text, words):
    assert list(log.user(text).notes()) == [words]


def test_an_id_does_not_depend_on_what_is_known_of_wrappers(log):
    log.user('<pasted_content id="7b1c">\nAdd paging\n</pasted_content id="7b1c">', uuid="u1")
    assert log.state().threads[0].id == "4eff95d7"


UNPROMPTED = {
    "notification": lambda log: log.user("<task-notification><task-id>b1</task-id></task-notification>"),
    "new origin": lambda log: log.user(B, origin={"kind": "weather-station"}),
    "system source": lambda log: log.user(B, promptSource="system"),
    "meta": lambda log: log.user(B, isMeta=True),
    "schedule": lambda log: log.row("system", subtype="scheduled_task_fire").user(B),
    "tick": lambda log: log.user("<tick>12:00</tick>"),
    "new event": lambda log: log.user("<ci-monitor-event>A check failed.</ci-monitor-event>"),
}


@pytest.mark.parametrize("start", UNPROMPTED)
@pytest.mark.parametrize("leave", [Claude.interrupt, lambda log: log.reply("Which table do you mean?")])
def test_a_turn_that_no_person_started_finishes_nothing(log, start, leave):
    before = leave(log.user(A).tool("Bash", details={"backgroundTaskId": "b1"}, command="sleep 8")).notes()
    UNPROMPTED[start](log).bash("date").reply("All is quiet.")
    assert log.notes() == before
    assert log.state().current == A


def test_a_skill_that_loads_in_mid_turn_starts_no_turn(log):
    log.user(A).tool("Skill", skill="paging").user("Base directory for this skill: /s", isMeta=True)
    assert log.edit("a.py").reply().notes() == {A: "delivered"}


def test_a_bare_command_takes_the_sessions_title(log):
    log.user("<command-name>/review-doc</command-name>").rows.append(
        {"type": "ai-title", "aiTitle": "Review the guide"}
    )
    assert log.state().current == "Review the guide"


@pytest.mark.parametrize(
    ("commands", "done"),
    [
        (["git add sample.csv && git commit -m x"], False),
        (["git add sample.csv", "git commit -m x"], False),
        (["git commit -m 'Fix a.py' sample.csv"], False),
        (["git add sample.csv src && git commit -m x"], True),
        (["git add -A", "git add sample.csv && git commit -m x"], True),
        (["git add sample.csv && git commit -am x"], True),
        (["git add a.py sample.csv && git commit -m x"], True),
    ],
)
def test_a_commit_finishes_edits_only_if_it_can_hold_them(log, commands, done):
    log.user(A).edit("a.py").interrupt().user("commit that")
    for command in commands:
        log.bash(command, "[main abc1234] x" * ("commit" in command))
    assert log.reply("Done.").notes() == {A: "committed abc1234" if done else "interrupted"}


def test_a_long_line_in_a_here_document_hides_nothing_around_it(log):
    data = '{"a": 1, "b": "x y"}, ' * 8_400
    log.user(A).bash(f"cat > a.json <<'EOF'\n{data}\nEOF\ngit commit -qam x")
    assert (log.notes(), log.state().threads[0].files) == ({A: "committed"}, (f"{log.cwd}/a.json",))


def test_queue_rows_that_were_written_ahead_of_their_time_are_no_ask(log):
    log.time += 600
    log.queue("enqueue", B).queue("dequeue").time -= 600
    assert log.user(A).edit("a.py").reply().notes() == {A: "delivered"}


def test_work_that_was_cut_off_has_the_agents_last_words_on_the_way(log):
    log.user(A).reply("I will log in with password: hunter2secret first.").bash("ls").interrupt()
    assert log.state().threads[0].reply == "I will log in with password: [masked] first."
