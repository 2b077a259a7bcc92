"""Trying a server again, without flooding it or the log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")
E = TypeVar("E", bound=Exception)
Sleep = Callable[[float], Awaitable[None]]

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 30.0

Troubles = dict[asyncio.Task[Any], tuple["Backoff", str]]
troubles: ContextVar[Troubles] = ContextVar("troubles")
"""Why each of a transport's tasks is trying again. The supervisor sets it, so that the console can show the reason."""


class Backoff:
    """Waits longer after each failure in a row, and logs each reason once."""

    def __init__(self, title: str, sleep: Sleep = asyncio.sleep) -> None:
        self._title, self._sleep = title, sleep
        self._wait_s = FIRST_RETRY_S
        self._reason: str | None = None

    async def insist(
        self,
        attempt: Callable[[], Awaitable[T]],
        passing: type[E] | tuple[type[E], ...],
        why: Callable[[E], tuple[str, float]],
    ) -> T:
        """Try until it works, or raises an error that is not `passing`. `why` gives the arguments for `failed`."""
        while True:
            try:
                result = await attempt()
            except passing as error:
                await self.failed(*why(error))
            else:
                self.worked()
                return result

    async def failed(self, reason: str, after_s: float = 0) -> None:
        """`after_s` is how long the server asked for."""
        if reason != self._reason:
            log.warning("%s. Trying again.", reason)
        self._reason = reason
        if (noted := troubles.get(None)) is not None and (task := asyncio.current_task()):
            if task not in noted:
                task.add_done_callback(lambda done: noted.pop(done, None))
            noted[task] = self, reason
        await self._sleep(max(self._wait_s, after_s))
        self._wait_s = min(2 * self._wait_s, LAST_RETRY_S)

    def connected(self) -> None:
        """The trouble is over, though it is too soon to shorten the wait."""
        noted = troubles.get({})
        for task in [task for task, (backoff, _) in noted.items() if backoff is self]:
            del noted[task]

    def worked(self) -> None:
        self.connected()
        if self._reason:
            log.info("%s works again.", self._title)
        self._wait_s, self._reason = FIRST_RETRY_S, None
