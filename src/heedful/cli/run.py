"""`heedful run`."""

import argparse
import asyncio
import logging
import os
import signal
from contextlib import suppress
from pathlib import Path

from heedful.bot.app import open_bot
from heedful.bot.settings import Settings, load
from heedful.errors import HeedfulError
from heedful.minds.choose import find_model, open_mind
from heedful.transports.telegram import Telegram


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="the settings (default: heedful.toml)")


def run(args: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("heedful").setLevel(logging.INFO)
    os.umask(0o077)
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(load(args.config)))


async def _serve(settings: Settings) -> None:
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    assert task
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    if not (token := os.environ.get("TELEGRAM_BOT_TOKEN")):
        raise HeedfulError("set TELEGRAM_BOT_TOKEN to the token that @BotFather gave you")
    if not (model := settings.model.name or find_model(os.environ, Path.home())):
        raise HeedfulError("no model was found; name one under [model] in the settings")
    telegram = Telegram(token, settings.telegram.api_url)
    async with open_bot(settings, [telegram], open_mind(model, settings.model.base_url)) as bot:
        print(f"Running as {telegram.name}, with the model {model}.", flush=True)
        await bot.run()
