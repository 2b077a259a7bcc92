"""When the next message may go, by the limits in Telegram's Bots FAQ. No I/O, and the time is passed in."""

from collections import OrderedDict, deque
from collections.abc import Sequence

from heedful.transports.telegram.ids import group_of, is_group

# So many messages in so many seconds. The windows are a little wide, since requests take uneven times to arrive.
CHAT = (1, 1.1)
GROUP = (20, 60.5)
OVERALL = (30, 1.1)


class Pacer:
    def __init__(self) -> None:
        self._overall: deque[float] = deque(maxlen=OVERALL[0])
        # Least recently used first. A group's topics share its entry, as they share its limits.
        self._chats: OrderedDict[str, list[float]] = OrderedDict()

    def __len__(self) -> int:
        """How many chats it remembers: only those written to in the last minute."""
        return len(self._chats)

    def overall_wait_s(self, now: float) -> float:
        return _wait_s(self._overall, OVERALL, now)

    def chat_wait_s(self, chat: str, now: float) -> float:
        times = self._chats.get(group_of(chat), ())
        return max(_wait_s(times, CHAT, now), _wait_s(times, GROUP, now) if is_group(chat) else 0)

    def claim(self, chat: str, now: float) -> bool:
        """Take the slot, if there is one now."""
        if self.overall_wait_s(now) or self.chat_wait_s(chat, now):
            return False
        self._overall.append(now)
        group = group_of(chat)
        self._chats[group] = [*self._chats.pop(group, ()), now][-GROUP[0] :]
        while next(iter(self._chats.values()))[-1] + GROUP[1] < now:
            self._chats.popitem(last=False)
        return True


def _wait_s(times: Sequence[float], limit: tuple[int, float], now: float) -> float:
    count, window_s = limit
    return max(0, times[-count] + window_s - now) if len(times) >= count else 0
