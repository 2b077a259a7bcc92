"""The background judge, in this process and on a clock of the test's own."""

import json
import os
import subprocess
import sys
import threading
import time

import pytest

from heedful.assistants.judge import background, ledger, pacing, trigger
from tests.assistants.logs import Logs
from tests.support.agent_judge import TITLE, question, verdicts
from tests.support.model import Answer, Failure

AGENT = "claude-code"
HEDGE = "I need to know more first. Should it retry three times, or five?"


class Clock:
    def __init__(self):
        self.now = time.time()
        self.on_sleep = lambda: None

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.on_sleep()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(autouse=True)
def agreed(heedful, config):
    heedful("install", AGENT, "--judge", "--config", config)


def leave(project, kind, when):
    path = trigger.note(AGENT, str(project), kind)
    path.touch()
    os.utime(path, (when, when))


def end_session(project, clock):
    leave(project, "ended", clock())
    background.serve(AGENT, str(project), clock, clock.sleep)


def test_turns_that_come_close_together_share_one_call_after_the_quiet(project, logs, model, clock):
    start, turns = clock(), [(0, "Add retries"), (200, "Add a timeout"), (400, "Add a log line")]

    def work():
        if turns and clock() - start >= turns[0][0]:
            logs.add("one", turns.pop(0)[1], [HEDGE])
            leave(project, "idle", clock())

    clock.on_sleep = work
    work()
    background.serve(AGENT, str(project), clock, clock.sleep)
    assert clock() - start == pytest.approx(400 + pacing.QUIET_S, abs=1)
    assert (model.count, ledger.load(clock()).last.turns) == (1, 3)


def test_the_end_of_a_session_cuts_the_wait_short(project, logs, model, clock):
    logs.add("one", "Add retries", [HEDGE])
    leave(project, "idle", start := clock())
    end_session(project, clock)
    assert (model.count, clock() - start < 3) == (1, True)


def test_notes_that_come_during_a_run_wait_their_turn_and_are_not_lost(project, logs, model, clock, tmp_path):
    (other := tmp_path / "other").mkdir()
    Logs(other).add("elsewhere", "Paint the shed", [HEDGE])
    logs.add("one", "Add retries", [HEDGE])
    second = threading.Thread(target=end_session, args=(other, Clock()))

    def script(request):
        if model.count == 1:
            logs.add("two", "Translate the changelog", [HEDGE])
            end_session(project, clock)  # It finds this project's process at work, and leaves.
            second.start()
            second.join(0.5)
            assert model.count == 1
        return verdicts(request)

    model.script = script
    end_session(project, clock)
    second.join()
    assert model.count == 3
    assert {thread.title for thread in (*logs.threads(), *Logs(other).threads())} == {TITLE}


def test_the_daily_cap_stops_it_until_the_next_day_and_does_not_bind_a_request(heedful, project, logs, model, clock):
    heedful("install", AGENT, "--judge-tokens", "10_000")
    for number in range(5):
        logs.add(f"s{number}", f"Build widget{number}", [HEDGE])
    model.script = lambda request: Answer(verdicts(request), input_tokens=4980)
    for _ in range(2):
        end_session(project, clock)
    assert model.count == 2
    printed = heedful("doctor")[1]
    assert "9,980 of 10,000 tokens spent today in the background; the daily cap has stopped it" in printed
    assert "through scripted at http://127.0.0.1" in printed
    assert "3 left" in printed
    clock.now += 86_400 + 3600
    end_session(project, clock)
    assert model.count == 4
    assert (heedful("threads", "judge")[0], model.count) == (0, 5)


@pytest.mark.parametrize("answer", ["Hm.", Failure(500)], ids=["bad answers", "failed calls"])
def test_faults_cost_tokens_and_back_off_until_one_call_works(heedful, project, logs, model, clock, answer):
    logs.add("one", "Add retries", [HEDGE])
    model.script = lambda request: answer
    for _ in range(5):
        end_session(project, clock)
    assert model.count == 2
    assert ledger.load(clock()).background > pacing.estimate(*(request.system for request in model.requests))
    status, printed = heedful("doctor")
    assert (status, "2 times in a row, so it is paused" in printed) == (1, True)

    model.script = verdicts
    clock.now += pacing.FIRST_PAUSE_S
    end_session(project, clock)
    assert (model.count, heedful("doctor")[0]) == (3, 0)


def test_a_session_that_always_gets_a_bad_answer_holds_up_no_other(project, logs, model, clock):
    logs.add("cursed", "Add retries", [HEDGE])
    for number in range(4):
        model.script = lambda request: verdicts(request) if "Build widget" in question(request) else "Hm."
        logs.add(f"s{number}", f"Build widget{number}", [HEDGE])
        end_session(project, clock)
    assert model.count == 4 + 2


def test_the_pause_doubles_up_to_a_day():
    assert [pacing.pause_left(faults, 0, 100) for faults in (1, 2, 3, 4, 999)] == [0, 500, 1100, 2300, 86_300]


def test_turning_it_off_stops_a_run_at_its_next_call(heedful, project, logs, model, clock):
    for number in range(3):
        logs.add(f"s{number}", f"Build widget{number}", [HEDGE])

    def script(request):
        heedful("install", AGENT, "--no-judge")
        return verdicts(request)

    model.script = script
    end_session(project, clock)
    end_session(project, clock)
    assert model.count == 1


def test_the_hook_is_silent_and_returns_while_the_judge_is_still_at_work(heedful, project, logs, model, home):
    def hook(agent, **variables):
        event = json.dumps({"hook_event_name": "SessionEnd", "cwd": str(project)}).encode()
        command = [sys.executable, "-m", "heedful", "hook", agent]
        done = subprocess.run(command, input=event, capture_output=True, env=os.environ | variables, timeout=20)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")

    logs.interrupted("Add retries")
    hook("codex")
    hook(AGENT, HEEDFUL_JUDGING="1")
    assert not (home / "judge/due").exists()

    returned = threading.Event()
    model.script = lambda request: returned.wait(30) and verdicts(request)
    hook(AGENT)
    returned.set()
    model.wait_until(lambda: ledger.load(time.time()).last)
    assert logs.threads()[0].title == TITLE
    assert {path.stat().st_mode & 0o777 for path in (home / "judge").rglob("*") if path.is_file()} == {0o600}
