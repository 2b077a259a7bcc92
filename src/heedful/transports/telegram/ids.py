"""What Telegram's ids mean: `CHAT` or `CHAT:TOPIC`, where a group's number is negative and a DM's is its person's."""

PLACEHOLDERS = (1087968824, 777000, 136817688)
"""These users stand in for an anonymous admin, a linked channel, and someone writing as a channel."""


def group_of(chat: str) -> str:
    return chat.partition(":")[0]


def is_group(chat: str) -> bool:
    return chat.startswith("-")
