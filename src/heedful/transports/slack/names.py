"""The names of people and channels. Slack's events give only ids."""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

from heedful.transports.recent import Recent
from heedful.transports.slack import ids, wire
from heedful.transports.slack.api import Api, SlackError

KEPT = 20_000
FRESH_S, RETRY_S = 6 * 3600, 60
WAIT_S = 1.5
"""An event is acknowledged within three seconds, with a name or without."""


class Name(NamedTuple):
    shown: str = ""
    username: str = ""
    private: bool = False


class Names:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known = Recent[str, tuple[Name, float]](KEPT)

    def __getitem__(self, own: str) -> Name:
        return self._known.get(own, (Name(), 0))[0]

    def note(self, conversation: wire.Conversation) -> None:
        name = conversation.name or ""
        if conversation.is_mpim:
            people = name.removeprefix("mpdm-").rpartition("-")[0].split("--")
            self._keep(conversation.id, Name(f"Group DM: {', '.join(people)}", private=True), FRESH_S)
        else:
            self._keep(conversation.id, Name(name and f"#{name}", private=bool(conversation.is_private)), FRESH_S)

    async def learn(self, wanted: Iterable[str]) -> None:
        now = time.monotonic()
        if stale := [own for own in wanted if own[0] in "CGUW" and self._known.get(own, ("", 0))[1] <= now]:
            await asyncio.gather(*map(self._look_up, stale))

    async def _look_up(self, own: str) -> None:
        try:
            if ids.is_person(own):
                for user in wire.each([(await self._api.call("users.info", WAIT_S, user=own)).get("user")], wire.User):
                    profile = user.profile or wire.Profile()
                    shown = profile.display_name or profile.real_name or user.real_name or user.name
                    self._keep(own, Name(shown or "", user.name or ""), FRESH_S)
            else:
                answer = await self._api.call("conversations.info", WAIT_S, channel=own)
                for conversation in wire.each([answer.get("channel")], wire.Conversation):
                    self.note(conversation)
        except SlackError:
            self._keep(own, self[own], RETRY_S)

    def _keep(self, own: str, name: Name, for_s: float) -> None:
        self._known[own] = name, time.monotonic() + for_s
