"""The `[telegram]` table."""

import re

from heedful.chat.messages import ChatKind
from heedful.transports import Transport
from heedful.transports.settings import PlatformSettings
from heedful.transports.telegram.ids import PLACEHOLDERS, is_group


class TelegramSettings(PlatformSettings):
    title = "Telegram"
    tokens = ("TELEGRAM_BOT_TOKEN",)

    def connect(self, *tokens: str) -> Transport:
        from heedful.transports.telegram.transport import Telegram

        return Telegram(tokens[0], self.api_url)

    @staticmethod
    def chat_id(own: str) -> str:
        if not (match := re.fullmatch(r"(-?\d{1,19})(:\d+)?", own, re.ASCII)):
            raise ValueError(f"{own!r} is not an id; Telegram's ids are whole numbers, such as -1003648834056")
        return f"{int(match[1])}{match[2] or ''}"

    @staticmethod
    def person_id(own: str) -> str:
        if not (user := TelegramSettings.chat_id(own)).isdigit():
            raise ValueError(f"{user} is a group's id; an owner is a person, whose id is positive")
        if int(user) in PLACEHOLDERS:
            raise ValueError(f"{user} is a placeholder that Telegram puts on other people's messages")
        return user

    @staticmethod
    def kind_of(chat: str) -> ChatKind:
        return "group" if is_group(chat) else "dm"
