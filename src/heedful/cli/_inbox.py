"""What the commands that look in on the bot's database share."""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from heedful.bot.settings import load
from heedful.errors import HeedfulError
from heedful.inbox.database import Database
from heedful.inbox.inbox import Inbox

T = TypeVar("T")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="the settings (default: heedful.toml)")


def look_in(args: argparse.Namespace, visit: Callable[[Database], Awaitable[T]]) -> T:
    settings = load(args.config)
    where = settings.where()
    if isinstance(where, Path) and not where.exists():
        from heedful.bot import demo

        if not demo.database().exists():
            raise HeedfulError(f"there is no database at {where}; the bot has not run here yet")
        print("heedful: only the demo has run here, so this is the demo's data", file=sys.stderr)
        where, settings = demo.database(), demo.settings_for(settings)

    async def main() -> T:
        async with Inbox.open(where, policy=settings.policy, serving=False) as inbox:
            return await visit(inbox.database)

    return asyncio.run(main())
