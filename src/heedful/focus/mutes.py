"""How long a mute may last, and whom a mute on DMs reaches."""

from heedful.errors import HeedfulError
from heedful.focus.chats import Chat

MIND_MINUTES = 24 * 60
OWNER_MINUTES = 365 * 24 * 60


def until(now: float, minutes: float, most: int) -> float:
    if not 0 < minutes <= most:
        days = most // MIND_MINUTES
        raise HeedfulError(f"a mute lasts more than 0 minutes and at most {days} day{'s' * (days > 1)}")
    return now + minutes * 60


def is_mutable_dm(chat: Chat) -> bool:
    return chat.kind == "dm" and not chat.owner_dm
