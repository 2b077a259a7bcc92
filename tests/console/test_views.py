"""What the page says of each state, on both databases."""

import re

import pytest

from heedful.bot.demo import CUSTOMER, LUNCH, MARKETING, OWNER, SUPPORT
from heedful.console.health import Health
from heedful.console.text import styled
from heedful.store.views import board, lists
from heedful.transports import ChatClosed
from tests.console.served import serving, until, words_of
from tests.inbox.conftest import new_database  # noqa: F401
from tests.support.inbox import ask, chatter


@pytest.fixture
async def served(new_database):  # noqa: F811
    async with serving(database=new_database(), by_hand=True) as served:
        yield served


async def why(served, chat):
    return re.findall(
        r"No reply(?: yet)?: (.*?)(?= Guest| Bot| As someone| Attention )", await served.words(chat=chat)
    )[-1]


async def test_a_message_says_why_it_has_no_reply_at_each_stage(served):
    await served.say(SUPPORT, "@bot is the export broken?")
    await served.say(MARKETING, "@bot when do we ship?")
    assert await why(served, MARKETING) == "behind 1 chat"
    async with await served.inbox.next_turn() as turn:
        assert await why(served, SUPPORT) == "the mind is reading it now"
        assert await why(served, MARKETING) == "next, while the mind reads Support"
    assert "read but not answered" in await why(served, SUPPORT)
    assert "still owed an answer S @bot is the export broken?" in await served.words()

    await (await served.inbox.next_turn()).hand_back("the model said 500", "elsewhere")
    assert "its last turn failed (the model said 500)" in await why(served, MARKETING)
    await served.act("pause")
    assert "paused" in await why(served, MARKETING)
    await served.act("resume")
    await served.act("mute", chat=MARKETING, minutes=5)
    assert await why(served, MARKETING) == "the chat is muted · ends in"
    await served.act("unmute", chat=MARKETING)
    await served.act("focus", chat=MARKETING)
    async with await served.inbox.next_turn() as turn:
        await turn.park(turn.messages[0].id, served.inbox.database.clock() + 600)
    assert "put it off" in await why(served, MARKETING)
    assert "parked for" in await served.words()


async def test_chatter_says_why_it_waits_or_was_skipped(served):
    await served.say(LUNCH, "noodles?")
    assert await why(served, LUNCH) == "chatter, read in batches · due in"
    await served.act("focus", chat=LUNCH)
    await (await served.inbox.next_turn()).settle()
    assert "No reply" not in await served.words(chat=LUNCH)
    await served.act("mute", chat=LUNCH, minutes=5)
    await served.say(LUNCH, "tacos?")
    assert "chatter was skipped" in await why(served, LUNCH)


async def test_the_queue_is_listed_in_the_order_that_it_is_served(served):
    await served.say(LUNCH, "noodles?")
    await served.say(SUPPORT, "@bot help")
    await served.say(CUSTOMER, "hello")
    await served.say(OWNER, "me last", who="owner")
    listed = re.findall(r'id="row/([^/]+)/', (await served.http.get("/live")).text)
    assert listed == [OWNER, SUPPORT, CUSTOMER, LUNCH, MARKETING]
    for chat in listed[:3]:
        async with await served.inbox.next_turn() as turn:
            assert turn.chat == chat


async def test_the_timeline_gives_costs_and_every_chat_that_a_turn_visited(served):
    await served.say(LUNCH, "noodles?")
    await served.say(SUPPORT, "@bot help")
    async with await served.inbox.next_turn() as turn:
        await turn.switch(LUNCH)
        turn.cost.model_calls, turn.cost.tokens = 2, 1234
    words = await served.words()
    assert "1 turn · 2 model calls · 1,234 tokens" in words
    assert "Support, Lunch" in words


async def test_todays_spend_is_listed_dearest_first(served):
    for chat, tokens, usd in (LUNCH, 1200, None), (SUPPORT, 10, 0.004), (MARKETING, 10, 2.5):
        await served.say(chat, "@bot help")
        async with await served.inbox.next_turn() as turn:
            turn.cost.add(tokens, usd)
    words = await served.words()
    assert "Spent today 3 25% of the budget $2.50 of $10.00 and 1,200 of 5,000,000 tokens" in words
    assert "M Marketing $2.50 S Support $0.004 L Lunch 1,200 tokens" in words


async def test_a_knock_is_listed_until_it_is_admitted_or_shut_out(served):
    await served.inbox.add(ask("-7", title="Strangers"))
    assert "Not admitted 1 No model sees these S Strangers knocked" in await served.words()
    assert "not admitted" in (await served.words(chat="-7")).partition("No reply yet:")[2][:40]
    await served.act("deny", chat="-7")
    for search in "", "STRANGE":
        words = await served.words(search=search)
        assert "Shut out 1 Nothing from these is kept S Strangers" in words and "Not admitted" not in words
    await served.act("admit", chat="-7", circle="friends")
    assert (await served.inbox.next_turn()).circle == "friends"


async def test_paging_reaches_every_circle_once(served):
    for number in range(board.CIRCLES + 3):
        await served.inbox.admit(f"-{number}")
    pages = [(await served.http.get("/live", params={"page": page})).text for page in (0, 1)]
    circles = re.findall(r'id="circle/([^"]+)"', "".join(pages))
    assert len(circles) == len(set(circles)) == board.CIRCLES + 4


async def test_a_large_circle_is_cut_short_and_takes_no_room_from_small_ones(served, monkeypatch):
    monkeypatch.setattr(board, "ALL_CHATS", 2)
    monkeypatch.setattr(board, "CHATS", 2)
    for chat, circle in {"-1": "one", "-2": "two", "-3": "two"}.items():
        await served.inbox.admit(chat, circle)
    await served.inbox.add(ask("-3"), ask(SUPPORT))
    shown = await served.inbox.look(lambda see: see.board(see.matching(""), 0, ""))
    chats = {each.attention.circle: [chat.id for chat in each.chats] for each in shown.circles}
    assert chats == {"one": ["-1"], "two": ["-3", "-2"], "local-chats": [SUPPORT, CUSTOMER]}


async def test_paging_reaches_every_chat_of_a_circle_and_every_row_of_a_list(served, monkeypatch):
    monkeypatch.setattr(board, "ALL_CHATS", 2)
    monkeypatch.setattr(board, "CHATS", 2)
    monkeypatch.setattr(lists, "MANY", 4)
    await served.inbox.add(*(ask(f"-{number}") for number in range(1, 10)))
    chats, knocks = [], []
    for number in range(3):
        view = {"circle": "local-chats", "page": number, "list": "knocks", "list_page": number}
        page = (await served.http.get("/live", params=view)).text
        chats += re.findall(r'id="row/([^/]+)/', page)
        knocks += re.findall(r'id="knock/([^"]+)"', page)
        assert ('id="next"' in page) == (number < 2)
    assert (len(chats), len(set(chats)), len(knocks), len(set(knocks))) == (5, 5, 9, 9)


async def test_paging_reaches_every_message_and_reply_in_order_both_ways(served):
    def post(do, numbers):
        for number in numbers:
            do.say(LUNCH, f"line {number};")

    await served.inbox.add(*(chatter(LUNCH, f"line {number};") for number in range(70)))
    await served.inbox.control(post, range(70, 270))
    await served.inbox.add(*(chatter(LUNCH, f"line {number};") for number in range(270, 280)))

    async def walk(start, label):
        seen = set()
        while True:
            page = (await served.http.get("/live", params={"chat": LUNCH, "start": start})).text
            numbers = [*map(int, re.findall(r"line (\d+);", page))]
            assert numbers == list(range(numbers[0], numbers[-1] + 1))
            seen.update(numbers)
            if not (found := re.search(rf'start=([\d-]+)">{label}', page)):
                assert seen == set(range(280))
                return start
            start = found[1]

    await walk(await walk("", "Earlier"), "Later")


async def test_a_spent_budget_and_busy_lanes_are_named_as_the_reason(served):
    await served.say(LUNCH, "@bot help")
    async with await served.inbox.next_turn() as turn:
        turn.cost.add(10, 3)
    await served.say(LUNCH, "chatter")
    assert "70% of this chat's share is spent, and the rest is kept for asks" in await why(served, LUNCH)
    await served.say(SUPPORT, "@bot help")
    served.console.health = lambda: Health(lanes_full=True)
    assert await why(served, SUPPORT) == "next, while other circles take every lane"
    async with await served.inbox.next_turn() as turn:
        turn.cost.add(10, 7)
    await served.say(CUSTOMER, "hello")
    assert await why(served, CUSTOMER) == "today's budget is spent · due in"
    assert "Today's budget is spent." in await served.words()


async def test_a_warning_changes_nothing(served):
    await served.act("alias", chat=LUNCH, name="food")
    await served.say(LUNCH, "@bot help")
    async with await served.inbox.next_turn() as turn:
        warning = words_of((await served.act("deny", chat=LUNCH, warn=True))["dialog"])
        assert "The running turn is cut short. Lunch loses the alias food." in warning
        assert "open ask" not in warning  # It would be pending again.
        assert "It closes 1 open ask." in (await served.act("stop", chat=LUNCH, warn=True))["dialog"]
        await turn.reply("still mine", chat="food")


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("**Run** `a` *now*", "<p><strong>Run</strong> <code>a</code> <em>now</em></p>"),
        ("```sh\nls <b> {0}\n```", '<pre><code class="language-sh">ls &lt;b&gt; {0}\n</code></pre>'),
        (r"2*3*4 in __init__ at C:\_a &amp;", r"<p>2*3*4 in __init__ at C:\_a &amp;amp;</p>"),
        ("[a](http://b.test) <u>\n[Ann]: hi", "<p>[a](http://b.test) &lt;u&gt;<br>\n[Ann]: hi</p>"),
    ],
)
def test_a_replys_markdown_is_styled_and_hides_nothing(reply, shown):
    assert styled(reply).strip() == shown


async def test_a_reply_that_cannot_go_is_the_chats_reason_until_it_is_withdrawn(served):
    async def refuse(reply, part):
        if reply.chat == LUNCH:
            raise ChatClosed("the bot was removed")

    async def said():
        words = await served.words(chat=LUNCH)
        return ["Replies to 1 chat cannot be sent" in words, "1 reply is unsent: the bot was removed" in words]

    served.console.bot.transports[0].send = refuse
    await served.say(LUNCH, "@bot help")
    async with await served.inbox.next_turn() as turn:
        await turn.reply("tacos")
    await until(said, [True, True])
    await served.act("stop", chat=LUNCH)
    assert await said() == [False, False]
    assert "Not sent: an owner stopped it" in await served.words(chat=LUNCH)
