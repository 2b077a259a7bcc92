"""Ids from several platforms, side by side."""

import pytest

from heedful import Message
from heedful.bot.door import Door
from heedful.bot.sender import Sender
from heedful.bot.settings import Settings
from heedful.focus.queue import Rank
from heedful.transports import Command
from tests.support.inbox import OWNER, ask, drain, rows, turn_after


@pytest.mark.parametrize("prefix", ["discord:", "slack:C", "matrix:!room:", "irc:"])
async def test_admitting_one_chat_admits_no_other_of_its_platform(inbox, prefix):
    await inbox.add(ask(f"{prefix}111", "early"))
    await inbox.admit(f"{prefix}111")
    await inbox.add(ask(f"{prefix}222", "stranger"), ask(f"{prefix}111", "member"))
    assert await drain(inbox) == [["early", "member"]]


async def test_a_thread_follows_the_parent_that_its_transport_names(inbox):
    await inbox.admit("discord:111", "far")
    await inbox.add(ask("discord:555", "in a thread", parent="111"), ask("discord:666", parent="222"))
    assert await drain(inbox) == [["in a thread"]]
    stored = "SELECT platform, platform_id, parent, circle FROM focus_chats WHERE id = 'discord:555'"
    assert await rows(inbox, stored) == [("discord", "555", "discord:111", "far")]


async def test_an_owners_number_on_another_platform_is_nobody(inbox):
    await inbox.admit("discord:111")
    await inbox.add(ask("discord:111", sender=OWNER))
    assert (await turn_after(inbox)).pages[0].entries[0].rank is Rank.ADDRESSED


@pytest.mark.parametrize("writes_first", [False, True])
async def test_an_owners_dm_may_have_an_id_of_its_own(inbox, writes_first):
    hello = Message("discord:900", "1", "42", "hello", kind="dm")
    if writes_first:
        await inbox.add(hello)
    inbox.database.owners = frozenset(["discord:42"])
    for _ in range(2):
        await inbox.follow({}, {}, ())
        await inbox.add(hello)
    turn = await turn_after(inbox)
    assert (turn.chat, turn.pages[0].messages[0].text) == ("discord:900", "hello")
    assert (await turn.peek("a"))[0].id == "a"

    await inbox.tell_owners("news")
    door = Door(inbox, Sender(inbox, []), Settings(), [])
    await door.receive([Command(Message("discord:900", "2", "42", "/mute a", kind="dm"), "mute", "a")])
    assert (await inbox.chat("a")).queue.muted_until
    assert await rows(inbox, "SELECT chat FROM outbox") == [("discord:900",)] * 2
