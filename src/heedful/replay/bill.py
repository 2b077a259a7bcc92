"""What model calls cost, with and without a prefix cache. The cache is Anthropic's five-minute one, on Sonnet."""

from collections.abc import Hashable

CHARACTERS_A_TOKEN = 4
PRICE_USD = 3.0
"""The price of a million input tokens."""
CACHE_S = 300
CACHE_READ = 0.1
CACHE_WRITE = 1.25
LEAST_CACHED_TOKENS = 1_024


class Cache:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, int]] = {}

    def charge(self, now: float, prefix: str, conversation: Hashable | None, characters: int) -> float:
        """The cost of a request, counted in characters at the full price.

        The request is cached up to the end of its `prefix`. If it names a `conversation`, it is cached whole, and
        that conversation must only grow from then on.
        """
        read = cached = 0
        for key, length in [(prefix, len(prefix)), (conversation, characters)]:
            if key is not None and length >= LEAST_CACHED_TOKENS * CHARACTERS_A_TOKEN:
                until, kept = self._kept.get(key, (now, 0))
                read, cached = kept if now < until else read, length
                self._kept[key] = now + CACHE_S, length
        return read * CACHE_READ + (cached - read) * CACHE_WRITE + characters - cached

    def drop(self, conversation: Hashable) -> None:
        self._kept.pop(conversation, None)


def usd(characters: float, price_usd: float) -> float:
    return round(characters / CHARACTERS_A_TOKEN * price_usd / 1e6, 4)
