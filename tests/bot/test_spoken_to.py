"""Names, follow-ups and /say."""

import asyncio

import pytest

from heedful import HeedfulError, Policy
from heedful.bot import prompts, settings
from heedful.bot.door import Door
from heedful.chat.messages import Attachment
from heedful.transports import Command
from tests.support.inbox import OWNER, ask, chatter, rows
from tests.support.scene import call, new_in, scene
from tests.support.settings import load


def answers_asks(heard):
    return call("send_message", text=f"answer {len(heard)}") if 'addressed="true"' in new_in(heard) else ""


async def is_read_soon(bot, message):
    await bot.say(message, wait_s=8)
    return any(message.text in new_in(heard) for heard in bot.heard)


@scene(names=("Hedy",))
async def test_a_name_is_an_ask_once_and_brings_the_file_that_it_replies_to(bot):
    bot.script, bot.files["f"] = answers_asks, b"MIT"
    shared = chatter("a", "", "8", attachments=(Attachment("file, LICENSE", "f", "text/plain"),))
    await bot.say(shared, chatter("b", "see hedy.org", "8"), chatter("b", "run hedy", "8", prose="run "))
    assert not bot.heard
    named = chatter("a", "Hedy, what licence is it?", reply_to=shared.id)
    await bot.say(named, wait_s=5)
    assert len(bot.sent_to("a")) == 1 and ">MIT<" in bot.heard[0]
    assert await bot.inbox.add(named) == 0


@scene(names=("Hedy",))
async def test_another_bot_that_keeps_naming_it_is_not_answered_for_ever(bot):
    bot.script = answers_asks
    for n in range(10):
        await bot.say(chatter("a", f"Hedy, number {n}?", "9", from_bot=True), wait_s=10)
    assert len(bot.heard) == Policy().bot_streak


def test_names_reach_the_rules_and_the_mind(tmp_path):
    def policy(names):
        (file := tmp_path / "heedful.toml").write_text(f"names = {names}", encoding="utf-8")
        return load(file).policy

    assert "call you @bot or Hedy or 小海." in prompts.system("", "@bot", policy('[" @Hedy", "小海"]'))
    for wrong, why in ('"Hedy"', "in brackets"), ('["Hedy, Heddy"]', "its own quotes"), ('[""]', "has a letter"):
        with pytest.raises(HeedfulError, match=why):
            policy(wrong)


@scene()
async def test_each_person_just_answered_is_heard_promptly_for_a_few_minutes(bot):
    bot.script = answers_asks
    await bot.say(ask("a", sender="7"), wait_s=10)
    await bot.say(ask("a", "Another matter", sender="8"), wait_s=70)
    assert not await is_read_soon(bot, chatter("a", "a bystander", "9"))
    assert not await is_read_soon(bot, chatter("a", "said to the bystander", "7", reply_to="1"))
    assert await is_read_soon(bot, chatter("a", "and on Windows?", "7"))
    assert await is_read_soon(bot, chatter("a", "or on a Mac?", "7"))
    assert not await is_read_soon(bot, chatter("a", "talking to others now", "7"))
    await asyncio.sleep(Policy().partner_s)
    assert not await is_read_soon(bot, chatter("a", "much later", "8"))


@scene()
async def test_a_talk_goes_on_without_the_name_for_as_long_as_the_bot_answers(bot):
    bot.script = lambda heard: call("send_message", text=f"answer {len(bot.heard)}")
    await bot.say(ask("a"), wait_s=100)
    for n in range(4):
        assert await is_read_soon(bot, chatter("a", f"follow-up {n}"))
        await asyncio.sleep(100)


@scene()
async def test_say_posts_the_very_words_once_and_that_chats_mind_knows(bot):
    words, forms = "  *Closed*  on −3 May\n\n  - really", []
    bot.send_fault = lambda reply: forms.append(reply.form)
    command = Command(chatter(OWNER, "/say", OWNER), "say", f"other\n{words}")
    for _ in range(2):
        await Door(bot.inbox, bot.sender, settings.Settings(), []).receive([command])
    await asyncio.sleep(100)
    assert (bot.sent_to("other"), set(forms), bot.heard) == ([words], {"plain"}, [])
    bot.plays(call("search_history", query="closed"))
    await bot.say(ask("other", "why?"))
    assert f"<you>{words}</you>" in bot.heard[0] and "really" in bot.heard[1]
    await bot.say(ask("a"))
    assert not any("really" in heard for heard in bot.heard if 'id="a"' in heard)


@scene()
async def test_say_needs_an_owners_dm_an_admitted_chat_and_words(bot):
    await bot.say(chatter("stranger"))
    assert "No admitted chat" in await bot.command("say", "stranger hello")
    assert "/say CHAT TEXT" in await bot.command("say", "other  ")
    from_others = [Command(chatter(chat, "/say", who), "say", "a hello") for chat, who in (("b", OWNER), ("6", "6"))]
    await Door(bot.inbox, bot.sender, settings.Settings(), []).receive(from_others)
    assert await rows(bot.inbox, "SELECT chat FROM outbox WHERE text = 'hello'") == []
