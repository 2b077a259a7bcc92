"""Slow calls to a server's tool, and /stop."""

import asyncio
import re

import pytest

from heedful import File
from heedful.chat.files import handle_of
from heedful.inbox import forgetting
from heedful.inbox.failures import SORRY
from heedful.minds import MindError, Prompt, ToolResult
from heedful.replay import clock
from tests.support.inbox import NOON, OWNER, ask, rows
from tests.support.scene import call, new_in, running, scene

BUILD = call("ci__build", branch="main")


def with_slow_tool(bot, takes_s=300, later_s=None):
    """Gives the list of what became of each call."""
    calls = []

    async def run():
        calls.append("running")
        at = len(calls) - 1
        try:
            await asyncio.sleep(later_s if at and later_s else takes_s)
        except asyncio.CancelledError:
            calls[at] = "cancelled"
            raise
        calls[at] = "done"
        return ToolResult(Prompt("<green>"))

    def script(heard):
        if "has finished" in new_in(heard):
            return call("send_message", text="it is green")
        if "goes on in the background" in new_in(heard):
            return call("send_message", text="building")
        return BUILD if "build it" in new_in(heard) else call("send_message", text="hi")

    bot.attached["ci__build"], bot.script = run, script
    return calls


@scene()
async def test_a_slow_call_frees_the_circle_and_its_result_comes_to_the_chat_that_asked(bot):
    calls = with_slow_tool(bot)
    await bot.say(ask("a", "build it"), wait_s=5)
    await bot.say(ask("b"), wait_s=20)
    assert bot.sent == [("a", "building"), ("b", "hi")]
    assert "ci__build, in a" in await bot.command("status")
    await asyncio.sleep(600)
    assert (bot.sent_to("a"), calls) == (["building", "it is green"], ["done"])
    assert "&lt;green&gt;</notice>" in bot.heard[-1]
    assert "build it" in bot.heard[-1].partition("<open_asks>")[2]


@scene()
async def test_a_result_that_the_mind_keeps_to_itself_does_not_end_in_silence(bot):
    with_slow_tool(bot)
    await bot.say(ask("a", "build it"))
    bot.script = lambda heard: ""
    await asyncio.sleep(600)
    assert bot.sent_to("a") == ["building", SORRY]


@scene()
async def test_a_running_call_is_not_made_again_by_a_retry_or_a_later_turn(bot):
    calls = with_slow_tool(bot)
    usual, failures = bot.script, [MindError("down")]

    def script(heard):
        if failures and len(bot.heard) == 2:
            raise failures.pop()
        return usual(heard)

    bot.script = script
    await bot.say(ask("a", "build it"))
    await bot.say(ask("a", "build it"))
    assert "still running" in bot.heard[-1]
    assert calls == ["running"]


@scene()
async def test_one_person_has_only_so_many_jobs(bot):
    calls = with_slow_tool(bot, 3000)
    bot.plays([call("ci__build", n=n) for n in range(7)], call("pass_over"), BUILD, call("pass_over"))
    await bot.say(ask("a"), wait_s=100)
    assert (len(calls), bot.heard[1].count("too many calls")) == (5, 2)
    await bot.say(ask("a", sender="8"))
    assert len(calls) == 6


def test_a_job_that_a_restart_cut_short_is_reported_once_and_not_repeated(tmp_path):
    async def test():
        async with running(tmp_path / "inbox.db") as bot:
            with_slow_tool(bot)
            await bot.say(ask("a", "build it"))
        for reports in 1, 0:
            async with running(tmp_path / "inbox.db", at=NOON + 100) as bot:
                calls = with_slow_tool(bot)
                await asyncio.sleep(600)
                assert (["cut short" in text for text in bot.sent_to("a")], calls) == ([True] * reports, [])
                await bot.say(ask("a", "well?") if not reports else ask("b"))
        assert "A restart cut this short" in bot.heard[-1]

    clock.run(test())


@scene()
async def test_stop_ends_the_jobs_and_the_running_call_of_that_chat_alone(bot):
    calls = with_slow_tool(bot)
    await bot.say(ask("a", "build it"))
    await bot.say(ask("b", "build it"))
    bot.plays(call("ci__build", branch="next"))
    await bot.say(ask("a"), wait_s=5)
    assert await bot.command("stop", "a", wait_s=0.1) == "Stopped. Unsent replies withdrawn: 0. Jobs ended: 1."
    assert calls == ["cancelled", "running", "cancelled"]
    assert "Jobs ended: 1" in await bot.command("stop", "all", wait_s=600)
    assert (bot.sent_to("a"), bot.sent_to("b"), set(calls)) == (["building"], ["building"], {"cancelled"})


@scene()
async def test_a_result_does_not_follow_its_chat_into_another_circle(bot):
    calls = with_slow_tool(bot)
    await bot.say(ask("a", "build it"))
    await bot.inbox.admit("a", "elsewhere")
    await asyncio.sleep(600)
    assert (calls, len(bot.heard), await rows(bot.inbox, "SELECT * FROM jobs")) == (["cancelled"], 2, [])
    assert "I stopped the work" in bot.sent_to("a")[-1]


@scene()
async def test_a_model_that_keeps_retrying_an_owners_slow_call_is_stopped(bot):
    calls = with_slow_tool(bot, 15)
    bot.script = lambda heard: call("pass_over") if "goes on in the background" in new_in(heard) else BUILD
    await bot.say(ask("a", sender=OWNER), wait_s=3600)
    assert len(calls) == 8


async def two_ask_at_once(bot, other):
    """The job is for x in chat a. The mind answers y first, before it has learnt that the call is slow."""
    calls = with_slow_tool(bot)
    bot.plays(
        [BUILD, call("send_message", chat_id=other, reply_to="y", text="hi")],
        call("send_message", chat_id="a", reply_to="x", text="building"),
    )
    await bot.say(ask("a", "build it", id="x"), ask(other, "hello", sender="8", id="y"))
    return calls


@pytest.mark.parametrize("other", ["a", "b"])
def test_with_several_askers_the_result_reaches_its_own_whoever_was_answered_first(other):
    def script(heard):
        still_open = "".join(re.findall("<open_asks>.*?</open_asks>", heard, re.DOTALL))
        answers = {
            "build it": call("send_message", chat_id="a", reply_to="x", text="green"),
            "hello": call("pass_over", chat_id=other, message_id="y"),
        }
        return [answer for words, answer in answers.items() if words in still_open] or ""

    @scene(focus_enabled=False)
    async def test(bot):
        await two_ask_at_once(bot, other)
        bot.script = script
        await asyncio.sleep(600)
        assert bot.sent == [(other, "hi"), ("a", "building"), ("a", "green")]

    test()


def reply(id, text, chat="a"):
    return call("send_message", chat_id=chat, reply_to=id, text=text)


async def end(bot, ending, chat):
    if ending == "stop":
        await bot.command("stop", chat)
    elif ending == "move":
        await bot.inbox.admit(chat, "elsewhere")
    else:
        await bot.inbox.database.write(forgetting.forget, chat)


@pytest.mark.parametrize(("chat", "other"), ["ab", "ba"])
@pytest.mark.parametrize("ending", ["stop", "move", "forget"])
def test_a_job_that_may_be_for_either_of_two_chats_ends_with_either_and_the_other_is_told(ending, chat, other):
    @scene(focus_enabled=False)
    async def test(bot):
        calls = await two_ask_at_once(bot, "b")
        await end(bot, ending, chat)
        await asyncio.sleep(600)
        assert calls == ["cancelled"]
        assert "I stopped the work" in bot.sent_to(other)[-1]

    test()


@pytest.mark.parametrize("chat", ["a", "b"])
@pytest.mark.parametrize("ending", ["move", "forget"])
@pytest.mark.parametrize("paused", [True, False])
def test_a_result_that_two_chats_share_is_erased_when_they_part(ending, chat, paused):
    @scene(focus_enabled=False)
    async def test(bot):
        await two_ask_at_once(bot, "b")
        bot.script = lambda heard: [call("pass_over", chat_id=each) for each in "ab"]
        await bot.inbox.pause(paused)
        await asyncio.sleep(600)
        kept = "SELECT chat FROM messages WHERE text LIKE '%green%' ORDER BY chat"
        assert await rows(bot.inbox, kept) == [("a",), ("b",)]
        await end(bot, ending, chat)
        bot.heard.clear()
        await bot.inbox.pause(False)
        await asyncio.sleep(600)
        assert (await rows(bot.inbox, kept), "green" in "".join(bot.heard)) == ([], False)
        assert ("its result is lost" in "".join(bot.heard)) == paused

    test()


@scene(focus_enabled=False)
async def test_a_job_that_two_chats_share_is_not_run_again_for_either(bot):
    calls = await two_ask_at_once(bot, "b")
    bot.plays(BUILD, call("pass_over"))
    await bot.say(ask("a", "build it"))
    assert calls == ["running"]


TWO = ask("a", "build it", id="x"), ask("a", "what time is it?", sender="8", id="y")
APOLOGIES = f"SELECT reply_to FROM outbox WHERE text = '{SORRY}' ORDER BY reply_to"


@scene()
async def test_a_bystander_who_had_no_answer_is_followed_up_while_the_job_runs(bot):
    with_slow_tool(bot, 3000)
    bot.plays(BUILD, reply("x", "building"), "", reply("y", "noon"))
    await bot.say(*TWO, wait_s=600)
    assert bot.sent_to("a") == ["building", "noon"]


@pytest.mark.parametrize("takes_s", [11, 300])
@pytest.mark.parametrize("said", [[reply("x", "building"), reply("y", "noon")], call("send_message", text="both"), ""])
def test_a_shared_result_that_the_mind_keeps_to_itself_brings_apologies_and_only_then(takes_s, said):
    @scene()
    async def test(bot):
        calls = with_slow_tool(bot, takes_s)
        bot.plays(BUILD, said)
        await bot.say(*TWO, wait_s=takes_s)
        assert (calls, await rows(bot.inbox, APOLOGIES)) == (["running"], [])
        await asyncio.sleep(600)
        assert await rows(bot.inbox, APOLOGIES) == [("x",), ("y",)]

    test()


@scene()
async def test_a_model_that_keeps_retrying_with_every_ask_parked_is_stopped(bot):
    calls = with_slow_tool(bot, 15)
    first = [BUILD, [call("park_ask", message_id=id, minutes=1000) for id in "xy"]]
    bot.script = lambda heard: first.pop(0) if first else BUILD if "has finished" in new_in(heard) else ""
    await bot.say(*TWO, wait_s=1500)
    assert len(calls) == 1 + 8


@scene()
async def test_asking_beside_someone_else_does_not_give_a_member_the_whole_circle(bot):
    calls = with_slow_tool(bot, 3000)
    bot.plays([call("ci__build", n=n) for n in range(20)], call("pass_over"), BUILD, call("pass_over"))
    await bot.say(*TWO, wait_s=300)
    await bot.say(ask("b", sender="9"))
    assert len(calls) == 10 + 1


@scene()
async def test_a_bystander_is_not_charged_with_the_jobs_and_stays_parked(bot):
    calls = with_slow_tool(bot, 3000)
    parking = call("park_ask", message_id="y", minutes=600)
    bot.plays([call("ci__build", n=n) for n in range(5)], [reply("x", "building"), parking])
    await bot.say(ask("a", "build five", id="x"), ask("a", "check tonight", sender="8", id="y"), wait_s=120)
    bot.plays(BUILD, call("pass_over"))
    await bot.say(ask("a", "build mine", sender="8"))
    await asyncio.sleep(4000)
    assert calls == ["done"] * 6
    assert await rows(bot.inbox, "SELECT outcome FROM messages WHERE id = 'y'") == [("parked",)]


@scene()
async def test_a_result_that_comes_while_another_is_answered_finds_its_ask_open(bot):
    with_slow_tool(bot, 300, 292)
    bot.plays([call("ci__build", n=n) for n in (1, 2)], [reply("x", "building"), reply("y", "building too")])
    await bot.say(ask("a", "build one", id="x"), ask("a", "build two", sender="8", id="y"))

    def script(heard):
        if "2} has finished" not in (new := new_in(heard)):
            return [reply("x", "one is green"), call("pass_over", message_id="y")] if "has finished" in new else ""
        is_open = "build two" in new.partition("<open_asks>")[2]
        return [reply("y", "two is green"), call("pass_over", message_id="x")] if is_open else ""

    bot.script = script
    await asyncio.sleep(4000)
    assert bot.sent_to("a")[2:] == ["one is green", "two is green"]


@scene()
async def test_an_ask_is_not_given_up_on_while_its_job_runs(bot):
    with_slow_tool(bot)
    bot.plays(BUILD, call("send_message", text="building", more=True), "", "", call("send_message", text="green"))
    await bot.say(ask("a"), wait_s=600)
    assert bot.sent_to("a") == ["building", "green"]


@scene()
async def test_stop_also_drops_a_result_that_the_mind_has_not_seen(bot):
    with_slow_tool(bot, 30)
    await bot.say(ask("a", "build it"), wait_s=25)
    await bot.inbox.pause()
    await asyncio.sleep(30)
    await bot.command("stop", "a")
    await bot.command("resume")
    assert bot.sent_to("a") == ["building"]


@scene()
async def test_a_jobs_file_outlasts_other_calls_and_is_never_replaced_by_a_caption(bot):
    file = File("report.csv", b"a,b", "text/csv")

    async def run():
        await asyncio.sleep(300)
        return ToolResult(Prompt("done"), files=(file,))

    bot.attached["ci__build"] = run
    bot.plays(BUILD, [call("search_history", query=str(number)) for number in range(12)], call("pass_over"))
    await bot.say(ask("a"))
    bot.plays([call("send_file", name=handle_of(file), text="Here."), call("send_file", name=handle_of(file))])
    await asyncio.sleep(600)
    assert await rows(bot.inbox, "SELECT data FROM outbox_files") == [(b"a,b",)]
