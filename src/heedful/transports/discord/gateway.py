"""The connection to Discord's gateway.

Discord keeps a session's events for a few minutes after its socket closes. So a start first resumes the session that
the last run left, which alone can tell of edits, deletions and first DMs from the time between. Then it begins a new
one, since only that lists the servers and channels.

hikari's own client cannot resume a stored session, wait before each identify, or go through a SOCKS proxy.
"""

import asyncio
import contextlib
import logging
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple

import aiohttp
from hikari import Intents

from heedful.threads.text import span
from heedful.transports.backoff import Backoff, Sleep
from heedful.transports.discord import identifies
from heedful.transports.discord.api import BAD_TOKEN, Api, after_s, explain
from heedful.transports.discord.frames import HELLO, Closed, Socket

log = logging.getLogger(__name__)

DISPATCH, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION = 0, 2, 6, 7, 9
INTENTS = (
    Intents.GUILDS
    | Intents.GUILD_MESSAGES
    | Intents.GUILD_MESSAGE_REACTIONS
    | Intents.DM_MESSAGES
    | Intents.DM_MESSAGE_REACTIONS
)
NO_CONTENT = (
    "Discord hides the text of all but DMs and mentions from the bot: switch on Message Content Intent, "
    "on your application's Bot page at https://discord.com/developers/applications, and restart heedful."
)
HANDSHAKE_S, REPLAY_S, STEADY_S, ASK_AGAIN_S = 30, 10, 30, 600
RESUMES = 3
MAX_FRAME_BYTES = 64 * 2**20

_KEEP_SESSION = 4000
"""Closing with 1000 or 1001 would end the session."""
_SESSION_OVER = (4003, 4007, 4009)
_INTENT_REFUSED = 4014
_REFUSALS = {
    4004: BAD_TOKEN,
    4011: "The bot is in more servers than one connection to Discord can hold, and heedful makes only one",
    **{code: f"Discord's gateway refuses the bot (code {code})" for code in (4010, 4012, 4013, _INTENT_REFUSED)},
}


class Session(NamedTuple):
    id: str
    url: str
    seq: int


class Dispatch(NamedTuple):
    name: str
    data: Any
    session: Session | None
    """Where to resume, once this is stored."""


class Gateway:
    def __init__(
        self,
        api: Api,
        put: Callable[[Dispatch], Awaitable[None]],
        identifying: Callable[[float], Awaitable[None]],
        sleep: Sleep,
    ) -> None:
        """`identifying` stores the time of an identify before it is made."""
        self._api, self._put, self._identifying, self._sleep = api, put, identifying, sleep
        self._intents = INTENTS | Intents.MESSAGE_CONTENT
        self._session: Session | None = None
        self._identified_at, self._resumes, self._warned = 0.0, 0, False

    async def run(self, stored: Session | None, identified_at: float) -> None:
        self._session, self._identified_at, self._resumes = stored, identified_at, RESUMES
        now, backoff, steady = asyncio.get_running_loop().time, Backoff("Discord", self._sleep), True
        while True:
            began = now()
            try:
                await self._connect(backoff)
            except Exception as error:
                code = error.code if isinstance(error, Closed) else None
                if code in _SESSION_OVER or code in _REFUSALS:
                    self._session = None
                if code == _INTENT_REFUSED and self._intents != INTENTS:
                    log.warning(NO_CONTENT)
                    self._intents = INTENTS
                elif code in _REFUSALS:
                    await backoff.failed(_REFUSALS[code], ASK_AGAIN_S)
                elif not isinstance(error, Closed):
                    await backoff.failed(f"Cannot get messages from Discord: {explain(error)}", after_s(error))
                elif steady or now() - began > STEADY_S:
                    steady = False  # Discord moves every connection now and then.
                    backoff.worked()
                else:
                    await backoff.failed("Discord keeps closing the connection")

    async def _connect(self, backoff: Backoff) -> None:
        if self._session and self._resumes < RESUMES:
            self._resumes += 1
            await self._follow(self._session.url, backoff)
            return
        info = await self._api.rest.fetch_gateway_bot_info()
        wait_s = identifies.wait_s(info.session_start_limit, self._identified_at, time.time())
        if wait_s > identifies.WINDOW_S and not self._warned:
            self._warned = True
            log.warning(
                "The bot has %d of the day's connections to Discord left, and using them up would reset its token. "
                "It connects again in %s, and then fetches what it missed.",
                info.session_start_limit.remaining,
                span(wait_s),
            )
        if self._session:
            await self._replay(self._session, min(wait_s, ASK_AGAIN_S))
        elif wait_s:
            await self._sleep(min(wait_s, ASK_AGAIN_S))
        else:
            self._warned = False
            await self._follow(info.url, backoff)

    async def _replay(self, session: Session, stay_s: float) -> None:
        """Resume an earlier session to get the events that it missed, and stay on it until a new session is allowed."""
        now = asyncio.get_running_loop().time
        until = now() + stay_s
        with contextlib.suppress(Exception):  # The new session's failures are the ones to report.
            async with asyncio.timeout(REPLAY_S) as deadline, self._socket(session.url) as socket:
                while (name := await self._next(socket)) != "RESUMED":
                    if name:
                        deadline.reschedule(now() + REPLAY_S)
                deadline.reschedule(until)
                while stay_s:
                    await self._next(socket)
        if stay_s < ASK_AGAIN_S or now() < until - 1:
            self._session = None

    async def _follow(self, url: str, backoff: Backoff) -> None:
        now = asyncio.get_running_loop().time
        async with asyncio.timeout(HANDSHAKE_S) as deadline, self._socket(url) as socket:
            while (name := await self._next(socket)) not in ("READY", "RESUMED"):
                if name:
                    deadline.reschedule(now() + HANDSHAKE_S)
            deadline.reschedule(None)
            backoff.connected()
            self._resumes, steady_at = 0, now() + STEADY_S
            while True:
                await self._next(socket)
                if now() > steady_at:
                    backoff.worked()

    @contextlib.asynccontextmanager
    async def _socket(self, url: str) -> AsyncIterator[Socket]:
        """Connect, and resume the session if there is one."""
        connection = await self._api.sessions.to(url).ws_connect(
            url,
            params={"v": 10, "encoding": "json", "compress": "zlib-stream"},
            max_msg_size=MAX_FRAME_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        )
        try:
            socket, token = Socket(connection, url, self._session.seq if self._session else None), self._api.token
            if (await socket.receive()).op != HELLO:
                raise Closed
            if self._session:
                await socket.send(RESUME, {"token": token, "session_id": self._session.id, "seq": self._session.seq})
            else:
                self._identified_at = time.time()
                await self._identifying(self._identified_at)
                about = {"os": sys.platform, "browser": "heedful", "device": "heedful"}
                await socket.send(IDENTIFY, {"token": token, "intents": int(self._intents), "properties": about})
            yield socket
        finally:
            await connection.close(code=_KEEP_SESSION)

    async def _next(self, socket: Socket) -> str | None:
        """Take in one payload. Gives the event's name, if it is one."""
        payload = await socket.receive()
        if payload.op == INVALID_SESSION and not payload.d:
            self._session = None
        if payload.op in (RECONNECT, INVALID_SESSION):
            raise Closed
        if payload.op != DISPATCH or not payload.t:
            return None
        session = self._session
        if payload.t == "READY":
            session = Session(payload.d["session_id"], payload.d.get("resume_gateway_url") or socket.url, 0)
        session = session and session._replace(seq=payload.s or session.seq)
        await self._put(Dispatch(payload.t, payload.d, session))
        self._session = session
        return payload.t
