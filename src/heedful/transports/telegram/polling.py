"""Long polling that loses nothing.

Telegram forgets an update once a poll names a higher offset. So an offset is named only after `receive` has returned,
and a crash at any other point gets the same updates again.

An offset is also a hazard. Update ids can start again lower, and an old offset would then swallow every new message.
So none is stored, and each is used once, in a poll that returns at once. The poll that waits names no offset.
"""

import asyncio
import contextlib
import time
from typing import Any

from telegram.error import Conflict, InvalidToken, NetworkError, TelegramError

from heedful.transports import Receive
from heedful.transports.backoff import FIRST_RETRY_S, Backoff, Sleep
from heedful.transports.saving import why_unsaved
from heedful.transports.telegram.api import Api, after_s, explain
from heedful.transports.telegram.updates import KINDS, Reader
from heedful.transports.wire import dig

PAGE = 100
WAIT_S = 30
MIN_POLL_S = 0.2
GIVE_WAY_S = 0.005
"""The poll that confirms a lone update waits this long, so that the update's turn starts first."""
ALBUM_SIZE, ALBUM_GAP_S, ALBUM_WAITS = 10, 0.5, 6


class Poller:
    def __init__(self, api: Api, reader: Reader, sleep: Sleep) -> None:
        self._api = api
        self._reader = reader
        self._sleep = sleep

    async def run(self, receive: Receive) -> None:
        backoff = Backoff("Telegram", self._sleep)
        offset, wait_s = None, WAIT_S
        while True:
            try:
                offset, wait_s = await self._step(receive, offset, wait_s), WAIT_S
            except Exception as error:
                offset, wait_s = None, 1  # A short poll soon shows that it works again.
                await backoff.failed(_reason(error), after_s(error))
            else:
                backoff.worked()

    async def _step(self, receive: Receive, offset: int | None, wait_s: int) -> int | None:
        """Confirm the updates below `offset`, pass on the next ones, and return the offset that would confirm them."""
        started = time.monotonic()
        updates = await self._poll(offset, wait_s if offset is None else 0)
        if not updates:
            # Some simple servers answer at once however long they are asked to wait.
            if offset is None and time.monotonic() - started < MIN_POLL_S:
                await self._sleep(MIN_POLL_S)
            return None
        updates = await self._with_whole_albums(updates)
        if events := self._reader.read(updates):
            await receive(events)
        if len(updates) == 1:
            await asyncio.sleep(GIVE_WAY_S)
        if queries := [query for update in updates if (query := dig(update, "callback_query", "id"))]:
            await asyncio.gather(*map(self._stop_spinner, queries))
        ids = [id for update in updates if isinstance(id := dig(update, "update_id"), int)]
        if not ids or max(ids) + 1 == offset:
            await self._sleep(FIRST_RETRY_S)  # The server cannot or will not forget these, and will answer at once.
        return max(ids) + 1 if ids else None

    async def _poll(self, offset: int | None, wait_s: int) -> list[Any]:
        updates = await self._api.call(
            "getUpdates", wait_s + 15, offset=offset, limit=PAGE, timeout=wait_s, allowed_updates=KINDS
        )
        if not isinstance(updates, list):
            raise NetworkError("the answer is not a list of updates")
        return updates

    async def _with_whole_albums(self, updates: list[Any]) -> list[Any]:
        """An album has no end marker. Look again, confirming nothing, until it stops growing or the wait is over."""
        pieces = 0
        for _ in range(ALBUM_WAITS):
            albums = _albums(updates)
            before, pieces = pieces, len(albums) - albums.count(None)
            if len(updates) >= PAGE or pieces == before:
                break
            await self._sleep(ALBUM_GAP_S)
            updates += [update for update in await self._poll(None, 0) if update not in updates]
        if len(updates) < PAGE:
            return updates
        # The page may end inside an album, so leave the last ones for the next page.
        albums = _albums(updates)
        starts = [albums.index(album) for album in albums[-ALBUM_SIZE:] if album]
        return updates[: min(starts, default=0) or None]

    async def _stop_spinner(self, query: str) -> None:
        with contextlib.suppress(TelegramError):
            await self._api.call("answerCallbackQuery", 3, callback_query_id=query)


def _albums(updates: list[Any]) -> list[Any]:
    return [dig(update, "message", "media_group_id") for update in updates]


def _reason(error: Exception) -> str:
    if isinstance(error, Conflict) and "webhook" in error.message.lower():
        return "This bot has a webhook, which gets its messages instead: remove it with the Bot API's deleteWebhook"
    if isinstance(error, Conflict):
        return "Another program is polling with this bot's token, and takes some of its messages: stop one of the two"
    if isinstance(error, InvalidToken):
        return "Telegram no longer accepts the token: get a new one from @BotFather, and restart"
    if isinstance(error, TelegramError):
        return f"Cannot get messages from Telegram: {explain(error)}"
    return why_unsaved("Telegram", error)
