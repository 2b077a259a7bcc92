"""`heedful completion`."""

import argparse

import shtab

from heedful.cli import COMMANDS, build_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(args: argparse.Namespace) -> None:
    print(shtab.complete(build_parser(COMMANDS), args.shell))
