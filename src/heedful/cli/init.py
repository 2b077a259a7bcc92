"""`heedful init`. Nothing is written until every answer has been checked."""

import argparse
import logging
import os
import shlex
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from heedful.agents.setup import files
from heedful.bot import secrets, trust
from heedful.bot.settings import Settings
from heedful.bot.settings_file import parse
from heedful.chat import ids
from heedful.cli._inbox import add_config, chosen
from heedful.cli._interview import Ended, Terminal
from heedful.cli._model_setup import Chosen, choose_model
from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.platforms import PACKAGES
from heedful.transports.setup import SetUp, set_up

_HEADING = "# heedful's settings. Tokens and keys are not here, but in secrets.toml in its data folder.\n"
_OF_THE_OLD_MODEL = ("base_url", "api_key_env", "context_tokens")


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.epilog = "Run it again to add a platform, or to change a token or the model. Answers may come from a pipe."


def run(args: argparse.Namespace) -> None:
    logging.basicConfig(format="%(message)s")
    ask = Terminal()
    try:
        path = _set_up(ask, args)
    except Ended:
        raise HeedfulError("the answers ended early, so nothing was written") from None
    except KeyboardInterrupt:
        print("\nStopped. Nothing was written.", file=sys.stderr)
        raise
    if path is None:
        ask.say("Nothing was written. To keep other settings beside these, add --config FILE.")
        return
    command = ["run", *(["--config", str(path)] if args.config else [])]
    ask.say(f"\nTo start the bot: {shlex.join(['heedful', *command])}")
    try:
        if ask.is_live and os.name == "posix" and ask.agrees("Start it now?", default=True):
            os.execve(sys.executable, [sys.executable, "-m", "heedful", *command], os.environ)
    except Ended:
        print()


def _set_up(ask: Terminal, args: argparse.Namespace) -> Path | None:
    old = None if args.config and not os.path.exists(args.config) else chosen(args)  # noqa: PTH110
    path, settings = old.path if old else args.config or home() / trust.HERE, parse(old)
    if path.suffix != ".toml":
        raise HeedfulError(f"{path}: the settings' name must end in .toml")
    file, kept = files.Settings(path), files.Settings(secrets.path())
    for each in file, kept:
        each.check_writable("nothing was written")
    if old and not ask.agrees(f"{path} exists. Change its platform and model, and keep the rest?", default=False):
        return None
    exported = {name: value.strip() for name, value in os.environ.items()}
    secrets.load(path)

    ask.say("Where will people talk to the bot?")
    names = dict.fromkeys([ids.TELEGRAM, *PACKAGES], "")
    platform = ask.choice("Which platform", names, ids.TELEGRAM)
    bot = ask.until_right(lambda: set_up(platform, ask, file.get(platform) or {}))
    ask.say(f"The token works. The bot is {bot.name}.\n\nWhat will it think with?")
    model = ask.until_right(lambda: choose_model(ask, settings))

    _edit(file, platform, bot, model, settings)
    given = {**bot.tokens, **model.keys}
    for variable, value in given.items():
        kept.put((secrets.table_of(path), variable), value)
    _save(file, kept)
    # A bot that is started from here must get the same environment as one that is started later.
    os.environ.clear()
    os.environ.update(exported)
    ask.say(f"\nThe settings are in {path}.\nThe secrets are in {kept.path}, which only you can read.")
    ask.say("\n".join(["", bot.next_steps, _about_owning(platform, settings), *_outranking(given, exported)]))
    return path


def _edit(file: files.Settings, platform: str, bot: SetUp, model: Chosen, old: Settings) -> None:
    file.text = file.text or _HEADING
    if file.get(platform) is None:
        file.put((platform,), dict(bot.table))
    for key, value in bot.table.items():
        file.put((platform, key), value)
    if model.table is not None:
        is_same = (old.model.name, old.model.base_url) == (model.table["name"], model.table.get("base_url"))
        for key, value in model.table.items():
            file.put(("model", key), value)
        for key in ("api_key_env",) if is_same else _OF_THE_OLD_MODEL:
            if key not in model.table and file.get("model", key) is not None:
                file.remove(("model", key))
    parse(trust.File(file.path, file.text.removeprefix("\ufeff")))


def _save(file: files.Settings, kept: files.Settings) -> None:
    """Replace both files whole. Ctrl-C is ignored meanwhile, so that it cannot come between the two."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        private_folder()
        kept.save()
        kept.target.chmod(0o600)
        file.save()
        if file.path.name == trust.HERE.name and not trust.is_own(file.path):
            trust.give(trust.read(file.path))  # The user named it or had trusted it, and any change ends the trust.
    finally:
        signal.signal(signal.SIGINT, before)


def _about_owning(platform: str, old: Settings) -> str:
    if not old.owners:
        return "When the bot starts it prints a one-time code. Send it that in a DM, and you are its owner."
    if (table := old.platforms.get(platform)) and table.owners:
        return "Its owners stay as they are."
    return f"To be its owner there too, add your user id to owners = [...] under [{platform}]."


def _outranking(given: Mapping[str, str], exported: Mapping[str, str]) -> list[str]:
    stale = [name for name, value in given.items() if exported.get(name, "") not in ("", value)]
    return [f"{name} has another value in your environment, which would be used instead. Unset it." for name in stale]
