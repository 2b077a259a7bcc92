"""Whether the person has named a model. A key that happens to be in the environment names none."""

import re
from pathlib import Path

from heedful.assistants.judge.consent import Named
from heedful.bot import trust
from heedful.errors import HeedfulError

HOW = "name a model under [model] in a settings file, and pass that with --config FILE"


def in_file(file: trust.File | None) -> Named | None:
    if not file:
        return None
    from heedful.bot.settings import EXTERNAL  # Slow to import, and most people have no settings.
    from heedful.bot.settings_file import parse

    model = parse(file).model
    if model.base_url and re.match(r"\w+://[^/]*@", model.base_url):
        raise HeedfulError("The model's base_url cannot hold a password. Put the key in HEEDFUL_MODEL_API_KEY.")
    # An external mind calls the bot; it cannot be called.
    return Named(model.name, model.base_url, model.timeout_s) if model.name and model.name != EXTERNAL else None


def required_in(path: Path) -> Named:
    if not (model := in_file(trust.read(path))):
        raise HeedfulError(f"{path} names no model that can judge; give it a name under [model]")
    return model


def in_own_settings() -> Named | None:
    return in_file(trust.own())
