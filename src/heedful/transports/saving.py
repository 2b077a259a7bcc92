"""Handing events to the inbox, and what the log may say when that fails. An error can quote a message."""

import asyncio
from collections.abc import Sequence

from heedful.errors import HeedfulError
from heedful.transports import Event, Receive
from heedful.transports.backoff import Backoff, Sleep


async def save(receive: Receive, events: Sequence[Event], title: str, sleep: Sleep = asyncio.sleep) -> None:
    """Pass the events to the inbox, and try again until they are on disk."""
    if events:
        backoff = Backoff(f"Saving from {title}", sleep)
        await backoff.insist(lambda: receive(events), Exception, lambda error: (why_unsaved(title, error), 0))


def why_unsaved(title: str, error: Exception) -> str:
    detail = str(error).partition("\n")[0] if isinstance(error, HeedfulError | OSError) else ""
    return f"Cannot save new messages, so they wait at {title}: {detail or type(error).__name__}"
