"""What every mind promises, held against each real one."""

import asyncio
import json
import re

import pytest

from heedful.minds import McpServer, MindError, Prompt, Step, Tool, ToolResult
from tests.minds.circle import WEATHER, Circle, children, picture
from tests.support.model import HANG, Answer, Call, Failure, call, in_order


async def test_tools_run_in_order_and_each_model_call_is_counted(mind, model):
    calls = [call("sleep", seconds=0.1), call("note", text="a"), call("note", text="b")]
    model.script = in_order(Answer("hm", calls, input_tokens=100), Answer("all done", input_tokens=200))

    brief = await Circle().turn(mind, "hello")

    assert brief.log == [*((c.name, c.arguments) for c in calls), ("after_tools", 3), ("at_stop", "all done")]
    assert brief.tokens == [110, 210]
    first, second = model.requests
    assert first.tools == ["note", "sleep"]
    assert "You are a test." in first.system
    assert second.results == ["sleep ran", "note ran", "note ran"]


@pytest.mark.parametrize("as_text", [False, True])
async def test_a_call_that_a_reply_would_confirm_is_run_before_it_and_once(mind, model, as_text):
    circle = Circle()
    takes_a_number = {"type": "object", "properties": {"n": {"type": "number"}}}  # Claude Code turns "5" into 5.
    circle.tools = [*circle.tools, Tool("cancel", "Cancel.", takes_a_number, early=True)]
    calls = [call("note", text="Cancelled."), call("cancel", n="5"), call("cancel", n="5")]
    written = json.dumps([{"name": each.name, "arguments": each.arguments} for each in calls])
    model.script = in_order(Answer(written) if as_text else calls)

    brief = await circle.turn(mind, "hello")

    assert [name for name, _ in brief.log[:4]] == ["cancel", "cancel", "note", "after_tools"]
    assert re.findall(r"(note|cancel) ran", model.requests[1].text) == ["note", "cancel", "cancel"]


async def test_done_ends_the_turn_without_another_call_and_each_turn_begins_anew(mind, model):
    circle, model.script = Circle(), lambda request: call("note", text="noted")
    for word in ("first", "second", "third"):
        await circle.turn(mind, word, steps=[Step(done=True)])
    await asyncio.gather(*(Circle(word).turn(mind, word, steps=[Step(done=True)]) for word in ("fourth", "fifth")))

    heard = [re.findall("first|second|third|fourth|fifth|noted|note ran", r.text) for r in model.requests]
    assert heard[:3] == [["first"], ["second"], ["third"]]
    assert sorted(heard[3:]) == [["fifth"], ["fourth"]]


async def test_requests_differ_only_after_the_system_prompt(mind, model):
    for name, opening in [("team", "Hello there, how are you today?"), ("other", "What is the time in Oslo now?")]:
        await Circle(name).turn(mind, opening)

    first, second = (json.dumps({**r.body, "metadata": None}) for r in model.requests)
    assert first.replace("Hello there, how are you today?", "What is the time in Oslo now?") == second


async def test_long_words_and_pictures_arrive_whole_by_every_path_and_as_text(mind, model, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("the cake is in the attic")
    texts = [f"{start} @{secret} {'long ünï ' * 12_000}end" for start in ("/clear", "/compact", "!ls", "/exit")]
    opening, result, news, objection = (Prompt(text, (picture(at),)) for at, text in enumerate(texts))
    # Few tokens, so that nothing is compacted.
    model.script = in_order(Answer(calls=[call("note")], input_tokens=1), Answer("bye", input_tokens=1))

    await Circle().turn(mind, opening, result=ToolResult(result), steps=[Step(news=news)], objections=[objection])

    assert [len(request.images) for request in model.requests] == [1, 3, 4]
    for at, prompt in [(0, opening), (1, result), (1, news), (2, objection)]:
        roles = [role for role, text in model.requests[at].messages if prompt.text in text]
        assert roles == ["tool" if prompt is result else "user"]
    assert not any("attic" in request.text for request in model.requests)


async def test_a_bare_command_is_only_a_message(mind, model):
    await Circle().turn(mind, "/clear")
    assert "/clear" in model.requests[0].newest


async def test_bad_calls_go_back_to_the_model(mind, model):
    model.script = in_order([call("shell", command="ls"), Call("note", '{"text": '), call("note", text="x")])

    brief = await Circle().turn(mind, "go", result=ToolResult(Prompt("no such chat"), failed=True))

    unknown, malformed, refused = model.requests[1].results
    assert "No such tool" in unknown
    assert "JSON" in malformed
    assert "no such chat" in refused
    assert brief.log == [("note", {"text": "x"}), ("after_tools", 3), ("at_stop", "ok")]


async def test_a_tool_that_is_not_listed_runs_in_its_place_however_it_is_called(mind, model):
    circle, text = Circle(), {"text": {"type": "string"}}
    circle.unlisted = [Tool("remember", "Keep a secret.", {"type": "object", "properties": text})]
    calls = [call("remember", text="a"), call("note"), call("mcp__heedful__remember"), call("mcp__heedful__note")]
    model.script = in_order(calls, "Sure.\nremember(text='b')")

    brief = await circle.turn(mind, "go")

    assert model.requests[1].results == ["remember ran", "note ran"] * 2
    assert brief.log == [
        *[("remember", {"text": "a"}), ("note", {}), ("remember", {}), ("note", {}), ("after_tools", 4)],
        *[("remember", {"text": "b"}), ("after_tools", 1), ("at_stop", "ok")],
    ]
    assert all(r.full_tools == ["note", "sleep"] and "secret" not in str(r.body) for r in model.requests)


async def test_an_empty_answer_ends_the_turn_and_harms_no_later_one(mind, model):
    circle = Circle()
    model.script = lambda request: Answer()
    assert (await circle.turn(mind, "chatter")).log == [("at_stop", "")]

    model.script = in_order("hello")
    assert (await circle.turn(mind, "hi")).log == [("at_stop", "hello")]


@pytest.mark.parametrize(
    ("status", "blameless"), [(400, False), (401, True), (403, False), (404, True), (429, True), (500, False)]
)
async def test_an_api_error_fails_the_turn_and_quotes_nothing(mind, model, status, blameless):
    model.script = lambda request: Failure(status, "private words, dummy-anthropic-key", 7 if status == 429 else None)

    with pytest.raises(MindError) as caught:
        await Circle().turn(mind, "private words")

    # Claude Code knows its own server's 403 to be about the login.
    assert caught.value.blameless == (blameless or (status == 403 and "Claude" in type(mind).__name__))
    assert not re.search("private|dummy", str(caught.value))
    assert caught.value.__cause__ is None
    # Claude Code adds jitter to Retry-After, and at once tries a rejected request again in a plainer form.
    assert 7 <= caught.value.after_s < 9 if status == 429 else caught.value.after_s is None
    assert model.count == 1 or (status in (400, 403, 404) and "Claude" in type(mind).__name__)


async def test_no_connection_is_blameless(mind, model):
    model.close()
    with pytest.raises(MindError, match="cannot be reached") as caught:
        await Circle().turn(mind, "hello")
    assert caught.value.blameless


async def test_turns_that_fail_or_are_cancelled_leave_no_trace(mind, model):
    circle = Circle()
    model.script = in_order(call("note"), Failure(500))
    with pytest.raises(MindError):
        await circle.turn(mind, "ghost that broke the model")

    model.script = in_order(call("note"))
    with pytest.raises(OSError, match="disk"):
        await circle.turn(mind, "ghost that broke a tool", result=OSError("disk"))

    for stuck in (HANG, call("sleep", seconds=600)):
        model.script, before = in_order(stuck), model.count
        turn = asyncio.create_task(circle.turn(mind, "ghost that hung"))
        await model.until(lambda before=before: model.count > before)
        await asyncio.sleep(0.1)
        turn.cancel()
        with pytest.raises(asyncio.CancelledError):
            await turn
        await asyncio.wait_for(mind.forget(circle.name), 4)
        assert model.count == before + 1

    await circle.turn(mind, "next")
    assert "ghost" not in model.requests[-1].text


async def test_a_new_persona_and_new_tools_apply_at_once(mind, model):
    circle = Circle()
    await circle.turn(mind, "apple")
    circle.system = "You are a pirate."
    await circle.turn(mind, "banana")
    assert "pirate" in model.requests[-1].system
    assert "You are a test" not in str(model.requests[-1].body)

    circle.tools = circle.tools[:1]
    await circle.turn(mind, "cherry")
    assert model.requests[-1].tools == ["note"]


async def test_a_circles_servers_start_once_serve_it_alone_and_see_no_secret(mind, model, home, monkeypatch, caplog):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:secret")
    circle = Circle(servers={"weather": WEATHER, "broken": McpServer("no-such-program")})
    answers = []
    for _ in range(2):
        model.script = in_order(call("weather__today", city="Oslo"))
        brief = await circle.turn(mind, "weather?")
        answers += model.requests[-1].results
    await Circle("other").turn(mind, "and me?")

    assert answers[0] == answers[1]
    assert re.search("sun in Oslo.*UNITS", answers[0])
    assert not re.search("TELEGRAM|HEEDFUL|API_KEY", answers[0])
    assert brief.log == [("after_tools", 1), ("at_stop", "ok")]
    assert caplog.text.count("'broken' failed") == 1
    assert model.requests[-1].tools == ["note", "sleep"]
    await mind.close()
    assert not children(home)
