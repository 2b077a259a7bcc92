"""Saving what arrives: one commit for a whole batch."""

from collections.abc import Sequence

from heedful.chat import ids
from heedful.chat.messages import MESSAGE_CHARACTERS, Message, clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.chats import Chat
from heedful.focus.intake import (
    fills,
    has_all_its_topics,
    introduces,
    is_full,
    new_parent,
    outgrows,
    repeats,
    replaces,
    was_overtaken,
)
from heedful.focus.names import addressed_by_name
from heedful.focus.pages import Entry
from heedful.focus.queue import Rank
from heedful.focus.slots import plan
from heedful.inbox import admission, arrivals, parking, speech
from heedful.inbox.senders import hold_new
from heedful.store import chats, deletions, messages, outbox, senders
from heedful.store.database import Tx

BATCH = 1_000


def add(tx: Tx, batch: Sequence[Message]) -> int:
    """Returns how many were saved: not repeats, nor those from denied chats or past a stranger's limit."""
    for message in batch:
        _check(message)
    batch = addressed_by_name(batch, tx.policy.names)
    return sum(_add(tx, batch[start : start + BATCH]) for start in range(0, len(batch), BATCH))


def _check(message: Message) -> None:
    if not isinstance(message, Message):
        raise HeedfulError(f"add takes each Message as an argument of its own, not a {type(message).__name__}")
    for name in "chat", "id", "sender", "text", "name", "title", "username":
        need_text(name, getattr(message, name))
    if message.parent is not None or message.chat.endswith(":"):
        ids.address(message.chat, None if message.parent is None else need_text("parent", message.parent))
    if len(message.text) + len(message.quote or "") > MESSAGE_CHARACTERS:
        raise HeedfulError(f"a message may hold {MESSAGE_CHARACTERS:,} characters; {message.id!r} has more")


def _add(tx: Tx, batch: Sequence[Message]) -> int:
    known = chats.lock(tx, {message.chat for message in batch})
    if telling := [message for message in batch if _tells_more(known.get(message.chat), message)]:
        firsts: dict[tuple[str, str, bool], Message] = {}
        for message in telling:
            if firsts.setdefault((message.chat, message.kind, message.from_bot), message) is message:
                _learn(tx, message)
        known = chats.lock(tx, {message.chat for message in batch})
    slots = {chat.id: plan(chat.queue, tx.policy) for chat in known.values()}
    news, outdated = _news(tx, _undeleted(tx, batch))
    _replace(tx, known, outdated)
    held, rows, saved = senders.held(tx), [], 0
    for message, is_outdated in news:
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
        saved += 1
        if is_outdated:
            rows.append(messages.row_of(message, chat.id, Rank.CHATTER, "replaced", tx.now))
        elif held and not from_owner and (sender := held.get((chat.parent, message.sender))):
            messages.add(tx, rows)
            rows = []
            hold_new(tx, chat, sender, message)
        elif (rank := chat.queue.arrive(message, from_owner, tx.now, tx.policy)) is None:
            rows.append(messages.row_of(message, chat.id, Rank.CHATTER, "cleared", tx.now))
        else:
            rows.append(messages.row_of(message, chat.id, rank, "pending", tx.now))
        if fills(chat) and chat.circle:
            outbox.say(tx, chat.id, admission.FULL)
    messages.add(tx, rows)
    speech.queue(tx, [message for message, _ in news])
    # Most chatter changes no slot, and then the scheduler can sleep on.
    replanned = any(plan(chat.queue, tx.policy) != slots.get(chat.id) for chat in known.values())
    chats.save(tx, *known.values(), wake=replanned)
    if telling or any(chat.knocked_at == tx.now for chat in known.values()):
        arrivals.evict_knocks(tx)
    return saved


def _tells_more(chat: Chat | None, message: Message) -> bool:
    return introduces(chat, message) or outgrows(chat, message) or new_parent(chat, message) is not None


def _learn(tx: Tx, message: Message) -> None:
    """Update the chat from what this message shows about it. That can admit or deny it, so it comes before saving."""
    chat = chats.get(tx, message.chat)
    if chat and (parent := new_parent(chat, message)):
        arrivals.link(tx, chat.id, parent)
    if introduces(chat, message):
        arrivals.meet(tx, message)
    elif chat and outgrows(chat, message):
        arrivals.outgrow(tx, chat)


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


def _undeleted(tx: Tx, batch: Sequence[Message]) -> Sequence[Message]:
    if not (gone := deletions.among(tx, {clean(message.id) for message in batch})):
        return batch
    groups = (ids.address(message.chat, message.parent).parent for message in batch)
    return [m for m, group in zip(batch, groups, strict=True) if gone.isdisjoint([(m.chat, m.id), (group, m.id)])]


def _news(tx: Tx, batch: Sequence[Message]) -> tuple[list[tuple[Message, bool]], list[Entry]]:
    """Leave out what was delivered before, and edits that changed nothing.

    Gives the rest, each with whether an edit has replaced it already, and the stored messages that they replace.
    """
    keys = [messages.key_of(message) for message in batch]
    stored = messages.versions(tx, keys)
    versions = {key: [entry.message for entry in entries] for key, entries in stored.items()}
    news = []
    for key, message in zip(keys, batch, strict=True):
        if not (key in versions and repeats(message, versions[key])):
            versions.setdefault(key, []).append(message)
            news.append((key, message, len(versions[key])))

    def is_outdated(key: str, message: Message, later: int) -> bool:
        return any(replaces(edit, message) for edit in versions[key][later:])

    outdated = [e for key, entries in stored.items() for e in entries if is_outdated(key, e.message, len(entries))]
    marked = [(new, is_outdated(key, new, later) or was_overtaken(new, versions[key])) for key, new, later in news]
    return marked, outdated


def _replace(tx: Tx, known: dict[str, Chat], outdated: Sequence[Entry]) -> None:
    """Words that were edited away before any mind read them are never shown."""
    parking.cancel(tx, outdated)  # The edit counts as a new ask, which the mind may park again.
    unread = [entry for entry in outdated if entry.state in ("pending", "cleared", "held", "aside")]
    messages.update(tx, [entry.seq for entry in unread], state="replaced", outcome=None)
    for entry in unread:
        if entry.state == "pending":
            if entry.message.chat not in known:  # It was saved under another id than it came with.
                known |= chats.lock(tx, [entry.message.chat])
            known[entry.message.chat].queue.take([entry.rank])


def note(tx: Tx, message: Message) -> Chat:
    """Look up or create the chat of a message that will not be saved, such as an owner's command."""
    chat = chats.get(tx, message.chat, lock=False)
    if chat is None or not chat.title or _tells_more(chat, message):
        _learn(tx, message)
        chat = chats.get(tx, message.chat) or chats.create(tx, message.chat, message.kind, message.parent)
        chat.title = chat.title or clean(message.title)
        chats.save(tx, chat)
    return chats.get(tx, chat.id, lock=False) or chat
