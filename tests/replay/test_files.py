import json
import re

import pytest

from heedful import HeedfulError
from heedful.replay import files, trace

ROW = {"at": "2024-03-04T09:00:00Z", "chat": "a", "kind": "group", "id": 1, "sender": "7", "text": "hi"}
ME, FRIEND, HELPER = 11, 22, 33


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        if isinstance(content, list):
            content = "\n".join(json.dumps(row, ensure_ascii=False) for row in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1)
        (tmp_path / "result.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return files.load(tmp_path, **options)

    return load


def addressed(found):
    return [message.text for message in found.messages if message.addressed]


def test_lines_are_read_however_they_were_saved(load):
    rows = [
        ROW | {"at": "2024-03-04 11:00:30+02:00", "id": 2, "reply_to": "1", "addressed": "true", "text": "a\u2028b"},
        ROW | {"mood": "extra keys are fine"},
        ROW,
        {"at": 1709542860, "chat": 5, "kind": "DM", "sender": 7, "text": ""},
    ]
    found = load("\ufeff" + "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
    assert found.times == [0, 30, 60]
    assert addressed(found) == ["a\u2028b", ""]
    assert found.messages[1].reply_to == found.messages[0].id


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no message to replay"),
        ("at,chat\n1,a", "line 1: .*one JSON object a line"),
        ("<!DOCTYPE html>", "format set to JSON"),
        (json.dumps(ROW).encode("utf-16"), "UTF-8"),
        ('{"x":' + "[" * 100_000, "nested too deeply"),
        ([ROW, {"at": 1}], "line 2: .*`chat`"),
        ([ROW | {"at": "03/04/2024"}], "line 1: .*03/04/2024"),
        ([ROW | {"at": 1709542860000}], "milliseconds"),
        ([ROW, ROW | {"at": "2024-03-04T09:00:00"}], "line 2: some times have a zone"),
        ([ROW, ROW | {"kind": "dm"}], "line 2: chat 'a' is a dm here"),
        ([ROW, ROW | {"chat": "A"}], "line 2: chat 'A' is spelt 'a' above"),
        ([ROW | {"kind": "private"}], 'must be "group" or "dm"'),
        ([ROW | {"adressed": True}], "did you mean 'addressed'"),
        ([ROW | {"text": "x" * 20_001}], "20,000 characters"),
        ('{"type": "private_group", "messages": [{"id": 1', "damaged or unfinished"),
        ({"type": "private_group", "messages": [{"id": 1}]}, "message 1 has no date"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_trace_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(HeedfulError, match=cause):
        load(content)


def test_an_accent_typed_either_way_names_one_chat(load):
    found = load(
        [ROW | {"chat": "caf\u00e9"}, ROW | {"chat": "cafe\u0301 ", "id": 2, "reply_to": " 1"}], chats=["CAFÉ"]
    )
    assert [(message.chat, message.reply_to) for message in found.messages] == [("1", None), ("1", "0")]


def test_a_trace_past_the_limit_can_be_narrowed(load, monkeypatch):
    monkeypatch.setattr(trace, "MESSAGES", 2)
    rows = [ROW | {"at": f"2024-03-0{n}T09:00:00Z", "chat": chat, "text": str(n)} for n, chat in enumerate("aab", 1)]
    with pytest.raises(HeedfulError, match="--days or --chat"):
        load(rows)
    assert [message.text for message in load(rows, days=1.5).messages] == ["2", "3"]
    assert [message.text for message in load(rows, chats=["A"]).messages] == ["1", "2"]
    with pytest.raises(HeedfulError, match="no chat is called 'c'; there are 'a', 'b'"):
        load(rows, chats=["c"])


def said(id, sender, text, **more):
    name = {ME: "Account", FRIEND: "Friend", HELPER: "The Helper"}[sender]
    at = {"date": "2024-03-04T12:00:00", "date_unixtime": str(1709542800 + id)}
    return {"id": id, "type": "message", **at, "from": name, "from_id": f"user{sender}", "text": text, **more}


def chat(type, id, *messages):
    return {"name": f"Chat {id}", "type": type, "id": id, "messages": messages}


GROUP = chat(
    "private_supergroup",
    100,
    {"id": 1, "type": "service", "date": "2024-03-04T12:00:00", "action": "invite_members", "text": ""},
    {"id": 2, "type": "unsupported"},
    said(3, FRIEND, [{"type": "mention", "text": "@Tidy_Bot"}, " help"]),
    said(4, HELPER, "with what?"),
    said(5, FRIEND, "this", reply_to_message_id=4),
    said(6, FRIEND, "elsewhere", reply_to_message_id=4, reply_to_peer_id="channel9"),
    said(7, FRIEND, [{"type": "bot_command", "text": "/ask@tidy_bot"}]),
    said(8, FRIEND, "not mail@tidy_bot or @tidy_bot2"),
    said(9, ME, "", photo="photos/1.jpg"),
    said(10, FRIEND, [{"type": "mention_name", "text": "you", "user_id": ME}]),
    said(11, FRIEND, [{"type": "mention", "text": "@my_name"}]),
)
DM = chat("personal_chat", FRIEND, said(20, FRIEND, "in private"), said(21, ME, "yes"))
BOT_DM = chat("bot_chat", HELPER, said(30, ME, "to the helper"), said(31, HELPER, "done"))
ACCOUNT = {
    "about": "…",
    "personal_information": {"user_id": ME, "first_name": "Account", "username": "@my_name"},
    "chats": {
        "about": "…",
        "list": [GROUP, DM, BOT_DM, chat("public_channel", 9, said(40, FRIEND, "news")), chat("saved_messages", ME)],
    },
}


@pytest.mark.parametrize("who", ["The Helper", "the helper", "33", "user33"])
def test_mentions_of_the_bot_and_replies_to_it_are_addressed(load, who):
    found = load(GROUP, bot=["@tidy_bot", who])
    assert addressed(found) == ["@Tidy_Bot help", "this", "/ask@tidy_bot"]
    assert "with what?" not in [message.text for message in found.messages]
    assert found.messages[5].attachments[0].description == "photo"


def test_a_group_with_no_named_bot_says_what_it_presumed(load):
    found = load(GROUP)
    assert addressed(found) == ["@Tidy_Bot help", "/ask@tidy_bot"]
    assert "@tidy_bot" in found.notes[0] and "Replies to it count only if" in found.notes[0]
    assert "Nobody plays the bot" in load(chat("private_group", 1, said(1, FRIEND, "hi"))).notes[0]


def test_an_account_plays_the_bot_in_its_own_export(load):
    found = load(ACCOUNT)
    assert addressed(found) == ["you", "@my_name", "in private"]
    assert "Left out 3 of 5 chats" in found.notes[1]


def test_a_named_bot_gets_its_own_dms_and_nobody_elses(load):
    assert addressed(load(ACCOUNT, bot=["The Helper"])) == ["this", "to the helper"]


@pytest.mark.parametrize(("export", "asks"), [(DM, ["in private"]), (BOT_DM, ["to the helper"])])
def test_a_dm_alone_needs_no_named_bot(load, export, asks):
    assert addressed(load(export)) == asks


def test_an_unknown_or_ambiguous_bot_is_refused(load):
    with pytest.raises(HeedfulError, match=r"'@tidybot'. These write most: 'Friend' \(22\)"):
        load(GROUP, bot=["@tidybot"])
    with pytest.raises(HeedfulError, match="give one id: 11, 22"):
        load(chat("private_group", 1, said(1, FRIEND, "a"), said(2, ME, "b") | {"from": "Friend"}), bot=["Friend"])


@pytest.mark.parametrize("edit", [str.upper, str.title, " {} ".format])
def test_an_export_whose_types_and_ids_were_retyped_reads_the_same(load, edit):
    retyped = re.sub(r'("(?:type|from_id)": ")(\w+)', lambda found: found[1] + edit(found[2]), json.dumps(ACCOUNT))
    assert load(retyped) == load(ACCOUNT)


def test_whatever_an_export_loses_is_counted(load):
    group = chat("private_group", 1, said(1, FRIEND, "a"), said(2, FRIEND, "b", type="mesage"))
    found = load({"chats": {"list": [group, group | {"type": "group"}]}, "left_chats": {"list": [group]}})
    for note in ("1 of 3 chats", """1 chat whose "type" is 'group'""", """1 message whose "type" is 'mesage'"""):
        assert f"Left out {note}" in " ".join(found.notes)
    with pytest.raises(HeedfulError, match=r"""no message to replay.*"type" is ''; a replay takes: bot_chat"""):
        load({"messages": group["messages"]})


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_export_in_another_encoding_is_refused_for_that(load, encoding):
    export = json.dumps(chat("private_group", 1, said(1, FRIEND, "café")), ensure_ascii=False)
    with pytest.raises(HeedfulError, match="save it as UTF-8"):
        load(export.encode(encoding), bot=["Friend"])


def test_each_forum_topic_is_a_chat(load):
    opening = {"id": 1, "type": "service", "action": "topic_created", "title": "Builds"}
    replies = [said(id, FRIEND, "x", reply_to_message_id=parent) for id, parent in [(2, 1), (3, 2), (4, None)]]
    found = load(chat("public_supergroup", 1, opening, *replies))
    assert [message.title for message in found.messages] == ["Chat 1 / Builds", "Chat 1 / Builds", "Chat 1"]
    assert len(found.chats) == 2


def test_an_older_export_has_bare_ids_and_only_local_dates(load):
    old = [{"id": n, "type": "message", "date": f"2020-01-29T11:4{n}:00", "from": None, "from_id": 5} for n in (1, 2)]
    assert load(chat("private_group", 1, *old)).times == [0, 60]
