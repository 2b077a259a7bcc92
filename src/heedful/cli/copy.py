"""`heedful copy`."""

import argparse
import asyncio
from pathlib import Path

from heedful.bot.settings_file import parse
from heedful.cli._inbox import add_config, chosen
from heedful.errors import HeedfulError
from heedful.home import home
from heedful.inbox.inbox import Inbox


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="an empty database (default: the one in the settings)")
    parser.add_argument("--from", type=Path, dest="source", metavar="FILE", help="a SQLite file (default: the bot's)")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    if not (url := args.url or parse(chosen(args)).database):
        raise HeedfulError('say where to copy to: set database = "postgresql://…" in the settings')
    source = args.source or home() / "inbox.db"
    counts = asyncio.run(Inbox.copy(source, url))
    for table, count in counts.items():
        print(f"{count:>12,}  {table}")
    print(f"Copied, and the counts match. {source} is kept.")
