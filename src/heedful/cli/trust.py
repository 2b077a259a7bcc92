"""`heedful trust`, and the question that `heedful run` asks in its place."""

import argparse
import sys
from contextlib import suppress

from heedful.bot import trust
from heedful.bot.settings_file import parse
from heedful.bot.trust import HERE, File
from heedful.errors import HeedfulError
from heedful.threads import printable

SHOWN_CHARACTERS = 20_000
_POWERS = "Settings decide where your bot's token, your model's key and your messages go, and can run programs as you."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="stop trusting it")
    parser.epilog = f"{_POWERS} Read the file first. Any change to it ends the trust."


def run(args: argparse.Namespace) -> None:
    path = HERE.absolute()
    if trust.is_own(path) and path.exists():
        print(printable(f"{path} is in the data folder, so it is always trusted."))
    elif args.revoke:
        trust.revoke(path)
        print(printable(f"{path} is not trusted now."))
    elif not path.is_file():
        raise HeedfulError(f"there is no {HERE} in this folder")
    else:
        _give(trust.read(path))


def offer() -> None:
    """On a terminal, show this folder's untrusted file and ask. It is shown as text, and not parsed yet."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and trust.in_this_folder().passed_over):
        return
    try:
        file = trust.read(HERE.absolute())
    except HeedfulError:
        return
    if len(file.text) > SHOWN_CHARACTERS:
        return
    state = "has changed since you trusted it" if trust.was_given(HERE) else "is not trusted yet"
    lines = [f"  | {line}" for line in file.text.split("\n") if line.strip()]
    print(printable("\n".join([*lines, f"That is {file.path}, which {state}.", _POWERS])))
    with suppress(EOFError):
        if input("Trust it and use it? [y/N] ").strip().lower() in ("y", "yes"):
            _give(file)


def _give(file: File) -> None:
    parse(file)  # A mistake is reported now, since mending it later would end the trust.
    trust.give(file)
    print(printable(f"Commands in this folder now use {file.path}, until it changes."))
