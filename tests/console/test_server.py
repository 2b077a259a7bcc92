"""Who gets in, and what bad requests do."""

import httpx2
import pytest

from heedful.bot.demo import MARKETING
from tests.console.served import serving

PATHS = ["/", "/live", "/act", "/console.js", "/console.css", "/icon.svg", "/mcp", "/stop", "/nowhere", "/healthz/"]


@pytest.fixture
async def served():
    async with serving() as served:
        yield served


async def test_without_the_secret_only_healthz_answers(served):
    async with httpx2.AsyncClient(base_url=served.console.address, trust_env=False) as stranger:
        for key in "", "wrong", "é", served.console.secret[:-1]:
            for path in PATHS:
                for method in "GET", "POST":
                    assert (await stranger.request(method, path, params={"key": key})).status_code == 403
        assert (await stranger.get("/healthz")).text == "ok"
        assert (await stranger.get(served.console.link)).status_code == 200


async def test_another_host_or_origin_is_refused_even_with_the_secret(served):
    port = served.console.port
    for header, value in [
        ("host", f"example.test:{port}"),
        ("host", f"localhost.example.test:{port}"),
        ("origin", "http://example.test"),
        ("origin", f"http://127.0.0.1:{port + 1}"),
        ("origin", "null"),
    ]:
        assert (await served.http.post("/act", json={"do": "pause"}, headers={header: value})).status_code == 403
    assert "Paused" not in await served.words()
    tunnel = {"host": "localhost:9", "origin": "http://localhost:9"}
    assert (await served.http.post("/act", json={"do": "pause"}, headers=tunnel)).status_code == 200


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ({"do": "dance"}, "dance"),
        ({"do": "say", "chat": MARKETING, "who": "guest", "text": "  "}, "text"),
        ({"do": "say", "chat": MARKETING, "who": "guest", "text": "x" * 20_001}, "20,000 characters"),
        ({"do": "say", "chat": MARKETING, "who": "guest", "text": "x" * 300_000}, "200,000 bytes"),
        ({"do": "say", "chat": "-1001", "who": "owner", "text": "as if from Telegram"}, "only local chats"),
        ({"do": "mute", "chat": MARKETING, "minutes": -1}, "more than 0 minutes"),
        ({"do": "mute", "chat": MARKETING, "minutes": "nan"}, "finite"),
        ({"do": "focus", "chat": "nowhere"}, "no admitted chat"),
        ({"do": "alias", "chat": MARKETING, "name": "12"}, "not a number"),
        ({"do": "admit", "chat": MARKETING, "circle": "private/1"}, "cannot be empty or begin"),
        ({"do": "token", "chat": MARKETING}, "external"),
    ],
)
async def test_a_bad_action_is_told_why_and_saves_nothing(served, action, complaint):
    await served.inbox.admit("-1001")
    response = await served.http.post("/act", json=action)
    assert (response.status_code, complaint in response.text) == (400, True)
    assert await served.states() == []


async def test_a_bad_link_is_told_why(served):
    response = await served.http.get("/", params={"before": "soon"})
    assert (response.status_code, response.text) == (400, "the link's before is not valid")
    assert "Choose a chat" in await served.words(chat="no\0where", search="%\0")
