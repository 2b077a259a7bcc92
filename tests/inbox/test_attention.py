"""Patience, summons, pauses, owners and names, as an owner meets them."""

import asyncio

import pytest

from heedful import Inbox
from heedful.focus.markup import render
from heedful.focus.queue import Rank
from tests.inbox.test_door import answers, command, door  # noqa: F401
from tests.support.inbox import OWNER, ask, chatter, drain, texts, turn_after


async def test_due_chatter_waits_two_minutes_while_its_own_circle_keeps_asking(inbox, clock):
    await inbox.add(*(chatter("b") for _ in range(50)))
    began = clock.now
    while clock.now < began + 400:
        await inbox.add(ask("a"), *(chatter("other") for _ in range(50)))
        turn = await turn_after(inbox, 3)
        if turn.chat == "b":
            break
        if elsewhere := await inbox.poll():  # As a free lane does.
            await elsewhere.settle()
        await turn.settle()
    assert 120 <= clock.now - began <= 126


@pytest.mark.parametrize("message", [ask, chatter])
async def test_focus_moves_a_chat_up_while_the_bot_is_busy(inbox, message):
    await inbox.add(ask("a", "running"))
    running = await turn_after(inbox)
    await inbox.add(ask("5", "earlier"), ask("other", "elsewhere"))
    await inbox.poll(room=Rank.OWNER)
    await turn_after(inbox, 0)
    await inbox.add(message("b", "summoned"))
    await inbox.focus("b")
    await running.settle()
    assert (await drain(inbox))[0] == ["summoned"]


async def test_focus_on_chatter_that_the_budget_does_not_cover_starts_no_empty_turn(opened):
    async with opened(daily_tokens=100) as inbox:
        await inbox.add(ask("other"), chatter("b"))
        async with await turn_after(inbox) as turn:
            turn.cost.tokens = 75
        await inbox.focus("b")
        assert await drain(inbox) == []


async def test_a_pause_holds_a_running_turn(inbox):
    await inbox.add(ask("a"))
    turn = await turn_after(inbox)
    await inbox.pause()
    await inbox.add(ask("a", "held"), ask("b", "held too"), ask("a", "boss", OWNER))
    assert texts(await turn.news() + await turn.news() + await turn.switch("b")) == ["boss"]
    await inbox.pause(False)
    assert texts(await turn.switch("a")) == ["held"]


async def test_a_mute_ends_though_nobody_asks_for_a_turn(inbox, clock):
    await inbox.mute("a", 1)
    clock.now += 61
    keeping = asyncio.create_task(inbox.keep_time())
    async with asyncio.timeout(10):
        await inbox.watch("slots").wait()
    keeping.cancel()
    assert (await inbox.chat("a")).queue.muted_until is None


async def test_a_removed_owners_messages_are_no_longer_an_owners(new_database, clock):
    database = new_database()
    async with Inbox.open(database, owners=[OWNER], clock=clock) as inbox:
        await inbox.admit("a")
        await inbox.add(ask("a", "obey", OWNER), chatter("a", "aside", OWNER))
    for owners, ranks in (["1002"], [Rank.ADDRESSED, Rank.CHATTER]), ([OWNER], [Rank.OWNER] * 2):
        async with Inbox.open(database, owners=owners, clock=clock) as inbox:
            [page] = (await turn_after(inbox)).pages
            assert [entry.rank for entry in page.entries] == ranks
            assert ('owner="true"' in render(page)) == (OWNER in owners)


async def test_allow_in_a_group_moves_the_chat_that_it_names_or_none(inbox, door):  # noqa: F811
    await inbox.control(lambda do: do.set_alias("team", "b", "ops"))
    await door.receive([command("allow", "ops night", "a"), command("allow", "typo night", "a")])
    assert [(await inbox.chat(chat)).circle for chat in "ab"] == ["team", "night"]
    assert "No chat here has the alias typo" in (await answers(inbox))[1]


async def test_mute_with_only_a_time_in_a_dm_asks_for_the_chat(inbox, door):  # noqa: F811
    await door.receive([command("mute", "5m")])
    assert await answers(inbox) == ["Name the chat: /mute CHAT 5m"]


async def test_a_circles_name_means_the_same_in_any_case(inbox):
    await inbox.admit("c", "TEAM")
    await inbox.add(ask("c"))
    await inbox.reset("Team")
    inbox.clock.now += 5
    assert (await inbox.poll("tEam")).circle == "team"
