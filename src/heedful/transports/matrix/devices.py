"""Other people's devices, and an Olm session with each. Room keys travel over those sessions."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from nio import KeysClaimResponse, KeysQueryResponse
from nio.crypto import Olm, OlmDevice

from heedful.transports.matrix.api import Api
from heedful.transports.wire import dig

log = logging.getLogger(__name__)

ONE_TIME = "signed_curve25519"
CLAIM_AGAIN_S = 600
"""A device that had no one-time key left, or whose server was down, is not asked again for this long."""


class Devices:
    def __init__(self, api: Api, olm: Olm, clock: Callable[[], float]) -> None:
        self._api, self._olm, self._clock = api, olm, clock
        self.current: set[str] = set()
        """The users whose devices are known."""
        self._claimed: dict[str, float] = {}

    async def reach(self, users: Collection[str]) -> tuple[list[OlmDevice], bool]:
        """These users' devices that have a session or can be given one, and whether some server could not be asked."""
        failures = await self.look_up(set(users) - self.current)
        devices = [device for user in users for device in self._olm.device_store.active_user_devices(user)]
        failures |= await self.claim([device for device in devices if not self._has_session(device)])
        return list(filter(self._has_session, devices)), failures

    def ask_again_soon(self) -> None:
        self._claimed.clear()

    def _has_session(self, device: OlmDevice) -> bool:
        return bool(self._olm.session_store.get(device.curve25519))

    async def look_up(self, users: Collection[str]) -> bool:
        """Look up these users' devices. Returns whether some server could not be asked."""
        if not users:
            return False
        # Marked first, so that a change which a sync reports meanwhile is not overlooked.
        self.current.update(users)
        found: dict[str, Any] = {}
        try:
            answer = await self._api.post(
                "keys/query", {"device_keys": {user: [] for user in users}, "timeout": 10_000}
            )
            found = answer.get("device_keys") or {}
        finally:
            self.current.difference_update(user for user in users if user not in found)
        for user, devices in found.items():
            known = self._olm.device_store[user]
            known.clear()
            for device_id, device in devices.items():
                # nio gives up at the first malformed device, so it gets one at a time. It then marks the rest deleted.
                with untrusted():
                    self._olm.handle_response(KeysQueryResponse({user: {device_id: device}}, {}))
            for device in known.values():
                device.deleted = False
        return bool(answer.get("failures"))

    async def claim(self, devices: Iterable[OlmDevice]) -> bool:
        """Start a new session with each device. Returns whether some server could not be asked."""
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
                with untrusted():
                    self._olm.handle_response(KeysClaimResponse({device.user_id: {device.id: key}}, {}))
            if not self._has_session(device):
                self._claimed[device.curve25519] = now
        return bool(answer.get("failures"))


@contextmanager
def untrusted() -> Iterator[None]:
    """What another device wrote can fail in any way, and must hold up nothing else."""
    try:
        yield
    except Exception as error:
        log.debug("Matrix: ignored keys or ciphertext that could not be used (%s)", type(error).__name__)
