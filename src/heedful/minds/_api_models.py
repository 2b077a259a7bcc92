"""From a name to a Pydantic AI model, or to an error that says what is missing."""

import re

from pydantic_ai.models import Model, infer_model

from heedful.errors import HeedfulError
from heedful.extras import install_command


def api_model(name: str, base_url: str | None = None) -> Model:
    """The Pydantic AI model of this name or, with `base_url`, the model of this name on a Chat Completions server."""
    if base_url is not None:
        from heedful.minds._api_served import served_model

        return served_model(name, base_url)
    if name.startswith("claude-agent:"):
        raise HeedfulError(f'For Claude Code, name the model "claude-code", not "{name}".')
    try:
        return infer_model(name)
    except ImportError as error:
        extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
        how = f"Add it with: {install_command(extra[0])}" if extra else str(error)
        raise HeedfulError(f'The model "{name}" needs a library that is not installed. {how}') from None
    except Exception as error:  # Each provider's own client has its own error for a missing setting.
        said = " ".join(str(error).split())
        if said.startswith("Unknown model"):
            hint = 'A name is "claude-code" or PROVIDER:MODEL; a model on your own server also needs base_url.'
            raise HeedfulError(f"{said if said.endswith('?') else said + '.'} {hint}") from None
        if variable := re.search(r"`(\w+)` environment variable", said):
            raise HeedfulError(f'The model "{name}" needs {variable[1]} to be set.') from None
        raise HeedfulError(f'The model "{name}" cannot be used: {said}') from None
