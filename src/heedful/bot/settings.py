"""The settings: what each key may hold, and what to say when it does not."""

import difflib
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from heedful.bot import settings_file
from heedful.errors import HeedfulError
from heedful.focus.listing import PRIVATE, Listing, Tuning
from heedful.focus.messages import group_of
from heedful.focus.policy import Policy
from heedful.home import home, private_folder
from heedful.minds import McpServer

FILE_NAME = "heedful.toml"
EXTERNAL = "external"
"""As a model's name: the bot has no mind, and agents take its turns over MCP."""
_DEFAULT = Policy()


def plain(typed: str) -> str:
    """A keyword or an id, without what a word processor or an input method did to it."""
    return re.sub("[‐–—−]", "-", unicodedata.normalize("NFKC", typed).strip())


def _keyword(given: object) -> object:
    return plain(given).lower() if isinstance(given, str) else given


def _model_name(name: str) -> str:
    """Only heedful's own names ignore case. A server's may not."""
    return word if (word := plain(name).lower()) in ("claude-code", EXTERNAL) else name


def _telegram_id(given: object) -> str:
    match = re.fullmatch(r"(-?\d{1,19})(:\d+)?", plain(str(given)), re.ASCII)
    if not match:
        raise ValueError(f"{given!r} is not an id; Telegram's ids are whole numbers, such as -1003648834056")
    return f"{int(match[1])}{match[2] or ''}"


def _whole_chat(chat: str) -> str:
    if ":" in chat:
        raise ValueError(f"{chat} is a topic, and topics take their group's circle; list {group_of(chat)}")
    return chat


def _user(user: str) -> str:
    if not user.isdigit():
        raise ValueError(f"{user} is a group's id; an owner is a person, whose id is positive")
    if user in ("777000", "1087968824", "136817688"):
        raise ValueError(f"{user} is a placeholder that Telegram puts on other people's messages")
    return user


def _url(url: str) -> str:
    if not re.match(r"https?://[^/\s]+\S*$", url, re.IGNORECASE):
        raise ValueError("a URL begins with http:// or https://")
    return url


ChatOrTopic = Annotated[str, BeforeValidator(_telegram_id)]
ChatId = Annotated[ChatOrTopic, AfterValidator(_whole_chat)]
Url = Annotated[str, AfterValidator(_url)]
_any_case = BeforeValidator(_keyword)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | cls):
            raise ValueError(f"this is a [table], whose keys are {', '.join(cls.model_fields)}")
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {_nearest(key, cls)}")
        return given


class Model(Table):
    name: Annotated[str, AfterValidator(_model_name)] | None = None
    """"claude-code", "external", or any Pydantic AI name. Unset, heedful uses the model that it finds."""
    base_url: Url | None = None
    timeout_s: float = Field(default=180, gt=0)

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.base_url and not self.name:
            raise ValueError("base_url needs name, the model to ask that server for")
        return self


class TelegramTable(Table):
    owners: list[Annotated[ChatId, AfterValidator(_user)]] = []
    chats: list[ChatId] = []
    """Admitted, each in a circle of its own."""
    open_dms: bool = False
    api_url: Url | None = None


class ChatTable(Table):
    priority: int = Field(default=0, ge=-100, le=100)
    chatter: Annotated[Literal["read", "context"], _any_case] = "read"


class Server(Table):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: Url | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class Console(Table):
    port: int = Field(default=8765, ge=0, le=65535)


class Settings(Table):
    focus_enabled: bool = True
    steering: Annotated[Literal["engine", "model"], _any_case] = "engine"
    lanes: int = Field(default=4, ge=1, le=1000)
    database: str | None = None
    persona: str = ""
    daily_tokens: int = Field(default=_DEFAULT.daily_tokens, ge=1, le=2**60)
    debounce_s: float = Field(default=_DEFAULT.debounce_s, ge=0, le=_DEFAULT.debounce_ceiling_s)
    chatter_wait_s: float = Field(default=_DEFAULT.chatter_wait_s, ge=0, le=86_400)

    model: Model = Model()
    telegram: TelegramTable = TelegramTable()
    circles: dict[str, list[ChatId]] = {}
    chats: dict[ChatOrTopic, ChatTable] = {}
    mcp: dict[str, dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Server]] = {}
    """By circle, or by the id of a chat that has its own; then by the server's name."""
    console: Console = Console()

    @field_validator("circles", "chats", "mcp", mode="wrap")
    @classmethod
    def _none_dropped(cls, given: Any, check: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """Keys are tidied, and of two that then match only the later would count."""
        if len(checked := check(given)) < len(given):
            raise ValueError("two of its keys are one name or id, spelled in two ways")
        return checked

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.database is not None and not self.database.startswith(("postgresql://", "postgres://")):
            raise ValueError("database is a postgresql:// URL; leave it out for SQLite")
        seen = dict.fromkeys(self.telegram.chats, "telegram.chats")
        for circle, members in self.circles.items():
            if not circle or circle.startswith(PRIVATE):
                raise ValueError(f"a circle's name cannot be empty or begin with {PRIVATE!r}")
            for chat in members:
                if seen.setdefault(chat, f"circles.{circle}") != f"circles.{circle}":
                    raise ValueError(f"chat {chat} is in both {seen[chat]} and circles.{circle}; it can be in one")
        private = {chat for chat, listing in self.listed.items() if listing.circle is None}
        for circle, servers in self.mcp.items():
            if circle not in self.circles and circle not in private:
                raise ValueError(f"mcp.{circle} names neither a circle nor a listed chat that has its own")
            if "heedful" in servers:
                raise ValueError(f"mcp.{circle}.heedful: that name is taken by the bot's own tools")
        return self

    @property
    def policy(self) -> Policy:
        shared = {"focus_enabled", "steering", "daily_tokens", "debounce_s", "chatter_wait_s"}
        return Policy(**self.model_dump(include=shared))

    @property
    def listed(self) -> dict[str, Listing]:
        circle_of: dict[str, str | None] = dict.fromkeys(self.telegram.owners + self.telegram.chats)
        circle_of |= {chat: circle for circle, members in self.circles.items() for chat in members}
        return {chat: Listing("group" if chat[0] == "-" else "dm", circle) for chat, circle in circle_of.items()}

    @property
    def tuned(self) -> dict[str, Tuning]:
        return {chat: Tuning(table.priority, table.chatter == "context") for chat, table in self.chats.items()}

    @property
    def servers(self) -> dict[str, dict[str, McpServer]]:
        return {
            circle if circle in self.circles else PRIVATE + circle: {
                name: McpServer(each.command, tuple(each.args), each.env, each.url, each.headers)
                for name, each in servers.items()
            }
            for circle, servers in self.mcp.items()
        }

    def where(self) -> str | Path:
        """The database."""
        return self.database or private_folder() / "inbox.db"


def find(path: Path | None) -> Path | None:
    """With no path: heedful.toml here, or else in the data folder."""
    # Not Path.exists, which raises in a folder that this user may not enter, as after `sudo -u`.
    return path or next(filter(os.path.exists, (Path(FILE_NAME), home() / FILE_NAME)), None)


def load(path: Path | None) -> Settings:
    """The defaults, if no file is named or found."""
    if (path := find(path)) is None:
        return Settings()
    try:
        return Settings.model_validate(settings_file.read(path))
    except ValidationError as error:
        raise HeedfulError(f"{path}: {_mistake(error)}") from None


def _mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    keys = [part for part in first["loc"] if isinstance(part, str) and part != "[key]"]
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
        case _:
            problem = first["msg"]
    problem = problem.removeprefix("Value error, ").replace("Input should", "it should")
    return f"{'.'.join(keys)}: {problem}" if keys else problem


def _places() -> dict[str, str]:
    """Where each key goes. In TOML a line slips easily into the wrong table."""
    places = dict.fromkeys(Settings.model_fields, "at the top of the file, above every table")
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Table):
            places = dict.fromkeys(type(field.default).model_fields, f"under [{name}]") | places
    return places


def _nearest(key: str, table: type[Table]) -> str:
    places, word = _places(), plain(key).lower()
    if key in places:
        return f"it belongs {places[key]}"
    if re.search(r"(^|bot.?|api.?|telegram.?)token$", word):
        return "the bot's token goes in the environment, as TELEGRAM_BOT_TOKEN"
    if re.search(r"(^|api.?)key$", word):
        return "a model's key goes in the environment, under its usual name, such as OPENAI_API_KEY"
    for close in difflib.get_close_matches(word, [*table.model_fields, *places], 1):
        return f"did you mean {close!r}" + ("?" if close in table.model_fields else f", {places[close]}?")
    return f"the nearest known one is {difflib.get_close_matches(word, table.model_fields, 1, 0)[0]!r}"
