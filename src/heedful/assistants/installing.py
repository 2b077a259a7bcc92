"""Putting heedful into an agent's settings, and taking it out again.

All of an agent's files are read and changed in memory before any is written, so one bad file leaves that agent as it
was. Whatever had to be made on the way (a folder, a file, an empty `hooks`) goes on a receipt. Uninstalling clears
away only what is both on the receipt and empty.
"""

import json
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from heedful.agents import VARIABLES, Agent
from heedful.agents.setup.files import File, Settings
from heedful.agents.setup.parts import AS_MODULE, NAME, Part
from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.projects import checkout_of, project_at

Made = tuple[str | int, ...]
"""A path, then the keys of a container inside that file."""


def own_command() -> list[str]:
    """This heedful by its whole path, since an agent's PATH need not hold it."""
    script = Path(sysconfig.get_path("scripts"), NAME)
    return [script.as_posix()] if os.access(script, os.X_OK) else [Path(sys.executable).as_posix(), *AS_MODULE]


def checkout_here() -> Path:
    folder = os.path.realpath(".")
    return Path(checkout_of(folder) or folder)


def scope_of(checkout: Path | None) -> str:
    """The scope of an answer about the judge: one project's root, or "" for every project."""
    return project_at(checkout).root if checkout else ""


class Plan:
    """One agent's files, for the user or for one checkout."""

    def __init__(self, agent: Agent, checkout: Path | None) -> None:
        self.agent = agent
        self.checkout = checkout
        self._files: dict[Path, File] = {}
        self._removing = False
        self.parts: list[tuple[Part[Any], File]] = []
        self.setup = agent.setup(checkout, ["HEEDFUL_HOME", *VARIABLES])
        for part in self.setup.parts:
            if part.path not in self._files:
                self._files[part.path] = part.open()
            self.parts.append((part, self._files[part.path]))

    @property
    def changed(self) -> list[File]:
        return [file for file in self._files.values() if file.text != file.original]

    def installed(self) -> list[tuple[Part[Any], File]]:
        return [(part, file) for part, file in self.parts if part.program(file) is not None]

    def objections(self) -> list[str]:
        """Why the agent would not use what is installed."""
        settings = [file for file in self._files.values() if isinstance(file, Settings)]
        found = [
            f"{self.agent.title} cannot read {file.path} until you remove the {extra} on line {line}"
            for file in settings
            for extra, line in file.extras().items()
            if extra not in self.setup.reads
        ]
        for path, keys, off in self.setup.switches:
            with suppress(HeedfulError):  # It need not be one of our files.
                if Settings(path).get(*keys) is off:
                    found.append(f"no hook runs until you remove {'.'.join(map(str, keys))} from {path}")
        return found

    def add(self, *, judge: bool) -> None:
        for part, file in self.parts:
            if judge or not part.for_judge:
                part.add(file, own_command())
            elif part.program(file) is not None:
                part.remove(file)
                self._removing = True
        if self._removing:
            self._clear_away()

    def remove(self) -> None:
        self._removing = True
        for part, file in self.parts:
            part.remove(file)
        self._clear_away()

    def _clear_away(self) -> None:
        deepest_first = sorted(_read_receipt(), key=len, reverse=True)
        for file in self.changed:
            for path, *keys in deepest_first:
                if path == str(file.target) and isinstance(file, Settings):
                    file.clear_away(keys)

    def save(self) -> None:
        if not (changed := self.changed):
            return
        for file in changed:
            file.check_writable()
        receipt = _read_receipt()
        if new := {made for file in changed for made in _to_be_made(file)}:
            _write_receipt(receipt := receipt | new)
        for file in changed:
            file.save()
        if self._removing and receipt:
            spent = {made for made in receipt if any(made[0] == str(file.target) for file in changed)}
            for folder in sorted({folder for file in changed for folder in file.target.parents}, reverse=True):
                if (str(folder),) in receipt:
                    with suppress(OSError):
                        folder.rmdir()
                        spent.add((str(folder),))
            # One file may also hold the other projects' entries.
            _write_receipt(receipt - {made for made in spent if not _still_there(made, changed)})


def _to_be_made(file: File) -> Iterator[Made]:
    yield from ((str(path),) for path in (file.target, *file.target.parents) if not path.exists())
    if isinstance(file, Settings):
        yield from ((str(file.target), *keys) for keys in file.made)


def _still_there(made: Made, files: list[File]) -> bool:
    file = next((file for file in files if str(file.target) == made[0]), None)
    return isinstance(file, Settings) and file.text is not None and file.get(*made[1:]) is not None


def _read_receipt() -> set[Made]:
    try:
        return set(map(tuple, json.loads((home() / "installed.json").read_bytes())["made"])) - {()}
    except (OSError, ValueError, LookupError, TypeError):
        return set()  # Without the receipt, empty containers are left behind, which is harmless.


def _write_receipt(made: set[Made]) -> None:
    with suppress(OSError, HeedfulError):
        receipt = File(private_folder() / "installed.json")
        receipt.text = json.dumps({"version": 1, "made": sorted(made, key=str)})
        receipt.save()
