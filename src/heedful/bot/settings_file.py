"""From a settings file to `Settings`, or to one line that names the mistake and how to mend it."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from heedful.bot import toml_file, trust
from heedful.bot.settings import ChatTable, CircleTable, Endpoint, Model, Settings
from heedful.bot.speech.settings import TranscriptionSettings
from heedful.errors import HeedfulError
from heedful.platforms import PACKAGES
from heedful.settings_table import Table, UnknownKey, plain
from heedful.transports.settings import PlatformSettings, settings_class
from heedful.transports.telegram.settings import TelegramSettings

_IN_A_CIRCLE = "under [circles.NAME], or [circles.ID] for a chat that has its own"


def parse(file: trust.File | None) -> Settings:
    """With no file, the defaults."""
    if file is None:
        return Settings()
    try:
        return Settings.model_validate(toml_file.parse(file.path, file.text))
    except ValidationError as error:
        raise HeedfulError(f"{file.path}: {_mistake(error)}") from None
    except HeedfulError as error:
        line = re.search(r"Cannot (?:overwrite|declare).*\(at line (\d+)", str(error))
        if line and file.text.split("\n")[int(line[1]) - 1].lstrip().startswith("[circles."):
            raise HeedfulError(f"{error}; a circle is written once, so put its chats = [...] in that table") from None
        raise


def validated(given: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise HeedfulError(_mistake(error)) from None


def _mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    keys = [part for part in first["loc"] if isinstance(part, str) and part != "[key]"]
    if keys[:1] == ["circles"] and keys[2:] == ["chats"]:
        del keys[2]  # The short form has no such key.
    match first["type"]:
        case "list_type" if keys[0] == "circles" and keys[1] in _places():
            problem = f"it belongs {_places()[keys[1]]}"
        case "list_type":
            problem = "this is a list, so it goes in brackets, with commas between its items"
        case "literal_error":
            problem = f"{first['msg']}, not {first['input']!r}"
        case "string_type":
            problem = "this is text, so it goes in quotes"
        case "string_pattern_mismatch":
            problem = "a server's name holds only ASCII letters, digits, - and _"
        case "value_error" if isinstance(unknown := first["ctx"]["error"], UnknownKey):
            problem = f"{unknown}; {_nearest(unknown.key, unknown.table)}"
        case _:
            problem = first["msg"]
    problem = problem.removeprefix("Value error, ").replace("Input should", "it should")
    return f"{'.'.join(keys)}: {problem}" if keys else problem


def _places() -> dict[str, str]:
    """Where each key belongs, for error messages. In TOML a line easily ends up in the wrong table."""
    places = dict.fromkeys(CircleTable.model_fields, _IN_A_CIRCLE)
    places |= dict.fromkeys(Settings.model_fields, "at the top of the file, above every table")
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Table):
            places = dict.fromkeys(type(field.default).model_fields, f"under [{name}]") | places
    for name in PACKAGES:
        own = settings_class(name).model_fields.keys() - PlatformSettings.model_fields.keys()
        places = {name: f"in brackets, as the table [{name}]"} | dict.fromkeys(own, f"under [{name}]") | places
    return places


_MISPLACED: dict[tuple[type[BaseModel], str], str] = {
    (Settings, "instructions"): "did you mean 'persona'? One circle's instructions go under [circles.NAME]",
    (Settings, "chatter_model"): "write chatter = ... under [model]",
    (Settings, "chatter"): 'it belongs under [model] to name a model, or under [chats."ID"] to say how chatter is read',
    (TranscriptionSettings, "model"): "did you mean 'name'?",
    (TranscriptionSettings, "api_key"): "the key goes in the environment, and api_key_env names its variable",
    (Model, "chatter_model"): "did you mean 'chatter'?",
    (ChatTable, "model"): f"it belongs {_IN_A_CIRCLE}",
    (CircleTable, "persona"): "did you mean 'instructions'?",
    (CircleTable, "chatter"): "did you mean 'chatter_model'?",
    **{
        (CircleTable, key): f"it goes in the model's own table, as in model = {{ {key} = ... }}"
        for key in Endpoint.model_fields
    },
}


def _nearest(key: str, table: type[BaseModel]) -> str:
    places, word = _places(), plain(key).lower()
    known = [*table.model_fields, *(PACKAGES if table is Settings else ())]
    if hint := _MISPLACED.get((table, key)):
        return hint
    if key in places:
        return f"it belongs {places[key]}"
    if re.search(rf"(^|(bot|api|app|access|{'|'.join(PACKAGES)}).?)token$", word):
        named = next((settings_class(name) for name in PACKAGES if name in word), TelegramSettings)
        tokens = (table if issubclass(table, PlatformSettings) else named).tokens
        return f"the bot's token goes in the environment, as {' and '.join(tokens)}"
    if re.search(r"(^|api.?)key$", word):
        return "a model's key goes in the environment, under its usual name, such as OPENAI_API_KEY"
    swapped = [each for each in [*known, *places] if sorted(each) == sorted(word)]
    for close in swapped or difflib.get_close_matches(word, [*known, *places], 1):
        return f"did you mean {close!r}" + ("?" if close in known else f", {places[close]}?")
    return f"the nearest known one is {difflib.get_close_matches(word, table.model_fields, 1, 0)[0]!r}"
