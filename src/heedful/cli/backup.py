"""`heedful backup`. It copies pages and opens no inbox, so a backup made before an upgrade is in the old format."""

import argparse
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from heedful.cli._inbox import add_config, locate
from heedful.errors import HeedfulError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the copy to make; it must not exist yet")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    where, _ = locate(args)
    if isinstance(where, str):
        raise HeedfulError("this bot's data is in PostgreSQL; back it up with pg_dump")
    if os.path.lexists(args.file):
        raise HeedfulError(f"{args.file} already exists; name a new file")
    try:
        # A copy that was cut short must never stand under the backup's name.
        with tempfile.TemporaryDirectory(dir=args.file.parent) as folder:
            copy = Path(folder, "inbox.db")
            copy.touch(0o600)
            with closing(sqlite3.connect(where)) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
            copy.rename(args.file)
    except (OSError, sqlite3.Error) as error:
        raise HeedfulError(f"cannot copy {where} to {args.file}: {getattr(error, 'strerror', error)}") from None
    print(f"Saved {args.file} ({args.file.stat().st_size / 1e6:.1f} MB).")
