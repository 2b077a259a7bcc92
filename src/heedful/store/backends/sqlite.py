"""SQLite: one host, which a lock file makes sure of."""

import asyncio
import sqlite3
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from heedful.errors import HeedfulError
from heedful.store import migrations
from heedful.store.database import Clock, Database, Recover

OLDEST = (3, 35)
"""The first version of SQLite that has RETURNING and DROP COLUMN."""
MERGE_PAGES = 2_000
LEVELS_BYTES = 3_000
"""The search index is rebuilt when its list of levels is this large, at 2 bytes a level.

In SQLite 3.40, each full merge adds levels, and 2,000 corrupt the index.
"""


def _merge(connection: sa.Connection, pages: int) -> bool:
    """Whether there was anything to merge."""
    before = connection.exec_driver_sql("SELECT total_changes()").scalar_one()
    connection.exec_driver_sql("INSERT INTO search_tokens (search_tokens, rank) VALUES ('merge', ?)", (pages,))
    return bool(connection.exec_driver_sql("SELECT total_changes()").scalar_one() - before > 1)


class SQLite(Database):
    def __init__(self, path: Path | None, clock: Clock) -> None:
        """With no path the database is in memory."""
        if sqlite3.sqlite_version_info < OLDEST:
            raise HeedfulError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and heedful needs {OLDEST[0]}.{OLDEST[1]} or later; "
                "use a newer Python build, or PostgreSQL"
            )
        self.path = path and path.resolve()
        self._lock = self.path and FileLock(f"{self.path}.lock", timeout=0, mode=0o600, thread_local=False)
        engine = sa.create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=sa.QueuePool if path else sa.StaticPool,
            hide_parameters=True,  # They hold people's words, and errors end up in logs.
        )
        writer = ThreadPoolExecutor(1, "inbox")
        super().__init__(engine, writer, ThreadPoolExecutor(2, "inbox-read") if path else writer, clock)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path or ":memory:", timeout=5, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
        connection.execute("PRAGMA fullfsync=ON")  # On macOS, a plain fsync leaves the data in the drive's cache.
        connection.create_function("lower", 1, str.lower, deterministic=True)  # SQLite's own knows only ASCII.
        return connection

    def _begin(self, connection: sa.Connection, writing: bool) -> None:
        # A reader that later writes fails at once if someone else has written; the busy timeout does not cover it.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    async def open(self, recover: Recover | None) -> None:
        try:
            await asyncio.to_thread(self._prepare, recover is not None)
            if not await self.read(migrations.is_current):
                if not recover and await self.read(migrations.is_old):
                    raise migrations.Outdated
                await self.write(migrations.upgrade)
        except Timeout:
            raise HeedfulError(f"another heedful is already running on {self.path}") from None
        except (OSError, sqlite3.Error, sa.exc.DatabaseError) as error:
            raise HeedfulError(f"cannot open {self.path}: {getattr(error, 'orig', error)}") from None
        if recover:
            await self.write(recover, None)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock file, so that no bot can start on this database."""
        try:
            with self._lock or nullcontext():
                yield
        except Timeout:
            raise HeedfulError(f"another heedful is already running on {self.path}") from None

    @asynccontextmanager
    async def snapshot(self, recover: Recover) -> AsyncIterator["SQLite"]:
        """A temporary copy, in today's format. This file stays as it is."""
        with tempfile.TemporaryDirectory(prefix="heedful-") as folder:
            copy = SQLite(Path(folder, "inbox.db"), self.clock)
            copy.policy = self.policy
            try:
                await asyncio.to_thread(self._copy_to, copy)
                await copy.open(recover)
                yield copy
            finally:
                await copy.close()

    def _copy_to(self, copy: "SQLite") -> None:
        try:
            with closing(self._connect()) as source, closing(copy._connect()) as target:
                source.backup(target)
        except sqlite3.Error as error:
            raise HeedfulError(f"cannot make a temporary copy of {self.path}: {error}") from None

    def scrub(self) -> bool:
        """SQLite overwrites what is deleted, but its log still holds the old pages.

        The search index only notes a deletion, until its parts are merged. That is done in steps, so a bot can write.
        """
        with self.engine.connect() as connection:
            if connection.scalar(sa.text("SELECT length(block) FROM search_tokens_data WHERE id = 10")) > LEVELS_BYTES:
                connection.exec_driver_sql("INSERT INTO search_tokens (search_tokens) VALUES ('rebuild')")
            # A negative size begins a merge of all parts, and a positive one goes on with it.
            pages = -MERGE_PAGES
            while _merge(connection, pages):
                pages = MERGE_PAGES
                time.sleep(0.01)
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def _prepare(self, serving: bool) -> None:
        if not (self.path and self._lock):
            return
        if not self.path.exists():
            self.path.touch(0o600)
        if serving:
            self._lock.acquire()
        with self.engine.connect() as connection:
            migrations.refuse_unknown(connection)
            connection.connection.execute("PRAGMA journal_mode=WAL")

    def _close(self) -> None:
        super()._close()
        if self._lock:
            self._lock.release()
