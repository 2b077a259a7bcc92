"""The `[telegram]` table."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from heedful.chat.messages import ChatKind
from heedful.settings_table import plain
from heedful.transports import Transport
from heedful.transports.settings import PlatformSettings, whole_chat
from heedful.transports.telegram.ids import is_group


def chat_id(given: object) -> str:
    match = re.fullmatch(r"(-?\d{1,19})(:\d+)?", plain(str(given)).removeprefix("telegram:"), re.ASCII)
    if not match:
        raise ValueError(f"{given!r} is not an id; Telegram's ids are whole numbers, such as -1003648834056")
    return f"{int(match[1])}{match[2] or ''}"


def _user(user: str) -> str:
    if not user.isdigit():
        raise ValueError(f"{user} is a group's id; an owner is a person, whose id is positive")
    if user in ("777000", "1087968824", "136817688"):
        raise ValueError(f"{user} is a placeholder that Telegram puts on other people's messages")
    return user


ChatId = Annotated[str, BeforeValidator(chat_id), AfterValidator(whole_chat)]


class TelegramSettings(PlatformSettings):
    owners: list[Annotated[ChatId, AfterValidator(_user)]] = Field(default_factory=list)
    chats: list[ChatId] = Field(default_factory=list)

    @staticmethod
    def kind_of(chat: str) -> ChatKind:
        return "group" if is_group(chat) else "dm"

    def transport(self, environ: Mapping[str, str]) -> Transport | None:
        if not (token := environ.get("TELEGRAM_BOT_TOKEN", "").strip()):
            return None
        from heedful.transports.telegram.transport import Telegram

        return Telegram(token, self.api_url)
