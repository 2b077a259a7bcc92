"""`heedful mcp`."""

import argparse
import gc
from pathlib import Path

from heedful.errors import HeedfulError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", type=Path, default=Path(), metavar="FOLDER", help="default: where it is started")


def run(args: argparse.Namespace) -> None:
    if not args.project.is_dir():
        raise HeedfulError(f"{args.project} is not a folder")
    # Agents wait only briefly for a server, and collecting during these imports would add a fifth to its start.
    gc.disable()
    from heedful.assistants.server import build

    gc.freeze()
    gc.enable()
    build(args.project.absolute()).run("stdio")
