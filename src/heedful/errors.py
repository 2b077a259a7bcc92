class HeedfulError(Exception):
    """A fault that its reader can act on. The message is one line, and says how."""


class Unavailable(HeedfulError):
    """The database is locked, full or out of reach. Try again later."""


class TurnLost(HeedfulError):
    """The turn is over: it ended, its circle was reset, or another host took it for dead."""


def need_text(name: str, given: object) -> str:
    """Other chat libraries give ids as numbers, and a photo's text as None."""
    if not isinstance(given, str):
        raise HeedfulError(f"{name} must be a str, not {type(given).__name__}")
    return given
