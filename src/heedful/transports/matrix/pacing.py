"""Obeying the homeserver's rate limit, which is one for the whole account and which each server sets for itself.

Synapse allows ten messages at once and then one every five seconds, but many servers lift that for their bots. So
nothing waits until the server refuses a message. Then every chat waits, and they go one at a time, owners first, at the
spacing that the refusals have shown. A quiet spell ends that.
"""

import asyncio

LONGEST_GAP_S = 30
HEAD_START_S = 0.25
"""Other chats wait this much longer for each slot, so that an owner's message gets it, even one that is retried."""


class Pacer:
    """Only `pace` waits or reads a clock."""

    def __init__(self) -> None:
        self._next_at, self._gap_s = 0.0, 0.0
        self._paced = False
        self._lines = {True: asyncio.Lock(), False: asyncio.Lock()}

    async def pace(self, *, urgent: bool) -> None:
        now = asyncio.get_running_loop().time
        async with self._lines[urgent]:
            while wait_s := self.claim(now(), urgent=urgent):
                await asyncio.sleep(wait_s)

    def claim(self, now: float, *, urgent: bool = False) -> float:
        """Take the slot, or say how long until there is one."""
        if self._gap_s and not urgent:
            now -= HEAD_START_S
        if now < self._next_at - 1e-6:
            return self._next_at - now
        if now > self._next_at + self._gap_s:
            self._gap_s = 0
        self._next_at, self._paced = now + self._gap_s, True
        return 0

    def refused(self, now: float, after_s: float) -> None:
        # If the refused message was paced, the gap was too short by `after_s`. If not, it was already on its way.
        self._gap_s = min(LONGEST_GAP_S, self._gap_s + after_s if self._paced else max(self._gap_s, after_s))
        self._next_at, self._paced = now + after_s, False
