"""Wrote the files beside it, and runs only against release 0.1.0: PYTHONPATH=RELEASE/src:. python THIS_FILE"""

import asyncio
import gzip
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from heedful.bot.passes import Passes

from heedful import Inbox, Message, Reply
from heedful.inbox import admission, knocks
from tests.support.inbox import OWNER, Clock
from tests.support.postgres import Postgres

HERE = Path(__file__).parent


async def fill(where):
    clock = Clock()
    async with Inbox.open(where, clock=clock) as inbox:

        async def turn_for(chat, text, sender="7"):
            kind = "dm" if chat.isdigit() else "group"
            await inbox.add(Message(chat, text, sender, text, addressed=True, kind=kind, title=f"Chat {chat}"))
            clock.now += 5
            return await inbox.poll()

        await inbox.database.write(knocks.claim, OWNER)
        inbox.database.owners = frozenset([OWNER])
        for chat, circle in {"-100": "team", "-200": "team", "-300": None, "lobby": None, "discord:111": "far"}.items():
            await inbox.admit(chat, circle)
        await inbox.deny("-666")
        await inbox.database.write(admission.move, "-300", "-301")

        turn = await turn_for("-100:7", "parked")
        await turn.park("parked", clock.now + 7200)
        await turn.reply("unsent", answers=False)
        await turn.set_alias("-200", "ops")
        await turn.settle(["history one", "history two"])
        await (await turn_for("discord:111", "open")).settle()

        await inbox.mute("-200", 60)
        await inbox.add(Message("-200", "1", "7", "cleared"), Message("-200", "2", "7", "held", addressed=True))
        await (await turn_for(OWNER, "shown", OWNER)).reply("before the crash")
        for chat in "-100", "-300", "lobby:3", "-900":
            await inbox.add(Message(chat, "9", "8", f"pending in {chat}", addressed=True))
        await inbox.send(Reply("-100", "heedful's own"))
        return await inbox.database.read(Passes(demo=False).token, "team")


with tempfile.TemporaryDirectory() as folder, Postgres() as server:
    os.environ["HEEDFUL_HOME"] = folder
    Path(folder, "agents").mkdir()
    Path(folder, "agents", "bot.key").write_bytes(bytes(range(32)))
    url = server.empty_database()
    tokens = {"sqlite": asyncio.run(fill(Path(folder, "inbox.db"))), "postgres": asyncio.run(fill(url))}
    (HERE / "tokens.json").write_text(json.dumps(tokens, indent=2) + "\n")
    (HERE / "inbox.db.gz").write_bytes(gzip.compress(Path(folder, "inbox.db").read_bytes(), mtime=0))
    dump = subprocess.check_output([shutil.which("pg_dump"), "--inserts", "--no-owner", url], text=True)
    statements = (line for line in dump.splitlines(keepends=True) if not line.startswith(("\\", "--", "SET ", "\n")))
    (HERE / "inbox.sql.gz").write_bytes(gzip.compress("".join(statements).encode(), mtime=0))
