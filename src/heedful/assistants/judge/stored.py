"""The judge's own small files, in a folder that only the user can enter."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from heedful.errors import HeedfulError
from heedful.home import home, private_folder

VERSION = 1
T = TypeVar("T")


def path(name: str) -> Path:
    return home() / "judge" / name


def read(name: str, kind: type[T]) -> T:
    """With no file, the kind's defaults. A file that cannot be read is never taken for an empty one."""
    try:
        document = msgspec.json.decode(path(name).read_bytes(), type=dict)
        if document.get("version") != VERSION:
            raise HeedfulError(f"{path(name)} is from another version of heedful; upgrade, or delete that file")
        return msgspec.convert(document, kind)
    except (FileNotFoundError, NotADirectoryError):
        return kind()
    except msgspec.MsgspecError:
        raise HeedfulError(f"{path(name)} is damaged; delete it") from None


def write(name: str, value: object) -> None:
    handle, draft = tempfile.mkstemp(dir=private_folder("judge"), prefix=f".{name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(msgspec.json.encode({"version": VERSION, **msgspec.to_builtins(value)}))
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path(name))
    finally:
        Path(draft).unlink(missing_ok=True)
