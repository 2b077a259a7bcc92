"""The model's part of `heedful init`."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from heedful.bot.model_check import calls_tools
from heedful.bot.models import KEY, open_models
from heedful.bot.settings import EXTERNAL, Settings
from heedful.bot.settings_file import validated
from heedful.cli._interview import Terminal
from heedful.errors import HeedfulError
from heedful.minds.choose import CLAUDE_CODE, PROVIDERS, find_model
from heedful.minds.claude.login import has_key, has_login

OLLAMA = "http://localhost:11434/v1"


class Chosen(NamedTuple):
    table: Mapping[str, str] | None
    """The model's name and address. None leaves the settings as they are."""
    keys: dict[str, str]


def choose_model(ask: Terminal, settings: Settings) -> Chosen:
    found, current = find_model(os.environ, Path.home()), settings.model
    options = {"keep": f"{current.name}, as the settings have it"} if current.name else {}
    options |= {provider: f"with your {key}" for provider, (key, _) in PROVIDERS.items()}
    options |= {
        CLAUDE_CODE: "with your Claude Code login",
        "server": "Ollama, llama.cpp, vLLM, or any other with OpenAI's API",
        "other": "any model that Pydantic AI has a name for",
    }
    kind = ask.choice("Which model", options, "keep" if current.name else (found or "").partition(":")[0])
    if kind == "keep" and current.name == EXTERNAL:
        return Chosen(None, {})
    chosen = Chosen(None, {}) if kind == "keep" else _details(ask, kind)
    model = current if chosen.table is None else validated({"model": chosen.table}).model
    assert model.name
    while variable := _lacking(Settings(model=model), chosen.keys):
        chosen.keys[variable] = ask.token(variable, variable)
    ask.say(f"Asking {model.name} to call a tool...")
    with _also_in_environment(chosen.keys):
        mind = open_models(Settings(model=model), model.name).usual.main.mind
        works = asyncio.run(calls_tools(mind, current.timeout_s))
    if works:
        ask.say("It works.")
    elif not ask.agrees("It answered without the tool, so it could only chat. Use it anyway?", default=False):
        raise HeedfulError(f"{model.name} did not call the tool; choose a model that can")
    return chosen


def _details(ask: Terminal, kind: str) -> Chosen:
    if kind in PROVIDERS:
        variable, usual = PROVIDERS[kind]
        name = ask.line("The model's name", usual.partition(":")[2]).removeprefix(f"{kind}:")
        return Chosen({"name": f"{kind}:{name}"}, {variable: ask.token(variable, "The API key")})
    if kind == "server":
        url, name = ask.line("The server's URL", OLLAMA), ask.line("The model's name there")
        key = ask.token(KEY, "The server's key", needed=False)
        return Chosen({"name": name, "base_url": url}, {KEY: key} if key else {})
    if kind == CLAUDE_CODE:
        variable = PROVIDERS["anthropic"][0]
        logged_in = has_login(os.environ, Path.home()) or (has_key(os.environ) and not os.environ.get(variable))
        question = "No login was found, so an Anthropic API key"
        return Chosen({"name": CLAUDE_CODE}, {} if logged_in else {variable: ask.token(variable, question)})
    return Chosen({"name": ask.line("The model, as PROVIDER:MODEL")}, {})


def _lacking(settings: Settings, keys: Mapping[str, str]) -> str | None:
    """A missing variable that the model needs. Only its provider's library knows, so the model is opened to ask."""
    assert settings.model.name
    try:
        with _also_in_environment(keys):
            asyncio.run(open_models(settings, settings.model.name).close())
    except HeedfulError as error:
        if (wanted := re.search(r"needs (\w+) to be set", str(error))) and wanted[1] not in keys:
            return wanted[1]
        raise
    return None


@contextmanager
def _also_in_environment(keys: Mapping[str, str]) -> Iterator[None]:
    """Set these keys only for the block, so that a refused key is not later offered as the one that is set."""
    before = dict(os.environ)
    os.environ.update(keys)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
