"""Tokens are checked, and a wrong one gets a clear error."""

from collections.abc import Mapping

import pytest

from heedful.errors import HeedfulError
from heedful.testing.connection import Connection, Stored
from heedful.testing.contract.base import Base
from heedful.testing.harness import Harness
from heedful.transports import SendLater
from heedful.transports.settings import settings_class
from heedful.transports.setup import set_up


class SettingUp(Base):
    def test_a_wrong_token_is_one_line_that_names_its_variable(self, harness: Harness, stored: Stored) -> None:
        connection = Connection(harness, stored, wrong := _wrong(harness.environ))
        try:
            with pytest.raises(HeedfulError, match="|".join(wrong)) as raised:
                connection.open()
        finally:
            connection.close()
        assert not isinstance(raised.value, SendLater)
        assert not any(secret in str(raised.value) for secret in ["\n", *wrong.values()])

    def test_init_checks_the_token_and_gives_settings_that_work(self, harness: Harness) -> None:
        done = set_up(harness.platform, _Typist(harness, harness.environ), harness.settings)
        assert done.name and done.next_steps
        assert (
            settings_class(harness.platform).model_validate({**harness.settings, **done.table}).transport(done.tokens)
        )
        with pytest.raises(HeedfulError):
            set_up(harness.platform, _Typist(harness, _wrong(harness.environ)), harness.settings)


def _wrong(tokens: Mapping[str, str]) -> dict[str, str]:
    return {name: f"{token[:-5]}wrong" for name, token in tokens.items()}


class _Typist:
    def __init__(self, harness: Harness, tokens: Mapping[str, str]) -> None:
        self._harness, self._tokens = harness, tokens

    def say(self, text: str) -> None:
        assert not any(token in text for token in self._tokens.values())

    def line(self, question: str, default: str = "") -> str:
        return self._harness.answer(question, default)

    def secret(self, question: str) -> str:
        return self._harness.answer(question, "")

    def token(self, variable: str, question: str) -> str:
        return self._tokens[variable]
