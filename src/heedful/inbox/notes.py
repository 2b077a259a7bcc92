"""Keeping and forgetting notes, on behalf of the person whose message the turn showed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from heedful.chat.messages import clean
from heedful.errors import HeedfulError, need_text
from heedful.focus import notes as rules
from heedful.focus.chats import Chat
from heedful.focus.notes import About, Note
from heedful.focus.pages import Entry
from heedful.store import chats, notes
from heedful.store.database import Tx
from heedful.store.views import earlier

NAMES_SAID = 3


class Speaker(NamedTuple):
    chat: Chat
    sender: str
    """Empty if it is not known which of several people it was."""
    name: str
    is_owner: bool


def speakers(tx: Tx, heard: Sequence[Entry], visited: Collection[str], message_id: str | None) -> list[Entry]:
    """Who may have asked for a note or schedule. `message_id` may name any line of a chat that the turn has shown."""
    named = [entry for entry in heard if entry.message.id == message_id]
    if message_id and not named:
        found = (entry for chat in visited for entry, _, _ in earlier.named(tx, chat, clean(message_id)))
        if not (named := list(found)):
            raise HeedfulError(f"this chat has no message with the id {message_id[:40]!r}")
    return rules.speakers(heard, named)


def remember(tx: Tx, circle: str, said: Sequence[Entry], name: str, text: str, about: About) -> bool:
    """Keep a note, and return whether it replaced one."""
    rules.check(note := _note(tx, circle, said, name, text, about))
    kept = notes.of(tx, circle)
    old = rules.replaced_by(note, kept)
    rules.check_room(note, [each for each in kept if each not in old])
    notes.remove(tx, [each.id for each in old])
    notes.add(tx, circle, note)
    return bool(old)


def forget(tx: Tx, circle: str, said: Sequence[Entry], name: str) -> None:
    gone = rules.forgotten_by(_note(tx, circle, said, name, "", "person"), notes.of(tx, circle))
    notes.remove(tx, [note.id for note in gone])


def _note(tx: Tx, circle: str, said: Sequence[Entry], name: str, text: str, about: About) -> Note:
    name, text = tidied(name), clean(need_text("a note", text)).strip()
    who = speaker(tx, circle, said)
    return Note(who.chat.id, name, text, about, who.sender, who.name, who.is_owner, tx.now)


def tidied(name: str) -> str:
    """A note's or a schedule's name as it is stored."""
    return " ".join(clean(need_text("a name", name)).split())


def speaker(tx: Tx, circle: str, said: Sequence[Entry]) -> Speaker:
    chat = _origin(tx, circle, said)
    names = list(dict.fromkeys(entry.message.name[:64] or entry.message.sender for entry in said))
    if len(said) != 1:
        return Speaker(chat, "", " or ".join([*names[:NAMES_SAID], *["others"][: len(names) > NAMES_SAID]]), False)
    return Speaker(chat, chat.author(said[0].message), names[0], said[0].is_owners)


def _origin(tx: Tx, circle: str, said: Sequence[Entry]) -> Chat:
    """The chat that a note comes from. There must be exactly one, since the note leaves the circle with it."""
    ids = {entry.message.chat for entry in said} or {chat.id for chat in chats.first_two(tx, circle, topics=True)}
    if len(ids) != 1 or not (chat := chats.get(tx, ids.pop(), lock=False)):
        raise HeedfulError("say who said it: give the message_id of a message that this turn has shown")
    return chat
