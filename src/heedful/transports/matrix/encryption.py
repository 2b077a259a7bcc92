"""End-to-end encryption, on nio's Olm machine.

A room's messages are encrypted with a room key, which the sender passes to each device over an Olm session. The server
deletes such a message once a sync names a later token, and a session breaks if it is wound back. So one rule holds
throughout: whatever changed the keys is committed before the server hears of it, by a sync, an upload or a send.
After a crash the server may offer a key again. It no longer opens, and need not, since it was stored.
"""

import asyncio
import json
import logging
import secrets
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from msgspec.structs import replace
from nio import KeysUploadResponse, OlmEvent, ToDeviceEvent
from nio.crypto import Olm

from heedful.errors import HeedfulError, Unavailable
from heedful.transports import Positions, SendRefused
from heedful.transports.matrix.api import Api, MatrixError, path
from heedful.transports.matrix.devices import Devices, untrusted
from heedful.transports.matrix.keys import KeyStore, key_name
from heedful.transports.matrix.wire import ENCRYPTED, Me, RoomEvent, Sync, number_at, text_at
from heedful.transports.wire import dig

log = logging.getLogger(__name__)
# Its warnings quote the events that it cannot read.
logging.getLogger("nio.crypto").setLevel(logging.CRITICAL)
logging.getLogger("nio.events").setLevel(logging.CRITICAL)

MEGOLM = "m.megolm.v1.aes-sha2"
MEND_AGAIN_S = 3600
NEW_TOKEN = "The bot needs a device of its own: get a new token with `heedful init`"


def key_for(room: str, event: RoomEvent) -> str:
    return key_name(room, event.sender, text_at(event.content, "session_id"))


async def published_keys(api: Api, me: Me) -> dict[str, Any]:
    return await api.post("keys/query", {"device_keys": {me.user_id: [me.device_id]}})


class Encryption:
    _devices: Devices

    def __init__(self, api: Api, positions: Positions, me: Me, clock: Callable[[], float]) -> None:
        self._api, self._me, self._clock = api, me, clock
        self._store = KeyStore(positions, me, api.token, clock)
        self._olm: Olm = None
        self._saving, self._sharing = asyncio.Lock(), asyncio.Lock()
        self._audiences: dict[str, set[tuple[str, str]]] = {}
        self._broken: set[tuple[str, str]] = set()
        self._mended: dict[tuple[str, str], float] = {}
        self._needs_mending = asyncio.Event()
        self.works = True
        """False if the server keeps no keys. Rooms in clear go on all the same."""

    async def check_device(self) -> None:
        """Check, without changing anything, that no other program uses this device.

        Each would take keys that the other needs.
        """
        me = self._me
        try:
            device = dig(await published_keys(self._api, me), "device_keys", me.user_id, me.device_id)
        except MatrixError as error:
            if not error.absent:
                raise
            self._do_without(error)
            return
        if not me.device_id:
            raise HeedfulError(f"MATRIX_ACCESS_TOKEN belongs to no device. {NEW_TOKEN}")
        await self._store.secrets.load()
        try:
            account = self._store.load_account()
        except ValueError:
            raise HeedfulError(
                f"The keys of Matrix device {me.device_id} need its earlier token. {NEW_TOKEN}"
            ) from None
        if device and dig(device, "keys", f"ed25519:{me.device_id}") != (account and account.identity_keys["ed25519"]):
            raise HeedfulError(
                f"MATRIX_ACCESS_TOKEN belongs to device {me.device_id}, whose keys another program or another "
                f"database holds. {NEW_TOKEN}"
            )

    def _do_without(self, error: MatrixError) -> None:
        self.works = False
        log.warning("The Matrix server keeps no keys (%s), so the bot cannot read or write in encrypted rooms.", error)

    async def load(self) -> None:
        """Read the keys afresh, since another host may have used them."""
        async with self._sharing, self._saving:
            await self._store.secrets.load()
            self._olm = Olm(self._me.user_id, self._me.device_id, self._store)
            self._devices = Devices(self._api, self._olm, self._clock)
            self._audiences.clear()

    async def save(self) -> None:
        async with self._saving:
            await self._store.save()

    async def publish(self, on_server: int | None = None) -> None:
        """Upload the device's keys if too few are left. Others need a one-time key to start a session with it."""
        self._olm.uploaded_key_count = on_server
        if not (self.works and self._olm.should_upload_keys):
            return
        async with self._sharing:
            if not self._olm.should_upload_keys:
                return
            keys = self._olm.share_keys()
            self._olm.save_account()
            await self.save()
            try:
                await self._api.post("keys/upload", keys)
            except MatrixError as error:
                if error.absent:
                    self._do_without(error)
                    return
                # After a restore from a backup, these keys' numbers may be taken. The next ones will not be.
                if not (error.status == 400 and self._olm.account.shared):
                    raise
            self._olm.handle_response(KeysUploadResponse(0, self._olm.account.max_one_time_keys))
            await self.save()

    async def take(self, sync: Sync) -> None:
        """When this returns, the sync's keys are on disk."""
        self._devices.current.difference_update(sync.device_lists.changed, sync.device_lists.left)
        for raw in sync.to_device.events:
            with untrusted():
                self._take(raw)
        await self.save()
        if self._broken:
            self._needs_mending.set()

    def _take(self, raw: dict[str, Any]) -> None:
        if raw["type"] != ENCRYPTED or not isinstance(event := ToDeviceEvent.parse_event(raw), OlmEvent):
            return
        opened = None
        try:
            opened = self._olm.handle_to_device_event(event)
        finally:
            self._olm.save_account()  # nio saves it before a one-time key is used up, and not after.
            if not opened:
                self._broken.add((event.sender, event.sender_key))
            self._store.keep_room_keys(event.sender)

    async def mend(self) -> None:
        """Until cancelled, start a new session with each device whose old one no longer opens."""
        while True:
            await self._needs_mending.wait()
            self._needs_mending.clear()
            async with self._sharing:
                with suppress(MatrixError, Unavailable):  # The next key that fails to open brings it back here.
                    await self._mend()
                self._olm.wedged_devices.clear()

    async def _mend(self) -> None:
        olm, now = self._olm, self._clock()
        self._mended = {device: at for device, at in self._mended.items() if at > now - MEND_AGAIN_S}
        broken, self._broken = self._broken - self._mended.keys(), set()
        await self._devices.look_up({user for user, _ in broken})
        found = (olm.device_store.device_from_sender_key(user, key) for user, key in broken)
        olm.wedged_devices = [device for device in found if device]  # nio greets each over its new session.
        await self._devices.claim(list(olm.wedged_devices))
        self._mended |= dict.fromkeys(broken, now)
        await self.save()
        while olm.outgoing_to_device_messages:
            await self._to_devices(olm.outgoing_to_device_messages.pop().as_dict())

    def has(self, key: str) -> bool:
        return key in self._store.secrets.all

    def decrypt(self, room: str, event: RoomEvent) -> RoomEvent | None:
        if not (key := self._store.room_key(key_for(room, event))):
            return None
        with untrusted():
            clear = json.loads(key.decrypt(event.content["ciphertext"])[0])
            if clear["room_id"] == room and isinstance(clear["type"], str):
                # Only a relation in the outer event counts, since that is the one that others see.
                return replace(
                    event,
                    type=clear["type"],
                    content=clear["content"] | {"m.relates_to": event.content.get("m.relates_to")},
                )
        return None

    async def encrypt(
        self, room: str, members: Collection[str], rotation: Mapping[str, Any], kind: str, content: Mapping[str, Any]
    ) -> dict[str, Any]:
        """For the devices that these members have now. `rotation` is the content of the room's `m.room.encryption`."""
        if not self.works:
            raise SendRefused("the room is encrypted, and the server keeps no keys")
        async with self._sharing:
            olm = self._olm
            reached, failures = await self._devices.reach(members)
            if failures and all(device.user_id == self._me.user_id for device in reached):
                self._devices.ask_again_soon()
                raise MatrixError("the server of the room's other members cannot be reached for their keys")
            audience = {(device.user_id, device.curve25519) for device in reached}
            if self._audiences.get(room) != audience or olm.should_share_group_session(room):
                await self._share(room, members, rotation)
                self._audiences[room] = audience
            inner = {name: value for name, value in content.items() if name != "m.relates_to"}
            sealed: dict[str, Any] = olm.group_encrypt(room, {"type": kind, "content": inner})
            return sealed | {name: content[name] for name in content.keys() - inner.keys()}

    async def _share(self, room: str, members: Collection[str], rotation: Mapping[str, Any]) -> None:
        """Send a new room key, so that those who left cannot read later messages, nor newcomers earlier ones."""
        self._olm.create_outbound_group_session(room)
        self._store.keep_room_keys(self._me.user_id)
        batches = [batch for _, batch in self._olm.share_group_session_parallel(room, list(members))]
        await self.save()
        for batch in batches:
            await self._to_devices(batch)
        key = self._olm.outbound_group_sessions[room]
        key.max_messages = min(key.max_messages, number_at(rotation, "rotation_period_msgs") or key.max_messages)
        if period_ms := number_at(rotation, "rotation_period_ms"):
            key.max_age = min(key.max_age, timedelta(milliseconds=max(3_600_000, period_ms)))
        key.mark_as_shared()

    async def _to_devices(self, messages: Mapping[str, Any]) -> None:
        await self._api.put(path("sendToDevice", ENCRYPTED, secrets.token_hex(12)), messages)
