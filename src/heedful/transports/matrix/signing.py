"""Cross-signing the bot's device, since some clients pass their keys only to a device that its account has signed.

The account's signing keys are derived from the access token, so there is nothing more to store or to lose.
"""

import base64
import hmac
import json
from typing import Any

from Crypto.Signature import eddsa

from heedful.transports.matrix.api import Api
from heedful.transports.matrix.encryption import published_keys
from heedful.transports.matrix.wire import Me
from heedful.transports.wire import dig


class _Key:
    def __init__(self, user: str, token: str, usage: str) -> None:
        self._user = user
        self._key = eddsa.import_private_key(hmac.digest(token.encode(), f"heedful {usage}".encode(), "sha256"))
        public = _base64(self._key.public_key().export_key(format="raw"))
        self.id = f"ed25519:{public}"
        self.published = {"user_id": user, "usage": [usage], "keys": {self.id: public}}

    def signed(self, thing: dict[str, Any]) -> dict[str, Any]:
        bare = {name: value for name, value in thing.items() if name not in ("signatures", "unsigned")}
        canonical = json.dumps(bare, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        signature = eddsa.new(self._key, "rfc8032").sign(canonical.encode())
        return bare | {"signatures": {self._user: {self.id: _base64(signature)}}}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


async def set_identity(api: Api, me: Me, auth: dict[str, Any] | None = None) -> None:
    """Publish the account's signing identity. To replace an existing one, the server wants the password as `auth`."""
    master, devices = (_Key(me.user_id, api.token, usage) for usage in ("master", "self_signing"))
    keys = {"master_key": master.published, "self_signing_key": master.signed(devices.published)}
    await api.post("keys/device_signing/upload", keys | ({"auth": auth} if auth else {}))


async def sign_device(api: Api, me: Me) -> bool:
    """False if the account's identity was made elsewhere, and has not signed this device."""
    found = await published_keys(api, me)
    device = dig(found, "device_keys", me.user_id, me.device_id) or {}
    signers = set(dig(found, "self_signing_keys", me.user_id, "keys") or ())
    if not signers.isdisjoint(dig(device, "signatures", me.user_id) or ()):
        return True
    key = _Key(me.user_id, api.token, "self_signing")
    if not dig(found, "master_keys", me.user_id):
        await set_identity(api, me)
    elif key.id not in signers:
        return False
    answer = await api.post("keys/signatures/upload", {me.user_id: {me.device_id: key.signed(device)}})
    return not answer.get("failures")
