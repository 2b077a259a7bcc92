"""From a path or a URL to its database."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from heedful.errors import HeedfulError
from heedful.extras import missing_extra
from heedful.store.backends.sqlite import SQLite
from heedful.store.database import Clock, Database

if TYPE_CHECKING:
    from heedful.store.backends.postgres import PostgreSQL


def database_at(where: str | Path | None, clock: Clock) -> Database:
    if isinstance(where, str) and "://" in where:
        return on_postgres(where, clock)
    return SQLite(Path(where) if where and where != ":memory:" else None, clock)


def on_postgres(url: str, clock: Clock) -> "PostgreSQL":
    if not url.startswith(("postgresql://", "postgres://")):
        raise HeedfulError("a database's URL must begin with postgresql://")
    if find_spec("psycopg") is None:
        raise missing_extra("PostgreSQL", "postgres")
    from heedful.store.backends.postgres import PostgreSQL

    return PostgreSQL(url, clock)
