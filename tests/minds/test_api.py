"""What is particular to the API mind."""

from dataclasses import replace

import pytest

from heedful.minds import MindError, Prompt, ToolResult
from heedful.minds.api.mind import ApiMind
from tests.minds.circle import Circle, turn_as_the_engine_would
from tests.support.model import Failure, call, in_order
from tests.support.model_dialects import OPENAI


@pytest.mark.parametrize("key", [None, "meant-for-it"])
async def test_a_server_of_ones_own_gets_nothing_that_was_meant_for_openai(model, opened, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "hunter2")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: hunter2\nX-Gateway-Key: hunter2")
    if key:
        monkeypatch.setenv("HEEDFUL_MODEL_API_KEY", key)

    await Circle().turn(opened(ApiMind("llama3:8b", model.openai_url)), "hello")

    (request,) = model.requests
    assert "hunter2" not in str(request.headers)
    assert request.headers.get("authorization") == (key and f"Bearer {key}")
    assert request.body["model"] == "llama3:8b"


async def two_calls(mind, model):
    model.script = in_order(call("note"))
    await Circle().turn(mind, "hello")
    return [request.body for request in model.requests[-2:]]


async def test_anthropic_caches_the_system_prompt_and_only_a_turn_that_goes_on(model, opened):
    first, second = await two_calls(opened(ApiMind("anthropic:claude-sonnet-5-6")), model)

    assert "cache_control" in first["system"][-1]
    assert "cache_control" not in first and "cache_control" not in str(first["messages"])
    assert "cache_control" in second
    assert (first["tools"], first["system"]) == (second["tools"], second["system"])


async def test_openai_caches_likewise_under_a_key_for_each_persona(model, opened):
    mind, pirate = opened(ApiMind("openai:gpt-6.1-terra")), Circle()
    first, second = await two_calls(mind, model)
    pirate.system = "You are a pirate."
    await pirate.turn(mind, "hello")

    assert "prompt_cache_breakpoint" in first["input"][0]["content"][-1]
    assert [body["prompt_cache_options"]["mode"] for body in (first, second)] == ["explicit", "implicit"]
    assert second["input"][:2] == first["input"]
    assert first["prompt_cache_key"] == second["prompt_cache_key"] != model.requests[-1].body["prompt_cache_key"]


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens"),
        Failure(400, "the request exceeds the available context size, try increasing it"),
        Failure(413),
    ],
)
async def test_a_small_model_is_not_stuck_once_it_is_full(model, opened, refusal):
    circle, mind = Circle(), opened(ApiMind("m", model.openai_url))
    answer = lambda request: "fine" if len(request.messages) > 6 else call("note")  # noqa: E731
    model.script = lambda request: refusal if request.text.count("word") > 2500 else answer(request)
    brief = await turn_as_the_engine_would(circle, mind, "the question", result=ToolResult(Prompt("word " * 1000)))

    assert brief.log[-1] == ("at_stop", "fine")
    assert "the question" in model.requests[-1].text

    model.script = lambda request: refusal
    room_bytes = mind.room_bytes
    with pytest.raises(MindError, match="context window") as caught:
        await circle.turn(mind, "refused at any length")
    assert not caught.value.blameless
    assert mind.room_bytes >= room_bytes


async def test_openai_is_asked_not_to_keep_the_chat_and_other_servers_get_no_such_field(model, opened):
    for mind in ApiMind("openai:gpt-6.1-terra"), ApiMind("m", model.openai_url):
        await Circle().turn(opened(mind), "hello")
    assert [request.body.get("store") for request in model.requests] == [False, None]


@pytest.mark.parametrize("how", ["refuses", "ignores", "never ends"])
async def test_a_server_that_cannot_stream_is_asked_to_only_once(model, opened, how):
    def write(request, answer):
        if how == "ignores":
            request.body = request.body | {"stream": False}
        whole = OPENAI.write(request, answer)
        return whole[:-2] if isinstance(whole, list) else whole

    refusal = Failure(500, "Cannot use tools with stream")
    model.dialects.insert(0, replace(OPENAI, write=write))
    model.script = lambda request: refusal if how == "refuses" and request.body.get("stream") else "fine"
    mind = opened(ApiMind("m", model.openai_url))
    for _ in range(2):
        assert (await Circle().turn(mind, "hello")).log == [("at_stop", "fine")]
    assert model.count == 3


async def test_a_stream_that_breaks_off_is_not_acted_on(model, opened):
    mind = opened(ApiMind("m", model.openai_url))
    await Circle().turn(mind, "hello")
    model.dialects.insert(0, replace(OPENAI, write=lambda *given: OPENAI.write(*given)[:-2]))
    with pytest.raises(MindError):
        await Circle().turn(mind, "hello")
