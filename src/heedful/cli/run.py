"""`heedful run`."""

import argparse
import asyncio
import logging
import os
import signal
from contextlib import suppress
from pathlib import Path

from heedful.bot import demo, platforms, secrets, trust
from heedful.bot.app import CONNECT_A_MODEL, NO_MODEL, Bot, open_bot
from heedful.bot.models import NO_USUAL_MODEL, describe, open_models
from heedful.bot.settings import EXTERNAL, Settings
from heedful.bot.settings_file import parse
from heedful.cli._inbox import add_config, chosen
from heedful.cli.trust import offer
from heedful.console.server import open_console
from heedful.errors import HeedfulError
from heedful.home import home
from heedful.minds import Mind
from heedful.minds.choose import find_model
from heedful.minds.stand_in import StandIn
from heedful.threads import printable
from heedful.transports import Transport
from heedful.transports.local import Local

SLOW_S = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("heedful").setLevel(logging.INFO)
    os.umask(0o077)
    if not args.config:
        offer()
    file = chosen(args)
    settings = parse(file)
    if file:
        secrets.load(file.path)
        _adopt(file, settings)
    elif trust.in_this_folder().passed_over and (trust.was_given(trust.HERE) or _remote(settings)):
        # On the defaults, real messages would be confirmed into what may be the wrong database.
        raise HeedfulError("there are no other settings, so the bot was not started")
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(settings, f"The settings are from {file.path}." if file else "The default settings apply."))


def _adopt(file: trust.File, settings: Settings) -> None:
    if file.path.name == trust.HERE.name and not trust.is_own(file.path):
        # Running on a file gives it all that trust would, and `heedful status` beside it must find the same database.
        trust.give(file)
    if any(server.command for servers in settings.mcp.values() for server in servers.values()):
        # `python -m` and `npx` run what they find in the current folder, which may be someone else's.
        os.environ["HEEDFUL_HOME"] = str(home())
        os.chdir(file.path.parent)


def _remote(settings: Settings) -> list[Transport]:
    return platforms.transports(settings, os.environ)


async def _serve(settings: Settings, about_the_settings: str) -> None:
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    assert task
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    remote = _remote(settings)
    model = settings.model.name or find_model(os.environ, Path.home())
    transports = [*remote, Local()]
    obeyed = settings if remote else demo.settings_for(settings)
    mind, about_the_model = _mind(model, obeyed, is_demo=not remote)

    opening = open_bot(obeyed, transports, mind, None if remote else demo.database())
    async with opening as bot, open_console(bot, model=model, demo=not remote) as console:
        if not remote:
            await bot.inbox.control(demo.furnish)
        print(f"Open the console:\n{console.link}")
        if settings.console.port not in (0, console.port):
            print(f"Port {settings.console.port} is not free, so the console is on {console.port}.")
        print(about_the_settings)
        print(about_the_model, *platforms.gaps(settings, os.environ), sep="\n", flush=True)
        if not remote:
            print(_about_the_demo(settings), flush=True)
            return await bot.run()
        announcing = asyncio.create_task(_announce(bot))
        try:
            await bot.run()
        finally:
            announcing.cancel()


async def _announce(bot: Bot) -> None:
    with suppress(HeedfulError):  # The bot stops, and says why.
        await bot.supervisor.opened(SLOW_S)
        if slow := " and ".join(each.title for each in bot.supervisor.opening):
            print(f"Still trying to reach {slow}. Nothing else waits for that.", flush=True)
            await bot.supervisor.opened()
        served = [each for each in bot.transports if each.remote]
        names = [f"{each.name} on {each.title}" for each in served if not each.down]
        print(printable(f"Running as {', '.join(names) if served[1:] else bot.name}."), flush=True)


def _mind(model: str | None, settings: Settings, *, is_demo: bool) -> tuple[Mind | None, str]:
    if model == EXTERNAL:
        return None, "Your own agent is the mind. `heedful connect CIRCLE` gives its token and configuration."
    if model:
        router = open_models(settings, model)
        return router, printable("\n".join(describe(router)))
    if settings.other_models:
        raise HeedfulError(NO_USUAL_MODEL)
    if is_demo:
        return StandIn(), f"No model was found, so a stand-in answers. {CONNECT_A_MODEL}"
    return None, NO_MODEL


def _about_the_demo(settings: Settings) -> str:
    if settings.listed or settings.database:
        return "No platform has its token, so this is the demo: your own chats and database are NOT being served."
    return "This is the demo, with local chats. `heedful init` connects a real platform."
