"""An outside agent, as the real MCP client in each generation of the protocol."""

import asyncio
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from heedful.bot import tools
from heedful.bot.demo import CUSTOMER, LUNCH, MARKETING, OWNER, SUPPORT
from heedful.bot.external.tokens import Tokens
from heedful.transports.local import Local
from tests.console.served import client, serving, until
from tests.inbox.conftest import new_database  # noqa: F401
from tests.support.inbox import ask
from tests.support.speech import SpeechServer, voice

EXTERNAL = {"name": "external"}
CONFORMANCE = Path(__file__).parents[2] / ".tools/conformance"

both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture
async def served():
    async with serving(model=EXTERNAL) as served:
        yield served


async def token_of(served, chat=MARKETING):
    return await served.token(chat)


@asynccontextmanager
async def agent(served, mode="auto", *, says_goodbye=False):
    url = f"{served.console.address}/mcp"
    async with (
        client(await token_of(served)) as http,
        Client(streamable_http_client(url, http_client=http, terminate_on_close=says_goodbye), mode=mode) as mcp,
    ):

        async def call(tool="wait_for_messages", /, **arguments):
            result = await mcp.call_tool(tool, arguments)
            assert result.is_error == result.content[0].text.startswith("Error:")
            return result.content[0].text

        call.mcp = mcp
        yield call


async def stop(served, token=None):
    async with client(token or await token_of(served)) as http:
        response = await http.post(f"{served.console.address}/stop", json={})
    return response.json().get("reason") if response.status_code == 200 else response.status_code


async def waiting(served, wanted=True):
    async def look():
        return "attending" in served.console.agents.present().values()

    await until(look, wanted)


async def test_an_agent_sends_a_file_that_the_page_offers_only_as_a_download(served):
    async with agent(served) as call:
        await served.say(MARKETING, "@bot the page, please")
        await call()
        await call("send_file", name="Übersicht.html", text="<script>1</script>")
    page = (await served.http.get("/live", params={"chat": MARKETING})).text
    [path] = re.findall(r'href="(/files/[^"?]+)\?key=[^"]+" download>\s*<b>Übersicht.html', page)
    got = await served.http.get(path)
    assert (got.text, got.headers["content-type"]) == ("<script>1</script>", "application/octet-stream")
    assert got.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%9Cbersicht.html"
    assert (await served.http.get(path, headers={"authorization": ""})).status_code == 403
    assert (await served.http.get("/files/999/0")).status_code == 404


async def test_an_agent_is_given_a_voice_note_in_words(monkeypatch):
    monkeypatch.setattr(Local, "fetch", lambda _, ref: asyncio.sleep(0, b"spoken words"))
    with SpeechServer() as server:
        async with serving(model=EXTERNAL, transcription={"base_url": server.url}) as served, agent(served) as call:
            await served.inbox.add(ask(MARKETING, "", attachments=voice("ref")))
            assert "[Transcript] spoken words" in await call()


@both_protocols
async def test_chats_come_one_at_a_time_and_the_next_wait_settles(new_database, mode):  # noqa: F811
    async with serving(database=new_database(), model=EXTERNAL) as served, agent(served, mode) as call:
        listed = (await call.mcp.list_tools()).tools
        assert [tool.name for tool in listed] == ["wait_for_messages", *(tool.name for tool in tools.TOOLS)]
        assert MARKETING in await call("get_focus_state")
        await served.say(MARKETING, "@bot first?")
        await served.say(SUPPORT, "@bot second?")
        page = await call()
        assert ("first?" in page, "second?" in page) == (True, False)
        assert "Sent to" in await call("send_message", text="one")
        assert await served.states() == ["shown", "pending"]
        assert "second?" in await call()
        assert await served.states() == ["settled", "shown"]
        assert await call(timeout_s=0) == "Nothing came."
        assert await served.states() == ["settled", "settled"]


@both_protocols
async def test_what_a_vanished_agent_was_shown_goes_to_the_next_with_its_replies(served, mode):
    await served.say(CUSTOMER, "where is my parcel?")
    async with agent(served, mode) as call:
        await call()
        await call("send_message", text="let me look", more=True)
    async with agent(served, mode) as call:
        asked, _, sent = (await call(timeout_s=5)).partition("<already_sent")
    assert ("my parcel" in asked, "let me look" in sent) == (True, True)


async def test_an_agent_that_says_goodbye_hands_back_at_once(served):
    await served.say(CUSTOMER, "hello?")
    async with agent(served, "legacy", says_goodbye=True) as call:
        await call()
    await served.until_states("pending")


async def test_an_agent_that_goes_quiet_loses_its_turn_and_nothing_else():
    async with serving(model=EXTERNAL | {"timeout_s": 0.3}) as served, agent(served) as call:
        await served.say(CUSTOMER, "hello?")
        await call()
        await served.until_states("pending")
        assert "hello?" in await call()


@both_protocols
async def test_a_wait_that_was_given_up_takes_nothing(served, mode):
    async with agent(served, mode) as call:
        given_up = asyncio.create_task(call())
        await waiting(served)
        given_up.cancel()
        await waiting(served, False)
        await served.say(CUSTOMER, "hello?")
        assert re.search("no agent is connected|agent is not waiting", await served.words(chat=CUSTOMER))
        assert "hello?" in await call()


async def test_a_second_wait_replaces_the_first(served):
    async with agent(served) as call:
        first = asyncio.create_task(call())
        await waiting(served)
        second = asyncio.create_task(call())
        assert "another wait took over" in await first
        await served.say(CUSTOMER, "hello?")
        assert "hello?" in await second


async def test_tools_work_between_deliveries_and_during_a_wait(served):
    await served.say(LUNCH, "noodles?")
    async with agent(served) as call:
        assert "noodles?" in await call("peek_chat", chat_id=LUNCH)
        assert "give its chat_id" in await call("send_message", text="to whom?")
        assert await served.states() == ["pending"]
        assert "noodles?" in await call("switch_focus", chat_id=LUNCH)
        assert await served.states() == ["shown"]
        wait = asyncio.create_task(call())
        await served.until_states("settled")
        assert "Sent to" in await call("send_message", text="good morning", chat_id=SUPPORT)
        await served.say(CUSTOMER, "hello?")
        assert "hello?" in await wait
        await served.say(OWNER, "me first", who="owner")
        assert "me first" in await call("list_queued_chats")


async def test_bad_calls_are_errors_that_keep_the_turn(served):
    await served.say(CUSTOMER, "hello?")
    async with agent(served) as call:
        await call()
        assert "timeout_s" in await call(timeout_s="soon")
        assert "timeout_s" in await call(seconds=1)
        assert "no tool named" in await call("dance")
        assert "Field required" in await call("send_message")
        assert await served.states() == ["shown"]


async def test_a_token_opens_one_circle_and_not_the_console(served):
    await served.inbox.admit("-9", "elsewhere")
    await served.inbox.add(ask("-9", "a secret", title="Hidden"))
    async with agent(served) as call:
        assert await call(timeout_s=0.2) == "Nothing came."
        assert "Hidden" not in await call("get_focus_state")
        assert "no chat here" in await call("peek_chat", chat_id=-9)
        assert "no chat here" in await call("send_message", chat_id=-9, text="hi")
    assert await stop(served) is None

    mine, theirs = (await token_of(served)).split("."), (await token_of(served, "-9")).split(".")
    for token in ".".join([*theirs[:2], mine[2]]), "hf1.AA.AA", "hf1..", served.console.secret:
        assert await stop(served, token) == 403
    async with client(".".join(mine)) as http:
        assert (await http.get(f"{served.console.address}/live")).status_code == 403


async def test_a_token_outlives_a_restart_and_ends_when_a_chat_leaves():
    async with serving(model=EXTERNAL) as served:
        token = await token_of(served)
    async with serving(model=EXTERNAL) as served, agent(served) as call:
        assert await stop(served, token) is None
        wait = asyncio.create_task(call())
        await waiting(served)
        await served.act("admit", chat=LUNCH)
        await served.say(CUSTOMER, "after the move")
        assert "token has ended" in await wait
        assert (await served.states(), await stop(served, token)) == (["pending"], 403)
        assert CUSTOMER in await stop(served)


def test_processes_that_start_together_share_one_key():
    with ThreadPoolExecutor(8) as pool:
        assert len({keys._key for keys in pool.map(lambda _: Tokens(demo=False), range(8))}) == 1
    assert Tokens(demo=True)._key != Tokens(demo=False)._key


async def test_a_stop_is_rejected_three_times_and_settles_only_what_was_answered(served):
    await served.say(CUSTOMER, "where is my parcel?")
    async with agent(served) as call:
        await call()
        reasons = [await stop(served) for _ in range(4)]
        assert [reason and reason.partition(">")[0] for reason in reasons] == [
            "<reminder",
            *["<stop_rejected"] * 2,
            None,
        ]
        assert await served.states() == ["pending"]
        await call()
        await call("send_message", text="on its way")
        assert (await stop(served), await served.states()) == (None, ["settled"])


async def test_one_agents_stop_does_not_settle_what_another_was_shown(served):
    await served.say(LUNCH, "noodles?")
    async with agent(served) as call:
        await call("switch_focus", chat_id=LUNCH)
    async with agent(served):
        assert LUNCH in await stop(served)
    assert await served.states() == ["pending"]


async def test_a_steering_agent_is_told_of_the_queue():
    async with serving(model=EXTERNAL, steering="model") as served, agent(served) as call:
        await served.say(MARKETING, "@bot first?")
        await call("switch_focus", chat_id=MARKETING)
        await served.say(SUPPORT, "@bot second?")
        told = await call("send_message", text="one")
        assert ("<queue>" in told, "second?" in told) == (True, False)


@pytest.mark.parametrize(
    "scenario", ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]
)
async def test_mcp_conformance(served, scenario, tmp_path):
    if not (CONFORMANCE / "installed").exists():
        pytest.skip("the MCP conformance suite is not installed; run .ci/install-conformance")
    url = f"{served.console.address}/mcp?key={await token_of(served)}"
    command = [CONFORMANCE.parent / "node/bin/node", CONFORMANCE / "node_modules/.bin/conformance", "server"]
    done = await asyncio.to_thread(
        subprocess.run,
        [*command, "--url", url, "--scenario", scenario],
        env={"PATH": os.environ["PATH"]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, "SUCCESS" in done.stdout, " 0 failed" in done.stdout) == (0, True, True), done.stdout


async def test_an_agent_sets_sees_and_cancels_schedules_and_a_task_wakes_it(served):
    async with agent(served) as call:
        while await call(timeout_s=0) != "Nothing came.":
            await call("pass_over")
        await served.inbox.add(ask(MARKETING, "two reminders, please"))
        await call()
        assert "Set for" in await call("schedule", name="tea", text="Tea!", in_minutes=60)
        await call("schedule", name="sum", text="post the summary", in_minutes=0.001, task=True)
        woken = await call("pass_over") + await call(timeout_s=10)
        assert "post the summary" in woken.rpartition("<message")[2]
        assert '<schedule name="tea"' in woken
        assert "Cancelled." in await call("unschedule", name="tea")
