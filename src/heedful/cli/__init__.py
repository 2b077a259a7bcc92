"""The `heedful` command.

Each subcommand is a module here with `configure(parser)` and `run(args)`. Only the one that runs is imported, because
a coding agent waits for `heedful hook` every time it starts.
"""

import gc
import io
import os
import sys
from collections.abc import Collection
from importlib import import_module

from heedful.errors import HeedfulError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

COMMANDS = {
    "init": "set the bot up: its platform, token and model",
    "run": "run the bot",
    "trust": "let commands use the heedful.toml in this folder",
    "status": "show what the bot is attending to, and what waits",
    "connect": "give your own agent a circle's token",
    "replay": "simulate a day of chat under four attention policies",
    "backup": "copy the bot's database, even while it runs",
    "export": "print the bot's messages as JSON Lines",
    "forget": "erase a chat, and what minds hold of it",
    "copy": "copy the SQLite database into PostgreSQL",
    "threads": "list what you left unfinished with your coding agents",
    "objective": "keep commitments that outlast a thread",
    "install": "give coding agents your open threads when they start",
    "uninstall": "undo install",
    "doctor": "check agents, logs, hooks and models",
    "hook": "print an agent's orientation block (agents call this)",
    "mcp": "serve threads over MCP on stdio (agents call this)",
    "completion": "print a shell completion script",
}
CHANGED_VARIABLES = {name: os.environ.get(name) for name in ("PYTHONSAFEPATH", "NoDefaultCurrentDirectoryInExePath")}
"""The variables that `main` sets, each with the value that it had before."""


def build_parser(
    loaded: Collection[str], kind: "type[argparse.ArgumentParser] | None" = None
) -> "argparse.ArgumentParser":
    """A parser for these commands. With none, it only lists them all."""
    import argparse

    class Version(argparse.Action):
        """Argparse's own action needs the version beforehand, and looking it up would slow every command."""

        def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
            from importlib.metadata import version

            print(f"heedful {version('heedful')}")
            parser.exit()

    parser = (kind or argparse.ArgumentParser)(
        prog="heedful", description="Attention for LLM agents: one conversation at a time, and nothing forgotten."
    )
    parser.add_argument("--version", action=Version, nargs=0, help="show heedful's version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in loaded or COMMANDS:
        command = commands.add_parser(name, help=COMMANDS[name], description=COMMANDS[name])
        if loaded:
            module = import_module(f"heedful.cli.{name}")
            command.set_defaults(run=module.run)
            module.configure(command)
    return parser


def main() -> None:
    words = sys.argv[1:] or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal or pipe takes every script.
    # The current folder may be someone else's. Worker processes would import from it, and Windows would run its git.
    os.environ.update(dict.fromkeys(CHANGED_VARIABLES, "1"))
    gc.disable()  # What is imported stays for good, and searching it for garbage would add a third to the start.
    if words[0] == "hook" and len(words) == 2 and not words[1].startswith("-"):
        from heedful.cli.hook import serve  # One word needs no parser, which is slow to load.

        serve(words[1])
        sys.exit(0)
    if words[0] in ("connect", "export", "forget"):
        # Before Python 3.14, argparse mistakes the id -1001:7 for an option, unless the word holds a space.
        words = [f"{word} " if word[:1] == "-" and word[1:2].isdigit() else word for word in words]
    parser = build_parser(COMMANDS.keys() & words[:1])
    gc.freeze()
    if words[0] != "hook":  # An agent is waiting for a hook, which ends before its garbage could matter.
        gc.enable()
    args = parser.parse_args(words)
    try:
        status = args.run(args)
        sys.stdout.flush()
    except HeedfulError as error:
        sys.exit(f"heedful: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        sys.exit(f"heedful: cannot use {error.filename}: {error.strerror}" if error.filename else f"heedful: {error}")
    sys.exit(status)
