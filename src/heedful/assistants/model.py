"""Which model judges threads."""

import os
from pathlib import Path

from heedful.bot.settings import EXTERNAL, Model, load
from heedful.minds.choose import find_model

HOW = "set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a model under [model] in heedful.toml"


def configured(config: Path | None) -> Model:
    """The settings' model, or else one that this user can run. Its name is None if there is neither."""
    model = load(config).model
    if model.name in (None, EXTERNAL):  # An external mind calls the bot; it cannot be called.
        return Model(name=find_model(os.environ, Path.home()), timeout_s=model.timeout_s)
    return model
