"""`heedful forget`."""

import argparse

from heedful.cli._inbox import add_config, chat_id, locate, look_in
from heedful.errors import HeedfulError
from heedful.home import home
from heedful.inbox import keeping
from heedful.inbox.database import Database
from heedful.minds.folders import sweep
from heedful.threads.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chat", type=chat_id, metavar="CHAT", help="its id; a group's topics go with it")
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    where, settings = locate(args)

    async def erase(database: Database) -> None:
        erased, minds = await database.write(keeping.forget, args.chat)
        sweep()
        # With the wrong settings this is the wrong database, so say which.
        place = "PostgreSQL" if database.shared else where
        print(f"Erased {counted(erased, 'message')} from {place}, and reset {counted(len(minds), 'mind')}.")
        if database.shared and (old := home() / "inbox.db").exists():
            print(f"{old} was not changed. If you copied from it, delete it.")
        if not keeping.scrub(database.engine):
            raise HeedfulError(f"something is reading {where}, so its log still holds the words; run this again")

    look_in(where, erase, settings.policy)
