"""Which chat platforms are installed. Each is a folder, and its name begins its ids and names its table of settings.

heedful's own are in `heedful/transports/`. Another package adds one as `heedful_transports/NAME/`, a namespace package.
Only the folders' names are read, once, so a platform that is not used is never imported.
"""

from importlib.util import find_spec
from pathlib import Path

_OTHERS = "heedful_transports"
# Stored ids already mean these, whichever folders are there.
_STORED = ("discord", "matrix", "slack")


def others_folders() -> list[Path]:
    """Each `heedful_transports` folder that Python can import from."""
    spec = find_spec(_OTHERS)
    return [Path(each) for each in (spec and spec.submodule_search_locations) or ()]


def _packages() -> dict[str, str]:
    places = [
        *((_OTHERS, folder) for folder in others_folders()),
        ("heedful.transports", Path(__file__).with_name("transports")),
    ]
    found = {file.parent.name: package for package, place in places for file in place.glob("*/settings.py")}
    return {name: f"{found[name]}.{name}" for name in sorted(found)}


PACKAGES = _packages()
"""Each platform's name, and the package that serves it."""
NAMES = frozenset({*PACKAGES, *_STORED})
