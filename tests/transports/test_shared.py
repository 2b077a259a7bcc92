"""What several transports share: splitting, commands and limits."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heedful import Message
from heedful.chat.messages import MESSAGE_CHARACTERS
from heedful.testing.connection import Stored
from heedful.transports import Command
from heedful.transports.command_order import with_commands_in_order
from heedful.transports.commands import command
from heedful.transports.markdown import events, split_markdown
from heedful.transports.reading import within_limits
from heedful.transports.splitting import split_text

PIECES = ["word", " ", "\n", "\n\n", "😀", "字", "`a b`", "**b c**", "[a b](https://example.org)", "x" * 150]


def utf8(text):
    return len(text.encode())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "\n```py\n", "\n```\n"]), max_size=120), st.sampled_from([len, utf8]))
def test_a_split_text_keeps_every_character_and_each_part_fits(pieces, size):
    def bare(text):
        return re.sub(r"```(py)?|\s", "", text)

    text = "".join(pieces)
    for split in (split_text, split_markdown):
        parts = split(text, 120, size)
        assert all(0 < size(part) <= 120 for part in parts)
        assert bare("\n".join(parts)) == bare(text)


def test_long_code_is_closed_and_opened_again_and_short_code_is_not_cut():
    lines = [f"line {n}" for n in range(100)]
    parts = split_markdown("Look:\n\n```py\n" + "\n".join(lines) + "\n```\n\nDone.", 200)
    assert len(parts) > 3
    assert [
        line for part in parts for code in re.findall(r"```py\n(.*?)\n```", part, re.S) for line in code.split("\n")
    ] == lines
    short = "```\n" + "a b\n" * 30 + "```"
    assert split_markdown(f"{'word ' * 30}\n{short}", 200)[1] == short


def test_what_only_looks_like_markdown_stays_text():
    found = events(r"2*3*4 <b> __init__ D:\code\.venv **bold**")
    assert "".join(event.get("Text", "") for event in found) == r"2*3*4 <b> __init__ D:\code\.venv bold"
    assert [event["Start"] for event in found if "Start" in event] == ["Paragraph", "Strong"]


@pytest.mark.parametrize(
    ("text", "changes", "expected"),
    [
        ("!Mute  30m ", {}, ("mute", "30m")),
        (" /status", {}, ("status", "")),
        ("?status", {}, None),
        ("/usr/bin", {}, None),
        ("!status", {"edited_at": 1}, None),
        ("!status", {"forwarded_from": ""}, None),
        ("!status", {"from_bot": True}, None),
    ],
)
def test_a_command_is_one_that_its_sender_typed_just_now(text, changes, expected):
    found = command(Message("a", "1", "me", text, **changes), prefix="!")
    assert ((found.name, found.argument) if isinstance(found, Command) else None) == expected


@pytest.mark.parametrize(
    ("sender", "at", "obeyed"), [("me", 5, True), ("me", 20, False), ("another", 20, True), ("me", 10**9, True)]
)
async def test_a_command_is_overtaken_only_by_its_senders_later_one_with_a_true_time(sender, at, obeyed):
    stored = Stored()
    receive = with_commands_in_order(stored.receive, stored, "pigeon", lambda: 30)
    late = command(Message("a", "2", "me", "!pause", at=10))
    await receive([command(Message("a", "1", sender, "!resume", at=at))])
    await receive([late, late])
    assert [not each.late for each in stored.of(Command) if each.message == late.message] == [obeyed]


def test_a_huge_message_is_cut_to_what_the_inbox_takes_and_says_so():
    cut = within_limits(Message("a", "1", "me", "x" * 50_000, quote="y" * 50_000))
    assert len(cut.text) + len(cut.quote) == MESSAGE_CHARACTERS
    assert "50,000 characters" in cut.text
