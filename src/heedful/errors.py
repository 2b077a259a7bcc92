import sys


class HeedfulError(Exception):
    """A fault that its reader can act on. The message is one line, and says how."""


def missing_extra(who: str, extra: str) -> HeedfulError:
    command = f"{sys.executable} -m pip install -e '.[{extra}]'"
    return HeedfulError(f"{who} needs the {extra} extra. In your clone of heedful, run: {command}")
