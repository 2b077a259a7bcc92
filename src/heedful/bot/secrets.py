"""The tokens and keys that `heedful init` was given, in a file that only the user can read.

They are kept by settings file. So no other settings can send them elsewhere, or confirm that bot's messages into
another database. The environment outranks them.
"""

import os
from pathlib import Path

from heedful.bot import toml_file
from heedful.errors import HeedfulError
from heedful.home import home


def path() -> Path:
    return home() / "secrets.toml"


def table_of(settings: Path) -> str:
    """The name under which this settings file's secrets are kept.

    Only its folder is resolved, as for trust. The user's own file goes by its bare name, so the data folder can move.
    """
    folder = settings.absolute().parent.resolve()
    return settings.name if folder == home().resolve() else str(folder / settings.name)


def stored(settings: Path) -> dict[str, str]:
    if not os.path.exists(path()):  # noqa: PTH110
        return {}
    tables = toml_file.parse(path(), toml_file.read(path()))
    for name, table in tables.items():
        if not (isinstance(table, dict) and all(isinstance(value, str) for value in table.values())):
            raise HeedfulError(f'{path()}: under the name of a settings file, each line is VARIABLE = "its value"')
        if any("\0" in key + value or "=" in key or not key for key, value in table.items()):
            raise HeedfulError(f"{path()}: [{name!r}] holds something that cannot be an environment variable")
    return dict(tables.get(table_of(settings), {}))


def load(settings: Path) -> None:
    for variable, value in stored(settings).items():
        if not os.environ.get(variable, "").strip():
            os.environ[variable] = value
