import asyncio

import pytest

from heedful import HeedfulError
from heedful.errors import TurnLost
from heedful.focus.markup import render
from heedful.focus.queue import Rank
from heedful.inbox.endings import Cost
from tests.support.inbox import NOON, OWNER, ask, chatter, drain, rows, texts, turn_after


async def cursor(inbox, chat):
    """The text of the last message up to which all is settled."""
    unsettled = "SELECT 1 FROM messages u WHERE u.chat = m.chat AND u.seq <= m.seq AND u.state IN ('pending', 'shown')"
    settled = f"SELECT text FROM messages m WHERE chat = '{chat}' AND NOT EXISTS ({unsettled})"
    found = await rows(inbox, f"{settled} ORDER BY seq DESC")
    return found[0][0] if found else None


async def test_a_backlog_comes_newest_page_first_and_then_whole(inbox):
    await inbox.add(*(chatter("a", str(n)) for n in range(127)))
    async with await inbox.poll() as turn:
        assert texts(turn.pages) == [str(n) for n in range(77, 127)]
        assert "showing 50 of 127" in render(turn.pages[0])
    assert await cursor(inbox, "a") is None
    assert await drain(inbox, 0) == [[str(n) for n in range(50)], [str(n) for n in range(50, 77)]]
    assert await cursor(inbox, "a") == "126"


async def test_addressed_messages_go_in_the_first_page(inbox):
    await inbox.add(ask("a", "early"), *(chatter("a") for _ in range(200)))
    assert (await drain(inbox))[0][0] == "early"


async def test_pages_are_bounded_by_size(inbox):
    await inbox.add(*(ask("a", "&" * 4000) for _ in range(5)))
    assert [len(page) for page in await drain(inbox)] == [1] * 5


async def test_a_message_past_the_limit_is_refused(inbox):
    with pytest.raises(HeedfulError, match="20,000 characters"):
        await inbox.add(ask("a", "x" * 20_001))


async def test_text_that_no_database_takes_is_still_shown(inbox):
    await inbox.add(ask("a", "nul\0 half\ud83d", name="\0\ud83d", title="\0"))
    assert await drain(inbox) == [["nul\ufffd half?"]]


async def test_a_dm_behind_a_thousand_lines_of_chatter_is_next(inbox):
    await inbox.add(*(chatter("a") for _ in range(1000)), ask("5", "me"))
    assert await inbox.poll() is None, "chatter does not slip in during the debounce"
    assert (await drain(inbox, 1))[0] == ["me"]


async def test_a_dm_goes_before_chatter_that_waited_through_a_night_off(opened, clock):
    async with opened() as inbox:
        await inbox.add(chatter("a"), chatter("b"))
    clock.now += 36_000
    async with opened() as inbox:
        await inbox.add(ask("5", "morning"))
        assert (await drain(inbox, 1))[0] == ["morning"]


async def test_chatter_waits_for_its_batch_or_rides_along(inbox):
    await inbox.add(chatter("a", "one"), chatter("b", "two"))
    assert await drain(inbox, 60) == []
    await inbox.add(ask("a", "three"))
    assert await drain(inbox) == [["one", "three"]]
    assert await drain(inbox, 3600) == [["two"]]


async def test_a_burst_is_waited_for_but_not_for_ever(inbox):
    for _ in range(20):
        await inbox.add(ask("5"))
        if turn := await turn_after(inbox, 0.375):
            break
    assert len(turn.messages) == 8


async def test_chatter_just_after_a_reply_is_read_soon(inbox):
    await inbox.add(ask("a"))
    async with await turn_after(inbox) as turn:
        await turn.reply("Which branch?")
    await inbox.add(chatter("a", "main"))
    assert await drain(inbox, 30) == [["main"]]


async def test_a_line_from_the_person_just_answered_is_read_at_once(inbox):
    await inbox.add(ask("a", sender="8"))
    async with await turn_after(inbox) as turn:
        await turn.reply("Which branch?")
    await inbox.add(chatter("a", "unrelated"))
    assert await drain(inbox, 5) == []
    await inbox.add(chatter("a", "main", sender="8"))
    assert await drain(inbox, 2) == [["unrelated", "main"]]


async def test_someone_who_never_stops_typing_starves_nobody(inbox):
    await inbox.add(*(ask("5") for _ in range(200)), ask("a", "quiet", sender="8"), *(chatter("b") for _ in range(50)))
    served = []
    for _ in range(40):
        await inbox.add(*(ask("5") for _ in range(60)))
        async with await turn_after(inbox) as turn:
            served.append(turn.chat)
    assert "a" in served[:2]
    assert "b" in served


async def test_a_flood_does_not_bury_an_older_ask_in_its_own_chat(inbox):
    await inbox.add(ask("a", "first", sender="8"))
    shown = []
    for _ in range(2):
        await inbox.add(*(ask("a") for _ in range(60)))
        async with await turn_after(inbox) as turn:
            shown += texts(turn.pages)
    assert "first" in shown


async def test_an_owner_passes_focus_and_leaves_the_neighbours_pending(inbox):
    await inbox.add(ask("a"))
    async with await turn_after(inbox) as turn:
        await inbox.add(chatter("b", "before"), chatter("b", "boss", OWNER), chatter("b", "after"))
        assert texts(await turn.news()) == ["boss"]
        assert turn.focus == "a"
        with pytest.raises(HeedfulError, match="say which chat"):
            await turn.reply("for whom?")
    assert await cursor(inbox, "b") is None
    assert await drain(inbox, 3600) == [["before", "after"]]
    assert await cursor(inbox, "b") == "after"


async def test_an_owner_passes_mute_debounce_pause_and_full_lanes(inbox):
    await inbox.mute("a", 60)
    await inbox.pause()
    await inbox.add(ask("a", "stranger"), ask("b"), chatter("a", "boss", OWNER))
    async with await inbox.poll(room=Rank.OWNER) as turn:
        assert texts(turn.pages) == ["boss"]
    assert await drain(inbox) == []


async def test_a_crash_brings_messages_back_with_the_replies_to_them(opened):
    async with opened() as inbox:
        await inbox.add(ask("a", "question"))
        turn = await turn_after(inbox)
        await turn.reply("answer")
        await turn.reply("aside", "b")
    async with opened() as inbox, await turn_after(inbox) as turn:
        assert texts(turn.pages) == ["question"]
        assert [(said.chat, said.text) for said in turn.pages[0].already_sent] == [("a", "answer"), ("b", "aside")]
        assert await turn.reply("answer") is None
        assert await turn.unanswered() == {}
        assert await rows(inbox, "SELECT count(*) FROM outbox") == [(2,)]


async def test_an_ended_turn_can_do_nothing_more(inbox):
    await inbox.add(ask("a"))
    turn = await turn_after(inbox)
    await inbox.reset("team")
    for act in turn.settle(), turn.reply("late"), turn.peek("a"), turn.switch("b"):
        with pytest.raises(TurnLost):
            await act
    assert len(await drain(inbox)) == 1


async def test_a_circle_has_one_turn_at_a_time_and_others_go_on(inbox):
    await inbox.add(ask("a"), ask("b"), ask("other"))
    first, second = await turn_after(inbox), await inbox.poll()
    assert {first.circle, second.circle} == {"team", "private/other"}
    assert await inbox.poll() is None


async def test_a_cancelled_wait_holds_no_turn(inbox):
    await inbox.add(chatter("a", "boss", OWNER))
    waiting = asyncio.create_task(inbox.next_turn())
    await asyncio.sleep(0)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert await drain(inbox) == [["boss"]]


@pytest.mark.parametrize("late", [None, 1])
async def test_words_that_come_after_the_edit_that_replaced_them_are_not_shown(inbox, late):
    def version(text, edited_at):
        return ask("a", text, id="1", at=NOON, edited_at=edited_at and NOON + edited_at)

    await inbox.add(version("Friday", 2))
    await inbox.add(version("Monday", late))
    assert await drain(inbox) == [["Friday"]]
    await inbox.add(version("Monday", 3))
    assert await drain(inbox) == [["Monday"]]


async def test_repeats_are_dropped_but_edits_and_reused_ids_are_not(inbox):
    first = {"id": "9", "at": 100}
    assert await inbox.add(ask("a", "x", **first), ask("a", "x", **first)) == 1
    await drain(inbox)
    versions = [("x", None), ("x", 101), ("y", 102), ("y", 102), ("x", 103)]
    assert [await inbox.add(ask("a", text, edited_at=at, **first)) for text, at in versions] == [0, 0, 1, 0, 1]
    assert await inbox.add(ask("a", "x", id="9", at=900)) == 1
    assert await drain(inbox) == [["x", "x"]]


async def test_two_bots_stop_after_a_few_and_people_are_still_answered(inbox):
    turns = 0
    for _ in range(20):
        await inbox.add(ask("a", sender="bot", from_bot=True))
        if turn := await turn_after(inbox, 10):
            turns += 1
            async with turn:
                await turn.reply("and you?")
    assert turns == 4
    await inbox.add(ask("a", "person"))
    assert (await drain(inbox))[0][-1] == "person"


async def test_a_clock_that_goes_back_strands_nothing(inbox, clock):
    await inbox.mute("b", 10)
    await inbox.add(ask("a", "now"), ask("b", "muted"))
    await inbox.poll()
    clock.now -= 86_400 * 30
    await inbox.poll()
    assert await drain(inbox) == [["now"]]
    assert await drain(inbox, 590) == []
    assert (await drain(inbox, 10))[0][0] == "muted"


async def spend(inbox, chat, tokens):
    await inbox.add(ask(chat))
    async with await turn_after(inbox) as turn:
        turn.cost = Cost(1, tokens)
        await turn.pass_over()


async def test_the_budget_stops_chatter_then_asks_but_never_an_owner(opened):
    async with opened(daily_tokens=1000) as inbox:
        await spend(inbox, "a", 380)
        await spend(inbox, "b", 380)
        await inbox.add(*(chatter("other") for _ in range(50)))
        assert await drain(inbox) == []
        await spend(inbox, "5", 380)
        await inbox.add(ask("a", "waits"), ask(OWNER, "boss", OWNER))
        assert await drain(inbox) == [["boss"]]
        told = await rows(inbox, f"SELECT text FROM outbox WHERE chat = '{OWNER}' ORDER BY id")
        assert ["stopped reading chatter" in told[0][0], "only owners" in told[1][0]] == [True, True]
        assert [len(page) for page in await drain(inbox, 86_400)] == [1, 50]


async def test_a_forum_has_one_share_however_many_topics_it_opens(opened):
    async with opened(daily_tokens=1000) as inbox:
        await inbox.add(ask("a:1"), ask("a:2"), ask("a:3", "waiting"))
        for _ in range(2):
            async with await turn_after(inbox) as turn:
                turn.cost.tokens = 200
        await inbox.add(ask("a:4", "in a new topic"), ask("a", "in the group itself"), ask("b", "elsewhere"))
        assert await drain(inbox) == [["elsewhere"]]
        assert len(await rows(inbox, f"SELECT 1 FROM outbox WHERE chat = '{OWNER}'")) == 1
        assert len(await drain(inbox, 86_400)) == 3


async def test_a_noisy_chat_spends_only_its_own_share(opened):
    async with opened(daily_tokens=1000) as inbox:
        await spend(inbox, "a", 400)
        await inbox.add(ask("a", "noisy"), ask("b", "quiet"))
        assert await drain(inbox) == [["quiet"]]
        assert await drain(inbox, 86_400) == [["noisy"]]


async def test_with_focus_off_a_circle_gets_all_its_chats_at_once(opened):
    async with opened(focus_enabled=False) as inbox:
        await inbox.add(chatter("a", "1"), chatter("b", "2"), chatter("other", "3"))
        assert sorted(map(sorted, await drain(inbox, 0))) == [["1", "2"], ["3"]]


async def test_memory_is_kept_only_by_a_turn_that_settles(inbox):
    seen = []
    for memory, replace in (["one"], False), (["two"], False), (["three"], True), ([], False):
        await inbox.add(ask("a"))
        turn = await turn_after(inbox)
        seen.append(await turn.recall())
        await turn.settle(memory, replace=replace)
    assert seen == [[], ["one"], ["one", "two"], ["three"]]


async def test_what_a_turn_had_spent_is_counted_after_a_crash(opened):
    async with opened() as inbox:
        await inbox.add(ask("a"))
        turn = await turn_after(inbox)
        turn.cost.add(50_000, 0.15)
        await turn.save_cost()
    async with opened() as inbox:
        assert await rows(inbox, "SELECT spent_tokens, spent_usd FROM bot_state") == [(50_000, 0.15)]
