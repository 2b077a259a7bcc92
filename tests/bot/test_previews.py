"""A long reply appears as it is written."""

import asyncio
import json

import pytest

from heedful.minds import MindError, Piece
from heedful.replay import clock
from heedful.transports import SendLater, SendRefused, Streaming
from tests.support.inbox import NOON, ask, rows
from tests.support.scene import running

LONG = " ".join(f"word{number}" for number in range(200))


class Writer:
    """A mind that takes ten seconds over each call, and a platform that keeps what people see."""

    def __init__(self, bot, by, messages=None):
        self.calls, self.fails, self.edit_fault = [("send_message", {"text": LONG})], None, None
        self.messages, self.seen, self.posted = messages if messages is not None else {}, [], 0
        bot.can, bot.streams = frozenset({"edit"}), lambda chat: Streaming(by, 1, 1000)
        bot.send, bot.draft, bot.delete, bot.writer = self.send, self.draft, self.delete, self

    async def run(self, brief):
        await brief.opening()
        calls, self.calls = self.calls, [("pass_over", {})]
        for place, (tool, arguments) in enumerate(calls):
            written = json.dumps(arguments)
            for step in range(1, 51):
                brief.answering(Piece(place, tool, written[: len(written) * step // 50]))
                await asyncio.sleep(0.2)
        if fault := self.fails:
            self.fails = None
            raise fault
        brief.spent(10)
        for each in calls:
            await brief.call(*each)
        await brief.after_tools(len(calls))

    async def forget(self, circle):
        pass

    async def send(self, reply, part):
        if reply.edits and self.edit_fault:
            raise self.edit_fault
        self.posted += not reply.edits
        self.messages[id := reply.edits or f"m{self.posted}"] = reply.text
        self.seen.append((reply.chat, reply.text))
        return id

    async def draft(self, chat, number, text):
        self.seen.append((chat, text))

    async def delete(self, chat, message_id):
        self.messages.pop(message_id, None)


def play(test, by="edit"):
    async def run():
        async with running(mind=lambda bot: Writer(bot, by)) as bot:
            await test(bot, bot.writer)
            assert await rows(bot.inbox, "SELECT * FROM previews") == []

    clock.run(run())


@pytest.mark.parametrize("by", ["edit", "draft"])
def test_it_grows_and_ends_as_one_message(by):
    async def test(bot, writer):
        await bot.say(ask("other"), wait_s=4)
        assert writer.seen[-1][1].startswith("word0 word1 ")
        await asyncio.sleep(60)
        assert (list(writer.messages.values()), writer.posted) == ([LONG], 1)
        assert 4 <= len(writer.seen) <= 12
        assert max(len(text) for _, text in writer.seen[:-1]) <= 1002

    play(test, by)


@pytest.mark.parametrize(
    ("chat", "tool", "arguments", "shown_in"),
    [
        ("a", "send_message", {"chat_id": "a", "text": LONG}, {"a"}),
        ("a", "send_message", {"text": LONG, "chat_id": "b"}, set()),
        ("a", "send_message", {"chat_id": "other", "text": LONG}, set()),
        ("other", "remember", {"name": "n", "text": LONG}, set()),
        ("other", "send_message", {"text": f"<think>{LONG}</think>Yes."}, set()),
        ("other", "send_message", {"text": "A short one."}, set()),
    ],
)
def test_only_the_text_of_a_reply_is_shown_and_only_in_its_own_chat(chat, tool, arguments, shown_in):
    async def test(bot, writer):
        writer.calls = [(tool, arguments)]
        await bot.say(ask(chat), wait_s=9.9)
        assert {chat for chat, _ in writer.seen} == shown_in
        await asyncio.sleep(100)

    play(test)


@pytest.mark.parametrize("ending", ["fails", "refused", "stop", "forget"])
def test_half_a_reply_is_taken_down(ending):
    async def test(bot, writer):
        writer.fails = MindError("filtered") if ending == "fails" else None
        writer.calls[0][1].update({"nonsense": 1} if ending == "refused" else {})
        await bot.say(ask("other"), wait_s=5)
        assert writer.messages
        if ending in ("stop", "forget"):
            await bot.inbox.control(lambda do: do.stop(["other"]) if ending == "stop" else do.forget("other"))
        await asyncio.sleep(100)
        assert writer.messages == {}

    play(test)


def test_a_preview_that_cannot_be_edited_gives_way_to_the_reply():
    async def test(bot, writer):
        writer.edit_fault = SendLater("slow down", 30)
        await bot.say(ask("other"), wait_s=5)
        writer.edit_fault = SendRefused("it is gone")
        await asyncio.sleep(6)
        assert list(writer.messages.values()) == [LONG]

    play(test)


def test_a_restart_takes_half_a_reply_down(tmp_path):
    async def test():
        messages, path = {}, tmp_path / "inbox.db"
        async with running(path, mind=lambda bot: Writer(bot, "edit", messages)) as bot:
            bot.writer.calls *= 9
            await bot.say(ask("other"), wait_s=5)
        assert messages["m1"].endswith("…")
        async with running(path, at=NOON + 60, mind=lambda bot: Writer(bot, "edit", messages)) as bot:
            bot.writer.posted = 1
            await asyncio.sleep(60)
        assert messages == {"m2": LONG}

    clock.run(test())


def test_a_stop_waits_for_a_posted_previews_id_so_that_it_can_be_taken_down():
    async def test():
        async with running(mind=lambda bot: Writer(bot, "edit")) as bot:
            accepted = asyncio.Event()

            async def slow_to_confirm(reply, part):
                id = await bot.writer.send(reply, part)
                accepted.set()
                await asyncio.sleep(1)
                return id

            bot.send = slow_to_confirm
            await bot.say(ask("other"), wait_s=0)
            await accepted.wait()
            _, sender, _ = bot.tasks
            sender.cancel()
            await asyncio.wait([sender])
            assert await rows(bot.inbox, "SELECT message_id FROM previews") == [("m1",)]

    clock.run(test())


def test_a_reply_to_one_person_does_not_take_the_place_of_anothers():
    async def test(bot, writer):
        writer.calls = [("send_message", {"reply_to": id, "text": text}) for id, text in [("x", "Yes."), ("y", LONG)]]
        await bot.say(ask("other", id="x"), ask("other", sender="8", id="y"))
        assert writer.messages == {"m1": LONG, "m2": "Yes."}

    play(test)
