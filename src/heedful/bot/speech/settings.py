"""The `[transcription]` table. With none, no audio leaves the bot."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from heedful.settings_table import KeyVariable, Table, Url, plain


class TranscriptionSettings(Table):
    base_url: Url | None = None
    """It has no default, since people's voices go there."""
    name: str = Field(default="whisper-1", min_length=1)
    api_key_env: KeyVariable | None = None
    """The environment variable that holds its key. No other key is ever sent."""
    language: str | None = None
    daily_minutes: float = Field(default=300, gt=0, le=10**7)
    chatter: bool = True
    """Whether speech that is not addressed to the bot is transcribed too."""

    @field_validator("language")
    @classmethod
    def _a_code(cls, given: str) -> str:
        if not (found := re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)?", plain(given).lower())):
            raise ValueError('give a code such as "en", or leave it out for the server to tell')
        return found[1]

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.base_url:
            raise ValueError('it needs base_url, the server to send speech to, such as "https://api.openai.com/v1"')
        return self
