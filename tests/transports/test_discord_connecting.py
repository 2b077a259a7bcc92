import asyncio
import os
from datetime import timedelta

import hikari
import pytest
from pydantic import ValidationError

from heedful.errors import HeedfulError
from heedful.transports.discord import identifies
from heedful.transports.discord.settings import DiscordSettings
from heedful.transports.discord.transport import Discord
from heedful.transports.setup import set_up
from tests.transports.discord_listener import until
from tests.transports.socks import Socks


def test_ids_are_taken_as_people_copy_them():
    chats = ["discord:11", " 12 ", "<#13>", "https://discord.com/channels/9/14", "１５"]
    table = DiscordSettings(owners=[7, "<@8>"], chats=chats)
    assert (table.owners, table.chats) == (["discord:7", "discord:8"], [f"discord:{n}" for n in range(11, 16)])
    for wrong in "ana", "ana#1234", "<#13>", -5, 1.1e18, 2**64, True:
        with pytest.raises(ValidationError):
            DiscordSettings(owners=[wrong])


@pytest.mark.parametrize("ending", ["", "/", "/api", "/api/v10", "/api/v10/"])
async def test_the_url_may_end_anywhere_in_the_apis_path(discord, stopped, ending):
    transport = Discord(f"Bot {discord.token}", discord.url + ending)
    transport.positions = stopped
    await transport.open()
    await transport.close()
    assert transport.name == "@hedy"


async def test_a_token_may_keep_the_quotes_of_the_file_that_it_was_in(discord, stopped):
    transport = Discord(f'\ufeff"{discord.token}"', discord.url)
    transport.positions = stopped
    await transport.open()
    await transport.close()
    assert transport.name == "@hedy"


def test_a_bad_api_url_is_one_clear_line():
    with pytest.raises(HeedfulError, match=r"discord\.api_url is not a web address"):
        Discord("token", "http://127.0.0.1:port")


async def test_a_wrong_token_or_server_is_named(discord):
    with pytest.raises(HeedfulError, match="Reset Token"):
        await Discord("wrong", discord.url).open()
    with pytest.raises(HeedfulError, match=r"discord\.api_url"):
        await Discord(discord.token, f"{discord.url}/elsewhere").open()
    with pytest.raises(HeedfulError, match="holds a space"):
        Discord("two\nlines", discord.url)


async def test_it_waits_for_a_server_that_is_down(discord, stopped, caplog):
    discord.fail("get_my_user", 502, 502)
    discord.fail("get_bot_gateway", 503)
    async with stopped.running():
        assert len(caplog.messages) == 2


@pytest.mark.parametrize("how", [4000, 1011, {"op": 7, "d": None}, {"op": 9, "d": True}])
async def test_a_broken_connection_is_resumed_quietly(discord, hedy, ana, general, caplog, how):
    discord.gateway.tell(how)
    discord.say(general, ana, "meanwhile")
    await hedy.heard("meanwhile")
    await until(lambda: discord.gateway.resumes)  # The message can arrive before the bot has reconnected.
    assert (discord.gateway.resumes, len(discord.gateway.identifies), caplog.messages) == (1, 1, [])


async def test_heartbeats_keep_it_open_and_silence_ends_it(discord, stopped):
    discord.gateway.heartbeat_ms = 150
    async with stopped.running():
        await until(lambda: discord.gateway.heartbeats >= 3)
        assert not discord.gateway.resumes
        discord.gateway.acknowledges = False
        await until(lambda: discord.gateway.resumes)


async def test_without_the_content_intent_one_line_says_so_and_mentions_work(discord, stopped, ana, general, caplog):
    discord.content_intent = False
    async with stopped.running() as bot:
        discord.say(general, ana, "chatter")
        discord.mention(general, ana, "hello")
        await bot.heard("@hedy hello")
    [line] = caplog.messages
    assert "switch on Message Content Intent" in line
    assert len(bot.events) == 1


async def test_a_refusal_that_trying_cannot_mend_is_told_once_and_seldom_tried(discord, stopped, caplog):
    discord.gateway.closes_identify_with = 4011
    async with stopped.running(connects=False) as bot:
        await until(lambda: len(bot.slept) > 1)
    assert max(bot.slept) == 600
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("restart_s", [0.1, 7, 60])
def test_a_day_of_crashes_does_not_use_up_the_identifies(restart_s):
    now, last_at, remaining, waits = 0.0, -1e9, 1000, []
    while now < 86_400:
        left = timedelta(seconds=86_400 - now)
        limit = hikari.SessionStartLimit(total=1000, remaining=remaining, reset_after=left, max_concurrency=1)
        if (wait_s := identifies.wait_s(limit, last_at, now)) > 1e-6:
            waits.append(wait_s)
            now += wait_s
        else:
            assert now - last_at > 5
            now, last_at, remaining = now + restart_s, now, remaining - 1
    assert remaining >= 10
    assert max(waits) < 200


async def test_a_restart_with_few_identifies_left_waits_and_meanwhile_hears_dms(discord, stopped, ana, caplog):
    discord.gateway.remaining = 100
    async with stopped.running():
        pass
    for n in range(3):
        async with stopped.running(connects=False) as bot:
            await bot.heard(discord.say(discord.dm(ana), ana, f"hello {n}")["content"])
    assert len(discord.gateway.identifies) == 1
    assert "would reset its token" in caplog.messages[0]


async def test_a_gateway_that_ends_every_session_cannot_use_them_up_either(discord, stopped, caplog):
    discord.gateway.closes_identify_with, discord.gateway.remaining = 4009, 502
    async with stopped.running(connects=False):
        await until(lambda: "would reset its token" in caplog.text)
        await asyncio.sleep(0.2)
    assert discord.gateway.remaining == 499


@pytest.mark.parametrize("kind", ["socks5", "socks5h", "http"])
async def test_requests_the_gateway_and_files_all_go_through_the_proxy(discord, stopped, ana, monkeypatch, kind):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    discord.public_url = "http://discord.test:8081"
    async with Socks(discord) as socks:
        # An HTTP proxy is sent whole URLs, and the server takes those itself.
        proxy = discord.url if kind == "http" else f"{kind}://ana:p%40ss@{socks.address}"
        monkeypatch.setenv("ALL_PROXY", proxy)
        async with stopped.running(url=discord.public_url) as bot:
            discord.say(discord.dm(ana), ana, "see", files=[("a.txt", b"a", "text/plain")])
            assert await bot.transport.fetch((await bot.heard("see")).attachments[0].ref) == b"a"
        assert socks.logins == (set() if kind == "http" else {(b"ana", b"p@ss")})


async def test_the_stand_ins_gateway_serves_hikaris_own_client(discord, ana, general):
    """So the stand-in does not merely share a misreading with heedful's client."""
    options = {"logs": None, "banner": None, "suppress_optimization_warning": True}
    bot = hikari.GatewayBot(discord.token, rest_url=f"{discord.url}/api/v10", intents=hikari.Intents(33281), **options)
    heard = []

    @bot.listen()
    async def hear(event: hikari.GuildMessageCreateEvent):
        heard.append((event.get_guild().name, event.get_channel().name, event.content))

    await bot.start(check_for_updates=False)
    try:
        discord.say(general, ana, "one")
        await until(lambda: heard)
        discord.gateway.drop()
        discord.say(general, ana, "two")
        await until(lambda: heard[1:])
    finally:
        await bot.close()
    assert heard == [("Makers", "general", "one"), ("Makers", "general", "two")]
    assert (len(discord.gateway.identifies), discord.gateway.resumes) == (1, 1)


class Person:
    def __init__(self, token):
        self.token, self.say = lambda *_: token, lambda _: None


def test_init_checks_the_token_and_the_intent_and_gives_the_invite_link(discord):
    table = {"api_url": discord.url}
    with pytest.raises(HeedfulError, match="refused the token"):
        set_up("discord", Person("wrong"), table)
    done = set_up("discord", Person(discord.token), table)
    assert (done.name, done.tokens) == ("@hedy", {"DISCORD_BOT_TOKEN": discord.token})
    assert f"client_id={discord.me['id']}&scope=bot&permissions=274878008384" in done.next_steps
    assert "Intent" not in done.next_steps
    discord.content_intent = False
    assert "Message Content Intent is off" in set_up("discord", Person(discord.token), table).next_steps
    discord.absent = {"get_my_application", "get_my_oauth2_application"}
    assert set_up("discord", Person(discord.token), table) == done
    assert not discord.gateway.identifies
