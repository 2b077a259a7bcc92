import pytest

from heedful import HeedfulError
from tests.support.inbox import OWNER, ask, chatter, drain, rows, turn_after


async def test_a_mute_outlives_a_restart_then_ends_with_a_summary_and_the_asks(opened):
    async with opened() as inbox:
        await inbox.mute("a", 30)
        await inbox.add(chatter("a", sender="7"), chatter("a", sender="8"), ask("a", "waiting", sender="8"), ask("b"))
        async with await turn_after(inbox) as turn:
            await turn.pass_over()
            assert (await turn.queued()).chats == []
    async with opened() as inbox:
        assert await drain(inbox, 1700) == []
        [[waiting, summary]] = await drain(inbox, 100)
    assert waiting == "waiting"
    assert "3 messages from 2 people" in summary


async def test_unmuting_early_tells_the_mind_what_it_missed(inbox):
    await inbox.add(ask("a"))
    async with await turn_after(inbox) as turn:
        await turn.mute("b", 60)
        await inbox.add(chatter("b"), chatter("b"))
        assert "2 messages from 1 person" in str(await turn.unmute("b"))
    assert await drain(inbox, 3600) == []


@pytest.mark.parametrize("minutes", [0, -5, 1441, float("nan")])
async def test_a_mind_mutes_for_a_day_at_most(inbox, minutes):
    await inbox.add(ask("a"))
    with pytest.raises(HeedfulError, match="at most 1 day"):
        await (await turn_after(inbox)).mute("b", minutes)


async def test_muting_dms_covers_the_circle_and_later_ones_but_no_other(inbox):
    await inbox.admit("6", kind="dm")
    await inbox.add(ask("a"))
    async with await turn_after(inbox) as turn:
        await turn.mute_dms(10)
    await inbox.admit("4", "team", kind="dm")
    await inbox.add(ask("5", "old"), ask("4", "new"), ask("6", "elsewhere"))
    assert await drain(inbox) == [["elsewhere"]]
    assert sorted(page[0] for page in await drain(inbox, 600)) == ["new", "old"]


async def test_an_owners_circle_mutes_every_dm(inbox):
    await inbox.add(ask(OWNER, sender=OWNER))
    async with await inbox.poll() as turn:
        await turn.mute_dms(10)
        await inbox.add(ask("5"))
        assert await turn_after(inbox) is None
        assert (await turn.unmute_dms()).waiting == 1
    assert len(await drain(inbox)) == 1


async def test_mark_read_clears_only_chatter_and_peeking_marks_nothing(inbox):
    await inbox.add(ask("a"))
    async with await turn_after(inbox) as turn:
        await inbox.add(chatter("b", "noise"), ask("b", "real"))
        before = await rows(inbox, "SELECT * FROM messages ORDER BY seq")
        assert [entry.message.text for entry in (await turn.peek("b"))[1]] == ["noise", "real"]
        assert await rows(inbox, "SELECT * FROM messages ORDER BY seq") == before
        assert await turn.mark_read("b") == (1, 1)
    assert await drain(inbox) == [["real"]]
