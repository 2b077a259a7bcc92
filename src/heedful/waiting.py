"""Waiting for an event, or for a database to come back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from heedful.errors import Unavailable
from heedful.focus.queue import back_off_s

log = logging.getLogger(__name__)

T = TypeVar("T")


async def insist(attempt: Callable[[], Awaitable[T]], stirred: Callable[[], asyncio.Event] = asyncio.Event) -> T:
    """Wait out any outage. Only for what is safe to do twice: a lost commit may have landed."""
    failures = 0
    while True:
        event = stirred()
        try:
            return await attempt()
        except Unavailable as error:
            failures += 1
            await outwait(error, failures, event)


async def outwait(error: Unavailable, failures: int, until: asyncio.Event | None = None) -> None:
    if failures == 1:
        log.warning("%s; trying again", error)
    await wait(until or asyncio.Event(), min(back_off_s(failures) / 4, 5))


async def wait(event: asyncio.Event, timeout_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()


async def seen_through(work: Awaitable[T], grace_s: float = 3) -> T:
    """Await the work. If the caller is cancelled meanwhile, the work still gets `grace_s` to finish."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, grace_s)
        raise
