import pytest

from heedful import HeedfulError
from heedful.bot.settings import load
from heedful.inbox.admission import Listing

CLEAN = """\
steering = "model"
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
        CLEAN.replace('"model"', '"Model"'),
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
        ("lanes = 0", "lanes: Input should be greater"),
        ("[telegram]\nowners = [1087968824]", "placeholder"),
        ("[telegram]\nowners = [-100]", "an owner is a person"),
        ('[telegram]\nowners = ["@name"]', "whole numbers"),
        ("[circles]\na = [1]\nb = [1]", "both circles.a and circles.b"),
        ('[circles]\na = ["-1:7"]', "topics take their group's circle"),
        ('[mcp.team.x]\ncommand = "x"', "neither a circle"),
        ('[model]\nbase_url = "localhost:11434"', "http://"),
        ('database = "mysql://u:secret@h"', "postgresql://"),
        ("steering = “model”", "straight quotes"),
    ],
)
def test_a_mistake_gives_one_line_that_names_it(loaded, text, hint):
    with pytest.raises(HeedfulError) as caught:
        loaded(text)
    assert hint in str(caught.value)
    assert "\n" not in str(caught.value)
    assert "secret" not in str(caught.value)


def test_a_file_in_another_encoding_says_so(loaded):
    with pytest.raises(HeedfulError, match="UTF-8"):
        loaded(CLEAN, "utf-16")
