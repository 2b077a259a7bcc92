"""The fixtures that the contract's tests share, and the means to leave out a test that a platform cannot pass."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, TypeVar

import pytest

from heedful.testing.connection import Connection, Stored
from heedful.testing.harness import Ability, Harness
from heedful.testing.process import BotProcess

Test = TypeVar("Test", bound=Callable[..., None])
Start = Callable[[], Connection]

AWKWARD = "a < b && c > d, 😀 字 &amp;"


def needs(ability: Ability) -> Callable[[Test], Test]:
    def mark(test: Test) -> Test:
        vars(test)["needs"] = ability
        return test

    return mark


class Base:
    lacks: ClassVar[frozenset[Ability]] = frozenset()
    """What the platform cannot do. Those tests are left out."""

    def __init_subclass__(cls) -> None:
        for name in dir(cls):
            if getattr(getattr(cls, name), "needs", None) in cls.lacks:
                setattr(cls, name, None)

    @pytest.fixture
    def stored(self) -> Stored:
        return Stored()

    @pytest.fixture
    def start(
        self, harness: Harness, stored: Stored, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
    ) -> Iterator[Start]:
        """Each call opens the transport anew, on what the last one stored."""
        monkeypatch.setenv("HEEDFUL_HOME", str(tmp_path / "home"))

        def opened() -> Connection:
            stack.callback((connection := Connection(harness, stored)).close)
            connection.open()
            return connection

        with ExitStack() as stack:
            yield opened

    @pytest.fixture
    def wire(self, start: Start) -> Connection:
        (connection := start()).listen()
        return connection

    @pytest.fixture
    def ana(self, harness: Harness) -> str:
        return harness.person("Ana")

    @pytest.fixture
    def group(self, harness: Harness, wire: Connection, ana: str) -> str:
        """A group that the bot has heard from."""
        harness.say(chat := harness.group(ana), ana, "good morning")
        wire.stored.heard("good morning")
        return chat

    @pytest.fixture
    def bot(self, harness: Harness, tmp_path: Path) -> Iterator[BotProcess]:
        with BotProcess(tmp_path, harness) as bot:
            yield bot
        print(bot.output)
        assert not any(token in text for token in bot.tokens.values() for text in [bot.output, *bot.model.prompts])
