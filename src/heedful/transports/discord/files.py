"""Getting a file's content. Discord's links expire, so a stored message names the file by its ids."""

import hikari

from heedful.errors import HeedfulError
from heedful.transports.discord.api import FAILURES, UNKNOWN_MESSAGE, Api, code_of, explain
from heedful.transports.downloads import gathered
from heedful.transports.recent import Recent

LINKS_KEPT = 500


class Files:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._links = Recent[str, str](LINKS_KEPT)

    def ref(self, channel: int, message: int, file: hikari.Attachment) -> str:
        ref = f"discord:{channel}/{message}/{file.id}"
        self._links[ref] = file.url
        return ref

    async def fetch(self, ref: str) -> bytes:
        try:
            channel, message, file = map(int, ref.removeprefix("discord:").split("/"))
        except ValueError:
            raise HeedfulError("that file is not one of Discord's") from None
        try:
            if (link := self._links.get(ref)) and (content := await self._download(link)) is not None:
                return content
            found = await self._api.rest.fetch_message(channel, message)
            for each in [*found.attachments, *(each for it in found.message_snapshots for each in it.attachments)]:
                if each.id == file and (content := await self._download(each.url)) is not None:
                    return content
        except FAILURES as error:
            if code_of(error) != UNKNOWN_MESSAGE:
                raise HeedfulError(f"cannot get the file from Discord: {explain(error)}") from None
        raise HeedfulError("Discord no longer has the file")

    async def _download(self, link: str) -> bytes | None:
        """None if the link no longer works."""
        async with self._api.sessions.to(link).get(link) as response:
            if response.status in (403, 404, 410):
                return None
            response.raise_for_status()
            return await gathered(response.content.iter_any())
