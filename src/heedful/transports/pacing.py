"""When the next message may go, under limits of so many messages in so many seconds."""

import asyncio
import contextlib
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence

Limit = tuple[int, float]
Limits = Callable[[str], tuple[str, Sequence[Limit]]]
"""Gives a chat's limits, with a key that is the same for all chats that share those limits."""


class Pacer:
    """Only `pace` waits or reads a clock."""

    def __init__(self, overall: Limit | None, limits: Limits = lambda _: ("", ())) -> None:
        self._limit, self._limits = overall or (1, 0), limits
        self._overall: deque[float] = deque(maxlen=self._limit[0])
        # Least recently used first, each with the time at which it can be forgotten.
        self._chats: OrderedDict[str, tuple[list[float], float]] = OrderedDict()
        self._line, self._front = asyncio.Lock(), asyncio.Lock()

    async def pace(self, chat: str, *, urgent: bool = False) -> None:
        now = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(self.chat_wait_s(chat, now()))
            # Chats queue for the overall limit once their own limit allows a message. An urgent one goes to the front.
            async with contextlib.nullcontext() if urgent else self._line, self._front:
                while wait_s := self.overall_wait_s(now()):
                    await asyncio.sleep(wait_s)
                if self.claim(chat, now()):
                    return

    def overall_wait_s(self, now: float) -> float:
        return _wait_s(self._overall, self._limit, now)

    def chat_wait_s(self, chat: str, now: float) -> float:
        key, limits = self._limits(chat)
        times, _ = self._chats.get(key, ((), 0))
        return max((_wait_s(times, limit, now) for limit in limits), default=0)

    def claim(self, chat: str, now: float) -> bool:
        """Take the slot, if there is one now."""
        if self.overall_wait_s(now) or self.chat_wait_s(chat, now):
            return False
        self._overall.append(now)
        key, limits = self._limits(chat)
        most = max((count for count, _ in limits), default=1)
        longest_s = max((window_s for _, window_s in limits), default=0)
        times, _ = self._chats.pop(key, ((), 0))
        self._chats[key] = [*times, now][-most:], now + longest_s
        while next(iter(self._chats.values()))[1] < now:
            self._chats.popitem(last=False)
        return True


def _wait_s(times: Sequence[float], limit: Limit, now: float) -> float:
    count, window_s = limit
    return max(0, times[-count] + window_s - now) if len(times) >= count else 0
