"""`heedful status`."""

import argparse

from heedful.bot.owner import report
from heedful.cli._inbox import add_config, locate, look_in
from heedful.inbox import status
from heedful.inbox.database import Database
from heedful.threads import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    async def describe(database: Database) -> str:
        return "\n".join(report.lines(await database.read(status.read, None), database.policy))

    where, settings = locate(args)
    print(printable(look_in(where, describe, settings.policy)))
