"""Files, in and out. In an encrypted room the server holds only their ciphertext, and the message holds the key."""

import asyncio
import re
from typing import Any

import msgspec
from nio.crypto import decrypt_attachment, encrypt_attachment
from nio.exceptions import EncryptionError

from heedful.chat import attachments
from heedful.chat.messages import Attachment, File
from heedful.errors import HeedfulError
from heedful.transports.matrix.api import Api, MatrixError
from heedful.transports.matrix.rooms import short
from heedful.transports.matrix.wire import number_at, text_at
from heedful.transports.wire import dig

FILES = ("m.image", "m.file", "m.audio", "m.video")

_MXC = re.compile(r"mxc://([A-Za-z0-9.:\[\]-]{1,255})/([A-Za-z0-9_-]{1,255})")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_BYTES = "application/octet-stream"


class _Ref(msgspec.Struct, omit_defaults=True):
    url: str
    key: str = ""
    iv: str = ""
    sha256: str = ""


def attachment(content: dict[str, Any]) -> Attachment:
    name = short(text_at(content, "filename") or text_at(content, "body"))
    sealed = content.get("file")
    secrets = (short(text_at(sealed, *where)) for where in (("key", "k"), ("iv",), ("hashes", "sha256")))
    ref = _Ref(text_at(sealed, "url") or text_at(content, "url"), *secrets)
    if not _MXC.fullmatch(ref.url):
        return Attachment(f"file, {name} (not opened: it is not on a Matrix server)")
    duration_ms = number_at(content, "info", "duration")
    return attachments.attachment(
        name,
        short(text_at(content, "info", "mimetype")),
        number_at(content, "info", "size"),
        msgspec.json.encode(ref).decode(),
        duration_s=None if duration_ms is None else duration_ms / 1000,
        voice=dig(content, "org.matrix.msc3245.voice") is not None or dig(content, "m.voice") is not None,
    )


async def fetch(api: Api, written: str) -> bytes:
    try:
        ref = msgspec.json.decode(written, type=_Ref)
    except msgspec.DecodeError:
        ref = _Ref("")
    if not (found := _MXC.fullmatch(ref.url)):
        raise HeedfulError("the file is not on a Matrix server")
    try:
        data = await api.download(found[1], found[2])
    except MatrixError as error:
        raise HeedfulError(f"cannot get the file from Matrix: {error}") from None
    try:
        return await asyncio.to_thread(decrypt_attachment, data, ref.key, ref.sha256, ref.iv) if ref.key else data
    except (EncryptionError, ValueError):
        raise HeedfulError("the file could not be decrypted") from None


async def upload(api: Api, file: File, *, encrypted: bool) -> dict[str, Any]:
    """Gives the fields that a message needs to show it, but for its `body`."""
    media_type = found[0] if (found := _MEDIA_TYPE.match(file.media_type)) else _BYTES
    msgtype = f"m.{media_type.partition('/')[0]}"
    content = {
        "msgtype": msgtype if msgtype in FILES else "m.file",
        "info": {"mimetype": media_type, "size": len(file.data)},
    }
    if not encrypted:
        return content | {"url": await api.upload(file.data, media_type)}
    data, keys = await asyncio.to_thread(encrypt_attachment, file.data)
    return content | {"file": keys | {"url": await api.upload(data, _BYTES)}}
