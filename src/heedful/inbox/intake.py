"""Saving what arrives: one commit for a whole batch."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from heedful.errors import HeedfulError, need_text
from heedful.focus.messages import MESSAGE_CHARACTERS, ChatKind, Message, group_of
from heedful.focus.queue import Rank
from heedful.focus.schedule import plan
from heedful.inbox import chats, entries, outbox
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import focus_chats, messages

BATCH = 1_000
# What strangers can make us keep.
KNOCKING_CHATS = 200
STRANGER_ADDRESSED = 50
STRANGER_CHATTER = 50
STRANGER_TOPICS = 3
"""In a DM. Each has the limits afresh, so any more are taken as the DM itself."""

_KNOWN = sa.select(messages.c.key).where(messages.c.key.in_(sa.bindparam("keys", expanding=True)))
_VERSIONS = entries.SELECT.where(messages.c.key == sa.bindparam("key")).order_by(messages.c.seq)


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
    if len(message.text) + len(message.quote or "") > MESSAGE_CHARACTERS:
        raise HeedfulError(f"a message may hold {MESSAGE_CHARACTERS:,} characters; {message.id!r} has more")


def _add(tx: Tx, batch: Sequence[Message]) -> int:
    known = chats.lock(tx, {message.chat for message in batch})
    slots = {chat.id: plan(chat.queue, tx.policy) for chat in known.values()}
    rows = []
    for message in _news(tx, batch):
        chat = _chat_of(tx, known, message.chat, message.kind)
        if chat.denied:
            continue
        chat.kind, chat.title = message.kind, entries.clean(message.title) or chat.title
        if chat.circle is None:
            chat.knocked_at = chat.knocked_at or tx.now
            tx.changed.add("knocks")
        from_owner = message.sender in tx.owners
        if not from_owner and _is_full(chat, message):
            continue
        rank = chat.queue.arrive(message, from_owner, tx.now, tx.policy)
        if rank is None:
            rows.append(entries.row_of(message, chat.id, Rank.CHATTER, "cleared", tx.now))
        else:
            rows.append(entries.row_of(message, chat.id, rank, "pending", tx.now))
        if chat.queue.guest and chat.queue.addressed == STRANGER_ADDRESSED:
            outbox.say(tx, chat.id, "That is all I can hold for now. Please wait for my answer before you write more.")
    if rows:
        tx.connection.execute(entries.INSERT, rows)
        tx.changed.add("messages")
    # Most chatter changes no slot, and then the scheduler can sleep on.
    replanned = any(plan(chat.queue, tx.policy) != slots.get(chat.id) for chat in known.values())
    chats.save(tx, *known.values(), wake=replanned)
    if any(chat.knocked_at == tx.now for chat in known.values()):
        _evict_knocks(tx)
    return len(rows)


def _chat_of(tx: Tx, known: dict[str, Chat], chat_id: str, kind: ChatKind) -> Chat:
    if chat_id not in known:
        if kind == "dm" and (dm := group_of(chat_id)) != chat_id and _has_all_its_topics(tx, dm):
            known |= {} if dm in known else chats.lock(tx, [dm])
            return _chat_of(tx, known, dm, kind)
        # If another host has made it since, this fails and the batch starts over: it may have saved these messages too.
        known[chat_id] = chats.create(tx, chat_id, kind)
    chat = known[chat_id]
    if chat.moved_to and chat.moved_to not in known:
        known |= chats.lock(tx, [chat.moved_to])
    return _chat_of(tx, known, chat.moved_to, kind) if chat.moved_to else chat


def _has_all_its_topics(tx: Tx, dm: str) -> bool:
    family = chats.family(tx, dm)
    trusted = any(chat.circle and not chat.queue.guest for chat in family)
    return not trusted and sum(chat.id != dm for chat in family) >= STRANGER_TOPICS


def _is_full(chat: Chat, message: Message) -> bool:
    if chat.circle and not chat.queue.guest:
        return False
    if (message.addressed or message.kind == "dm") and not message.from_bot:
        return chat.queue.addressed >= STRANGER_ADDRESSED
    return chat.queue.chatter >= STRANGER_CHATTER


def _news(tx: Tx, batch: Sequence[Message]) -> list[Message]:
    """Leave out what was delivered before, and edits that changed nothing."""
    keys = [entries.key_of(message) for message in batch]
    versions: defaultdict[str, list[Message]] = defaultdict(list)
    for key in set(tx.run(_KNOWN, keys=keys).scalars()):
        versions[key] = [entry.message for entry in entries.find(tx, _VERSIONS, key=key)]
    news = []
    for key, message in zip(keys, batch, strict=True):
        if not (versions[key] and _repeats(message, versions[key])):
            versions[key].append(message)
            news.append(message)
    return news


def _repeats(message: Message, versions: list[Message]) -> bool:
    def content(version: Message) -> object:
        return version.sender, version.at, entries.clean(version.text), len(version.attachments)

    if message.edited_at is not None and content(message) == content(versions[-1]):
        return message.attachments == versions[-1].attachments
    return any(content(message) == content(old) and message.edited_at == old.edited_at for old in versions)


def knock(tx: Tx, chat_id: str, kind: ChatKind, title: str) -> None:
    """The bot was added to a chat where nobody has written yet."""
    chat = chats.get(tx, chat_id) or chats.create(tx, chat_id, kind)
    chat.title = entries.clean(title) or chat.title
    if chat.circle is None and not chat.denied:
        chat.knocked_at = chat.knocked_at or tx.now
        tx.changed.add("knocks")
    chats.save(tx, chat)
    _evict_knocks(tx)


def _evict_knocks(tx: Tx) -> None:
    """Keep the latest knocks, so that a flood cannot shut the door for good."""
    c = focus_chats.c
    strangers = sa.select(c.id).where(c.knocked_at.is_not(None), c.admitted_by.is_(None)).order_by(c.knocked_at.desc())
    if oldest := tx.run(strangers.offset(KNOCKING_CHATS)).scalars().all():
        chats.lock(tx, oldest)
        tx.run(sa.delete(messages).where(messages.c.chat.in_(oldest)))
        tx.run(sa.delete(focus_chats).where(c.id.in_(oldest)))
