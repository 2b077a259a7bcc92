"""A platform is a folder, and nothing else lists it."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from heedful.bot.app import open_bot
from heedful.bot.settings import Settings
from heedful.platforms import PACKAGES
from heedful.testing.harness import wait
from heedful.testing.process import BotProcess
from tests.support.running import OWNER, Rig

PIGEON = """
from heedful.transports.settings import PlatformSettings

class PigeonSettings(PlatformSettings):
    title = "Pigeon"
    tokens = ("PIGEON_TOKEN",)
    loft: str = ""

    @staticmethod
    def chat_id(own):
        if not own.isalpha():
            raise ValueError(f"{own} is not a loft")
        return own.lower()

    def connect(self, *tokens):
        from heedful_transports.pigeon.transport import Pigeon

        return Pigeon()
"""
TRANSPORT = """
from heedful import Message
from heedful.transports import Transport

class Pigeon(Transport):
    def carries(self, chat):
        return chat.startswith("pigeon:")

    async def listen(self, receive):
        await receive([Message("pigeon:roof", "1", "ana", "coo?", addressed=True)])

    async def send(self, reply, part):
        print("flown:", reply.chat, reply.text, flush=True)
"""


@pytest.fixture
def rig(tmp_path):
    folder = tmp_path / "site" / "heedful_transports" / "pigeon"
    folder.mkdir(parents=True)
    (folder / "settings.py").write_text(PIGEON)
    (folder / "transport.py").write_text(TRANSPORT)
    with Rig(tmp_path) as rig:
        rig.env["PYTHONPATH"], rig.pigeon = str(tmp_path / "site"), folder
        yield rig


def test_another_package_adds_a_platform_whose_chats_share_a_circle_with_telegram(rig):
    rig.configure(tables='[pigeon]\nloft = "north"\n[circles]\nteam = ["pigeon:Roof", -1001]')
    rig.start(PIGEON_TOKEN="seed")
    rig.wait(lambda: "flown: pigeon:roof re #1" in rig.output())
    assert rig.rows("SELECT platform, circle FROM focus_chats WHERE id = 'pigeon:roof'") == [("pigeon", "team")]


@pytest.mark.parametrize(
    ("tables", "env", "line"),
    [
        ("[pigeon]", {}, "PIGEON_TOKEN is not set, so Pigeon is NOT being served."),
        ("", {"PIGEON_TOKEN": "seed"}, "PIGEON_TOKEN is set, but the settings have no [pigeon] table"),
        ('[circles]\nteam = ["pigeon:roof"]', {}, "Chats on Pigeon are listed, but the settings have no [pigeon]"),
    ],
)
def test_a_platform_that_is_half_set_up_gets_a_line_and_the_others_run(rig, tables, env, line):
    rig.configure(tables=tables)
    rig.start(**env)
    rig.telegram.say(OWNER, "hello")
    rig.telegram.wait_sent(chat=OWNER)
    assert line in rig.output()


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ("[pigeon]\nchats = [12]", "pigeon.chats: 12 is not a loft"),
        ("[pigeon]\nloft = 3", "pigeon.loft: this is text"),
        ('[pigeon]\ntoken = "seed"', "goes in the environment, as PIGEON_TOKEN"),
        ("[pidgeon]", "did you mean 'pigeon'"),
        ('[circles]\nteam = ["pigeon:12"]', "circles.team: 12 is not a loft"),
        ("[pigeon]", "Pigeon needs the module feathers"),
    ],
)
def test_a_mistake_is_one_line(rig, tables, complaint):
    (rig.pigeon / "transport.py").write_text("import feathers")
    rig.configure(tables=tables)
    done = rig.command("run", "--config", rig.config, PIGEON_TOKEN="seed")
    assert done.returncode and complaint in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_contracts_bot_finds_a_platform_that_is_not_installed(rig, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "site")
    harness = SimpleNamespace(platform="pigeon", settings={"chats": ["roof"]}, environ={"PIGEON_TOKEN": "seed"})
    (folder := tmp_path / "contract").mkdir()
    with BotProcess(folder, harness) as bot:
        bot.start()
        wait(lambda: any("coo?" in prompt for prompt in bot.model.prompts), "the ask")


def test_a_platform_that_is_not_configured_is_never_imported():
    code = """
import sys
import heedful.cli.run
from heedful.bot import platforms, settings
given = settings.Settings.model_validate({"circles": {"team": [-1]}})
assert not platforms.transports(given, {}) and list(platforms.gaps(given, {}))
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {package for package in PACKAGES.values() if package in loaded} == {"heedful.transports.telegram"}
    assert not {"telegram", "hikari", "slack_sdk", "nio", "aiohttp", "pyromark"} & set(loaded)


async def test_an_owner_whose_id_looks_like_a_channels_is_told_things_before_they_write():
    given = Settings.model_validate({"discord": {"owners": [80351110224678912]}})
    async with open_bot(given, [], None, ":memory:") as bot:
        await bot.inbox.tell_owners("hello")
        assert await bot.inbox.outbox.waiting_chats() == ["discord:80351110224678912"]
