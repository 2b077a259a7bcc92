"""What the commands that look in on the bot's database share."""

import argparse
import re
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from heedful.bot import trust
from heedful.bot.settings import Settings
from heedful.bot.settings_file import parse
from heedful.errors import HeedfulError
from heedful.focus.policy import Policy
from heedful.home import home
from heedful.settings_table import plain

if TYPE_CHECKING:
    from heedful.inbox.inbox import Inbox

T = TypeVar("T")


def add_config(parser: argparse.ArgumentParser) -> None:
    usual = "heedful.toml here if you have trusted it, or else in the data folder"
    parser.add_argument("--config", type=Path, metavar="FILE", help=f"the settings (default: {usual})")


def chosen(args: argparse.Namespace) -> trust.File | None:
    file, passed_over = trust.choose(args.config)
    if passed_over:
        print(f"heedful: {passed_over}", file=sys.stderr, flush=True)
    return file


def chat_id(typed: str) -> str:
    """Tidy a numeric id that was copied from a page. Any other id is left alone, since it may hold anything."""
    return plain(typed) if re.fullmatch(r"-?[\d:]+", plain(typed)) else typed


def locate(args: argparse.Namespace) -> tuple[str | Path, Settings]:
    """The bot's database and settings, or the demo's if only that has run."""
    settings = parse(chosen(args))
    if not (settings.database or home().exists()):
        raise HeedfulError(f"there is no data folder at {home()}; the bot has not run here yet")
    where = settings.where()
    if isinstance(where, str) or where.exists():
        return where, settings
    from heedful.bot import demo

    if not demo.database().exists():
        raise HeedfulError(f"there is no database at {where}; the bot has not run here yet")
    print("heedful: only the demo has run here, so this is the demo's data", file=sys.stderr)
    return demo.database(), demo.settings_for(settings)


def look_in(
    where: str | Path, visit: Callable[["Inbox"], Awaitable[T]], policy: Policy | None = None, *, writes: bool = False
) -> T:
    """Run `visit` on the inbox. One that writes, or describes a queue, needs the bot's own `policy`."""
    import asyncio

    from heedful.inbox.inbox import Inbox  # Imported here, so that `heedful backup` does not load SQLAlchemy.

    async def main() -> T:
        opening = Inbox.open(where, policy=policy, serving=False) if writes else Inbox.for_reading(where, policy)
        async with opening as inbox:
            return await visit(inbox)

    return asyncio.run(main())
