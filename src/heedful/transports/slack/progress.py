"""How far one channel has been read, with its threads. No I/O.

Slack's events can overtake each other, so the newest message that was saved does not vouch for those just before it.
`through` therefore trails a little, and `seen` lists the messages since then. Any other later message is still unread.
"""

from bisect import bisect_right, insort

import msgspec

TRAIL_S, TRAIL_MESSAGES = 60, 20
MOST_SEEN = 200
THREADS = 50
THREAD_LIFE_S = 14 * 86_400
WAITING_S, ANSWERING_S = 600, 60


class Thread(msgspec.Struct, array_like=True):
    at: float
    """When it was last written in."""
    answered: bool
    """The bot had the last word."""
    reply_at: float = 0
    """The latest message that followed the bot's. An edit of it is still an ask."""


class Progress(msgspec.Struct, omit_defaults=True):
    since: float
    """Nothing before this was ever read."""
    through: float
    seen: list[float] = []
    threads: dict[str, Thread] = {}
    """The latest that the bot has a part in, by their roots."""
    asked: str | None = None
    """The latest mention outside any thread."""
    latest: str | None = None
    """The latest message outside any thread."""

    def is_new(self, at: float) -> bool:
        return at > self.through and at not in self.seen

    def mark(self, at: float, whole_to: float) -> None:
        """Note a message or an edit. What is later than `whole_to` may have a gap before it."""
        if self.is_new(at):
            insort(self.seen, at)
            trailing = self.seen[-TRAIL_MESSAGES - 1] if len(self.seen) > TRAIL_MESSAGES else 0
            self.advance(min(max(self.seen[-1] - TRAIL_S, trailing), whole_to))

    def advance(self, to: float) -> None:
        self.through = max(self.through, to)
        self.seen = self.seen[bisect_right(self.seen, self.through) :][-MOST_SEEN:]

    def joined(self, at: float) -> None:
        """What was said before the bot came is old history."""
        if at > self.through:
            self.since = at
            self.advance(at)

    def wrote(self, root: str, at: float, *, by_bot: bool) -> None:
        if (known := self.threads.get(root)) is None or at > known.at:
            reply_at = at if self.follows_bot(root, at) and not by_bot else known.reply_at if known else 0
            self.threads[root] = Thread(at, by_bot, reply_at)
        if len(self.threads) > THREADS:
            del self.threads[min(self.threads, key=lambda each: self.threads[each].at)]

    def follows_bot(self, root: str, at: float) -> bool:
        thread = self.threads.get(root)
        return thread is not None and (at == thread.reply_at or (thread.answered and at > thread.at))

    def being_answered(self, now: float) -> str | None:
        """A guess at the message that an answer would go under. With no mention, the bot was called by its name."""
        if self.asked and (thread := self.threads.get(self.asked)):
            return None if thread.at > now - ANSWERING_S else self.latest
        return self.asked if self.asked and float(self.asked) > now - WAITING_S else self.latest

    def live_threads(self) -> list[str]:
        return [root for root, thread in self.threads.items() if thread.at > self.through - THREAD_LIFE_S]


def position_name(channel: str) -> str:
    return f"slack/read/{channel}/"


def decode(stored: str) -> Progress:
    return msgspec.json.decode(stored, type=Progress)


def encode(progress: Progress) -> str:
    return msgspec.json.encode(progress).decode()
