"""`heedful export`."""

import argparse
import sys

import msgspec

from heedful.cli._inbox import add_config, chat_id, locate, look_in
from heedful.errors import HeedfulError
from heedful.inbox.views import Views


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chat", nargs="?", type=chat_id, metavar="CHAT", help="only this chat, with its topics")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    begun = False

    def write(see: Views) -> None:
        nonlocal begun
        if begun:  # PostgreSQL runs a query again if its connection broke, and that would repeat lines.
            raise HeedfulError("the connection to the database broke, so this export is incomplete")
        begun = True
        sys.stdout.buffer.writelines(msgspec.json.encode(record) + b"\n" for record in see.export(args.chat))

    where, _ = locate(args)
    look_in(where, lambda inbox: inbox.look(write))
