"""What the console costs at a million messages over 10,000 chats: to draw, and with no page open.

Run it from the project's root, on Linux: python -m benchmarks.console
"""

import asyncio
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2

from heedful import Inbox, Message
from heedful.inbox import admission
from tests.console.served import link_of
from tests.support.running import OWNER, Rig

DRAWS = 20
IDLE_S = 30


async def fill(path, chats, messages, one_circle):
    """A tenth of the chats have chatter pending. The history behind that is written as SQL, for speed."""
    ids = [str(-number) for number in range(1, chats + 1)]
    async with Inbox.open(path) as inbox:
        await inbox.database.write(lambda tx: [admission.admit(tx, id, "all" if one_circle else None) for id in ids])
        counting = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :count) "
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                counting + "INSERT INTO messages (chat, key, id, sender, text, details, arrived_at, rank, state, turn) "
                "SELECT -1 - i % :chats, i, i, 7, 'A line of the usual length in a chat.', '{}', :at, 2, 'settled', "
                "1 + i / 10 FROM n",
                {"count": messages, "chats": chats, "at": time.time() - 60},
            )
            database.execute(
                counting + "INSERT INTO turns (circle, chat, host, started_at, waited_s, ended_at, ending) "
                "SELECT 'all', -1 - i % :chats, 0, :at, 1, :at + 3, 'settled' FROM n",
                {"count": messages // 10, "chats": chats, "at": time.time() - 60},
            )
        await inbox.add(*(Message(id, "new", "7", "Hello, all.", title=f"Group {id}") for id in ids[::10]))


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def measure(label, chats, messages, baseline_ms=None, *, one_circle=False, idle=False):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        rig.configure(tables="")
        rig.home.mkdir()
        asyncio.run(fill(rig.home / "inbox.db", chats, messages, one_circle))
        process = rig.start()
        link = link_of(rig)
        print(f"{label}: the link appears after {cpu_s(process):.1f} s of CPU")
        rig.wait(lambda: "Running as" in rig.output())
        if idle:
            time.sleep(3)
            began = cpu_s(process)
            time.sleep(IDLE_S)
            print(f"  no page open: {(cpu_s(process) - began) / IDLE_S:.2%} of a core, {megabytes(process):.1f} MB")
            rig.telegram.say(OWNER, "Are you there?")
            rig.telegram.wait_sent()
            print(f"  after a first reply: {megabytes(process):.1f} MB")
        with httpx2.Client(trust_env=False) as http:
            for name, query in ("search", "&search=group -9"), ("draw", ""):
                url, waits = f"{link.replace('/?', '/live?')}&chat=-1{query}", []
                http.get(url).raise_for_status()
                began = cpu_s(process)
                for _ in range(DRAWS):
                    waits.append(http.get(url).raise_for_status().elapsed.total_seconds())
                each_ms = (cpu_s(process) - began) / DRAWS * 1e3
                ratio = f" ({each_ms / baseline_ms:.1f}x the small bot's draw)" if baseline_ms else ""
                print(f"  {name}: {each_ms:.0f} ms of CPU{ratio}, answered in {statistics.median(waits) * 1e3:.0f} ms")
        print(f"  afterwards: {megabytes(process):.1f} MB")
        return each_ms


if __name__ == "__main__":
    small_ms = measure("10 chats, 1,000 messages", 10, 1_000)
    measure("10,000 circles, 1,000,000 messages", 10_000, 1_000_000, small_ms, idle=True)
    measure("10,000 chats in one circle, 1,000,000 messages", 10_000, 1_000_000, small_ms, one_circle=True)
