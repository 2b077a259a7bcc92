"""`heedful backup`."""

import argparse
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from heedful.cli._inbox import add_config, look_in
from heedful.errors import HeedfulError
from heedful.inbox.database import Tx


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the copy to make; it must not exist yet")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    if os.path.lexists(args.file):
        raise HeedfulError(f"{args.file} already exists; name a new file")
    try:
        # A copy that was cut short must never stand under the backup's name.
        with tempfile.TemporaryDirectory(dir=args.file.parent) as folder:
            copy = Path(folder, "inbox.db")
            copy.touch(0o600)
            look_in(args, lambda database: database.read(_copy, copy))
            copy.rename(args.file)
    except (OSError, sqlite3.Error) as error:
        raise HeedfulError(f"cannot write {args.file}: {getattr(error, 'strerror', error)}") from None
    print(f"Saved {args.file} ({args.file.stat().st_size / 1e6:.1f} MB).")


def _copy(tx: Tx, path: Path) -> None:
    source = tx.connection.connection.driver_connection
    if not isinstance(source, sqlite3.Connection):
        raise HeedfulError("this bot's data is in PostgreSQL; back it up with pg_dump")
    with closing(sqlite3.connect(path)) as target:
        source.backup(target)
