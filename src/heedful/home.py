"""The folder that holds all of heedful's data."""

import os
from pathlib import Path


def home() -> Path:
    """Where the data lives. The folder may not exist yet."""
    if chosen := os.environ.get("HEEDFUL_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("heedful", appauthor=False)


def private_folder(*names: str) -> Path:
    """A folder inside the home, made if need be, that only the user can enter."""
    folder = home()
    for name in ("", *names):
        folder /= name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return folder
