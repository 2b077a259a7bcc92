import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heedful import File
from heedful.chat.messages import Button, Reply
from heedful.transports import ChatClosed, ChatMoved, Moved, SendLater, SendRefused
from heedful.transports.telegram import markdown
from heedful.transports.telegram.pacing import new_pacer
from heedful.transports.telegram.splitting import split
from heedful.transports.telegram.transport import Telegram
from tests.support.bot_api import MAX_TEXT, check_entities, units


async def test_markdown_arrives_as_entities(bot):
    text = (
        "# Plan\n\n😀 **bold**, *slanted*, `x_y`, [docs](https://example.org/a_b)\n\n```python\nif a < b:\n  go()\n```"
    )
    [sent] = await bot.send(Reply("1", text))
    assert sent.text == "Plan\n\n😀 bold, slanted, x_y, docs\n\nif a < b:\n  go()"
    styled = [sent.styled(kind) for kind in ("bold", "italic", "code", "text_link", "pre")]
    assert styled == [["Plan", "bold"], ["slanted"], ["x_y"], ["docs"], ["if a < b:\n  go()"]]
    assert [e["url"] for e in sent.entities if "url" in e] == ["https://example.org/a_b"]


@pytest.mark.parametrize(
    "text",
    [
        "a stray * and a lone ` and [ and _",
        "2*3*4 and 2**8 or 3**2",
        "snake_case_name, __init__.py and a_b_",
        "https://example.org/a_b_c/_d_/__e__?q=*f*&copy=1~x~",
        "Use List<String> or <b>this</b> <!-- here -->",
        "<div>\nblock\n</div>",
        "<thinking>",
        "from $5 to 6$, $HOME/$USER and $$",
        "a || b || c",
        "~5 to ~6, or ~about~",
        "(*.py,*.js), src/**/*.py and **/*.md",
        "handlers[name](event) and [notes](docs/notes.md)",
        "[note]: nothing",
        "She wrote:\n\n[Ann]: hello",
        "1990. one year\n2005. another",
        "Sources:\n\n[1]: https://example.org/a",
        "```\n```",
    ],
)
def test_text_that_is_not_formatting_stays_as_written(text):
    assert [part.text for part in split(*markdown.render(text))] == [text]


@pytest.mark.parametrize(
    "text",
    ["- " * 3000 + "a", ">" * 200 + "a", *(f"a|b\n-|-\n{'x' * 900}|b\n" + "a|b\n" * rows for rows in (50, 9000))],
    ids=["list", "quote", "table", "huge table"],
)
def test_layout_that_would_swell_is_left_out(text):
    assert markdown.render(text) == (text, [])


def test_urls_survive_styles_and_tables():
    assert markdown.render("**https://example.org/_a_**")[0] == "https://example.org/_a_"
    assert "https://example.org/a" in markdown.render("| site |\n|-|\n| [here](https://example.org/a) |")[0]


def test_a_row_wider_than_its_header_keeps_every_cell():
    assert markdown.render("a|b\n-|-\n1|2|3\n4")[0].split("\n")[2:] == ["1 | 2 | 3", "4 |   |  "]


def test_code_in_a_list_starts_its_own_line():
    assert markdown.render("- run **this**\n  ```\n  make\n  ```\n- done")[0] == "• run this\nmake\n• done\n"


async def test_plain_text_is_not_parsed(bot):
    [sent] = await bot.send(Reply("1", "**as is** \ud83d", form="plain"))
    assert (sent.text, sent.entities) == ("**as is** \ufffd", [])


async def test_a_long_reply_arrives_whole_in_order_with_its_code_intact(server, bot):
    prose = [f"Paragraph {n} " + "word 😀 " * 40 + "end." for n in range(20)]
    code = "\n\n".join(f"    line_{n} = {n}" for n in range(170))
    asked = server.say(1, "explain")
    text = "\n\n".join([*prose[:5], f"```python\n{code}\n```", *prose[5:]])
    sent = await bot.send(Reply("1", text, str(asked["message_id"]), buttons=(Button("More", "more"),)))
    assert len(text) > 9000
    assert "\n\n".join(part.text for part in sent) == "\n\n".join([*prose[:5], code, *prose[5:]])
    assert [block for part in sent for block in part.styled("pre")] == [code]
    assert [part.reply_to for part in sent] == [1, None, None, None]
    assert [part.buttons for part in sent] == [{}, {}, {}, {"More": "more"}]


async def test_code_longer_than_a_message_is_cut_between_lines(bot):
    code = "\n".join(f"    line_{n} = {n}" for n in range(600))
    sent = await bot.send(Reply("1", f"```\n{code}\n```"))
    assert "\n".join(block for part in sent for block in part.styled("pre")) == code


async def test_no_link_is_lost_to_the_limit_on_entities(bot):
    sent = await bot.send(Reply("1", " ".join(f"[{n}](https://example.org/{n})" for n in range(250))))
    assert [words for part in sent for words in part.styled("text_link")] == [str(n) for n in range(250)]


PIECES = ["*", "**", "_", "`", "```", "\n", "\n\n", " ", "> ", "- ", "# ", "|", "|-|", "<a>", "~~", "[", "](", ")", "!"]
PIECES += ["1. ", "7. ", "\t"]
PIECES += ["https://example.org/a", "\r\n", "é", "😀" * 1100, "word " * 500, "x" * 4095, "**b** " * 60]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_markdown_makes_messages_that_telegram_takes_with_nothing_left_out(source):
    text, entities = markdown.render(source)
    parts = split(text, entities)
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert bool(parts) == bool(source.strip())
    for part in parts:
        assert 0 < units(part.text) <= MAX_TEXT
        check_entities(part.text, [entity.to_dict() for entity in part.entities])


async def test_a_reply_whose_entities_are_refused_goes_without_them(server, bot):
    server.fail("sendMessage", 400, "Bad Request: can't parse entities")
    [sent] = await bot.send(Reply("1", "**see** [this](https://example.org/a)"))
    assert (sent.text, sent.entities) == ("see this\nhttps://example.org/a", [])


@pytest.mark.parametrize("reply_to", ["99", "0", "local"])
async def test_a_reply_to_a_missing_message_still_goes_to_its_topic(server, bot, reply_to):
    server.topic(-100, 7)
    [sent] = await bot.send(Reply("-100:7", "hello", reply_to))
    assert (sent.chat, sent.topic, sent.reply_to) == (-100, 7, None)


async def test_reactions(server, bot):
    server.say(1, "thanks")
    await bot.send(Reply("1", "❤️", "1", "reaction"))
    assert server.reactions == [(1, 1, "❤")]
    for wrong in (Reply("1", "🦖", "1", "reaction"), Reply("1", "👍", None, "reaction")):
        with pytest.raises(SendRefused):
            await bot.send(wrong)


@pytest.mark.parametrize(
    ("code", "description", "error"),
    [
        (None, "", SendLater),
        (500, "Internal Server Error", SendLater),
        (429, "Too Many Requests", SendLater),
        (401, "Unauthorized", SendLater),
        (403, "Forbidden: bot was blocked by the user", ChatClosed),
        (400, "Bad Request: chat not found", ChatClosed),
        (400, "Bad Request: message thread not found", ChatClosed),
        (400, "Bad Request: TOPIC_CLOSED", ChatClosed),
        (400, "Bad Request: not enough rights to send text messages to the chat", ChatClosed),
        (400, "Bad Request: have no write access to the chat", ChatClosed),
        (400, "Bad Request: have no rights to send a message", ChatClosed),
        (400, "Bad Request: need administrator rights in the channel chat", ChatClosed),
        (400, "Bad Request: private chat not found", ChatClosed),
        (400, "Bad Request: CHAT_ADMIN_REQUIRED", ChatClosed),
        (400, "Bad Request: CHAT_GUEST_SEND_FORBIDDEN", ChatClosed),
        (400, "Bad Request: CHAT_SEND_PLAIN_FORBIDDEN", ChatClosed),
        (400, "Bad Request: USER_BANNED_IN_CHANNEL", ChatClosed),
        (400, "Logged out", SendLater),
        (400, "Bad Request: entity URL 'http://rights/deactivated' is invalid: Wrong HTTP URL", SendRefused),
        (400, "Bad Request: BUTTON_DATA_INVALID", SendRefused),
    ],
)
async def test_each_failure_says_what_to_do_next(server, bot, code, description, error):
    server.fail("sendMessage", code, description)
    with pytest.raises(error):
        await bot.send(Reply("1", "hello"))
    assert server.calls["sendMessage"] == 1


@pytest.mark.parametrize("code", [400, 403])
async def test_a_proxys_error_page_neither_loses_a_reply_nor_closes_its_chat(server, bot, code):
    server.fail("sendMessage", code, page=b"<h1>No access</h1>")
    with pytest.raises(SendLater):
        await bot.send(Reply("1", "**hello**"))


@pytest.mark.parametrize(
    ("code", "description"),
    [
        (400, "Bad Request: not enough rights to send documents to the chat"),
        (400, "Bad Request: CHAT_SEND_DOCS_FORBIDDEN"),
        (403, "Forbidden: CHAT_SEND_MEDIA_FORBIDDEN"),
        (413, "Request Entity Too Large"),
    ],
)
async def test_a_chat_that_takes_no_file_is_told_so_and_stays_open(server, bot, code, description):
    server.fail("sendDocument", code, description)
    sent = await bot.send(Reply("-5", "Here.", files=(File("a.csv", b"a"),)))
    assert [each.text for each in sent] == ["Here.", "[This chat cannot take the file a.csv]"]


async def test_a_forbidden_reaction_does_not_close_its_chat(server, bot):
    server.fail("setMessageReaction", 403, "Forbidden: CHAT_WRITE_FORBIDDEN")
    with pytest.raises(SendRefused):
        await bot.send(Reply("1", "👍", "1", "reaction"))


async def test_an_empty_reply_is_refused(bot):
    with pytest.raises(SendRefused, match="no text"):
        await bot.send(Reply("1", " \n"))


async def test_a_429_tells_how_long_and_spares_other_chats(server, bot):
    server.fail("sendMessage", 429, chat=1, retry_after=7200)
    await bot.send(Reply("2", "hello"))
    with pytest.raises(SendLater) as raised:
        await bot.send(Reply("1", "hello"))
    assert raised.value.after_s == 7200


async def test_a_send_to_a_moved_group_tells_its_new_id(server, bot):
    server.migrate(-5, -1005, announce=())
    with pytest.raises(ChatMoved) as raised:
        await bot.send(Reply("-5", "hello"))
    assert raised.value.move == Moved("-5", "-1005")


def test_only_numeric_ids_are_carried():
    chats = ["1", "-1005", "-1005:7", "console", "@name", "1:", "1\n", "١", ""]
    assert list(filter(Telegram("1:x").carries, chats)) == ["1", "-1005", "-1005:7"]


async def test_paced_sends_meet_no_429(server, bot):
    async def paced(chat):
        await bot.transport.pace(chat)
        await bot.send(Reply(chat, "hello"))

    server.rate_limits = True
    await paced("1")
    with pytest.raises(SendLater):
        await bot.send(Reply("1", "too soon"))
    await asyncio.gather(paced("1"), paced("2"), paced("3"))
    assert [sent.chat for sent in server.sent][-1] == 1


async def test_an_urgent_send_passes_those_that_wait():
    telegram = Telegram("1:x")
    waiting = [asyncio.create_task(telegram.pace(str(chat))) for chat in range(100)]
    await waiting[29]
    await telegram.pace("1001", urgent=True)
    assert sum(task.done() for task in waiting) < 40
    for task in waiting:
        task.cancel()


def earliest_times(chats):
    pacer, now, times = new_pacer(), 0.0, []
    for chat in chats:
        while not pacer.claim(chat, now):
            now += max(pacer.chat_wait_s(chat, now), pacer.overall_wait_s(now))
        times.append(now)
    return pacer, times


@pytest.mark.parametrize(
    ("chats", "count", "window_s"),
    [(["1"] * 99, 1, 1), ([f"-100:{n}" for n in range(99)], 20, 60), ([str(n) for n in range(99)], 30, 1)],
)
def test_the_pace_is_just_inside_each_limit(chats, count, window_s):
    _, times = earliest_times(chats)
    spans = [later - first for first, later in zip(times, times[count:], strict=False)]
    assert window_s <= min(spans) <= max(spans) < window_s * 1.15


def test_the_pacer_forgets_quiet_chats():
    pacer, _ = earliest_times(map(str, range(10_000)))
    assert len(pacer._chats) < 2000


def test_an_open_task_does_not_look_done():
    assert markdown.render("- [ ] to do\n- [x] done")[0] == "☐ to do\n✅ done\n"


async def test_a_reply_gives_its_id_and_can_be_edited_twice_over(bot, server):
    server.chat(1)
    sent = await bot.transport.send(Reply("1", "draft"), 0)
    assert [await bot.transport.send(Reply("1", "final", edits=sent), 0) for _ in range(2)] == [sent, sent]
    assert (server.messages[1, int(sent)]["text"], len(server.sent)) == ("final", 1)
    assert [each.text for each in await bot.send(Reply("1", "anew", edits="999"))] == ["anew"]


@pytest.mark.parametrize("text", ["", "Here."])
async def test_files_follow_the_text(bot, server, text):
    sent = await bot.send(Reply("1", text, files=(File("a.csv", b"a,b"), File("b.bin", b"\0\xff"))))
    assert "".join(each.text for each in sent) == text
    assert server.documents == [(1, "a.csv", b"a,b"), (1, "b.bin", b"\0\xff")]
