"""What every agent in the registry must do."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import heedful as package
from heedful.agents import AGENTS, INSTALLABLE
from heedful.errors import HeedfulError
from heedful.projects import project_at
from heedful.transcripts import everywhere, from_log, list_threads, read_log, reading, search
from heedful.transcripts.journal import empty
from tests.assistants.logs import TOKEN
from tests.support.agent_logs import FAILED, FAULT, INTERRUPTED, Edit, Shell, Turn
from tests.transcripts.logs import git

ASK = "Make the uploader retry when the network drops"
OTHER = "Translate the changelog into Welsh for the release"
CUT_OFF = Turn(ASK, [Edit("uploader.py")], INTERRUPTED)
REPLY = "I changed the uploader to retry three times, and the tests pass."


def every(agents=AGENTS, but=()):
    return pytest.mark.parametrize("agent", [name for name in agents if name not in but])


def only(state):
    assert not state.problems
    (thread,) = state.threads
    return thread


@every()
def test_work_that_was_cut_off_is_listed_with_its_place(log, repo, agent):
    session = log(agent, CUT_OFF)
    thread = only(list_threads(repo))
    assert (thread.full, thread.agent, thread.session, thread.cwd) == (ASK, agent, session.id, str(repo))
    assert thread.files == (str(repo / "uploader.py"),)
    assert list_threads(repo).unfinished() == [thread]
    assert abs(thread.time - session.time) < 90
    assert "interrupted" in thread.note or agent == "memcode"  # It logs no interruption.


@every(but=["memcode"])
def test_a_failed_call_is_told_from_an_answer(log, repo, agent):
    log(agent, Turn(ASK, [], FAILED))
    assert FAULT in only(list_threads(repo)).note


@every()
def test_an_answer_finishes_the_thread_and_can_be_searched(log, repo, agent):
    log(agent, Turn(ASK, [Shell("pytest", "3 passed"), Edit("uploader.py")], REPLY))
    thread = only(list_threads(repo))
    assert (thread.status, thread.reply) == ("completed", REPLY)
    assert [found.id for found in search(repo, "three times")] == [thread.id]


@every(but=["cursor", "memcode"])  # These log no tool's result.
def test_a_commit_is_told_from_one_that_failed(log, repo, agent):
    refused = Shell("git commit -am Retry", "pre-commit hook failed", 1)
    log(agent, Turn(ASK, [Edit("uploader.py"), refused]), ago_s=7200)
    assert "commit" in list_threads(repo).unfinished()[0].note
    log(agent, Turn(OTHER, [Edit("NEWS"), Shell("git commit -am Welsh", "[main 1a2b3c4] Welsh")]))
    assert [thread.full for thread in list_threads(repo).completed if "1a2b3c4" in thread.note] == [OTHER]


@every()
def test_a_later_commit_of_its_files_finishes_the_thread(log, repo, agent):
    log(agent, CUT_OFF)
    (repo / "uploader.py").write_text("RETRIES = 3\n")
    git(repo, "add", "uploader.py")
    git(repo, "commit", "-m", "Retry")
    assert only(list_threads(repo)).status == "completed"


@every()
def test_a_project_has_its_subfolders_and_not_a_neighbour_of_a_like_name(log, repo, agent):
    (neighbour := repo.with_name(f"{repo.name}-old")).mkdir()
    git(neighbour, "init")
    (repo / "src").mkdir()
    log(agent, CUT_OFF, cwd=repo if AGENTS[agent].in_project else repo / "src")
    log(agent, Turn(OTHER), cwd=neighbour)
    assert only(list_threads(repo)).full == ASK
    assert only(list_threads(neighbour)).full == OTHER
    assert AGENTS[agent].in_project or everywhere()[0].keys() == {str(repo), str(neighbour)}


@every()
def test_a_session_that_heedful_ran_is_never_read(log, home, agent):
    (work := home / "minds/one/empty").mkdir(parents=True)
    session = log(agent, CUT_OFF, cwd=work)
    assert not list_threads(work).threads
    assert everywhere() == ({}, [])
    if agent not in ("cursor", "gemini", "memcode"):  # Their logs alone do not say where they ran.
        with pytest.raises(HeedfulError, match="never read"):
            read_log(session.path)


@every()
def test_a_log_is_recognised_and_gives_the_same_ids_alone(log, repo, agent):
    session = log(agent, Turn(OTHER, [], "It is in Welsh now."), CUT_OFF)
    alone, listed = read_log(session.path).threads, list_threads(repo).threads
    assert [(t.id, t.agent, t.session, t.line) for t in alone] == [(t.id, agent, session.id, t.line) for t in listed]


@every()
def test_a_hook_can_leave_out_or_name_its_own_session(log, repo, agent):
    session = log(agent, CUT_OFF)
    assert not from_log(repo, session.id).threads
    assert from_log(repo, current_session=session.id).current == ASK


@every()
def test_work_of_a_moment_ago_is_running_unless_the_agent_says_otherwise(log, repo, agent):
    session = log(agent, Turn(ASK, [Edit("uploader.py")]), ago_s=30)
    assert only(list_threads(repo)).running == (AGENTS[agent].is_running(session.id) is None)
    assert not AGENTS[agent].is_running("../no such session")


@every()
def test_secrets_are_masked(log, repo, agent):
    log(agent, Turn(f"Deploy the site with {TOKEN}", [], f"I deployed it with {TOKEN}."))
    assert TOKEN not in repr(only(list_threads(repo)))


@every(name for name, agent in AGENTS.items() if agent.seekable)
def test_the_end_of_a_long_log_gives_the_same_last_thread(log, agent):
    turns = [Turn(f"Add support for format {n} to the exporter", [Edit(f"{n}.py")], REPLY) for n in range(400)]
    (source,) = reading.identify(log(agent, *turns, CUT_OFF, ago_s=86_400).path)
    whole, tail = (reading.read_session(source, empty(), size) for size in (None, source.size // 2))
    assert tail.cut
    assert max(tail.threads, key=lambda t: t.time) == max(whole.threads, key=lambda t: t.time)


@every(but=["opencode", "cline"])  # These have no lines.
def test_a_damaged_row_is_named_and_a_half_written_one_is_not(log, repo, agent):
    path = log(agent, CUT_OFF).path
    rows = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + rows.replace(b"\n", b"\r\n") + b'{"type": "us')
    assert only(list_threads(repo)).full == ASK
    path.write_bytes(rows + b"not JSON\n")
    state = list_threads(repo)
    assert [thread.full for thread in state.threads] == [ASK]
    assert f"{path}:{len(rows.splitlines()) + 1}" in state.problems[0]


@every(but=["opencode"])
def test_a_value_of_the_wrong_type_crashes_nothing(log, repo, agent):
    def places(value):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from places(inner) if isinstance(inner, dict | list) else ()

    def spoil(rows):
        rows[:] = json.loads(json.dumps(rows))
        for holder, key in rng.sample(list(places(rows)), 4):
            holder[key] = rng.choice([None, 7, True, "", "x\0", [], [[7]], {}, {"text": []}, 1e300])

    rng = random.Random(1)
    steps = [Edit("a.py"), Shell("git commit -am A", "[main 1a2b3c4] A")]
    for _ in range(150):
        log(agent, Turn(OTHER, steps, REPLY), Turn("Go on", [], FAILED), CUT_OFF, change=spoil)
    assert list_threads(repo, everything=True).threads


@every(name for name, agent in AGENTS.items() if agent.variables)
def test_its_variable_moves_its_logs(log, repo, user, tmp_path, monkeypatch, agent):
    top = log(agent, CUT_OFF).path.relative_to(user).parts[0]
    (moved := tmp_path / "moved").mkdir()
    shutil.move(user / top, moved)
    assert not list_threads(repo).threads
    inner = {"gemini": "", "opencode": ".local/share", "pi": ".pi/agent"}.get(agent, top)
    monkeypatch.setenv(AGENTS[agent].variables[0], str(moved / inner))
    assert only(list_threads(repo)).full == ASK


@every()
def test_each_variable_that_finds_its_logs_is_passed_on_to_the_mcp_server(log, repo, monkeypatch, agent):
    class Watched(dict):
        def get(self, name, default=None):
            read.add(name)
            return super().get(name, default)

    read = set()
    log(agent, CUT_OFF)
    monkeypatch.setattr(os, "environ", Watched(os.environ))
    assert list(AGENTS[agent].sessions(project_at(repo), []))
    assert read == set(AGENTS[agent].variables)


@every()
def test_its_commands_are_lists_in_which_a_prompt_cannot_be_an_option(agent):
    program, prompt = AGENTS[agent].program, "--version; $(date)"
    resume, start = AGENTS[agent].resume("abc123"), AGENTS[agent].start(prompt)
    assert resume[0] == program
    assert resume[-1].rpartition("=")[2] == "abc123"
    if AGENTS[agent].takes_a_prompt:
        assert start[0] == program
        assert start[-2:] == ["--", prompt] or start[-1].partition("=")[2] == prompt


def hook(agent, fields, **variables):
    command = [sys.executable, "-m", "heedful", "hook", agent]
    done = subprocess.run(command, input=json.dumps(fields), capture_output=True, text=True, env=os.environ | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@every(INSTALLABLE)
def test_its_hook_tells_of_another_agents_work_unless_it_is_turned_off(log, repo, monkeypatch, agent):
    log("codex" if agent == "pi" else "pi", Turn("修复上传失败的问题，然后补上测试", [], INTERRUPTED))
    monkeypatch.chdir("/")
    fields = {"workspace_roots": [str(repo)], "cursor_version": "3"} if agent == "cursor" else {"cwd": str(repo)}
    output = hook(agent, fields, PYTHONIOENCODING="ascii")
    assert str(list(map(json.loads, output.splitlines()))).count("修复上传失败的问题") == 1
    assert ("heedful: 1 unfinished thread " in output) == (agent not in ("cline", "cursor", "qwen"))
    assert not hook(agent, fields, HEEDFUL_HOOK="off")


@every(INSTALLABLE)
def test_doctor_follows_an_installation(heedful, repo, agent):
    Path(AGENTS[agent].folder()).mkdir(parents=True)
    assert f"Run `heedful install {agent}`" in heedful("doctor")[1]
    assert heedful("install", agent, "--judge")[0] == 0
    printed = heedful("doctor")[1]
    assert "for your user" in printed
    assert "is missing" not in printed
    assert ("whose sessions wait" in printed) != AGENTS[agent].can_judge
    assert heedful("uninstall", agent)[0] == 0
    assert not list(Path(AGENTS[agent].folder()).iterdir())


@every()
def test_it_has_a_caller_just_if_it_can_judge(repo, agent):
    arguments = "program", "anthropic", "claude-sonnet-4-5", repo
    if AGENTS[agent].can_judge:
        assert AGENTS[agent].caller(*arguments).ask
    else:
        with pytest.raises(HeedfulError):
            AGENTS[agent].caller(*arguments)


def test_no_agent_is_named_where_all_are_served_alike():
    words = {word.lower() for agent in AGENTS.values() for word in (agent.name, agent.title)} - {"pi", "cursor"}
    for folder in ("transcripts", "assistants"):
        for path in Path(package.__file__).with_name(folder).rglob("*.py"):
            assert not [word for word in words if f" {word}" in path.read_text().lower().replace('"', " ")], path
