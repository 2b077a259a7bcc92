"""`heedful status`."""

import argparse

from heedful.bot.owner import report
from heedful.cli._inbox import add_config, locate, look_in
from heedful.inbox.inbox import Inbox
from heedful.threads import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    async def describe(inbox: Inbox) -> str:
        return "\n".join(report.lines(await inbox.look(lambda see: see.status(None)), inbox.policy))

    where, settings = locate(args)
    print(printable(look_in(where, describe, settings.policy)))
