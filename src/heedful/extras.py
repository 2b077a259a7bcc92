"""Saying how to add a library that is missing."""

import shlex
import sys
from importlib.util import find_spec

from heedful.errors import HeedfulError


def install_command(*libraries: str) -> str:
    """For this very environment. One that uv made has no pip."""
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *libraries])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *libraries])


def missing_extra(who: str, extra: str) -> HeedfulError:
    """It names the extra's libraries, since heedful itself may have come from a clone, a wheel or a git URL."""
    from importlib.metadata import requires  # Slow to import, and needed only now.

    lines = [line.partition(";") for line in requires("heedful") or ()]
    libraries = [library.strip() for library, _, marker in lines if marker.strip() == f"extra == '{extra}'"]
    return HeedfulError(f"{who} needs heedful[{extra}]. Add it with: {install_command(*libraries)}")
