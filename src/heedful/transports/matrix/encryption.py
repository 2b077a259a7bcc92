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
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from msgspec.structs import replace
from nio import KeysClaimResponse, KeysQueryResponse, KeysUploadResponse, OlmEvent, ToDeviceEvent
from nio.crypto import Olm, OlmDevice

from heedful.errors import HeedfulError, Unavailable
from heedful.transports import Positions, SendRefused
from heedful.transports.matrix.api import Api, MatrixError, path
from heedful.transports.matrix.keys import KeyStore, key_name
from heedful.transports.matrix.wire import ENCRYPTED, Me, RoomEvent, Sync, number_at, text_at
from heedful.transports.wire import dig

log = logging.getLogger(__name__)
# Its warnings quote the events that it cannot read.
logging.getLogger("nio.crypto").setLevel(logging.CRITICAL)
logging.getLogger("nio.events").setLevel(logging.CRITICAL)

MEGOLM, ONE_TIME = "m.megolm.v1.aes-sha2", "signed_curve25519"
CLAIM_AGAIN_S = 600
"""For a device that had no one-time key left, or whose server was down."""
MEND_AGAIN_S = 3600
NEW_TOKEN = "The bot needs a device of its own: get a new token with `heedful init`"


def key_for(room: str, event: RoomEvent) -> str:
    return key_name(room, event.sender, text_at(event.content, "session_id"))


async def published_keys(api: Api, me: Me) -> dict[str, Any]:
    return await api.post("keys/query", {"device_keys": {me.user_id: [me.device_id]}})


class Encryption:
    def __init__(self, api: Api, positions: Positions, me: Me, clock: Callable[[], float]) -> None:
        self._api, self._me, self._clock = api, me, clock
        self._store = KeyStore(positions, me, api.token, clock)
        self._olm: Olm = None
        self._saving, self._sharing = asyncio.Lock(), asyncio.Lock()
        self._current: set[str] = set()  # Those whose devices are known.
        self._claimed: dict[str, float] = {}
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
        """Another host may have used the keys since this one did."""
        async with self._sharing, self._saving:
            await self._store.secrets.load()
            self._olm = Olm(self._me.user_id, self._me.device_id, self._store)
            self._current.clear()
            self._audiences.clear()

    async def save(self) -> None:
        async with self._saving:
            await self._store.save()

    async def publish(self, on_server: int | None = None) -> None:
        """Others need one of the device's one-time keys to start a session with it."""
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
        self._current.difference_update(sync.device_lists.changed, sync.device_lists.left)
        for raw in sync.to_device.events:
            with _untrusted():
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
        await self._look_up({user for user, _ in broken})
        found = (olm.device_store.device_from_sender_key(user, key) for user, key in broken)
        olm.wedged_devices = [device for device in found if device]  # nio greets each over its new session.
        await self._claim(list(olm.wedged_devices))
        self._mended |= dict.fromkeys(broken, now)
        await self.save()
        while olm.outgoing_to_device_messages:
            await self._to_devices(olm.outgoing_to_device_messages.pop().as_dict())

    def has(self, key: str) -> bool:
        return key in self._store.secrets.all

    def decrypt(self, room: str, event: RoomEvent) -> RoomEvent | None:
        if not (key := self._store.room_key(key_for(room, event))):
            return None
        with _untrusted():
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
            failures = await self._look_up(set(members) - self._current)
            devices = [device for user in members for device in olm.device_store.active_user_devices(user)]
            failures |= await self._claim([each for each in devices if not olm.session_store.get(each.curve25519)])
            reached = [device for device in devices if olm.session_store.get(device.curve25519)]
            if failures and all(device.user_id == self._me.user_id for device in reached):
                self._claimed.clear()
                raise MatrixError("the server of the room's other members cannot be reached for their keys")
            audience = {(device.user_id, device.curve25519) for device in reached}
            if self._audiences.get(room) != audience or olm.should_share_group_session(room):
                await self._share(room, members, rotation)
                self._audiences[room] = audience
            inner = {name: value for name, value in content.items() if name != "m.relates_to"}
            sealed: dict[str, Any] = olm.group_encrypt(room, {"type": kind, "content": inner})
            return sealed | {name: content[name] for name in content.keys() - inner.keys()}

    async def _share(self, room: str, members: Collection[str], rotation: Mapping[str, Any]) -> None:
        """A new room key, so that nobody who has left reads on, and nobody who has come reads back."""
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

    async def _look_up(self, users: Collection[str]) -> bool:
        """Look up these users' devices. Returns whether some server could not be asked."""
        if not users:
            return False
        # Marked first, so that a change which a sync reports meanwhile is not overlooked.
        self._current.update(users)
        found: dict[str, Any] = {}
        try:
            answer = await self._api.post(
                "keys/query", {"device_keys": {user: [] for user in users}, "timeout": 10_000}
            )
            found = answer.get("device_keys") or {}
        finally:
            self._current.difference_update(user for user in users if user not in found)
        for user, devices in found.items():
            known = self._olm.device_store[user]
            known.clear()
            for device_id, device in devices.items():
                # One at a time, since nio gives up at the first that is malformed. It takes the others for deleted.
                with _untrusted():
                    self._olm.handle_response(KeysQueryResponse({user: {device_id: device}}, {}))
            for device in known.values():
                device.deleted = False
        return bool(answer.get("failures"))

    async def _claim(self, devices: Iterable[OlmDevice]) -> bool:
        now = self._clock()
        self._claimed = {key: at for key, at in self._claimed.items() if at > now - CLAIM_AGAIN_S}
        if not (devices := [device for device in devices if device.curve25519 not in self._claimed]):
            return False
        wanted: dict[str, dict[str, str]] = {}
        for device in devices:
            wanted.setdefault(device.user_id, {})[device.id] = ONE_TIME
        answer = await self._api.post("keys/claim", {"one_time_keys": wanted, "timeout": 10_000})
        for device in devices:
            if key := dig(answer, "one_time_keys", device.user_id, device.id):
                with _untrusted():
                    self._olm.handle_response(KeysClaimResponse({device.user_id: {device.id: key}}, {}))
            if not self._olm.session_store.get(device.curve25519):
                self._claimed[device.curve25519] = now
        return bool(answer.get("failures"))


@contextmanager
def _untrusted() -> Iterator[None]:
    """What another device wrote can fail in any way, and must hold up nothing else."""
    try:
        yield
    except Exception as error:
        log.debug("Matrix: ignored keys or ciphertext that could not be used (%s)", type(error).__name__)
