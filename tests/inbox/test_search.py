"""Searching a circle's history, on both databases."""

import asyncio
import re
from datetime import UTC, datetime

import pytest

from heedful import HeedfulError, Inbox, Reply
from heedful.chat.messages import Attachment
from heedful.inbox import arrivals, forgetting, indexing
from heedful.store.index import reading, terms, writing
from tests.support import postgres
from tests.support.inbox import NOON, OWNER, ask, chatter, rows, turn_after

ROOM = 12_000


@pytest.fixture(params=["young", "old"])
async def turn(request, inbox, monkeypatch):
    """A turn of the circle "team". An old circle has more lines than are read whole, so its index is searched."""
    if request.param == "old":
        monkeypatch.setattr(reading, "LATEST", 1)
    return await inbox.external_turn("team")


async def found(turn, query, chat=None):
    return [hit.message.text if hasattr(hit, "message") else hit.text for hit in await turn.search(query, chat)]


async def change(inbox, statement):
    await inbox.database.write(lambda tx: tx.connection.exec_driver_sql(statement).rowcount)


def filler(chat, count, **fields):
    return [chatter(chat, f"filler number {n} of no interest", **fields) for n in range(count)]


async def test_a_plain_question_finds_other_forms_of_its_words_in_any_script(inbox, turn):
    asked = {
        "Which databases did we choose?": "The database is chosen",
        "what did she buy": "I bought a kayak",
        "any pets?": "Our puppy is asleep",
        "CAFE zurich": "Café in Zürich",
        "who is a painter?": "I love painting",
        "базами": "Новая база готова",
        "我们用什么数据库": "新的数据库已经上线了",
        "猫": "我的猫很可爱",
        "サーバーはどこですか": "東京のｻｰﾊﾞｰが落ちました",
        "ประชุมเมื่อไหร่": "พรุ่งนี้มีประชุมตอนเช้า",
        "회의 언제": "내일 회의가 있어요",
        "किताब": "मेरी किताब यहाँ है",
        "🎉": "shipped 🎉",
        "who are they": "Who else?",
    }
    await inbox.add(*(chatter("a", text) for text in [*asked.values(), "nothing of note"]))
    for question, text in asked.items():
        assert await found(turn, question) == [text]


async def test_senders_attachments_and_the_minds_replies_are_found(inbox, turn):
    photo = Attachment("a photo of a lighthouse")
    await inbox.add(chatter("a", "one", name="Zoë Quill", username="zq_dev"), chatter("b", "two", attachments=(photo,)))
    await turn.reply("Try the turbine", "a")
    await inbox.send(Reply("a", "heedful's own turbine"))
    for query, text in {"zoe": "one", "@zq_dev": "one", "lighthouses": "two", "turbine": "Try the turbine"}.items():
        assert await found(turn, query) == [text]
    assert (await found(turn, "lighthouse", "a"), await found(turn, "lighthouse", "b")) == ([], ["two"])


async def test_a_query_is_never_syntax(inbox, turn):
    await inbox.add(chatter("a", "kettle"), chatter("a", "teapot"))
    for query in 'kettle" OR "', "NOT kettle", "tokens:kettle*", "!kettle & (", "kettle'; --\0\ud800", "kettle " * 9000:
        assert await found(turn, query) == ["kettle"]
    assert await found(turn, "*") == await found(turn, "31 February 0000") == []
    with pytest.raises(HeedfulError, match="say what"):
        await turn.search("  ")


async def test_hits_come_with_their_neighbours_and_dates_by_chat(inbox, turn):
    may = datetime(2026, 5, 8, 12, tzinfo=UTC).timestamp()
    talk = [chatter("a", "How was Lisbon?", name="Ann", at=may), chatter("a", "Too hot", "8", name="Bob", at=may)]
    await inbox.add(*filler("a", 30, at=may), *talk, *filler("a", 30, at=may), chatter("b", "Lisbon again"))
    result = await turn.search_lines("Lisbon", room=ROOM)
    assert "Ann: How was Lisbon?\nBob: Too hot\n" in result
    assert sorted(re.findall(r'<in chat_id="(.)">\n<at>(\d{4}-\d\d)', result)) == [("a", "2026-05"), ("b", "2027-01")]
    assert (result.count("filler"), "More matches" in result) == (7, False)


@pytest.mark.parametrize("latest", [1, 1_000])
async def test_a_question_does_not_find_itself_until_its_turn_is_over(inbox, monkeypatch, latest):
    monkeypatch.setattr(reading, "LATEST", latest)
    await inbox.add(chatter("a", "The kettle is in the shed"), ask("a", "Where is the kettle, or the teapot?"))
    async with await turn_after(inbox) as turn:
        assert "Nothing matches" in await turn.search_lines("teapot", room=ROOM)
        result = await turn.search_lines("Where is the kettle?", room=ROOM)
        assert ("shed" in result, "teapot" in result) == (True, False)
    assert "Where is" in await (await inbox.external_turn("team")).search_lines("teapot", room=ROOM)


async def test_rare_words_names_and_dates_decide_what_fits(inbox):
    def at(month):
        return datetime(2026, month, 10, tzinfo=UTC).timestamp()

    for month in range(1, 13):
        for name in "Ann", "Bob":
            walks = [f"{name[0]}{month} went for a long walk, part {n}" for n in range(50)]
            await inbox.add(*(chatter("a", walk, name, name=name, at=at(month)) for walk in walks))
        if month == 1:
            await inbox.add(chatter("a", "a walk to the quarry", at=at(month)))
    turn = await inbox.external_turn("team")
    result = await turn.search_lines("Where did Ann walk in February 2026?", room=1_000)
    assert result.count("A2 went") > 0.8 * result.count(" went")
    assert "to the quarry" in await turn.search_lines("Who went for a walk to a quarry?", room=1_000)
    full = await turn.search_lines("Bob's walks", room=ROOM)
    assert len(full) <= ROOM
    assert "More matches" in full


async def test_common_words_are_found_where_they_meet_however_long_ago(inbox):
    await inbox.add(chatter("a", "red boat"), *(chatter("a", ("red car", "old boat")[n % 2]) for n in range(1_500)))
    assert "red boat" in await (await inbox.external_turn("team")).search_lines("the red boat", room=500)


async def test_the_room_is_filled_and_never_passed(inbox):
    await inbox.add(*(chatter("a", f"kettle <{n}> & " + "word " * (n % 40), name="Ann") for n in range(400)))
    turn = await inbox.external_turn("team")
    for room in 3_000, ROOM:
        assert room - 450 < len(await turn.search_lines("kettle", room=room)) <= room


async def test_a_long_message_is_cut_to_the_part_that_matches(inbox, turn):
    await inbox.add(chatter("a", "lorem " * 2_500 + "the code is 4711 " + "ipsum " * 500, id="77"))
    result = await turn.search_lines("what is the code", room=ROOM)
    assert ("the code is 4711" in result, "around=77" in result, len(result) < 4_500) == (True, True, True)


async def test_what_is_hidden_is_not_found_and_brings_no_neighbours(inbox, turn):
    await inbox.add(*(chatter("a", f"secret {state}") for state in ("aside", "held", "replaced")), chatter("a", "open"))
    assert len(await found(turn, "secret")) == 3
    await change(inbox, "UPDATE messages SET state = substr(text, 8) WHERE text != 'open'")
    assert await turn.search_lines("secret", room=ROOM) == "<found>\nNothing matches.\n</found>"
    assert "secret" not in await turn.search_lines("open", room=ROOM)
    await inbox.add(chatter("a", "open to owners", OWNER))
    await inbox.pause()
    assert await found(turn, "open") == ["open to owners"]


async def test_another_circles_messages_change_nothing(inbox, turn):
    await inbox.add(*(chatter("a", f"{word} {'pad ' * 30}") for word in ["plum", "pear", "fig"] * 20))
    before = await turn.search_lines("plum pear", room=2_000)
    await inbox.add(*(chatter("other", "plum") for _ in range(300)))
    await indexing.catch_up(inbox.database, None)
    assert await turn.search_lines("plum pear", room=2_000) == before


async def test_the_index_follows_a_chat_to_a_new_id_and_a_new_circle(inbox):
    await inbox.add(chatter("b", "kettle one"), chatter("stranger", "kettle three"))
    await indexing.catch_up(inbox.database, None)
    await inbox.add(chatter("b", "kettle two"))
    stale = await inbox.database.read(writing.prepare, None)
    await inbox.database.write(arrivals.move, "b", "c")
    await inbox.database.write(writing.save, stale)
    async with await inbox.external_turn("team") as turn:
        assert await found(turn, "kettle", "c") == ["kettle one", "kettle two"]
    await inbox.admit("c", "solo")
    await inbox.admit("stranger", "solo")
    assert await found(await inbox.external_turn("team"), "kettle") == []
    assert await found(await inbox.external_turn("solo"), "kettle") == ["kettle one", "kettle three", "kettle two"]
    assert await rows(inbox, "SELECT name, lines FROM search_circles ORDER BY name") == [("solo", 3), ("team", 0)]


async def test_a_batch_is_saved_once_and_not_after_its_chat_is_forgotten(inbox):
    await inbox.add(chatter("a", "kettle"), chatter("b", "teapot"), chatter("stranger", "ladle"))
    batch = await inbox.database.read(writing.prepare, None)
    await inbox.database.write(forgetting.forget, "b")
    await asyncio.gather(*(inbox.database.write(writing.save, batch) for _ in range(3)))
    await indexing.catch_up(inbox.database, None)
    assert await rows(inbox, "SELECT chat, lines FROM search_lines, search_circles") == [("a", 1)]


async def test_a_message_that_commits_after_a_later_one_is_found(inbox, turn):
    await inbox.add(chatter("a", "kettle late"), chatter("b", "kettle early"))
    await change(inbox, "CREATE TABLE late AS SELECT * FROM messages WHERE chat = 'a'")
    await change(inbox, "DELETE FROM messages WHERE chat = 'a'")
    assert await found(turn, "kettle") == ["kettle early"]
    await change(inbox, "INSERT INTO messages SELECT * FROM late")
    assert await found(turn, "kettle") == ["kettle late", "kettle early"]


async def test_a_mind_does_not_wait_for_a_long_backlog_and_is_told_of_it(inbox, monkeypatch):
    monkeypatch.setattr("heedful.inbox.looking.BATCHES", 1)
    await inbox.add(chatter("other", "kettle old"), *filler("other", 700))
    await inbox.admit("other", "team")
    await inbox.add(chatter("a", "kettle new"), ask("a"))
    turn = await turn_after(inbox)
    first = await turn.search_lines("kettle", room=ROOM)
    assert ("kettle new" in first, "kettle old" in first, "still being indexed" in first) == (True, False, True)
    assert await found(turn, "kettle") == ["kettle old", "kettle new"]


async def test_keeping_time_works_off_the_queue(inbox):
    await inbox.add(*filler("a", 600))
    keeping = asyncio.create_task(inbox.keep_time())
    while await rows(inbox, "SELECT 1 FROM search_queue LIMIT 1"):
        await asyncio.sleep(0.01)
    keeping.cancel()
    await asyncio.wait([keeping])
    assert await rows(inbox, "SELECT count(*) FROM search_lines") == [(600,)]


async def test_forget_leaves_neither_words_nor_their_tokens_in_any_file(tmp_path):
    async with Inbox.open(tmp_path / "inbox.db", clock=lambda: NOON) as inbox:
        for chat in "a", "b":
            await inbox.admit(chat, "team")
        for n in range(20):
            await inbox.add(chatter("a", f"xylophone{n}"), *filler("b", 20))
            await indexing.catch_up(inbox.database, None)
        # The index leaves out what a token shares with the one before it, so look for their ends.
        sums = terms.checksums("team", [f"xylophone{n}" for n in range(20)])
        ends = [token[-6:].encode() for token in terms.tokens(1, sums)]
        traces = [b"xylophone", *(end for end in ends if not end.isdigit())]  # Messages' ids can spell those by chance.

        def left():
            return [trace for trace in traces if any(trace in path.read_bytes() for path in tmp_path.iterdir())]

        assert left() == traces
        await inbox.control(lambda do: do.forget("a"))
        assert (inbox.scrub(), left()) == (True, [])
        await change(inbox, "INSERT INTO search_tokens (search_tokens, rank) VALUES ('integrity-check', 1)")


async def test_scrubs_do_not_pile_up_levels_in_the_index(monkeypatch):
    monkeypatch.setattr("heedful.store.backends.sqlite.LEVELS_BYTES", 50)
    async with Inbox.open(None) as inbox:
        await inbox.admit("a", "team")
        for text in ["kettle", *["teapot"] * 70]:
            await inbox.add(chatter("a", text))
            await indexing.catch_up(inbox.database, None)
            inbox.scrub()
        assert await rows(inbox, "SELECT length(block) < 70 FROM search_tokens_data WHERE id = 10") == [(1,)]
        assert await found(await inbox.external_turn("team"), "kettle") == ["kettle"]


async def test_a_copy_in_postgresql_is_searched_as_the_original_was(tmp_path):
    url, results = postgres.shared().empty_database(), []
    async with Inbox.open(tmp_path / "inbox.db") as inbox:
        await inbox.admit("a", "team")
        await inbox.add(chatter("a", "kettle"), *filler("a", 9))
    await Inbox.copy(tmp_path / "inbox.db", url)
    for database in tmp_path / "inbox.db", url:
        async with Inbox.open(database) as inbox:
            await inbox.add(chatter("a", "new kettle"))
            results.append(await found(await inbox.external_turn("team"), "kettles"))
    assert results == [["kettle", "new kettle"]] * 2
