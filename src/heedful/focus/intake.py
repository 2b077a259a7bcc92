"""What becomes of a message as it arrives."""

from collections.abc import Collection, Sequence

from heedful.chat import ids
from heedful.chat.messages import Message, clean
from heedful.focus.chats import Chat
from heedful.focus.pages import Entry
from heedful.focus.queue import Rank

# Limits on how much is stored from chats that are not admitted, or are only guests.
KNOCKING_CHATS = 200
STRANGER_ADDRESSED = 50
STRANGER_CHATTER = 50
STRANGER_TOPICS = 3
"""How many topics a stranger's DM may have. Each has its own limits, so further topics count as the DM itself."""
SUSPENDED = 10_000
"""The limit on each kind of message for a chat that the settings have dropped, perhaps by a slip."""


def is_ask(message: Message) -> bool:
    return (message.addressed or message.kind == "dm") and not message.from_bot


def _most(chat: Chat, usual: int) -> int:
    return SUSPENDED if chat.admitted_by == "settings" else usual


def is_full(chat: Chat, message: Message) -> bool:
    if chat.trusted:
        return False
    if is_ask(message):
        return chat.queue.addressed >= _most(chat, STRANGER_ADDRESSED)
    return chat.queue.chatter >= _most(chat, STRANGER_CHATTER)


def fills(chat: Chat) -> bool:
    """Whether the chat has just reached the limit on a stranger's asks. This is true once each time that it fills."""
    if chat.queue.filled or chat.queue.addressed < _most(chat, STRANGER_ADDRESSED) or chat.trusted:
        return False
    chat.queue.filled = True
    return True


def has_all_its_topics(dm: Sequence[Chat]) -> bool:
    return not any(chat.trusted for chat in dm) and sum(chat.id != chat.parent for chat in dm) >= STRANGER_TOPICS


def introduces(chat: Chat | None, message: Message) -> bool:
    """Whether this message reveals whose DM it is in.

    The DM belongs to the first person to write in it or its threads.
    """
    unknown = message.kind == "dm" and not (chat and chat.person)
    return unknown and ids.is_prefixed(message.chat) and not message.from_bot


def outgrows(chat: Chat | None, message: Message) -> bool:
    """Whether the message shows that what was one person's DM has become a group."""
    joined = chat and chat.person and chat.person != chat.author(message)
    return bool(joined) and message.kind == "group" and not message.from_bot


def new_parent(chat: Chat | None, message: Message) -> str | None:
    """The parent group, if this message is the first to show that a stored chat is a thread of one."""
    if not (message.parent and chat and chat.parent == chat.id):
        return None
    parent = ids.address(chat.id, message.parent).parent
    return None if parent in (chat.id, chat.apart_from) else parent


def is_senders_dm(chat: Chat, message: Message) -> bool:
    return chat.dm_with == chat.author(message) or introduces(chat, message)


def rank_of(entry: Entry, chat: Chat, owners: Collection[str]) -> Rank:
    """A stored message's rank, now that the owners have changed."""
    if chat.author(entry.message) in owners:
        return Rank.OWNER
    if entry.rank is not Rank.OWNER:
        return entry.rank
    return Rank.ADDRESSED if entry.message.addressed else Rank.CHATTER


def replaces(edit: Message, old: Message) -> bool:
    """Whether an edit replaces this stored message.

    The same id is not enough, since ids can be reused and edits can arrive out of order.
    """
    same = edit.sender == old.sender and (edit.at == old.at or None in (edit.at, old.at))
    return same and edit.edited_at is not None and (old.edited_at or 0) <= edit.edited_at


def was_overtaken(late: Message, versions: Sequence[Message]) -> bool:
    """Whether an edit replaces these words, whichever came first. With no time, they may be a new message."""
    return any(replaces(e, late) and not replaces(late, e) and None not in (e.at, late.at) for e in versions)


def repeats(message: Message, versions: Sequence[Message]) -> bool:
    """Whether it was delivered before, or is an edit that changed nothing."""

    def content(version: Message) -> object:
        return version.sender, version.at, clean(version.text), len(version.attachments)

    if message.edited_at is not None:
        current = next(old for old in reversed(versions) if not was_overtaken(old, versions))
        if content(message) == content(current):
            return message.attachments == current.attachments
    return any(content(message) == content(old) and message.edited_at == old.edited_at for old in versions)
