"""Files in and out. A message can name any address as a file's, so the token goes only where files are kept."""

import asyncio
import json
import re
from urllib.parse import urljoin, urlsplit

from heedful.chat.attachments import attachment
from heedful.chat.messages import Attachment, File
from heedful.errors import HeedfulError
from heedful.transports.downloads import gathered
from heedful.transports.slack import wire
from heedful.transports.slack.api import Api, SlackError, unreached
from heedful.transports.slack.ids import Place
from heedful.transports.slack.manifest import lacks

TRANSFER_S = 120
REDIRECTS = 3
_FILE_HOST = re.compile(r"https://files(-origin)?\.slack(-gov)?\.com/")


def described(file: wire.File) -> Attachment:
    name = file.name or file.title
    if file.mode in ("tombstone", "hidden_by_limit"):
        return Attachment("a file that Slack no longer shows")
    if file.mode == "external":
        return Attachment(f"a link to the file {name}: {file.url_private}")
    return attachment(
        name,
        file.mimetype,
        file.size,
        file.url_private_download or file.url_private or file.id,
        duration_s=None if file.duration_ms is None else file.duration_ms / 1000,
        voice=file.subtype == "slack_audio",
    )


async def info(api: Api, file_id: str, timeout_s: float = 30) -> wire.File:
    found = wire.each([(await api.call("files.info", timeout_s, file=file_id)).get("file")], wire.File)
    return found[0] if found else wire.File(file_id)


async def download(api: Api, ref: str) -> bytes:
    try:
        async with asyncio.timeout(TRANSFER_S):
            return await _download(api, ref if "/" in ref else (await info(api, ref)).url_private or "")
    except Exception as error:
        reason = unreached(error)
    raise HeedfulError(f"cannot get the file from Slack: {reason}")


async def _download(api: Api, url: str) -> bytes:
    if not _may_see_token(api, url):
        raise HeedfulError("it is kept somewhere else")
    headers = {"Authorization": f"Bearer {api.bot_token}"}
    for _ in range(REDIRECTS):
        async with api.sessions.to(url).get(url, headers=headers, allow_redirects=False) as response:
            if response.status == 200:
                return await gathered(response.content.iter_any())
            if "Location" not in response.headers:
                break
            if not _may_see_token(api, url := urljoin(url, response.headers["Location"])):
                break  # Without the right to a file, Slack sends the bot to its sign-in page.
    raise HeedfulError(lacks(["files:read"]) if "files:read" in api.missing_scopes else f"HTTP {response.status}")


def _may_see_token(api: Api, url: str) -> bool:
    own = urlsplit(api.url)
    return bool(_FILE_HOST.match(url)) or (
        own.netloc != "slack.com" and url.startswith(f"{own.scheme}://{own.netloc}/")
    )


async def upload(api: Api, file: File) -> str:
    """Upload a file and return its id. Nobody sees the file until it is shared."""
    slot = await api.call("files.getUploadURLExternal", filename=file.name, length=len(file.data))
    try:
        async with asyncio.timeout(TRANSFER_S):
            async with api.sessions.to(slot["upload_url"]).post(slot["upload_url"], data=file.data) as response:
                if response.ok:
                    return str(slot["file_id"])
                reason = f"the upload failed (HTTP {response.status})"
    except Exception as error:
        reason = unreached(error)
    raise SlackError(reason)


async def share(api: Api, file_id: str, name: str, place: Place) -> None:
    files = json.dumps([{"id": file_id, "title": name}])
    await api.call("files.completeUploadExternal", files=files, channel_id=place.channel, thread_ts=place.thread)
