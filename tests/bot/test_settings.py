import re
from pathlib import Path

import pytest

from heedful import HeedfulError
from heedful.bot.settings import Settings
from heedful.focus.admission import Listing
from tests.support.settings import load

CLEAN = """\
steering = "model"
[model]
name = "external"
[telegram]
owners = [1001, 1002]
chats = [-5]
[circles]
team = [-1003648834056, 1002]
[mcp.1001.notes]
command = "notes"
"""


@pytest.fixture
def loaded(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "heedful.toml").write_bytes(text.encode(encoding))
        return load(tmp_path / "heedful.toml")

    return write_and_load


def test_an_owners_dm_has_its_own_circle_unless_it_is_listed(loaded):
    settings = loaded(CLEAN)
    assert settings.listed == {
        "1001": Listing("dm"),
        "1002": Listing("dm", "team"),
        "-5": Listing("group"),
        "-1003648834056": Listing("group", "team"),
    }
    assert settings.servers["private/1001"]["notes"].command == "notes"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[1001,", '[" 1001",'),
        CLEAN.replace("[-5]", '["−5"]'),
        CLEAN.replace("[-5]", '["–５"]'),
        CLEAN.replace('"model"', '"Model"'),
        CLEAN.replace('"model"', '"ｍｏｄｅｌ"'),
        CLEAN.replace('"external"', '"External"'),
    ],
)
def test_the_file_reads_the_same_as_people_save_it(loaded, text):
    assert loaded(text) == loaded(CLEAN)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("lanez = 2", "did you mean 'lanes'"),
        ("Lanes = 2", "did you mean 'lanes'"),
        ("[telegram]\nowner = [1]", "telegram: unknown key 'owner'; did you mean 'owners'"),
        ("[model]\nlanes = 2", "at the top of the file"),
        ("owners = [1]", "under [telegram]"),
        ("zzz = 1", "nearest known"),
        ('[telegram]\ntoken = "1:secret"', "TELEGRAM_BOT_TOKEN"),
        ("lanes = 0", "lanes: it should be greater"),
        ("[telegram]\nowners = [1087968824]", "placeholder"),
        ("[telegram]\nowners = [-100]", "an owner is a person"),
        ('[telegram]\nowners = ["@name"]', "whole numbers"),
        ("[circles]\na = [1]\nb = [1]", "both circles.a and circles.b"),
        ('[circles]\na = ["-1:7"]', "topics take their group's circle"),
        ('[mcp.team.x]\ncommand = "x"', "neither a circle"),
        ('[model]\nbase_url = "localhost:11434"', "http://"),
        ('database = "mysql://u:secret@h"', "postgresql://"),
        ('database = ""', "leave it out for SQLite"),
        ("daily_usd = 0", "daily_usd: it should be greater than 0"),
        ('daily_usd = "$10"', "daily_usd: it should be a valid number"),
        ("[circles.a]\nchats = [1]\ninstruction = 'x'", "did you mean 'instructions'"),
        ("[circles.a]\nchats = [1]\nbase_url = 'http://h'", "model = { base_url = ... }"),
        ("[circles.a]\nchats = [1]\nmodel = { nam = 'x' }", "circles.a.model: unknown key 'nam'; did you mean 'name'"),
        ("[circles.a]\nchats = [1]\nmodel = 'external'", "for the whole bot"),
        ("[circles]\na = [1]\n[circles.a]\nmodel = 'x'", "put its chats = [...] in that table"),
        ("[circles]\na = [1]\n[circles.1]\nmodel = 'x'", "circles.1 has no chats"),
        ("[circles]\na = [1]\ninstructions = 'x'", "it belongs under [circles.NAME]"),
        ("[chats.1]\nmodel = 'x'", "it belongs under [circles.NAME]"),
        ("[model]\nchatter = ''", "model.chatter: it needs a model's name"),
        ("[model]\nname = 'external'\nchatter = 'x'", "name no other model"),
        ("[model]\nname = 'm'\nbase_url = 'http://h'\napi_key_env = 'sk-secret'", "not the key itself"),
        ("daily_token = 5", "did you mean 'daily_tokens'"),
        ('[model]\napi_key = "secret"', "OPENAI_API_KEY"),
        ('model = "claude-code"', "model: this is a [table], whose keys are name,"),
        ("[telegram]\nowners = 1001", "telegram.owners: this is a list, so it goes in brackets"),
        ("[circles]\nteam = [1]\nlanes = 2", "circles.lanes: it belongs at the top of the file"),
        ('[circles]\nteam = [1]\n"team " = [2]', "spelled in two ways"),
        ('steering = "model."', "'engine' or 'model', not 'model.'"),
        ('[circles]\na = [1]\n[mcp.a."заметки"]\ncommand = "x"', "only ASCII letters"),
        ('[circles]\na = [1]\n[mcp.a.b]\ncommand = "x"\nenv = { PORT = 1 }', "env.PORT: this is text"),
        ("steering = “model”", "straight quotes"),
        ('steering = "model”\nlanes = 2', "straight quotes"),
        ('persona = "It’s “fine”"\nlanes\u00a0= 2', "line 2, column 6); that line has U+00A0 no-break space"),
        ('persona =\u00a0"It’s “fine”"', "no-break space"),
        ("\u200blanes = 2", "zero width space"),
        ("lanes = ２", "fullwidth digit two"),
        ("[circles]\nteam = [\n  −1001,\n]", "minus sign"),
        ("```toml\nlanes = 2\n```", "code fence"),
        ("lanes = 2\n```", "code fence"),
        ("[circles]\nкоманда = [1]", "letters outside ASCII goes in quotes"),
        ("[chats.-1001:7]", "a topic's id goes in quotes"),
        ("lanes: 2", "key = value"),
        ("focus_enabled = False", "lower case"),
        ("daily_tokens = 2,000,000", "no commas"),
        ("debounce_s = 0,5", "with a point"),
        ("[telegram]\nowners = 1001, 1002", "a list goes in brackets"),
        ("database = postgresql://u:secret@h/db", "text goes in quotes"),
        ('[mcp.a.b]\ncommand = "C:\\Users\\notes.exe"', "single quotes"),
        pytest.param("lanes = " + "[" * 5000, "nest 20 deep", id="deep"),
        pytest.param("lanes = " + "9" * 5000, "2,000 characters", id="long"),
    ],
)
def test_a_mistake_gives_one_line_that_names_it(loaded, text, hint):
    with pytest.raises(HeedfulError) as caught:
        loaded(text)
    assert hint in str(caught.value)
    assert "\n" not in str(caught.value)
    assert "secret" not in str(caught.value)


def test_names_and_text_in_any_script_are_kept_as_typed(loaded):
    settings = loaded('persona = "“Ｈi”\u00a0– 你好"\n[model]\nname = "openai:GPT"\n[circles]\n"Команда" = [1]')
    assert (settings.persona, settings.model.name) == ("“Ｈi”\u00a0– 你好", "openai:GPT")
    assert settings.listed == {"1": Listing("dm", "Команда")}


@pytest.mark.parametrize(("text", "limits_all"), [("daily_usd = 2.5", False), ("daily_tokens = 5_000_000", True)])
def test_daily_tokens_limits_priced_calls_only_if_it_is_written(loaded, text, limits_all):
    policy = loaded(text).policy
    assert (policy.daily_tokens, policy.limits_all_tokens) == (5_000_000, limits_all)


def test_a_file_in_another_encoding_says_so(loaded):
    with pytest.raises(HeedfulError, match="UTF-8"):
        loaded(CLEAN, "utf-16")


def test_the_settings_page_has_examples_that_load_and_every_key(loaded):
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    settings = loaded("".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)))
    assert set(settings.servers) == {"team", "private/1001"}
    for key, default in Settings().model_dump().items():
        for name in [f"{key}.{inner}" for inner in default] if isinstance(default, dict) else [key]:
            assert f"`{name}`" in page
