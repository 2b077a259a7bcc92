"""`heedful completion`."""

import argparse
from pathlib import Path
from typing import Any

import shtab

from heedful.cli import COMMANDS, build_parser

# Users save the script, because making it anew would slow the start of every shell.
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
    print(shtab.complete(build_parser(COMMANDS, _Parser), args.shell))


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Value)


class _Value(argparse.Action):
    """Once a command has a script, shells offer it no file names unless the script asks for them."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.type is Path:
            self.complete = shtab.DIRECTORY if self.metavar == "FOLDER" else shtab.FILE
