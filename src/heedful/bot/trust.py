"""Which settings file a command obeys.

Settings say where the bot's token, the model's key and people's words are sent, and which programs run. A heedful.toml
in the current folder may have come with a clone or a download, so it counts only if the user has trusted that path with
that text. Until then it is never parsed.
"""

# Not Path.exists, which raises in a folder that this user may not enter, as after `sudo -u`.
# ruff: noqa: PTH110, PTH113
import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from heedful.bot import toml_file
from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.threads.text import printable

HERE = Path("heedful.toml")
VERSION = 1


class File(NamedTuple):
    """A settings file. It is read once, so the text that was checked is the text that is obeyed."""

    path: Path
    text: str


class Choice(NamedTuple):
    file: File | None
    """With none, the defaults apply."""
    passed_over: str = ""
    """The line to show if this folder's file is not used."""


def choose(named: Path | None) -> Choice:
    """The file that was named, or this folder's if it is trusted, or else the user's own."""
    if named:
        return Choice(read(named))
    here = in_this_folder()
    return here if here.file else here._replace(file=own())


def read(path: Path) -> File:
    return File(path, toml_file.read(path))


def own() -> File | None:
    return read(home() / HERE) if os.path.exists(home() / HERE) else None


def in_this_folder() -> Choice:
    if not os.path.isfile(HERE) or is_own(HERE):
        return Choice(None)
    why = "you have not trusted it"
    if was_given(HERE):
        why = "it has changed since you trusted it"
        with suppress(HeedfulError, OSError):
            if _record(file := read(HERE)) == _record_path(HERE).read_bytes():
                return Choice(file)
    how = f"If it is yours, run `heedful trust` or add --config {HERE}"
    return Choice(None, printable(f"IGNORING {_place(HERE)}, because {why}. {how}."))


def is_own(path: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(home() / HERE)


def was_given(path: Path) -> bool:
    """Whether some text was trusted at this path."""
    return os.path.exists(_record_path(path))


def give(file: File) -> None:
    """Record that this file is trusted. A record that a crash cuts short matches nothing, so it fails safely."""
    private_folder("trusted")
    _record_path(file.path).write_bytes(_record(file))


def revoke(path: Path) -> None:
    _record_path(path).unlink(missing_ok=True)


def _place(path: Path) -> Path:
    """The path that trust is tied to.

    Only its folder is resolved, or a link to a trusted file would run that file's commands in the link's folder.
    """
    return path.parent.resolve() / path.name


def _record_path(path: Path) -> Path:
    return home() / "trusted" / f"{sha256(os.fsencode(_place(path))).hexdigest()}.json"


def _record(file: File) -> bytes:
    digest = sha256(file.text.encode()).hexdigest()
    return json.dumps({"version": VERSION, "path": str(_place(file.path)), "sha256": digest}).encode()
