"""How far the bot has read, as it is kept in the inbox. No I/O.

discord/BOT/since          the first start. Nothing before it is read
discord/BOT/SERVER         all that was written in the server up to this id is stored
discord/BOT/SERVER/CHANNEL the same, for a channel or thread that has got further than its server
discord/BOT/dm/CHANNEL     the same for a DM. Discord gives a bot no list of its DMs, so these stay for good
discord/BOT/session        where to resume, and a digest of the API's address
discord/BOT/identified     when the last session began
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

from heedful.transports import Position
from heedful.transports.discord import ids
from heedful.transports.discord.gateway import Session

LEEWAY = 60_000 << 22
"""A minute, in ids. Messages from different channels do not come in quite the order of their ids."""


def prefix(bot: int) -> str:
    return f"discord/{bot}/"


class Progress:
    def __init__(self, bot: int, stored: Mapping[str, str], started_at: float, api_url: str) -> None:
        self._prefix, self._api = prefix(bot), hashlib.sha256(api_url.encode()).hexdigest()[:16]
        known = {name.removeprefix(self._prefix): value for name, value in stored.items()}
        self._changes: dict[str, str | None] = {}
        if "since" not in known:
            known["since"] = self._changes["since"] = str(ids.before(started_at + 0.001))
        self.since = int(known.pop("since"))
        self.identified_at = float(known.pop("identified", 0))
        self.session = None
        # Resuming sends the token, which must not go to a server that the settings no longer name.
        if (session := known.pop("session", "").split())[3:] == [self._api]:
            self.session = Session(session[0], session[1], int(session[2]))
        self._servers: dict[int, int] = {}
        self._channels: defaultdict[int | None, dict[int, int]] = defaultdict(dict)
        for name, value in known.items():
            guild, _, channel = name.partition("/")
            if channel:
                self._channels[None if guild == "dm" else int(guild)][int(channel)] = int(value)
            else:
                self._servers[int(guild)] = int(value)

    @property
    def dms(self) -> list[int]:
        """The ids of the known DMs, the most recently written first."""
        return sorted(self._channels[None], key=self._channels[None].__getitem__, reverse=True)

    def knows(self, guild: int | None, channel: int) -> bool:
        return channel in self._channels[guild]

    def reached(self, guild: int | None, channel: int | None = None) -> int:
        return self._channels[guild].get(channel or 0) or self._servers.get(guild or 0) or self.since

    def reach(self, guild: int | None, channel: int, message: int) -> None:
        if message > self._channels[guild].get(channel, 0):
            self._channels[guild][channel] = message
            self._changes[f"{guild or 'dm'}/{channel}"] = str(message)

    def enter(self, guild: int, joined_at: float, *, just_added: bool) -> None:
        """What was written before the bot joined is not its to answer."""
        if guild in self._servers and not (just_added and ids.before(joined_at) > self._servers[guild]):
            return
        self.leave(guild)
        self._servers[guild] = max(self.since, ids.before(joined_at))
        self._changes[str(guild)] = str(self._servers[guild])

    def leave(self, guild: int) -> None:
        self._servers.pop(guild, None)
        self._changes |= {str(guild): None} | {f"{guild}/{channel}": None for channel in self._channels.pop(guild, ())}

    def reach_everywhere(self, guild: int, message: int) -> None:
        """Move a whole server's position up to a message that came while none of its channels was behind.

        Channel positions that this covers are dropped, or those of old threads would pile up.
        """
        if (reached := message - LEEWAY) > self.reached(guild) + LEEWAY:
            self._servers[guild], self._changes[str(guild)] = reached, str(reached)
            for channel in [channel for channel, last in self._channels[guild].items() if last <= reached]:
                del self._channels[guild][channel]
                self._changes[f"{guild}/{channel}"] = None

    def resume_from(self, session: Session | None) -> None:
        if session and session != self.session:
            self.session = session
            self._changes["session"] = f"{session.id} {session.url} {session.seq} {self._api}"

    def identifying(self, at: float) -> dict[str, str]:
        return {f"{self._prefix}identified": str(at)}

    def take_changes(self) -> list[Position]:
        changes, self._changes = self._changes, {}
        return [Position(self._prefix + name, value) for name, value in changes.items()]
