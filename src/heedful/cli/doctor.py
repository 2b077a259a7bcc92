"""`heedful doctor`."""

import argparse
import time

from rich.console import Console
from rich.text import Text

from heedful.assistants.doctor import examine
from heedful.assistants.installing import checkout_here
from heedful.cli._inbox import add_config
from heedful.threads import mask, printable
from heedful.threads.text import counted

_COLOURS = {"ok": "green", "note": "yellow", "problem": "bold red"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> int:
    console = Console(soft_wrap=True, highlight=False)
    problems = 0
    for title, findings in examine(checkout_here(), args.config, time.time()):
        console.print(Text(title, "bold"))
        for level, text, remedy in findings:
            problems += level == "problem"
            console.print(Text.assemble("  ", (f"{level:9}", _COLOURS[level]), printable(mask(text))))
            if remedy:
                console.print(Text(f"{'':11}{remedy}"))
    console.print(f"\n{counted(problems, 'problem')}." if problems else "\nNo problems.")
    return int(problems > 0)
