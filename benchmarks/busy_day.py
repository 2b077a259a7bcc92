"""A whole trace through the running bot, sped up: is every ask answered in its own chat, and is nothing lost?

    python -m benchmarks.busy_day TRACE [--speed 100] [--mind claude] [--steering model] [--faults 0.2]
        [--platforms telegram discord slack matrix]

The chats are dealt out to the platforms by size, and all are in one circle. The local servers' rate limits are
enforced, so the replies to the busiest group take minutes whatever the speed.
"""

import argparse
import itertools
import json
import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from heedful.inbox.failures import SORRY
from heedful.platforms import PACKAGES
from heedful.testing.harness import wait
from heedful.testing.model import replies
from heedful.testing.process import BotProcess, answers
from tests.support.harnesses import harness_for
from tests.support.model import Answer, Failure, ModelServer, agent_environment, call
from tests.support.running import faulty

MARK = re.compile(r"\[((?:ask|line)\d+)\]")
"""Each message ends with one, since platforms' own ids have nothing in common."""


class Mind:
    """The script, and what it was shown."""

    def __init__(self, faults):
        self.shown, self.mixed, self._answer = Counter(), [], faulty(self._reply, faults)

    def _reply(self, request):
        return [call("send_message", **arguments) for arguments in replies(request.newest)] or "ok"

    def __call__(self, request):
        answer = self._answer(request)
        if isinstance(answer, Failure) or (isinstance(answer, Answer) and (answer.delay_s or answer.ending)):
            return answer  # That turn fails, and does not count as having shown anything.
        pages = re.findall(r'<chat id="([^"]+)"(.*?)</chat>', request.newest, re.DOTALL)
        self.mixed.append(len({chat for chat, _ in pages}) > 1)
        for _, page in pages:
            new = re.sub("<open_asks>.*?</open_asks>", "", page, flags=re.DOTALL)
            self.shown.update(MARK.findall("".join(re.findall("<message .*?</message>", new, re.DOTALL))))
        return answer


def make_chats(lines, harnesses):
    """For each of the trace's chats: its platform, its id there, and the id of each sender."""
    chats, people = {}, {}
    for (name, _), harness in zip(Counter(line["chat"] for line in lines).most_common(), itertools.cycle(harnesses)):
        own = [line for line in lines if line["chat"] == name]
        senders = sorted({line["sender"] for line in own})
        people |= {(harness, each): harness.person(each) for each in senders if (harness, each) not in people}
        ids = {each: people[harness, each] for each in senders}
        chats[name] = harness, (harness.dm if own[0]["kind"] == "dm" else harness.group)(*ids.values()), ids
    return chats


def play(lines, chats, speed):
    """Gives the chat of each mark."""
    said, began, first = {}, time.monotonic(), datetime.fromisoformat(lines[0]["at"])
    for number, line in enumerate(lines):
        due = (datetime.fromisoformat(line["at"]) - first).total_seconds() / speed
        time.sleep(max(0, began + due - time.monotonic()))
        harness, chat, ids = chats[line["chat"]]
        said[mark := f"{'ask' if line['addressed'] else 'line'}{number}"] = chat
        mention = line["addressed"] and line["kind"] != "dm"
        harness.say(chat, ids[line["sender"]], f"{line['text']} [{mark}]", mention=mention)
    return said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--speed", type=float, default=100)
    parser.add_argument("--mind", default="api", choices=["api", "claude"])
    parser.add_argument("--steering", default="engine", choices=["engine", "model"])
    parser.add_argument("--faults", type=float, default=0, help="the share of model calls that go wrong")
    parser.add_argument("--platforms", nargs="+", default=["telegram"], choices=PACKAGES)
    args = parser.parse_args()
    lines = [json.loads(line) for line in args.trace.read_text(encoding="utf-8").splitlines()]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        harnesses = [stack.enter_context(harness_for(platform)) for platform in args.platforms]
        for harness in harnesses:
            if harness.platform == "telegram":
                harness.server.rate_limits = True
        model = stack.enter_context(ModelServer(mind := Mind(args.faults), record=False))
        bot, chats = stack.enter_context(BotProcess(folder, *harnesses)), make_chats(lines, harnesses)
        bot.environ = agent_environment(folder, model) | bot.environ
        named = {"name": "claude-code"} if args.mind == "claude" else {"name": "m", "base_url": model.openai_url}
        del bot.settings["debounce_s"]
        bot.settings |= {
            "steering": args.steering,
            "chatter_wait_s": 900 / args.speed,
            "daily_tokens": 1_000_000_000,
            "model": named | ({"timeout_s": 2} if args.faults else {}),
            "circles": {"all": [chat for _, chat, _ in chats.values()]},
        }
        bot.start()
        began = time.monotonic()
        said = play(lines, chats, args.speed)
        saved = "SELECT count(*) FROM messages WHERE NOT notice"
        wait(lambda: time.sleep(0.5) or (bot.rows(saved)[0][0] >= len(said) and bot.is_idle()), "the backlog", 1800)
        took_s, [(count,)] = time.monotonic() - began, bot.rows(saved)
        answered = {chat: answers(harness, chat) for harness, chat, _ in chats.values()}
        sorry = {chat for harness, chat, _ in chats.values() if SORRY in [each.text for each in harness.shown(chat)]}
        failed = MARK.findall(
            " ".join(text for (text,) in bot.rows("SELECT text FROM messages WHERE outcome = 'failed'"))
        )
        [(tokens,)] = bot.rows("SELECT sum(tokens) FROM turns")
        shares = bot.rows(
            "SELECT platform, count(*) FROM messages JOIN focus_chats c ON c.id = chat WHERE NOT notice GROUP BY 1"
        )
        again = bot.rows(
            "SELECT ending, count(*) FROM messages JOIN turns t ON t.id = first_turn WHERE t.id != turn GROUP BY 1"
        )

    asks = {mark: answered[chat][mark] for mark, chat in said.items() if mark.startswith("ask")}
    told = {mark for mark in failed if said[mark] in sorry and asks.get(mark) == 0}
    stray = sum(said.get(mark) != chat for chat, marks in answered.items() for mark in marks)
    once_or_more = sum(map(bool, asks.values()))
    print(f"{len(said):,} messages in {took_s:.0f} s: {count:,} saved and settled; by platform, {dict(shares)}")
    print(f"never shown {len(said.keys() - mind.shown.keys())}, shown twice {sum(n > 1 for n in mind.shown.values())}")
    print(f"taken by a second turn, by how the first ended: {dict(again)}")
    print(f"{len(asks)} addressed: {once_or_more} answered in their own chat, ", end="")
    print(f"{sum(n > 1 for n in asks.values())} twice, {stray} stray answers")
    print(f"{len(told)} told that it failed, {len(asks) - once_or_more - len(told)} heard nothing")
    print(f"{len(mind.mixed):,} model calls, {sum(mind.mixed)} of them mixed, about {tokens:,} tokens")


if __name__ == "__main__":
    main()
