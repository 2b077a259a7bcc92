"""The settings: what each key may hold, and what follows from them."""

import re
from collections.abc import Callable
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from heedful.bot.speech.settings import TranscriptionSettings
from heedful.chat import ids
from heedful.chat.messages import ChatKind
from heedful.errors import HeedfulError
from heedful.focus.admission import PRIVATE, Listing, Tuning, check_name, spelled
from heedful.focus.policy import Policy
from heedful.home import private_folder
from heedful.minds import McpServer
from heedful.platforms import PACKAGES
from heedful.settings_table import KeyVariable, Table, Url, plain
from heedful.transports.settings import PlatformSettings, class_of, settings_class
from heedful.transports.telegram.settings import TelegramSettings

EXTERNAL = "external"
"""With this as the model's name, the bot has no mind of its own, and agents take its turns over MCP."""
_DEFAULT = Policy()


def _keyword(given: object) -> object:
    return plain(given).lower() if isinstance(given, str) else given


def _model_name(name: str) -> str:
    """Tidy a model's name. Only heedful's own names ignore letter case, since a server's may depend on it."""
    return word if (word := plain(name).lower()) in ("claude-code", EXTERNAL) else name


def _bots_name(name: str) -> str:
    if re.search("[,，、]", name):
        raise ValueError('each name goes in its own quotes, as in ["Hedy", "Heddy"]')
    if len(name := plain(name).removeprefix("@")) > 64 or not any(letter.isalnum() for letter in name):
        raise ValueError("a name has a letter or a digit, and 64 characters at most")
    return name


def _chat_or_topic(given: object) -> str:
    """A bare number is a Telegram chat. Any other id begins with its platform."""
    written = str(given).strip()
    if ids.is_prefixed(written):
        return platform.written(written) if (platform := class_of(written)) else written
    return TelegramSettings.written(written)


def _whole_chat(chat: str) -> str:
    return platform.whole_chat(chat) if (platform := class_of(chat)) else chat


ChatOrTopic = Annotated[str, BeforeValidator(_chat_or_topic)]
ChatId = Annotated[ChatOrTopic, AfterValidator(_whole_chat)]
_any_case = BeforeValidator(_keyword)


class Endpoint(Table):
    """A model, and where it is."""

    name: Annotated[str, AfterValidator(_model_name)] | None = None
    """"claude-code", "external", or any Pydantic AI name. Unset, heedful uses the model that it finds."""
    base_url: Url | None = None
    api_key_env: KeyVariable | None = None
    """The environment variable that holds the key for `base_url`."""
    context_tokens: int | None = Field(default=None, ge=1024, le=10**8)
    """The model's window, where heedful cannot learn it."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.base_url and not self.name:
            raise ValueError("base_url needs name, the model to ask that server for")
        if self.api_key_env and not self.base_url:
            raise ValueError("api_key_env goes with base_url; a provider's key is read under its usual name")
        return self

    @property
    def server(self) -> str | None:
        return self.base_url and self.base_url.rstrip("/")


def _needs_a_name(model: Endpoint) -> Endpoint:
    if not model.name:
        raise ValueError("it needs a model's name")
    if model.name == EXTERNAL:
        raise ValueError(f'"{EXTERNAL}" is for the whole bot, as the name under [model]')
    return model


OtherModel = Annotated[
    Endpoint,
    BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given),
    AfterValidator(_needs_a_name),
]


class Model(Endpoint):
    timeout_s: float = Field(default=180, gt=0)
    chatter: OtherModel | None = None
    """The model for turns that hold only chatter."""


class CircleTable(Table):
    chats: list[ChatId] | None = None
    """Left out only where the table's name is the id of a chat that has its own circle."""
    instructions: str = ""
    model: OtherModel | None = None
    chatter_model: OtherModel | None = None


def _long_form(given: object) -> object:
    return given if isinstance(given, dict | CircleTable) else {"chats": given}


class ChatTable(Table):
    priority: int = Field(default=0, ge=-100, le=100)
    chatter: Annotated[Literal["read", "context"], _any_case] = "read"


class Server(Table):
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: Url | None = None
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class Console(Table):
    port: int = Field(default=8765, ge=0, le=65535)


class Settings(Table):
    """Each platform's table is an extra key, so that one which the file does not name is never imported."""

    model_config = ConfigDict(extra="allow")

    focus_enabled: bool = True
    steering: Annotated[Literal["engine", "model"], _any_case] = "engine"
    lanes: int | None = Field(default=None, ge=1, le=1000)
    """The most turns at once. Below it, heedful finds what the model can take."""
    database: str | None = None
    persona: str = ""
    names: list[Annotated[str, AfterValidator(_bots_name)]] = Field(default_factory=list, max_length=50)
    """Words that address the bot, as a mention does."""
    daily_usd: float = Field(default=_DEFAULT.daily_usd, gt=0)
    daily_tokens: int = Field(default=_DEFAULT.daily_tokens, ge=1, le=2**60)
    history_tokens: int = Field(default=_DEFAULT.history_tokens, ge=0, le=10**7)
    """The room for earlier talk in each prompt."""
    debounce_s: float = Field(default=_DEFAULT.debounce_s, ge=0, le=_DEFAULT.debounce_ceiling_s)
    chatter_wait_s: float = Field(default=_DEFAULT.chatter_wait_s, ge=0, le=86_400)

    model: Model = Model()
    transcription: TranscriptionSettings | None = None
    telegram: TelegramSettings = TelegramSettings()
    """It needs no table: its token is enough."""
    circles: dict[str, Annotated[CircleTable, BeforeValidator(_long_form)]] = Field(default_factory=dict)
    chats: dict[ChatOrTopic, ChatTable] = Field(default_factory=dict)
    mcp: dict[str, dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Server]] = Field(default_factory=dict)
    """By circle, or by the id of a chat that has its own; then by the server's name."""
    console: Console = Console()

    @classmethod
    def knows(cls, key: str) -> bool:
        return super().knows(key) or key in PACKAGES

    @model_validator(mode="after")
    def _platforms_read(self) -> Self:
        tables = self.model_extra or {}
        for name, table in tables.items():
            # The table is validated inside a dict, so that an error's location begins with the table's name.
            shape: Any = GenericAlias(dict, (str, settings_class(name)))
            tables.update(TypeAdapter(shape).validate_python({name: table}))
        return self

    @field_validator("circles", "chats", "mcp", mode="wrap")
    @classmethod
    def _none_dropped(cls, given: Any, check: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """Refuse two keys that are the same once tidied, since only the later one would count."""
        if len(checked := check(given)) < len(given):
            raise ValueError("two of its keys are one name or id, spelled in two ways")
        return checked

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.database is not None and not self.database.startswith(("postgresql://", "postgres://")):
            raise ValueError("database is a postgresql:// URL; leave it out for SQLite")
        seen = {chat: f"{name}.chats" for name, platform in self.platforms.items() for chat in platform.chats}
        for circle, members in self.members.items():
            try:
                check_name(circle)
            except HeedfulError as error:
                raise ValueError(str(error)) from None
            for chat in members:
                if seen.setdefault(chat, f"circles.{circle}") != f"circles.{circle}":
                    raise ValueError(f"chat {chat} is in both {seen[chat]} and circles.{circle}; it can be in one")
        private = {chat for chat, listing in self.listed.items() if listing.circle is None}
        if unknown := self.circles.keys() - self.members.keys() - private:
            raise ValueError(f"circles.{min(unknown)} has no chats = [...], and is not a listed chat in its own circle")
        if self.model.name == EXTERNAL and self.other_models:
            raise ValueError(f'with the model "{EXTERNAL}" your own agent takes every turn, so name no other model')
        for circle, servers in self.mcp.items():
            if not spelled(circle, self.members) and circle not in private:
                raise ValueError(f"mcp.{circle} names neither a circle nor a listed chat that has its own")
            if "heedful" in servers:
                raise ValueError(f"mcp.{circle}.heedful: that name is taken by the bot's own tools")
        return self

    @property
    def policy(self) -> Policy:
        shared = {"focus_enabled", "steering", "daily_usd", "history_tokens", "debounce_s", "chatter_wait_s"}
        # `daily_tokens` is passed on only if the user wrote it, since it then counts calls with a known price too.
        given = self.model_dump(include=shared | {"daily_tokens"} & self.model_fields_set)
        if speech := self.transcription:
            given |= {"speech_minutes": speech.daily_minutes, "transcribes_chatter": speech.chatter}
        # An outside agent's turn cannot be started over, so it must wait for a burst to end.
        return Policy(**given, names=tuple(self.names), starts_at_once=self.model.name != EXTERNAL)

    @property
    def members(self) -> dict[str, list[str]]:
        """The chats of each named circle."""
        return {circle: table.chats for circle, table in self.circles.items() if table.chats is not None}

    @property
    def by_circle(self) -> dict[str, CircleTable]:
        return {PRIVATE + name if table.chats is None else name: table for name, table in self.circles.items()}

    @property
    def other_models(self) -> list[Endpoint]:
        """Every model that the settings name, except the usual one."""
        own = [model for table in self.circles.values() for model in (table.model, table.chatter_model)]
        return [model for model in (self.model.chatter, *own) if model]

    @property
    def platforms(self) -> dict[str, PlatformSettings]:
        return {name: table for name, table in self if isinstance(table, PlatformSettings)}

    @property
    def owners(self) -> list[str]:
        return [owner for platform in self.platforms.values() for owner in platform.owners]

    @property
    def open_dms(self) -> set[str]:
        """The platforms where anyone may write. Telegram's setting also covers the chats that have no platform."""
        found = {name for name, platform in self.platforms.items() if platform.open_dms}
        return found | {""} if self.telegram.open_dms else found

    def kind_of(self, chat: str) -> ChatKind:
        """Whether a chat is a DM or a group, as far as its id tells before anyone has written there."""
        return platform.kind_of(chat) if (platform := class_of(chat)) else "group"

    @property
    def listed(self) -> dict[str, Listing]:
        circle_of: dict[str, str | None] = dict.fromkeys(self.owners)
        circle_of |= {chat: None for platform in self.platforms.values() for chat in platform.chats}
        circle_of |= {chat: circle for circle, members in self.members.items() for chat in members}
        # On some platforms a person's id looks like a channel's.
        people = set(self.owners)
        return {
            chat: Listing("dm" if chat in people else self.kind_of(chat), circle) for chat, circle in circle_of.items()
        }

    @property
    def tuned(self) -> dict[str, Tuning]:
        return {chat: Tuning(table.priority, table.chatter == "context") for chat, table in self.chats.items()}

    @property
    def servers(self) -> dict[str, dict[str, McpServer]]:
        return {
            spelled(circle, self.members) or PRIVATE + circle: {
                name: McpServer(each.command, tuple(each.args), each.env, each.url, each.headers)
                for name, each in servers.items()
            }
            for circle, servers in self.mcp.items()
        }

    def where(self) -> str | Path:
        """The database."""
        return self.database or private_folder() / "inbox.db"
