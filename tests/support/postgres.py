"""A real PostgreSQL server of the tests' own, on a loopback port."""

import asyncio
import atexit
import functools
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from heedful import Inbox

PASSWORD = "open-sesame"


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not (initdb := debian[-1] if debian else shutil.which("initdb")):
        pytest.skip("PostgreSQL is not installed; .ci/install-postgres installs it")
    return Path(initdb).resolve().parent


class Postgres:
    def __init__(self, *, durable=False):
        """Unless `durable`, it does not wait for the disk. That loses nothing while the machine stays up."""
        self._programs = _programs()
        self._names = (f"test_{number}" for number in itertools.count())
        self._template = None
        self._options = [] if durable else ["-F"]
        self.folder = Path(tempfile.mkdtemp(prefix="heedful-postgres-"))
        (self.folder / "password").write_text(PASSWORD)
        # It refuses to run as root.
        self._user = {"user": "nobody", "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        if self._user:
            for path in self.folder, self.folder / "password":
                shutil.chown(path, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        # In the C locale, the server knows the least about text.
        options = "-D data -U heedful --pwfile password -A password -E UTF8 --locale C --no-sync"
        assert self._spawn("initdb", *options.split()).wait() == 0, self.log()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def _spawn(self, program, *words):
        with (self.folder / "log").open("ab") as log:
            command = [self._programs / program, *words]
            return subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log, **self._user)

    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        where = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._process = self._spawn("postgres", "-D", "data", *where, *self._options)
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert self._process.poll() is None, self.log()
                time.sleep(0.02)

    def stop(self, *, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def url(self, name):
        return f"postgresql://heedful:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        return rows(self.url("postgres"), statement)

    def empty_database(self, options=""):
        self.run(f"CREATE DATABASE {(name := next(self._names))} {options}")
        return self.url(name)

    def migrated_database(self):
        if self._template is None:
            url = self.empty_database()
            with ThreadPoolExecutor() as thread:  # The caller may be in an event loop.
                thread.submit(asyncio.run, _migrate(url)).result()
            self._template = url.rpartition("/")[2]
        return self.empty_database(f"TEMPLATE {self._template}")

    def drop(self, url):
        self.run(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")


async def _migrate(url):
    async with Inbox.open(url):
        pass


def rows(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@functools.cache
def shared():
    """One server for all the tests of this process that neither stop nor restart it."""
    server = Postgres()
    atexit.register(server.__exit__)
    return server
