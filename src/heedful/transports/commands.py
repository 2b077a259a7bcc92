"""Owner commands as people type them."""

import re

from heedful.chat.messages import Message
from heedful.transports import Command

PREFIX = "!"
"""What begins a command on a platform whose apps keep `/` for themselves."""

_COMMAND = re.compile(r"(\S)([A-Za-z0-9_]+)(?:\s+(.*))?", re.DOTALL)


def command(message: Message, words: str | None = None, prefix: str = PREFIX) -> Command | Message:
    """`words` is its text less any leading mention of the bot. A `/` that gets through works on every platform."""
    found = _COMMAND.fullmatch((message.text if words is None else words).strip())
    # Someone else wrote the words of a forward, and an edit would be obeyed out of its turn.
    typed = message.edited_at is None and message.forwarded_from is None and not message.from_bot
    if found and typed and found[1] in ("/", prefix):
        return Command(message, found[2].lower(), found[3] or "")
    return message
