"""A message is taken back, in each state that it can be in."""

import pytest

from heedful import HeedfulError, Message, Reply
from heedful.bot.owner import knocks
from heedful.bot.settings import Settings
from heedful.focus.pages import Ran
from tests.support.inbox import OWNER, ask, drain, rows, turn_after


async def delete(inbox, chat, id):
    await inbox.control(lambda do: do.delete(chat, id))


async def test_an_unread_message_is_never_shown_in_any_version_however_often_it_comes(inbox):
    first, edit = ask("a", "one", id="1", at=1), ask("a", "two", id="1", at=1, edited_at=2)
    await inbox.add(first, edit, ask("b", "same id", id="1"))
    for _ in range(2):
        await delete(inbox, "a", "1")
    assert await inbox.add(first, edit, ask("a", "late edit", id="1", at=1, edited_at=3)) == 0
    assert await drain(inbox, 3600) == [["same id"]]
    assert (await inbox.chat("a")).queue.pending == 0


@pytest.mark.parametrize("early", [True, False])
async def test_a_deletion_may_name_only_the_channel_and_may_come_first(inbox, early):
    await inbox.admit("slack:C1")
    if early:
        await delete(inbox, "slack:C1", "5.5")
    await inbox.add(*(ask("slack:C1:1.1", id, id=id, parent="slack:C1") for id in ("5.5", "6.6")))
    if not early:
        await delete(inbox, "slack:C1", "5.5")
    assert await drain(inbox) == [["6.6"]]


async def test_an_open_or_parked_ask_is_closed(inbox, clock):
    await inbox.add(ask("a", id="1"), ask("a", id="2", sender="8"))
    async with await turn_after(inbox) as turn:
        await turn.park("2", clock.now + 600)
    for id in "12":
        await delete(inbox, "a", id)
    assert await rows(inbox, "SELECT * FROM timers") == []
    await inbox.add(ask("a", id="3"))
    async with await turn_after(inbox, 700) as turn:
        assert turn.pages[0].asks == ()
        with pytest.raises(HeedfulError, match="was deleted"):
            await turn.park("2", clock.now + 600)


async def test_it_does_not_come_back_when_its_turn_fails(inbox):
    await inbox.add(ask("a", "gone", id="1"), ask("a", "kept"))
    with pytest.raises(KeyError):
        async with await turn_after(inbox):
            await delete(inbox, "a", "1")
            raise KeyError
    assert await drain(inbox, 3600) == [["kept"]]
    assert (await inbox.chat("a")).queue.pending == 0


async def test_a_dm_that_becomes_a_group_in_silence_is_no_longer_the_owners(inbox):
    inbox.database.owners = frozenset(["matrix:@o:x"])
    await inbox.admit("matrix:@o:x", kind="dm")
    await inbox.add(Message("matrix:!r:x", "1", "@o:x", "hello", kind="dm"))
    assert (await inbox.chat("matrix:!r:x")).owner_dm
    await inbox.send(Reply("matrix:!r:x", "for your eyes"))
    await inbox.control(lambda do: do.knock("matrix:!r:x", "group", "Three of us"))
    chat = await inbox.chat("matrix:!r:x")
    assert (chat.kind, chat.owner_dm, chat.circle, bool(chat.knocked_at)) == ("group", False, None, True)
    await inbox.admit("matrix:!r:x")
    assert await rows(inbox, "SELECT state FROM outbox WHERE text = 'for your eyes'") == [("refused",)]


async def test_knocks_that_are_worded_as_commands_keep_to_the_hourly_limit(inbox):
    for number in range(8):
        await inbox.add(ask(f"slack:C{number}"))
        await inbox.control(knocks.answer_knocks, knocks.Rules(Settings(), []))
    asked = await rows(inbox, f"SELECT text FROM outbox WHERE chat = '{OWNER}' ORDER BY id")
    assert len(asked) == knocks.QUESTIONS_AN_HOUR
    assert "\n/allow slack:C0 team\n" in asked[0][0] and "\n/deny slack:C0" in asked[0][0]


async def test_a_jobs_result_does_not_bring_back_an_ask_that_was_deleted_during_its_turn(inbox):
    await inbox.add(ask("a", id="1"))
    async with await turn_after(inbox) as turn:
        await turn.leave_running(job := await turn.begin_run(Ran("build", "{}", None)))
        await delete(inbox, "a", "1")
        await inbox.finish_job(job, "green", failed=False)
    assert await rows(inbox, "SELECT state, outcome FROM messages WHERE id = '1'") == [("deleted", "deleted")]
