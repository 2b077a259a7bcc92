"""Asking Discord for what the bot missed. What it may not read, or what is gone, counts as empty."""

import contextlib
from collections.abc import AsyncIterator

import hikari

from heedful.transports.discord import ids, wire
from heedful.transports.discord.api import Api, code_of, is_absent

PAGE = 100


@contextlib.asynccontextmanager
async def _unless_refused(api: Api) -> AsyncIterator[None]:
    try:
        yield
    except hikari.HTTPResponseError as error:
        if is_absent(error):
            await api.rest.fetch_my_user()  # This fails too if the cause is a proxy that cannot reach Discord for now.
        elif not (error.status in (400, 403, 404, 405) and code_of(error)):
            raise


async def page(api: Api, channel: int, after: int) -> list[hikari.Message]:
    """The oldest messages after this one, in order."""
    messages: list[hikari.Message] = []
    async with _unless_refused(api):
        async for message in api.rest.fetch_messages(channel, after=after).limit(PAGE):
            messages.append(message)
    return sorted((message for message in messages if message.id > after), key=lambda message: message.id)


async def channel(api: Api, id: int) -> wire.Channel | None:
    async with _unless_refused(api):
        return _described(await api.rest.fetch_channel(id))
    return None


async def dm(api: Api, id: int) -> int | None:
    """The DM that has this id, or that is with the person who has it."""
    async with _unless_refused(api):
        return int((await api.rest.create_dm_channel(id)).id)
    return id if (found := await channel(api, id)) and found.type == wire.DM else None


async def archived(api: Api, parent: wire.Channel, after: int) -> AsyncIterator[wire.Channel]:
    """The threads that may have been written in after this id, and that the gateway no longer lists."""
    async with _unless_refused(api):
        async for thread in api.rest.fetch_public_archived_threads(parent.id):
            if ids.before(thread.metadata.archive_timestamp.timestamp() + 1) < after:
                break  # They come in that order, the latest first.
            yield _described(thread)
    if parent.type == wire.TEXT:
        async with _unless_refused(api):
            async for private in api.rest.fetch_joined_private_archived_threads(parent.id):
                yield _described(private)


def _described(found: hikari.PartialChannel) -> wire.Channel:
    described = wire.Channel(int(found.id), int(found.type), name=found.name)
    if isinstance(found, hikari.GuildChannel):
        described.guild_id, described.parent_id = found.guild_id, found.parent_id
    if isinstance(found, hikari.GuildThreadChannel):
        described.last_message_id = found.last_message_id
    return described
