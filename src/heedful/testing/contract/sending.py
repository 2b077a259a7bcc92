"""Replies show as they were meant, and only once."""

import re
import time

import pytest

from heedful.chat import ids
from heedful.chat.messages import Reply
from heedful.testing.connection import Connection
from heedful.testing.contract.base import AWKWARD, Base, Start, needs
from heedful.testing.harness import Failure, Harness, wait
from heedful.transports import ChatClosed

PINGS = ("@everyone", "@here", "@room", "<!channel>", "<!here|here>", "<!subteam^S0123>", "<@&1234567890123456789>")


class Sending(Base):
    def test_markdown_arrives_as_formatting_and_plain_text_as_it_is(
        self, harness: Harness, wire: Connection, group: str
    ) -> None:
        markdown = (
            "**Yes**, run `a < b` on 2*3*4 <tags> & [the docs](https://example.org/a?b=1&c=2)\n\n```py\nx = 1\n```"
        )
        sent = wire.send(Reply(group, markdown)) + wire.send(Reply(group, f"**{AWKWARD}**", form="plain"))
        styled, plain = harness.shown(group)
        assert sent == [styled.id, plain.id]
        assert (list(styled.bold), [each.strip() for each in styled.code]) == (["Yes"], ["a < b", "x = 1"])
        assert list(styled.links) == ["https://example.org/a?b=1&c=2"]
        assert "Yes, run a < b on 2*3*4 <tags> & the docs" in styled.text
        assert (plain.text, list(plain.bold)) == (f"**{AWKWARD}**", [])

    @needs("splitting")
    def test_a_long_reply_is_split_and_loses_nothing(self, harness: Harness, wire: Connection, group: str) -> None:
        def text(count: int) -> str:
            lines = [f"word{n} 😀 <&> 字" for n in range(count)]
            return "\n".join([*lines[: count // 2], "```", *lines[count // 2 :], "```"])

        count = next(n for n in (2**power for power in range(4, 16)) if wire.transport.parts(Reply(group, text(n))) > 2)
        wire.send(Reply(group, text(count)))
        shown = harness.shown(group)
        assert re.findall(r"word(\d+) 😀 <&> 字", "\n".join(each.text for each in shown)) == list(
            map(str, range(count))
        )
        assert len(re.findall("word", "".join(code for each in shown for code in each.code))) == count // 2

    def test_no_text_pings_everyone(self, harness: Harness, wire: Connection, group: str) -> None:
        pings = " ".join([*PINGS, *harness.pings])
        [first] = wire.send(Reply(group, "Soon."))
        for reply in Reply(group, pings), Reply(group, pings, form="plain"), Reply(group, f"**{pings}**", edits=first):
            wire.send(reply)
        assert [each.pings_many for each in harness.shown(group)] == [False] * (4 - ("edit" in wire.transport.can))
        assert "everyone" in harness.shown(group)[-1].text

    def test_a_reply_is_edited_in_place_if_the_transport_says_it_can_be(
        self, harness: Harness, wire: Connection, group: str
    ) -> None:
        [first] = wire.send(Reply(group, "draft"))
        wire.send(Reply(group, "final", edits=first))
        expected = ["final"] if "edit" in wire.transport.can else ["draft", "final"]
        assert [each.text for each in harness.shown(group)] == expected
        if (streaming := wire.transport.streams(group)) and streaming.by == "edit":
            assert first and wire.transport.parts(Reply(group, "x" * streaming.characters, form="plain")) == 1
            for _ in range(2):
                wire.run(wire.transport.delete(group, first))
            assert harness.shown(group) == []

    @needs("splitting")
    def test_an_edit_replaces_every_part_of_a_split_reply(self, harness: Harness, wire: Connection, group: str) -> None:
        count = next(n for n in (2**power for power in range(16)) if wire.transport.parts(Reply(group, "old " * n)) > 1)
        first, expected = None, list[str]()
        for text in "old " * count, "new " * count, "final":
            first, *_ = wire.send(Reply(group, text, edits=first))
            expected = ([] if "edit" in wire.transport.can else expected) + text.split()
            assert " ".join(each.text for each in harness.shown(group)).split() == expected

    def test_a_reply_to_a_message_that_is_gone_still_arrives(
        self, harness: Harness, wire: Connection, group: str, ana: str
    ) -> None:
        first = wire.stored.heard("good morning").id
        if "deletions" not in self.lacks:
            harness.delete(group, ana, first)
        wire.send(Reply(group, "Good morning.", first))
        assert [each.text for each in harness.shown(group)] == ["Good morning."]

    def test_a_person_is_reached_by_their_own_id(self, harness: Harness, wire: Connection, ana: str) -> None:
        harness.say(dm := harness.dm(ana), ana, "hello")
        wire.stored.heard("hello")
        person = ids.on(harness.platform, ana)
        assert wire.transport.carries(person)
        wire.send(Reply(person, "A notice.", form="plain"))
        assert [each.text for each in harness.shown(dm)] == ["A notice."]

    @needs("typing")
    def test_typing_shows(self, harness: Harness, wire: Connection, group: str) -> None:
        assert not harness.typing(group)
        wire.run(wire.transport.typing(group))
        wait(lambda: harness.typing(group), "typing")

    @pytest.mark.parametrize("how", ["error", "rate_limit"])
    def test_a_send_that_fails_goes_later(self, harness: Harness, wire: Connection, group: str, how: Failure) -> None:
        harness.fail_next_send(how)
        began = time.monotonic()
        wire.send(Reply(group, "At last."))
        assert [each.text for each in harness.shown(group)] == ["At last."]
        assert how != "rate_limit" or time.monotonic() - began > 0.9

    @needs("send_once")
    def test_a_send_whose_answer_is_lost_shows_once(self, harness: Harness, wire: Connection, group: str) -> None:
        harness.fail_next_send("lost_answer")
        sent = wire.send(Reply(group, "Once.")) + wire.send(Reply(group, "Once."))
        assert sent == [each.id for each in harness.shown(group)]

    @needs("send_once")
    def test_a_send_that_was_not_recorded_before_a_crash_shows_once(
        self, harness: Harness, wire: Connection, group: str, start: Start
    ) -> None:
        first = wire.send(reply := Reply(group, "Once.", key="0123456789abcdef0123"))
        wire.close()
        (again := start()).listen()
        assert again.send(reply) == first == [each.id for each in harness.shown(group)]

    def test_replies_wait_where_the_bot_was_removed(self, harness: Harness, wire: Connection, group: str) -> None:
        harness.remove_bot(group)
        with pytest.raises(ChatClosed):
            wire.send(Reply(group, "Anyone?"))
        wire.run(wire.transport.typing(group))
