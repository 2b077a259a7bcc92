"""`heedful forget`."""

import argparse

from heedful.cli._inbox import add_config, look_in
from heedful.inbox import keeping
from heedful.inbox.database import Database
from heedful.minds.folders import sweep
from heedful.threads.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chat", metavar="CHAT", help="its id; a group's topics go with it")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    async def erase(database: Database) -> tuple[int, list[str]]:
        found = await database.write(keeping.forget, args.chat)
        keeping.scrub(database.engine)
        return found

    erased, minds = look_in(args, erase)
    sweep()
    print(f"Erased {counted(erased, 'message')}, and reset {counted(len(minds), 'mind')}.")
