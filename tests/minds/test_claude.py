"""What is particular to the Claude Code mind, against the real program."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from heedful.minds import MindError
from heedful.minds.choose import open_mind
from heedful.minds.claude import ClaudeMind
from tests.minds.circle import Circle, children
from tests.support.model import HANG, Answer, call, in_order


def files_with(text, folder):
    # grep does not mind the files that come and go while Claude Code runs.
    found = subprocess.run(["grep", "-rlsF", text, folder], capture_output=True, text=True)
    return [Path(line) for line in found.stdout.splitlines()]


async def test_it_gets_no_secret_no_instructions_of_the_users_and_no_persona_on_its_command_line(
    model, opened, home, monkeypatch
):
    for name in ("TELEGRAM_BOT_TOKEN", "HEEDFUL_MODEL_API_KEY", "PGPASSWORD"):
        monkeypatch.setenv(name, "hunter2")
    (home.parent / ".claude").mkdir()
    for name in ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md"):
        (home.parent / name).write_text("My own private notes")
    model.script = in_order(call("note"))

    await Circle().turn(opened(ClaudeMind("claude-sonnet-5-6")), "hello")

    (pid,) = children(home)
    assert "hunter2" not in Path(f"/proc/{pid}/environ").read_text()
    assert "You are a test" not in Path(f"/proc/{pid}/cmdline").read_text()
    assert Path(f"/proc/{pid}/cwd").resolve().is_relative_to(home / "minds")
    assert str(home) not in model.requests[-1].text
    assert "private notes" not in str(model.requests[-1].body)
    assert model.requests[-1].body["model"] == "claude-sonnet-5-6"


async def test_chat_text_stays_in_the_home_and_goes_when_the_circle_is_forgotten(model, opened, home, monkeypatch):
    (temporary := home.parent / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    circle, mind = Circle(), opened(ClaudeMind())
    model.script = in_order(call("note", text="aardvark"))
    await circle.turn(opened(ClaudeMind(max_idle=0)), "aardvark")
    await model.until(lambda: not list(home.glob("minds/*.lock")))
    await circle.turn(mind, "aardvark")

    found = files_with("aardvark", home.parent)
    assert found
    assert all(path.is_relative_to(home / "minds") for path in found)

    await mind.forget(circle.name)
    assert not files_with("aardvark", home.parent)
    assert not children(home)


@pytest.mark.parametrize("kind", ["subscription", "console"])
async def test_an_existing_login_works_and_its_owner_stays_nameless(model, opened, home, monkeypatch, kind):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    if kind == "console":
        state = {"primaryApiKey": "made-up-login"}
    else:
        state = {"oauthAccount": {"emailAddress": "owner@example.com"}}
        login = {"accessToken": "made-up-login", "expiresAt": 4e12, "scopes": ["user:inference", "user:profile"]}
        (home.parent / ".claude").mkdir()
        (home.parent / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (home.parent / ".claude.json").write_text(json.dumps(state))

    await Circle().turn(opened(open_mind("claude-code", None)), "hello")

    assert "made-up-login" in str(model.requests[0].headers)
    assert "owner@example.com" not in model.requests[0].text
    assert not model.other_hosts, "it may have fetched the owner's profile"


async def test_a_lost_login_is_a_blameless_error_and_not_prose(model, opened, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(MindError, match="log in") as caught:
        await Circle().turn(opened(ClaudeMind()), "hello")
    assert caught.value.blameless


@pytest.mark.parametrize("when", ["between turns", "in mid-turn"])
async def test_a_compaction_shrinks_the_stored_history_and_is_followed_by_the_orientation(model, opened, when):
    circle, mind = Circle(), opened(ClaudeMind())
    for _ in range(3):
        await circle.turn(mind, "ancient " * 2000)
    full = Answer("full", [call("note")] if when == "in mid-turn" else [], input_tokens=95_000)
    model.script = in_order(full, "<summary>the gist</summary>", "carrying on")
    if when == "between turns":
        await circle.turn(mind, "filler")

    brief = await circle.turn(mind, "the latest")

    after = model.requests[-1]
    assert await brief.orientation() in "".join(text for role, text in after.messages if role == "user")
    assert ("the latest" if when == "between turns" else "note ran") in after.newest
    assert brief.log[-1] == ("at_stop", "carrying on")
    assert any(tokens > 95_010 for tokens in brief.tokens)
    assert "ancient" not in "".join(circle.entries)

    await circle.turn(opened(ClaudeMind()), "after a restart")
    spoken = [[(r, text.strip()) for r, text in m.messages if r != "system"] for m in (after, model.requests[-1])]
    assert spoken[1] == [*spoken[0], ("assistant", "carrying on"), ("user", "after a restart")]


async def test_resuming_keeps_the_prompts_prefix_and_stores_nothing_twice(model, opened, tmp_path, monkeypatch):
    # Claude Code finds a transcript by a name that it derives from the working folder's path.
    (awkward := tmp_path / ("Zoë's 💬 data " + "x" * 200)).mkdir()
    (tmp_path / "link").symlink_to(awkward)
    monkeypatch.setenv("HEEDFUL_HOME", str(tmp_path / "link"))
    circle, mind = Circle(), opened(ClaudeMind(max_idle=0))
    for word in ("one", "two", "three"):
        await circle.turn(mind, word)

    _, second, third = model.requests
    assert third.messages == [*second.messages, ("assistant", "ok"), ("user", "three")]
    assert len(set(circle.entries)) == len(circle.entries)


async def test_history_resumes_under_another_home(model, opened, tmp_path, monkeypatch):
    circle = Circle()
    await circle.turn(opened(ClaudeMind()), "apple")
    monkeypatch.setenv("HEEDFUL_HOME", str(tmp_path / "another host"))
    await circle.turn(opened(ClaudeMind()), "banana")
    assert "apple" in model.requests[-1].text


async def test_idle_processes_are_few_and_are_closed_in_time(model, opened, home):
    mind = opened(ClaudeMind(max_idle=1))
    await Circle("a").turn(mind, "hello")
    (first,) = children(home)
    await Circle("b").turn(mind, "hello")
    await model.until(lambda: first not in children(home))
    assert len(children(home)) == 1
    await mind.close()

    await Circle("c").turn(opened(ClaudeMind(idle_s=0.05)), "hello")
    await model.until(lambda: not children(home))


async def test_a_killed_process_fails_its_turn_and_is_replaced(model, opened, home):
    circle, mind = Circle(), opened(ClaudeMind())
    await circle.turn(mind, "apple")
    model.script = in_order(HANG)
    turn = asyncio.create_task(circle.turn(mind, "ghost"))
    await model.until(lambda: model.count == 2)
    os.kill(*children(home), signal.SIGKILL)
    with pytest.raises(MindError):
        await turn

    await circle.turn(mind, "banana")
    assert "apple" in model.requests[-1].text
    assert "ghost" not in model.requests[-1].text


async def test_a_turn_cancelled_while_it_starts_leaves_nothing(model, opened, home):
    mind = opened(ClaudeMind())
    turn = asyncio.create_task(Circle().turn(mind, "hello"))
    await asyncio.sleep(0.01)
    turn.cancel()
    await asyncio.wait([turn])
    await mind.close()

    assert (model.count, children(home), [path.name for path in home.glob("minds/*")]) == (0, [], ["work"])


HOST = """
import asyncio
from heedful.minds.claude import ClaudeMind
from tests.minds.circle import Circle
asyncio.run(Circle().turn(ClaudeMind(), "aardvark"))
"""


async def test_a_killed_heedful_leaves_no_claude_code_running_and_its_files_are_swept(model, opened, home):
    model.script = lambda request: call("sleep", seconds=600)
    host = await asyncio.create_subprocess_exec(sys.executable, "-c", HOST, cwd=Path(__file__).parents[2])
    try:
        await model.until(lambda: files_with("aardvark", home) and model.count)
        (pid,) = [p for f in Path(f"/proc/{host.pid}/task").glob("*/children") for p in f.read_text().split()]
        opened(ClaudeMind())
        assert files_with("aardvark", home), "a folder in use was swept"
    finally:
        host.kill()
        await host.wait()

    await model.until(lambda: not _is_running(pid), timeout_s=10)
    assert model.count <= 2  # It may look once before the dead process is reaped.
    opened(ClaudeMind())
    assert not files_with("aardvark", home)


def _is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False
