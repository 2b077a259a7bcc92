"""Telegram, by long polling."""

from heedful.transports.telegram.transport import Telegram

__all__ = ["Telegram"]
