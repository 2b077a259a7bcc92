"""`heedful completion`."""

import argparse
from pathlib import Path

import shtab

from heedful.cli import COMMANDS, build_parser

# Saved, because making the script anew would slow the start of every shell.
_HOW = """\
Save it once, and again after upgrading heedful:

  bash   heedful completion bash > ~/.heedful.bash
         and in ~/.bashrc: source ~/.heedful.bash
  zsh    mkdir -p ~/.zfunc; heedful completion zsh > ~/.zfunc/_heedful
         and in ~/.zshrc: fpath+=~/.zfunc; autoload -U compinit; compinit
  fish   mkdir -p ~/.config/fish/completions
         heedful completion fish > ~/.config/fish/completions/heedful.fish"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)
    parser.epilog, parser.formatter_class = _HOW, argparse.RawDescriptionHelpFormatter


def run(args: argparse.Namespace) -> None:
    parser = build_parser(COMMANDS)
    _offer_paths(parser)
    print(shtab.complete(parser, args.shell))


def _offer_paths(parser: argparse.ArgumentParser) -> None:
    """Once a command has a script, shells offer it no file names unless the script asks for them."""
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "FOLDER" else shtab.FILE
        elif isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _offer_paths(command)
