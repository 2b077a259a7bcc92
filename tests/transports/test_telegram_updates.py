import pytest

from heedful.chat.messages import Attachment, Message, Reply
from heedful.errors import HeedfulError
from heedful.transports import Command, Joined, Moved
from heedful.transports.telegram.media import MAX_IMAGE_BYTES, MAX_TEXT_BYTES
from tests.support.telegram import ANONYMOUS_ADMIN

GROUP = -1003648834056


async def test_a_dm_arrives_whole(server, bot):
    said = server.say(1001, "hello", name="Ann")
    assert await bot.heard() == [Message("1001", "1", "1001", "hello", "Ann", True, "dm", "Ann", said["date"])]


@pytest.mark.parametrize("lean", [False, True])
async def test_only_a_mention_of_this_bot_is_addressed(server, bot, lean):
    server.lean = lean
    addressed = ["@heedful_bot hi", "👨‍👩‍👧 😀 @HEEDFUL_Bot, hi", "你好@heedful_bot你好", "try /help@heedful_bot"]
    chatter = ["hi", "@heedful_bot2 hi", "me@heedful_bot.org", "@other_bot hi", "https://example.org/@heedful_bot"]
    for text in addressed + chatter:
        server.say(GROUP, text)
        server.photo(GROUP, caption=text)
    assert [m.text for m in await bot.heard() if m.addressed] == [text for text in addressed for _ in range(2)]


async def test_entities_decide_when_there_are_any(server, bot):
    span = {"offset": 0, "length": 12}
    server.say(GROUP, "Dear Heedful", entities=[{"type": "text_mention", "user": server.me, **span}])
    server.say(GROUP, "Dear someone", entities=[{"type": "text_mention", "user": {"id": 5}, **span}])
    server.say(GROUP, "@heedful_bot", entities=[{"type": "code", **span}])
    assert [message.addressed for message in await bot.heard()] == [True, False, False]


async def test_replies_carry_their_quote_and_stay_in_their_chat(server, bot):
    [answer] = await bot.send(Reply(str(GROUP), "It is noon. It is sunny."))
    first = server.say(GROUP, "sure?", reply_to=answer)
    server.say(GROUP, "it is", reply_to=first)
    server.say(GROUP, "not here", reply_to=answer, quote={"text": "sunny", "position": 18})
    server.say(GROUP, "nice", reply_to=server.photo(GROUP))
    replies = [message for message in await bot.heard() if message.reply_to]
    assert {message.chat for message in replies} == {str(GROUP)}
    assert [(m.reply_to, m.quote, m.addressed) for m in replies] == [
        ("1", "It is noon. It is sunny.", True),
        ("2", "sure?", False),
        ("1", "sunny", True),
        ("5", "[photo]", False),
    ]


async def test_a_topic_is_its_own_chat_and_its_root_is_no_reply(server, bot):
    server.chat(GROUP, "Team")
    server.topic(GROUP, 7, "Bugs")["from"] = server.me
    first = server.say(GROUP, "in a topic that the bot opened", topic=7)
    server.say(GROUP, "a real reply", topic=7, reply_to=first)
    server.say(GROUP, "in General")
    server.say(GROUP, "in General too", message_thread_id=1, is_topic_message=True)
    assert [(m.chat, m.title, m.addressed, m.reply_to) for m in await bot.heard()] == [
        (f"{GROUP}:7", "Team / Bugs", False, None),
        (f"{GROUP}:7", "", False, str(first["message_id"])),
        (str(GROUP), "Team", False, None),
        (str(GROUP), "Team", False, None),
    ]


async def test_placeholders_are_never_users_or_bots(server, bot):
    server.chat(GROUP, "Team")
    server.say(GROUP, "admin", anonymous=True)
    server.say(GROUP, "channel", user=777000, sender_chat={"id": -1007, "type": "channel", "title": "News"})
    server.say(GROUP, "nobody", **{"from": None})
    server.say(GROUP, "bare placeholder", **{"from": ANONYMOUS_ADMIN})
    server.say(GROUP, "a real bot", user=9, name="Other", is_bot=True)
    team = (f"chat/{GROUP}", "Team", False)
    senders = [(m.sender, m.name, m.from_bot) for m in await bot.heard()]
    assert senders == [team, ("chat/-1007", "News", False), team, team, ("9", "Other", True)]


async def test_commands_to_this_bot_are_commands(server, bot):
    server.say(GROUP, "/Mute@Heedful_bot  30 min\n")
    server.say(GROUP, "/status")
    commands = [(c.name, c.argument, c.message.addressed) for c in await bot.heard()]
    assert commands == [("mute", "30 min", True), ("status", "", False)]


async def test_what_only_looks_like_a_command_is_a_message(server, bot):
    server.say(1, "/status@other_bot")
    server.say(1, "/etc/hosts is broken")
    server.say(1, "/reset", entities=[{"type": "code", "offset": 0, "length": 6}])
    server.say(1, "/allow 5", via_bot={"id": 9, "is_bot": True, "first_name": "Inline"})
    server.forward(1, "/allow 5", author=1001, author_name="Ann")
    server.edit(server.say(1, "/status"), "/reset")
    events = await bot.heard()
    assert [type(event) for event in events] == [Message] * 5 + [Command, Message]
    assert (events[4].sender, events[4].forwarded_from) == ("1", "Ann")


async def test_an_edit_keeps_its_id(server, bot):
    edited = server.edit(server.say(GROUP, "teh"), "the @heedful_bot")
    before, after = await bot.heard()
    assert (before.edited_at, after.edited_at) == (None, edited["edit_date"])
    assert (after.id, after.text, after.addressed) == (before.id, "the @heedful_bot", True)


async def test_service_messages_and_moving_locations_are_not_asks(server, bot):
    shared = server.say(1, location={"latitude": 1.5, "longitude": 2.5, "live_period": 900})
    server.edit(shared, None)
    server.say(1, pinned_message=shared)
    server.say(GROUP, new_chat_members=[{"id": 5}])
    server.say(GROUP, new_chat_title="Renamed")
    [message] = await bot.heard()
    assert message.attachments == (Attachment("location, latitude 1.5, longitude 2.5"),)


async def test_being_added_is_told_once(server, bot):
    server.add_to_group(-5, "Family")
    assert await bot.heard() == [Joined("-5", "group", "Family")]


@pytest.mark.parametrize("announce", [("old",), ("new",), ("old", "new")])
async def test_a_move_is_told_once_from_either_side(server, bot, announce):
    server.add_to_group(GROUP)
    server.migrate(-5, GROUP, announce=announce)
    assert await bot.heard() == [Moved("-5", str(GROUP))]


async def test_photos_and_text_files_are_fetched_only_when_asked_for(server, bot):
    server.photo(1, b"full size", "look")
    server.document(1, "notes.md", b"# Notes", "application/octet-stream")
    server.document(1, "shot.png", b"png", "image/png")
    files = [message.attachments[0] for message in await bot.heard()]
    assert not server.calls["getFile"]
    assert [(file.description, file.media_type, await bot.transport.fetch(file.ref)) for file in files] == [
        ("photo", "image/jpeg", b"full size"),
        ("file, notes.md, 7 bytes", "text/plain", b"# Notes"),
        ("file, shot.png, 3 bytes", "image/png", b"png"),
    ]


async def test_what_is_too_large_is_described_or_taken_smaller(server, bot):
    server.document(1, "big.log", bytes(MAX_TEXT_BYTES + 1))
    server.photo(1, bytes(MAX_IMAGE_BYTES + 1))
    log, photo = [message.attachments[0] for message in await bot.heard()]
    assert log == Attachment("file, big.log, 500 kB (too large to open: the limit is 500 kB)")
    assert b"thumbnail" in await bot.transport.fetch(photo.ref)


@pytest.mark.parametrize(("ref", "reason"), [("gone", "nvalid file_id"), ("large", "limit is 3.75 MB")])
async def test_a_file_that_cannot_be_had_says_why(server, bot, ref, reason):
    server.files["large"] = bytes(MAX_IMAGE_BYTES + 1)
    with pytest.raises(HeedfulError, match=reason):
        await bot.transport.fetch(ref)


async def test_other_content_is_described(server, bot):
    pdf = {"file_id": "f", "file_name": "a.pdf", "mime_type": "application/pdf"}
    described = {
        "voice message, 12 s": {"voice": {"duration": 12}},
        "sticker, 🎉": {"sticker": {"emoji": "🎉"}},
        "animation, 2 s": {"animation": {"duration": 2}, "document": pdf},
        "poll, Lunch? (Yes; No)": {"poll": {"question": "Lunch?", "options": [{"text": "Yes"}, {"text": "No"}]}},
        "file, a.pdf (not opened: only text files and images are)": {"document": pdf},
        "a kind of message that cannot be shown": {"hologram": {}},
    }
    for fields in described.values():
        server.say(1, **fields)
    assert [m.attachments for m in await bot.heard()] == [(Attachment(words),) for words in described]


async def test_hidden_links_and_rich_text_are_readable(server, bot):
    link = {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.org/a"}
    server.say(1, "😀 see this", entities=[link])
    paragraph = {"type": "paragraph", "text": ["Hello ", {"type": "bold", "text": "there"}]}
    server.say(1, rich_message={"blocks": [paragraph, {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}]]}]})
    linked, rich = await bot.heard()
    assert linked.attachments == (Attachment('link on the words "this": https://example.org/a'),)
    assert rich.text == "Hello there\na | b"
