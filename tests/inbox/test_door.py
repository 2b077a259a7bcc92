"""What the door makes of events that come twice, or are odd."""

from dataclasses import replace

import pytest

from heedful.bot.app import Bot
from heedful.bot.brief import TurnBrief
from heedful.bot.door import Door
from heedful.bot.sender import Sender
from heedful.bot.settings import Settings
from heedful.inbox import admission, following
from heedful.minds import McpServer
from heedful.transports import Command, Moved
from tests.support.inbox import NOON, OWNER, ask, chatter, drain, rows, turn_after


@pytest.fixture
def door(inbox):
    return Door(inbox, Sender(inbox, []), Settings(), [])


def command(name, argument="", chat=OWNER, **fields):
    return Command(chatter(chat, f"/{name}", OWNER, **fields), name, argument)


async def answers(inbox):
    return [text for (text,) in await rows(inbox, "SELECT text FROM outbox ORDER BY id")]


async def test_commands_that_come_twice_are_answered_once_and_end_as_they_did(inbox, door):
    both = [command("pause", at=NOON), command("resume", at=NOON)]
    await door.receive(both)
    await door.receive([*both, ask("a", "hello")])
    assert len(await answers(inbox)) == 2
    assert await drain(inbox) == [["hello"]]


async def test_a_late_command_is_refused_aloud_and_reaches_no_mind(inbox, door):
    late = replace(command("pause", at=NOON), late=True)
    await door.receive([late, late, ask("a", "hello")])
    [answer] = await answers(inbox)
    assert "did not carry this out" in answer
    assert await drain(inbox) == [["hello"]]


async def test_a_command_whose_id_was_used_before_is_answered(inbox, door, clock):
    for id in "0", "0", "1":
        await door.receive([command("help", id=id, at=clock.now)])
    clock.now += 5
    await door.receive([command("help", id="1", at=clock.now)])
    assert len(await answers(inbox)) == 4


async def test_a_command_may_hold_what_no_database_takes(inbox, door):
    await door.receive([command("allow", "club\0", "new", title="Book\0club"), command("focus", "\ud83d")])
    admitted, unknown = await answers(inbox)
    assert ("is in club" in admitted, "No admitted chat" in unknown) == (True, True)


async def test_a_circle_is_named_in_any_case(inbox, door):
    await door.receive([command("reset", "Team")])
    assert "starts afresh" in (await answers(inbox))[0]


async def test_an_event_that_always_fails_holds_up_nothing_behind_it(inbox, door):
    await door.receive([command("mute", None), ask("a", "behind it")])
    assert await drain(inbox) == [["behind it"]]
    assert "could not carry out" in (await answers(inbox))[0]


@pytest.mark.parametrize("listed_as", ["-1", "-2"])
async def test_a_private_chat_that_moved_has_its_servers_under_either_id(inbox, door, listed_as):
    await inbox.admit("-1")
    await door.receive([Moved("-1", "-2"), ask("-2")])
    settings = Settings(telegram={"chats": [listed_as]}, mcp={listed_as: {"notes": {"command": "notes-server"}}})
    bot = Bot(settings, inbox, [], None)
    await bot.connect()
    assert TurnBrief(await turn_after(inbox), bot.stage).servers == {"notes": McpServer("notes-server")}


async def test_an_owners_dm_cannot_be_denied_through_one_of_its_topics(inbox, door):
    await door.receive([command("deny", f"{OWNER}:7"), ask(OWNER, "still here", OWNER)])
    assert await drain(inbox) == [["still here"]]


async def test_someone_who_was_denied_gets_through_once_they_are_an_owner(inbox):
    await inbox.database.write(admission.deny, "6")
    inbox.database.owners |= {"6"}
    await inbox.database.write(following.follow, {}, {})
    await inbox.add(ask("6", "boss now", "6"))
    assert await drain(inbox) == [["boss now"]]
