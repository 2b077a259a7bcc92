"""How fast waiting updates reach the disk through the transport, beside bare sqlite3 committing each row.

    python benchmarks/telegram_intake.py [UPDATES]

Both write the same table, with WAL and synchronous=FULL. The server runs in a process of its own.
"""

import asyncio
import multiprocessing
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heedful.transports.telegram import Telegram
from tests.support.telegram import TOKEN, TelegramServer

INSERT = "insert into messages values (?, ?, ?, ?)"
TEXT = "an ordinary line of chat, about as long as most of them are"


def serve(count, pipe):
    with TelegramServer() as server:
        for n in range(count):
            (server.say if n % 10 else server.mention)(-100 - n % 50, TEXT)
        pipe.send(server.url)
        pipe.recv()


def database(path):
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript("pragma journal_mode=wal; pragma synchronous=full; create table messages (chat, id, sender, text)")
    return db


def commit(db, rows):
    with db:
        db.executemany(INSERT, rows)


def bare(db, count):
    started = time.perf_counter()
    for n in range(count):
        commit(db, [("-100", str(n), "2002", TEXT)])
    return count / (time.perf_counter() - started)


async def polled(db, count, url):
    transport, done, saved = Telegram(TOKEN, url), asyncio.Event(), 0

    async def receive(events):
        nonlocal saved
        await asyncio.to_thread(commit, db, [(m.chat, m.id, m.sender, m.text) for m in events])
        saved += len(events)
        if saved == count:
            done.set()

    await transport.open()
    started, cpu = time.perf_counter(), time.process_time()
    listening = asyncio.create_task(transport.listen(receive))
    await done.wait()
    result = count / (time.perf_counter() - started), (time.process_time() - cpu) / count
    listening.cancel()
    await asyncio.wait([listening])
    await transport.close()
    return result


def main():
    count, ratios = int(sys.argv[1]) if sys.argv[1:] else 10_000, []
    for _ in range(3):
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.Process(target=serve, args=(count, theirs), daemon=True)
        server.start()
        with tempfile.TemporaryDirectory() as folder:
            rate, cpu_s = asyncio.run(polled(database(Path(folder, "polled.db")), count, ours.recv()))
            baseline = bare(database(Path(folder, "bare.db")), min(count, 2000))
        ours.send("done")
        server.join()
        ratios.append(rate / baseline)
        print(f"transport {rate:,.0f}/s ({cpu_s * 1e6:.0f} µs of CPU each), bare sqlite3 {baseline:,.0f}/s")
    print(f"median ratio {statistics.median(ratios):.1f}x")


if __name__ == "__main__":
    main()
