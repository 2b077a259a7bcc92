"""`heedful mcp`."""

import argparse
from pathlib import Path

from heedful.errors import HeedfulError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", type=Path, default=Path(), metavar="FOLDER", help="default: where it is started")


def run(args: argparse.Namespace) -> None:
    if not args.project.is_dir():
        raise HeedfulError(f"{args.project} is not a folder")
    from heedful.assistants.server import build

    build(args.project.absolute()).run("stdio")
