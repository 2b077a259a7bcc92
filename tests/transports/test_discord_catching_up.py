"""Nothing is lost. Where a test ends Discord's sessions, only the history can bring a message back."""

import asyncio
import random
import threading
import time

import pytest

from heedful.errors import Unavailable
from heedful.transports import Command, Deleted
from tests.support import discord_api as api
from tests.support.discord import DiscordServer
from tests.transports.discord_listener import Bot, until


@pytest.fixture
async def dead(discord, stopped):
    """It has run before, long enough ago that there is no session to resume."""
    async with stopped.running():
        pass
    discord.gateway.expire()
    await asyncio.sleep(0.02)  # For the server to finish with what it had received.
    discord.calls.clear()
    return stopped


def chatter(discord, channel, person, count):
    return [discord.say(channel, person, f"line {n}")["content"] for n in range(count)]


async def test_a_first_start_reads_no_old_history(discord, stopped, ana, general):
    bo, thread = discord.person("Bo"), discord.thread(general)
    chats = {general: ana, thread: ana, discord.dm(ana): ana, discord.dm(bo): bo}
    for chat, person in chats.items():
        discord.mention(chat, person, "old")
    await asyncio.sleep(0.01)
    async with stopped.running(listed=[ana]) as bot:
        for chat, person in chats.items():
            discord.say(chat, person, "new")
        await bot.got(4)
    assert bot.texts == ["new"] * 4


async def test_live_messages_follow_the_history_in_order_and_other_chats_do_not_wait(discord, dead, ana, general):
    missed = chatter(discord, general, ana, 250)
    discord.fail("list_messages", None, slow := threading.Event(), slow)
    async with dead.running() as bot:
        await until(lambda: len(discord.faults["list_messages"]) == 1)
        discord.say(general, ana, "live")
        await until(lambda: not discord.faults["list_messages"])
        discord.say(discord.dm(ana), ana, "a DM")
        await bot.heard("a DM")
        slow.set()
        await bot.heard("live")
    assert bot.texts == [*missed[:100], "a DM", *missed[100:], "live"]


async def test_a_crash_while_catching_up_leaves_the_rest_of_the_gap(discord, dead, ana, general):
    missed = chatter(discord, general, ana, 250)
    discord.fail("list_messages", None, slow := threading.Event(), slow)
    async with dead.running() as bot:
        await until(lambda: len(discord.faults["list_messages"]) == 1)
        discord.say(general, ana, "live")
        await until(lambda: not discord.faults["list_messages"])
        discord.say(discord.dm(ana), ana, "a DM")
        await bot.heard("a DM")
    slow.set()
    discord.gateway.expire()
    async with dead.running() as bot:
        await bot.heard("live")
    assert bot.texts == [*missed[:100], "a DM", *missed[100:], "live"]


async def test_a_failed_commit_is_tried_again_and_a_crash_during_it_loses_nothing(discord, dead, ana, general):
    tries = []

    async def fail(events):
        tries.append(events)
        raise Unavailable("the disk is full")

    async with dead.running() as bot:
        bot.before_saving = fail
        discord.say(general, ana, "one")
        await until(lambda: len(tries) > 2)
        bot.before_saving = None
        await bot.heard("one")
        bot.before_saving, before = fail, len(tries)
        discord.say(general, ana, "two")
        await until(lambda: len(tries) > before)
    bot.before_saving = None
    discord.gateway.expire()
    async with dead.running() as bot:
        await bot.heard("two")
    assert bot.texts == ["one", "two"]


async def test_history_that_cannot_be_had_holds_up_nothing_and_comes_later(discord, dead, ana, general):
    discord.say(general, ana, "missed")
    discord.fail("list_messages", *[502] * 10_000)
    async with dead.running() as bot:
        discord.say(general, ana, "live")
        await bot.heard("live")
    discord.gateway.expire()
    discord.faults.clear()
    async with dead.running() as bot:
        await bot.heard("missed")


async def test_a_command_in_a_history_that_came_late_does_not_undo_a_newer_one(discord, dead, ana, general):
    discord.say(general, ana, "!pause")
    discord.fail("list_messages", *[502] * 10_000)
    async with dead.running() as bot:
        await asyncio.sleep(0.002)
        discord.say(general, ana, "!resume")
        await bot.got(1)
        discord.faults.clear()
        await bot.got(2)
    assert [(e.name, e.late) for e in bot.events if isinstance(e, Command)] == [("resume", False), ("pause", True)]


async def test_a_proxy_that_has_lost_its_way_to_discord_costs_no_gap(discord, dead, ana, general):
    discord.say(general, ana, "missed")
    discord.fail("get_my_user", None, 404)
    discord.fail("list_messages", 404)
    async with dead.running() as bot:
        await bot.heard("missed")


async def test_a_token_that_is_reset_meanwhile_floods_neither_discord_nor_the_log(discord, dead, ana, caplog):
    for _ in range(20):
        discord.say(discord.channel(), ana, "missed")
    discord.fail("list_messages", *[api.Refusal(401, 0, "401: Unauthorized")] * 100)
    async with dead.running() as bot:
        await until(lambda: len(bot.slept) > 60)
    assert discord.calls["list_messages"] <= 10
    [line] = caplog.messages
    assert "Reset Token" in line


async def test_chats_that_began_meanwhile_are_found(discord, dead, ana, general):
    forum, owner = discord.channel("help", kind=api.FORUM), discord.person("Olu")
    discord.say(discord.channel("new"), ana, "channel")
    discord.say(discord.thread(general), ana, "thread")
    discord.forum_post(forum, ana, "Help", "post")
    for text in "archived", "archived and private":
        discord.say(thread := discord.thread(general, private="private" in text), ana, text)
        discord.set_archived(thread, True)
    discord.say(discord.dm(owner), owner, "owner")
    discord.say(discord.dm(ana), ana, "DM")
    async with dead.running(listed=[general, owner, discord.dm(ana)]) as bot:
        await bot.got(7)
    assert set(bot.texts) == {"channel", "thread", "post", "archived", "archived and private", "owner", "DM"}
    assert (await bot.heard("archived")).parent == f"discord:{general}"


async def test_a_strangers_first_dm_comes_when_they_write_again_and_later_ones_at_once(discord, dead, ana):
    discord.say(discord.dm(ana), ana, "first")
    async with dead.running() as bot:
        discord.say(discord.dm(ana), ana, "second")
        await bot.heard("second")
    discord.gateway.expire()
    discord.say(discord.dm(ana), ana, "third")
    async with dead.running() as bot:
        await bot.heard("third")
    assert bot.texts == ["first", "second", "third"]


async def test_a_quick_restart_also_learns_of_first_dms_edits_and_deletions(discord, stopped, ana, general):
    async with stopped.running() as bot:
        edited, deleted = discord.say(general, ana, "a"), discord.say(general, ana, "b")
        await bot.got(2)
    discord.edit(edited, "a, mended")
    discord.delete(deleted)
    discord.say(discord.thread(general), ana, "in a thread")
    discord.say(discord.dm(ana), ana, "a first DM")
    async with stopped.running() as bot:
        await bot.got(6)
    assert sorted(bot.texts) == ["a", "a first DM", "a, mended", "b", "in a thread"]
    assert Deleted(f"discord:{general}", deleted["id"]) in bot.events
    assert (await bot.heard("in a thread")).parent == f"discord:{general}"


async def test_an_edit_that_the_history_has_overtaken_is_not_passed_on(discord, stopped, ana, general):
    async with stopped.running():
        pass
    said = discord.mention(general, ana, "first")
    for text in "second", "third":
        await asyncio.sleep(0.002)
        discord.edit(said, text)
    async with stopped.running() as bot:
        await bot.heard(discord.say(general, ana, "last")["content"])
    assert bot.texts == ["third", "last"]


async def test_a_command_that_is_replayed_does_not_overtake_a_later_one(discord, stopped, ana):
    async with stopped.running() as bot:
        await bot.heard(discord.say(discord.dm(ana), ana, "hello")["content"])
        # The session's position lags like this whenever some other chat's events are being held.
        lagging = {name: value for name, value in bot.stored.items() if name.endswith("session")}
        discord.say(discord.dm(ana), ana, "!allow")
        await bot.got(2)
    await stopped.write(lagging)
    discord.say(discord.dm(ana), ana, "!deny")
    async with stopped.running() as bot:
        await bot.heard(discord.say(discord.dm(ana), ana, "last")["content"])
    assert [event.name for event in bot.events if isinstance(event, Command)][-1] == "deny"


async def test_a_session_is_not_resumed_once_the_settings_name_another_server(discord, stopped):
    async with stopped.running():
        pass
    async with stopped.running(url=f"{discord.url}/api"):
        assert discord.gateway.resumes == 0


@pytest.mark.parametrize("ahead_s", [-600, 600])
async def test_a_wrong_clock_neither_loses_a_message_nor_answers_old_ones(ahead_s):
    with DiscordServer() as discord:
        discord.clock = lambda: time.time() + ahead_s - 5
        ana, general, stopped = discord.person("Ana"), discord.channel(), Bot(discord)
        discord.mention(general, ana, "old")
        discord.clock = lambda: time.time() + ahead_s
        async with stopped.running():
            pass
        discord.gateway.expire()
        discord.say(general, ana, "missed")
        async with stopped.running() as bot:
            await bot.heard(discord.say(general, ana, "live")["content"])
    assert bot.texts == ["missed", "live"]


async def test_a_server_that_leaves_out_what_a_chat_does_not_need_serves(discord, dead, ana, general):
    discord.get_bot_gateway = lambda **_: {"url": discord.gateway.url("gateway")}
    for user in discord.users.values():
        del user["avatar"], user["discriminator"]
    view = discord.view

    def plain(*arguments, **options):
        seen = view(*arguments, **options)
        files = [{key: each[key] for key in ("id", "filename", "size", "url")} for each in seen["attachments"]]
        return {key: seen[key] for key in ("id", "channel_id", "author", "content")} | {"attachments": files}

    discord.view = plain
    dead.stored = {name: value for name, value in dead.stored.items() if not name.endswith("identified")}
    discord.say(general, ana, "missed", files=[("a.txt", b"a", "text/plain")])
    async with dead.running() as bot:
        assert await bot.transport.fetch((await bot.heard("missed")).attachments[0].ref) == b"a"
        await bot.heard(discord.say(general, ana, "live")["content"])
        assert await bot.send(ana, "hello") == [discord.sent(discord.dm(ana))[0]["id"]]


async def test_what_was_said_while_a_channel_was_hidden_stays_unread(discord, stopped, ana, general):
    discord.forbid(general, api.VIEW)
    async with stopped.running() as bot:
        await until(lambda: len(bot.stored) == 4)
        discord.mention(general, ana, "behind its back")
        discord.forbid(general, 0)
        await bot.heard(discord.say(general, ana, "welcome")["content"])
    assert bot.texts == ["welcome"]


async def test_a_server_is_read_only_from_when_the_bot_joined(discord, dead, ana):
    guild = discord.guild("Other")
    discord.say(channel := discord.channel("lobby", guild), ana, "before")
    await asyncio.sleep(0.01)
    discord.guilds[guild]["joined_at"] = api.stamp(time.time())
    await asyncio.sleep(0.01)
    discord.say(channel, ana, "after")
    async with dead.running() as bot:
        await bot.heard("after")
    assert bot.texts == ["after"]


async def test_a_server_that_was_out_is_caught_up_when_it_is_back(discord, hedy, ana, general):
    [guild] = discord.guilds
    discord.say(general, ana, "before")
    await hedy.heard("before")
    discord.gateway.unavailable.add(guild)
    discord.gateway.dispatch("GUILD_DELETE", {"id": guild, "unavailable": True})
    discord.say(general, ana, "during")
    discord.gateway.unavailable.clear()
    discord.gateway.dispatch("GUILD_CREATE", discord.gateway.guild(guild))
    await hedy.heard("during")


async def test_old_threads_leave_no_positions_and_quiet_channels_cost_no_request(discord, dead, ana, general):
    async with dead.running() as bot:
        for _ in range(10):
            discord.say(discord.thread(general), ana, "hello")
        await bot.got(10)
        await until(lambda: discord.calls["list_my_private_archived_threads"])
        assert len(bot.stored) > 10
        discord.clock = lambda: time.time() + 600
        await until(lambda: discord.say(general, ana, "later") and len(bot.stored) == 5)
        await bot.heard(discord.say(general, ana, "last")["content"])
    discord.gateway.expire()
    discord.calls.clear()
    async with dead.running() as bot:
        await bot.heard(discord.say(general, ana, "again")["content"])
    assert (discord.calls["list_messages"], bot.texts.count("hello")) == (0, 10)


async def test_a_channel_that_is_still_behind_keeps_its_gap_while_its_server_moves_on(discord, dead, ana, general):
    busy = discord.channel("busy")
    discord.say(general, ana, "missed")
    discord.fail("list_messages", slow := threading.Event())
    async with dead.running() as bot:
        await until(lambda: discord.calls["list_my_private_archived_threads"] == 2)
        await asyncio.sleep(0.05)
        discord.clock = lambda: time.time() + 600
        for text in "one", "two":
            await bot.heard(discord.say(busy, ana, text)["content"])
    slow.set()
    discord.gateway.expire()
    async with dead.running() as bot:
        await bot.heard("missed")


async def test_missing_history_permission_is_named_and_hidden_channels_are_not_asked(
    discord, dead, ana, general, caplog
):
    discord.forbid(general, api.HISTORY)
    discord.say(general, ana, "missed")
    discord.forbid(hidden := discord.channel("hidden"), api.VIEW)
    discord.say(hidden, ana, "not for the bot")
    async with dead.running() as bot:
        for text in "one", "two":
            discord.mention(general, ana, text)
        await bot.got(2)
    [line] = caplog.messages
    assert "switch on Read Message History" in line
    assert general in line
    assert "list_messages" not in {name for name, *_ in discord.refused}


async def test_a_server_without_optional_calls_or_real_permissions_serves(discord, dead, ana, general, caplog):
    discord.absent = {"list_public_archived_threads", "list_my_private_archived_threads", "create_dm", "get_channel"}
    discord.absent |= {"trigger_typing_indicator", "get_message"}
    for role in next(iter(discord.guilds.values()))["roles"]:
        role["permissions"] = "0"
    discord.permissions = lambda _: -1
    discord.say(general, ana, "missed", files=[("a.txt", b"a", "text/plain")])
    async with dead.running(listed=[ana]) as bot:
        assert await bot.transport.fetch((await bot.heard("missed")).attachments[0].ref) == b"a"
        await bot.transport.typing(f"discord:{general}")
        await until(lambda: discord.calls["create_dm"] and discord.calls["list_my_private_archived_threads"])
    assert "Cannot" not in caplog.text


@pytest.mark.parametrize("seed", range(3))
async def test_each_chat_gets_all_its_messages_in_order_whatever_befalls(discord, dead, ana, general, seed):
    luck, said = random.Random(seed), {general: [], discord.dm(ana): []}
    discord.global_limit = 10_000

    def talk():
        if luck.random() < 0.2:
            said[discord.thread(general)] = []
        for _ in range(luck.choice([1, 5, 120])):
            chat = luck.choice(list(said))
            said[chat].append(discord.say(chat, ana, "words")["id"])

    for _ in range(6):
        talk()
        async with dead.running(connects=luck.random() < 0.6, listed=[ana]):
            for _ in range(luck.randrange(4)):
                talk()
                discord.fail("list_messages", luck.choice([None, 500]), None, None, None)
                luck.choice([discord.gateway.drop, discord.gateway.expire, talk])()
                await asyncio.sleep(luck.random() / 20)
        luck.choice([discord.gateway.expire, talk])()
    async with dead.running(listed=[ana]) as bot:
        await until(lambda: len({event.id for event in bot.events}) == sum(map(len, said.values())))
    for chat, ids in said.items():
        assert list(dict.fromkeys(event.id for event in bot.events if event.chat == f"discord:{chat}")) == ids
