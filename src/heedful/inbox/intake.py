"""Saving what arrives: one commit for a whole batch."""

from collections.abc import Sequence

from heedful.chat import ids
from heedful.chat.messages import MESSAGE_CHARACTERS, Message, clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.chats import Chat
from heedful.focus.intake import STRANGER_ADDRESSED, has_all_its_topics, introduces, is_full, new_parent, repeats
from heedful.focus.queue import Rank
from heedful.focus.schedule import plan
from heedful.inbox import admission
from heedful.store import chats, messages, outbox
from heedful.store.database import Tx

BATCH = 1_000


def add(tx: Tx, batch: Sequence[Message]) -> int:
    """Returns how many were saved: not repeats, nor those from denied chats or past a stranger's limit."""
    for message in batch:
        _check(message)
    return sum(_add(tx, batch[start : start + BATCH]) for start in range(0, len(batch), BATCH))


def _check(message: Message) -> None:
    if not isinstance(message, Message):
        raise HeedfulError(f"add takes each Message as an argument of its own, not a {type(message).__name__}")
    for name in "chat", "id", "sender", "text", "name", "title":
        need_text(name, getattr(message, name))
    if message.parent is not None:
        ids.address(message.chat, need_text("parent", message.parent))
    if len(message.text) + len(message.quote or "") > MESSAGE_CHARACTERS:
        raise HeedfulError(f"a message may hold {MESSAGE_CHARACTERS:,} characters; {message.id!r} has more")


def _add(tx: Tx, batch: Sequence[Message]) -> int:
    known = chats.lock(tx, {message.chat for message in batch})
    if telling := [message for message in batch if _tells_more(known.get(message.chat), message)]:
        firsts: dict[tuple[str, bool], Message] = {}
        for message in telling:
            if firsts.setdefault((message.chat, message.from_bot), message) is message:
                _learn(tx, message)
        known = chats.lock(tx, {message.chat for message in batch})
    slots = {chat.id: plan(chat.queue, tx.policy) for chat in known.values()}
    rows = []
    for message in _news(tx, batch):
        chat = _chat_of(tx, known, message.chat, message)
        if chat.denied:
            continue
        chat.kind, chat.title = message.kind, clean(message.title) or chat.title
        if chat.circle is None:
            chat.knocked_at = chat.knocked_at or tx.now
            tx.changed.add("knocks")
        from_owner = chat.author(message) in tx.owners
        if not from_owner and is_full(chat, message):
            continue
        rank = chat.queue.arrive(message, from_owner, tx.now, tx.policy)
        if rank is None:
            rows.append(messages.row_of(message, chat.id, Rank.CHATTER, "cleared", tx.now))
        else:
            rows.append(messages.row_of(message, chat.id, rank, "pending", tx.now))
        if chat.queue.guest and chat.queue.addressed == STRANGER_ADDRESSED:
            outbox.say(tx, chat.id, "That is all I can hold for now. Please wait for my answer before you write more.")
    messages.add(tx, rows)
    # Most chatter changes no slot, and then the scheduler can sleep on.
    replanned = any(plan(chat.queue, tx.policy) != slots.get(chat.id) for chat in known.values())
    chats.save(tx, *known.values(), wake=replanned)
    if telling or any(chat.knocked_at == tx.now for chat in known.values()):
        admission.evict_knocks(tx)
    return len(rows)


def _tells_more(chat: Chat | None, message: Message) -> bool:
    return introduces(chat, message) or new_parent(chat, message) is not None


def _learn(tx: Tx, message: Message) -> None:
    """Take in what a message says of its chat. That can admit or deny the chat, so it comes before saving."""
    chat = chats.get(tx, message.chat)
    if chat and (parent := new_parent(chat, message)):
        admission.link(tx, chat.id, parent)
    if introduces(chat, message):
        admission.meet(tx, message)


def _chat_of(tx: Tx, known: dict[str, Chat], chat_id: str, message: Message) -> Chat:
    parent = message.parent if chat_id == message.chat else None
    if chat_id not in known:
        group = ids.address(chat_id, parent).parent
        if message.kind == "dm" and group != chat_id and has_all_its_topics(chats.family(tx, group)):
            known |= {} if group in known else chats.lock(tx, [group])
            return _chat_of(tx, known, group, message)
        # If another host has made it since, this fails and the batch starts over: it may have saved these messages too.
        known[chat_id] = chats.create(tx, chat_id, message.kind, parent)
    chat = known[chat_id]
    if chat.moved_to and chat.moved_to not in known:
        known |= chats.lock(tx, [chat.moved_to])
    return _chat_of(tx, known, chat.moved_to, message) if chat.moved_to else chat


def _news(tx: Tx, batch: Sequence[Message]) -> list[Message]:
    """Leave out what was delivered before, and edits that changed nothing."""
    keys = [messages.key_of(message) for message in batch]
    versions, news = messages.versions(tx, keys), []
    for key, message in zip(keys, batch, strict=True):
        if not (key in versions and repeats(message, versions[key])):
            versions.setdefault(key, []).append(message)
            news.append(message)
    return news


def note(tx: Tx, message: Message) -> Chat:
    """The chat of a message that is not saved, as a command is not."""
    chat = chats.get(tx, message.chat, lock=False)
    if chat is None or not chat.title or _tells_more(chat, message):
        _learn(tx, message)
        chat = chats.get(tx, message.chat) or chats.create(tx, message.chat, message.kind, message.parent)
        chat.title = chat.title or clean(message.title)
        chats.save(tx, chat)
    return chats.get(tx, chat.id, lock=False) or chat
