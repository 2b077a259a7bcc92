"""What Telegram's ids mean: `CHAT` or `CHAT:TOPIC`, where a group's number is negative and a DM's is its person's."""


def group_of(chat: str) -> str:
    return chat.partition(":")[0]


def is_group(chat: str) -> bool:
    return chat.startswith("-")
