"""What every platform does to a message before the inbox gets it."""

from collections.abc import Iterable
from dataclasses import replace

from heedful.chat.messages import MESSAGE_CHARACTERS, Attachment, Message

QUOTE_CHARACTERS = 4096


def cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    note = f"\n[Cut here: the whole has {len(text):,} characters.]"
    return text[: most - len(note)] + note


def within_limits(message: Message) -> Message:
    """Cut it to what the inbox takes, since a refusal there would hold up every event behind it."""
    if len(message.quote or "") <= QUOTE_CHARACTERS and len(message.text) <= MESSAGE_CHARACTERS - QUOTE_CHARACTERS:
        return message
    quote = message.quote and cut(message.quote, QUOTE_CHARACTERS)
    return replace(message, quote=quote, text=cut(message.text, MESSAGE_CHARACTERS - len(quote or "")))


def borrowed(files: Iterable[Attachment], source: str = "the replied-to message") -> list[Attachment]:
    """Another message's files, described so that an ask can bring them along."""
    return [replace(file, description=f"in {source}: {file.description}") for file in files]


def blanked(text: str, *tokens: str) -> str:
    """Hide any token that was pasted into a chat.

    Short ones are left, since a local server's can be an everyday word.
    """
    for token in tokens:
        text = text.replace(token, "[token]") if len(token) >= 20 else text
    return text
