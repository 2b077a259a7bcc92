"""Whether the person has named a model. A key that happens to be in the environment names none."""

import re
from pathlib import Path

from heedful.assistants.judge.consent import Named
from heedful.errors import HeedfulError
from heedful.home import home

FILE_NAME = "heedful.toml"
HOW = "name a model under [model] in a settings file, and pass that with --config FILE"
_LOOPBACK = re.compile(r"https?://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/|$)")


def in_file(path: Path) -> Named | None:
    from heedful.bot.settings import EXTERNAL, load  # Slow to import, and most people have no settings.

    model = load(path).model
    if model.base_url and re.match(r"\w+://[^/]*@", model.base_url):
        raise HeedfulError("The model's base_url cannot hold a password. Put the key in HEEDFUL_MODEL_API_KEY.")
    # An external mind calls the bot; it cannot be called.
    return Named(model.name, model.base_url, model.timeout_s) if model.name and model.name != EXTERNAL else None


def required_in(path: Path) -> Named:
    if not (model := in_file(path)):
        raise HeedfulError(f"{path} names no model that can judge; give it a name under [model]")
    return model


def is_loopback(url: str) -> bool:
    return bool(_LOOPBACK.match(url))


def in_own_settings() -> Named | None:
    return in_file(path) if (path := home() / FILE_NAME).exists() else None


def in_this_folder() -> tuple[Named | None, str]:
    """The model, or why it is passed over: a repository that was only cloned must not choose where asks are sent."""
    path = Path(FILE_NAME)
    if not path.exists() or Path.cwd() == home().resolve() or not (model := in_file(path)):
        return None, ""
    if is_loopback(model.base_url or ""):
        return model, ""
    return (
        None,
        f"{FILE_NAME} here may be someone else's, so its model is not used; to use it, add --config {FILE_NAME}",
    )
