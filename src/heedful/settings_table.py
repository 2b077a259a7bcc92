"""What every table of the settings file shares."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator


def plain(typed: str) -> str:
    """A keyword or an id, without what a word processor or an input method did to it."""
    return re.sub("[‐–—−]", "-", unicodedata.normalize("NFKC", typed).strip())


def _url(url: str) -> str:
    if not re.match(r"https?://[^/\s]+\S*$", url, re.IGNORECASE):
        raise ValueError("a URL begins with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(_url)]


class UnknownKey(ValueError):
    def __init__(self, key: str, table: type[BaseModel]) -> None:
        super().__init__(f"unknown key {key!r}")
        self.key, self.table = key, table


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def knows(cls, key: str) -> bool:
        return key in cls.model_fields

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | cls):
            raise ValueError(f"this is a [table], whose keys are {', '.join(cls.model_fields)}")
        for key in given if isinstance(given, dict) else ():
            if not cls.knows(key):
                raise UnknownKey(key, cls)
        return given


def _key_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("this is the name of an environment variable, in capitals, and not the key itself")
    return name


KeyVariable = Annotated[str, AfterValidator(_key_variable)]
