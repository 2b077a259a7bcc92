"""`heedful export`."""

import argparse
import sys

import msgspec

from heedful.cli._inbox import add_config, look_in
from heedful.inbox import keeping


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chat", nargs="?", metavar="CHAT", help="only this chat, with its topics")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    def emit(record: object) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")

    look_in(args, lambda database: database.read(keeping.export, args.chat, emit))
