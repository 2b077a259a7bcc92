"""The real bot and its console: in this process, or as the installed command."""

import asyncio
import html
import re
from contextlib import asynccontextmanager

import httpx2

from heedful.bot import demo
from heedful.bot.app import open_bot
from heedful.bot.settings import Settings
from heedful.console.server import open_console
from heedful.minds.stand_in import StandIn
from heedful.transports.local import Local


class Served:
    def __init__(self, console, http):
        self.console, self.http, self.inbox = console, http, console.bot.inbox

    async def act(self, do, **fields):
        response = await self.http.post("/act", json={"do": do, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    async def say(self, chat, text, who="guest"):
        await self.act("say", chat=chat, text=text, who=who)

    async def token(self, chat):
        """The token that "Connect agent" shows."""
        return re.search(r'name="token"[^>]*>([^<]+)', (await self.act("token", chat=chat))["dialog"])[1]

    async def words(self, **view):
        """What the page reads as."""
        response = await self.http.get("/live", params=view)
        assert response.status_code == 200, response.text
        return words_of(response.text)

    async def rows(self, statement):
        return await self.inbox.database.read(lambda tx: [*map(tuple, tx.connection.exec_driver_sql(statement))])

    async def states(self):
        return [state for (state,) in await self.rows("SELECT state FROM messages ORDER BY seq")]

    async def until_states(self, *states):
        await until(lambda: self.states(), list(states))


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def words_at(link, chat=""):
    return words_of(httpx2.get(f"{link}&chat={chat}", trust_env=False, timeout=30).text)


async def until(look, wanted):
    async with asyncio.timeout(60):
        while await look() != wanted:
            await asyncio.sleep(0.02)


@asynccontextmanager
async def serving(database=None, *, by_hand=False, **settings):
    """`by_hand` leaves the turns to the test."""
    chosen = demo.settings_for(Settings.model_validate({"console": {"port": 0}, "debounce_s": 0} | settings))
    async with (
        open_bot(chosen, [Local()], StandIn() if by_hand else None, database or demo.database()) as bot,
        open_console(bot, model=None, demo=True) as console,
    ):
        await bot.inbox.control(demo.furnish)
        await bot.connect()
        running = asyncio.create_task(only_send(bot) if by_hand else bot.run())
        try:
            async with client(console.secret, base_url=console.address) as http:
                yield Served(console, http)
        finally:
            running.cancel()
            await asyncio.wait([running])


async def only_send(bot):
    async with bot.inbox.leading():
        await bot.sender.run()


def client(token, **options):
    return httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False, timeout=30, **options)


def link_of(rig):
    """The link that the command printed last."""
    links = rig.wait(lambda: re.findall(r"^http://\S+\n", rig.output(), re.MULTILINE)[len(rig.processes) - 1 :])
    return links[-1].strip()


def act(link, do, **fields):
    response = httpx2.post(link.replace("/?", "/act?"), json={"do": do, **fields}, trust_env=False, timeout=30)
    assert response.status_code == 200, response.text
    return response.json()


def without(rig, *names):
    """Take variables out of the command's environment."""
    for name in names:
        del rig.env[name]


KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
