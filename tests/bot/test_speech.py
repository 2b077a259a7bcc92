"""Speech through the engine, on a virtual clock. A recording's bytes stand for its words."""

import asyncio

from heedful.bot.speech.server import Failed, Heard
from heedful.bot.speech.worker import Transcriber
from tests.support.inbox import NOON, OWNER, ask, chatter
from tests.support.scene import call, new_in, scene
from tests.support.speech import voice


class Ears:
    def __init__(self, bot):
        self.bot, self.sent, self.takes_s, self.faults, self.billed_s = bot, [], 2, [], 0
        bot.script = lambda heard: (
            call("send_message", text=str(len(bot.heard))) if "addressed" in new_in(heard) else ""
        )
        bot.tasks.append(asyncio.create_task(Transcriber(bot.inbox, [bot], self).run()))

    def voice(self, words, seconds=12):
        self.bot.files[ref := f"ref{len(self.bot.files)}"] = words.encode()
        return voice(ref, seconds)

    async def transcribe(self, audio, media_type):
        self.sent.append(audio.decode())
        await asyncio.sleep(self.takes_s)
        if self.faults:
            raise self.faults.pop(0)
        return Heard(audio.decode(), self.billed_s)


@scene(speech_minutes=300)
async def test_a_voice_note_keeps_its_place_and_is_transcribed_once(bot):
    ears = Ears(bot)
    note = ask("5", "", attachments=ears.voice("the boiler <leaks>"))
    await bot.say(note, ask("5", "in short, please"))
    [heard] = bot.heard
    assert heard.index("[Transcript] the boiler &lt;leaks&gt;") < heard.index("in short")
    edit = ask("5", "", id=note.id, attachments=note.attachments, edited_at=1)
    assert await bot.inbox.add(note, edit) == 0
    bot.plays([call("search_history", query="what leaked?"), call("peek_chat")])
    await bot.say(ask("5", "and this?", attachments=ears.voice("the boiler <leaks>")))
    assert (bot.heard[1].count("the boiler"), bot.heard[2].count("the boiler")) == (2, 3)
    assert len(ears.sent) == 1


@scene()
async def test_with_no_server_the_mind_is_told_so(bot):
    await bot.say(ask("5", "", attachments=voice("ref")), wait_s=2)
    assert "[Not transcribed: your owner had set up no transcription server.]" in bot.heard[0]


@scene(speech_minutes=300)
async def test_nothing_is_sent_from_a_chat_until_it_is_admitted_nor_while_muted_or_paused(bot):
    ears = Ears(bot)
    await bot.inbox.mute("a", 600)
    await bot.say(ask("77", "", attachments=ears.voice("stranger")), chatter("a", attachments=ears.voice("muted")))
    await bot.inbox.pause()
    await bot.say(ask("5", attachments=ears.voice("paused")), ask(OWNER, "", OWNER, attachments=ears.voice("owner")))
    assert ears.sent == ["owner"]
    await bot.inbox.pause(False)
    await bot.inbox.admit("77", kind="dm")
    await asyncio.sleep(10)
    assert sorted(ears.sent) == ["owner", "paused", "stranger"]
    assert "[Transcript] stranger" in "".join(bot.heard)


@scene(speech_minutes=300, names=("Hedy",))
async def test_a_spoken_name_addresses_the_bot_and_other_speech_is_chatter(bot):
    ears = Ears(bot)
    await bot.say(chatter("a", "", attachments=ears.voice("lunch at one")))
    assert (ears.sent, bot.heard) == (["lunch at one"], [])
    await bot.say(chatter("a", "", attachments=ears.voice("Hedy, when is lunch?")), wait_s=8)
    assert "lunch at one" in bot.heard[0] and bot.sent_to("a") == ["1"]


@scene(speech_minutes=300, transcribes_chatter=False)
async def test_chatter_can_be_left_out(bot):
    ears = Ears(bot)
    await bot.say(chatter("a", "", attachments=ears.voice("private")), ask("a"))
    assert not ears.sent and "only if it is addressed" in bot.heard[0]


@scene(speech_minutes=300)
async def test_an_ask_comes_back_when_a_slow_transcript_is_ready(bot):
    ears = Ears(bot)
    ears.takes_s = 100
    await bot.say(ask("5", "", attachments=ears.voice("at last")), wait_s=200)
    assert ["still being" in heard for heard in bot.heard] == [True, False]
    assert "[Transcript] at last" in new_in(bot.heard[1])
    assert (len(ears.sent), bot.sent_to("5")) == (1, ["1", "2"])


@scene(speech_minutes=300)
async def test_a_failure_is_tried_again_and_then_told_to_the_mind_and_once_to_the_owner(bot):
    ears = Ears(bot)
    ears.faults = [Failed("could not be reached", 2)] * 3 + [Failed("answered with status 401"), Failed("is busy", 2)]
    for words in "one", "two", "three":
        await bot.say(ask("5", "", attachments=ears.voice(words)))
    await bot.say(ask("5", "", attachments=voice("gone")))
    assert ears.sent == ["one"] * 3 + ["two"] + ["three"] * 2
    told = ["could not be reached", "status 401", "[Transcript] three", "could not be fetched"]
    assert all(words in new_in(heard) for words, heard in zip(told, bot.heard, strict=True))
    assert len(bot.sent_to(OWNER)) == 1


@scene(speech_minutes=10, at=NOON + 12 * 3600 - 600)
async def test_nobody_can_use_up_the_day_whatever_length_they_state(bot):
    ears = Ears(bot)
    ears.billed_s = 60
    await bot.say(*(ask("a", "", attachments=ears.voice(f"flood {n}", 1)) for n in range(9)))
    assert len(ears.sent) == 2 and "take its sender over the daily limit" in bot.heard[0]
    await bot.say(ask("a", "", "8", attachments=ears.voice("another", 1)))
    await bot.say(chatter("a", "", "9", attachments=ears.voice("chatter stops first", 1)))
    await bot.say(ask("a", "", OWNER, attachments=ears.voice("the owner", 600)))
    await asyncio.sleep(600)
    await bot.say(ask("a", "", attachments=ears.voice("tomorrow", 1)))
    assert ears.sent[2:] == ["another", "the owner", "tomorrow"]


@scene(speech_minutes=300, names=("Hedy",))
async def test_a_name_in_a_recording_that_a_turn_waited_for_makes_it_an_ask(bot):
    ears = Ears(bot)
    ears.takes_s = 5
    bot.plays(call("send_message", text="hello", reply_to="x"), call("send_message", text="MIT"))
    await bot.say(chatter("a", "", attachments=ears.voice("Hedy, what licence?")), ask("a", sender="8", id="x"))
    assert "<reminder>" in bot.heard[1]
    assert bot.sent_to("a") == ["hello", "MIT"]
