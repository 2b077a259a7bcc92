"""Several real `heedful run` processes on one PostgreSQL database."""

import itertools
import threading
import time
from contextlib import contextmanager

from tests.support import postgres
from tests.support.running import OWNER, Rig


class Fleet(Rig):
    def __init__(self, folder, url, mind="api", *, people=12, top=""):
        """Each person has a DM, and a circle of their own."""
        super().__init__(folder, mind, record=people < 100)
        self.url, self.people = url, range(5001, 5001 + people)
        self.configure(f'database = "{url}"\n{top}', telegram=f"owners = [{OWNER}]\nchats = {list(self.people)}")

    def rows(self, statement):
        return postgres.rows(self.url, statement)

    def start_hosts(self, count):
        """At the same moment, and in one home."""
        before = self.output().count("Running as")
        started = [self.start(PGAPPNAME=str(len(self.processes))) for _ in range(count)]
        self.wait(lambda: self.output().count("Running as") == before + count or any(each.poll() for each in started))
        assert all(each.poll() is None for each in started)

    def _holders(self, key):
        names = f"""SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE datname = current_database() AND locktype = 'advisory' AND granted AND objid::bigint IN ({key})"""
        return [self.processes[int(name)] for (name,) in self.rows(names)]

    def leader(self):
        return self.wait(lambda: self._holders(1))[0]

    def busy(self):
        return self._holders("SELECT host FROM turns WHERE ended_at IS NULL")

    @contextmanager
    def traffic(self, every_s=0.25):
        """Gives the list of messages so far."""
        asked, done = [], threading.Event()

        def talk():
            for person in itertools.cycle(self.people):
                asked.append(self.telegram.say(person, f"private words {time.monotonic()}"))
                if done.wait(every_s):
                    return

        thread = threading.Thread(target=talk)
        thread.start()
        try:
            yield asked
        finally:
            done.set()
            thread.join()
