"""The real bot runs on the transport, with a scripted model."""

import re
import time
from contextlib import suppress

from heedful.testing.contract.base import Base, needs
from heedful.testing.harness import Harness, wait
from heedful.testing.kills import run_with_kills
from heedful.testing.process import BotProcess, answers, told

KILLS = 4


class Running(Base):
    def test_the_code_makes_an_owner_who_admits_a_group_and_gives_commands(
        self, harness: Harness, bot: BotProcess, ana: str
    ) -> None:
        ben = harness.person("Ben")
        bot.start()
        code = wait(lambda: re.search(r"one-time code in a DM: (\w+)", bot.output), "the code")[1]
        harness.say(dm := harness.dm(ana), ana, code)
        prefix = re.findall(r"(\S)help lists", told(harness, dm, "You are my owner").text)[0]

        harness.say(group := harness.group(ana, ben), ben, "ask1", mention=True)
        assert f"{prefix}allow {group}" in told(harness, dm, group).text
        harness.say(bens := harness.dm(ben), ben, code)
        harness.say(bens, ben, f"{prefix}allow {group}")
        told(harness, dm, bens)
        assert not bot.model.prompts

        harness.say(dm, ana, f"{prefix}allow {group}")
        told(harness, group, "re ask1")
        harness.say(group, ben, f"{prefix}pause")
        harness.say(group, ben, "ask2", mention=True)
        told(harness, group, "re ask2")
        harness.say(dm, ana, f"{prefix}help")
        assert f"\n{prefix}mute " in told(harness, dm, "this list").text
        assert harness.shown(bens) == []

    def test_an_ask_behind_200_lines_while_the_bot_was_dead_is_answered_once(
        self, harness: Harness, bot: BotProcess, ana: str
    ) -> None:
        ben = harness.person("Ben")
        group = harness.group(ana, ben)
        bot.settings[harness.platform] |= {"owners": [ana], "chats": [group]}
        if "history" not in self.lacks:
            harness.say(group, ben, "ask0", mention=True)
            time.sleep(1.1)  # Some platforms count in whole seconds.
        bot.start()
        harness.say(group, ben, "ask1", mention=True)
        told(harness, group, "re ask1")
        wait(bot.is_idle, "the reply to be recorded")
        bot.kill()

        harness.say(group, ben, "ask2", mention=True)
        for number in range(200):
            harness.say(group, ben, f"chatter {number}")
        bot.start()
        told(harness, group, "re ask2")
        harness.say(dm := harness.dm(ana), ana, "ask3")
        told(harness, dm, "re ask3")
        chatter = "SELECT text FROM messages WHERE text LIKE 'chatter%' ORDER BY seq"
        wait(lambda: len(bot.rows(chatter)) >= 200 and bot.is_idle(), "the chatter")
        assert bot.rows(chatter) == [(f"chatter {number}",) for number in range(200)]
        # On its first start it answered nothing old.
        assert answers(harness, group) == {"ask1": 1, "ask2": 1}

    @needs("streaming")
    def test_a_long_reply_grows_and_ends_whole_even_after_a_kill(
        self, harness: Harness, bot: BotProcess, ana: str
    ) -> None:
        group, words = harness.group(ana), [f"word{number}" for number in range(700)]
        bot.settings[harness.platform]["chats"], bot.model.padding = [group], " " + " ".join(words)

        def shown() -> list[str]:
            return " ".join(each.text for each in harness.shown(group)).split()

        def watch_it_grow(ask: str) -> str:
            before = len(shown())
            bot.model.may_finish.clear()
            asked = harness.say(group, ana, ask, mention=True)
            begun = wait(lambda: "word0" in (now := shown())[before:] and len(now), "the reply to begin")
            wait(lambda: len(shown()) > begun, "the reply to grow")
            return asked

        def finish(*asks: str) -> None:
            bot.model.may_finish.set()
            wait(lambda: shown().count(words[-1]) == len(asks) and bot.is_idle(), "the whole reply")
            with suppress(AssertionError):  # A preview may be taken down a little later.
                wait(lambda: len(shown()) == len(asks) * (2 + len(words)), "nothing else to show", 20)
            assert shown() == [word for ask in asks for word in ("re", ask, *words)]

        bot.start()
        watch_it_grow("ask1")
        finish("ask1")
        watch_it_grow("ask2")
        bot.kill()
        bot.model.may_finish.set()
        bot.start()
        finish("ask1", "ask2")
        if "deletions" not in self.lacks:
            harness.delete(group, ana, watch_it_grow("ask3"))
            wait(lambda: bot.rows("SELECT 1 FROM messages WHERE outcome = 'deleted'"), "the deletion")
            finish("ask1", "ask2")

    def test_kills_lose_no_message_and_leave_no_ask_unanswered(self, harness: Harness, bot: BotProcess) -> None:
        harm = run_with_kills(bot, harness, KILLS, seed=1)
        assert harm.asks
        assert (harm.lost, harm.unanswered, harm.told, harm.repeated_needlessly) == (0, 0, 0, 0)
        assert "send_once" in self.lacks or not harm.repeated
