"""Each of the bot's commands as a whole process, beside `python -c pass` in the same run.

    python -m benchmarks.commands

The commands for threads and coding agents are timed in threads.py, hook.py and agents.py.
"""

import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bot import filled, group
from heedful import Inbox
from heedful.bot.external import tokens
from tests.support.postgres import Postgres
from tests.support.running import HEEDFUL

SIZES = {"1,000 messages": (1000, 20), "100,000": (100_000, 1000), "1,000,000": (1_000_000, 10_000)}
SETTINGS = '[model]\nname = "external"\n[telegram]\nowners = [1001]\n'


def best_s(commands, folder):
    def took_s(command):
        began = time.perf_counter()
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "HEEDFUL_HOME": str(folder)}
        subprocess.run(command, env=env, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    return min(map(took_s, commands))


async def make(folder, messages, chats):
    async with Inbox.open(folder / "inbox.db") as inbox:
        await filled(inbox, messages, chats, all_in_one=False)
    (folder / "heedful.toml").write_text(SETTINGS)
    os.environ["HEEDFUL_HOME"] = str(folder)
    tokens.announce("http://127.0.0.1:8765", demo=False)  # As a running bot would, for `connect`, which only prints it.


def main():
    with tempfile.TemporaryDirectory() as name, Postgres(durable=True) as server:
        root = Path(name)
        base = best_s(itertools.repeat([sys.executable, "-c", "pass"], 20), root)
        print(f"python -c pass: {base * 1e3:.1f} ms")
        library = best_s(itertools.repeat([sys.executable, "-c", "import sqlalchemy"], 5), root)
        print(f"import sqlalchemy, for comparison: {library / base:.1f}x")
        print(f"--help: {best_s(itertools.repeat([HEEDFUL, '--help'], 5), root) / base:.1f}x")
        for size, (messages, chats) in SIZES.items():
            (folder := root / str(messages)).mkdir()
            asyncio.run(make(folder, messages, chats))
            runs = {
                "status": [[], []],
                "connect": [["all"], ["all"]],
                "export": [[]],
                "backup": [["first.db"], ["second.db"]],
                "copy": [[server.empty_database()]],
                "forget": [[str(group(1))], [str(group(2))]],
            }
            times = {name: best_s([[HEEDFUL, name, *words] for words in each], folder) for name, each in runs.items()}
            print(f"{size}: " + ", ".join(f"{name} {s:.2f} s ({s / base:.0f}x)" for name, s in times.items()))


if __name__ == "__main__":
    main()
