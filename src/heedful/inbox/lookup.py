"""The wall around a circle: every chat that a mind names, by id or alias, is looked up here."""

from heedful.chat import ids
from heedful.chat.messages import clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.admission import sees
from heedful.focus.chats import Chat
from heedful.focus.paging import Lease
from heedful.store import aliases, chats, circles
from heedful.store.database import Tx

ALIAS_CHARACTERS = 64
ALIASES_A_CHAT = 10


def resolve(tx: Tx, circle: str, target: str, *, sight: bool = False, lock: bool = True) -> Chat:
    """The chat with that id or alias, inside the circle or, with `sight`, overseen by it.

    A chat that is out of bounds and one that does not exist give the same error.
    """

    def visible(chat_id: str | None) -> Chat | None:
        chat = chats.get(tx, chat_id, lock=lock) if chat_id else None
        overseer = bool(chat and chat.circle != circle and circles.oversees(tx, circle))
        return chat if chat and sees(circle, chat, overseer=overseer) else None

    target = clean(need_text("a chat's id", target)).strip()
    if not (chat := visible(target) or visible(aliases.chat_of(tx, circle, target.casefold()))):
        raise HeedfulError(f"no chat here has the id or alias {target[:80]!r}; get_focus_state lists them")
    if chat.circle != circle and not sight:
        raise HeedfulError(f"chat {chat.id} is in another circle; you may only peek at, alias or mute it")
    return chat


def admitted(tx: Tx, chat_id: str) -> Chat:
    """Look up an admitted chat in any circle. This is for owners and programs, never for a mind."""
    chat = chats.get(tx, need_text("a chat's id", chat_id))
    if chat is None or chat.circle is None:
        raise HeedfulError(f"no admitted chat has the id {chat_id[:80]!r}")
    return chat


def to_answer(tx: Tx, turn: Lease, target: str) -> Chat:
    """The chat that a reply to `target` should go to.

    Models often give only the group's id for a topic, so that means the topic in view, and not General.
    """
    chat = resolve(tx, turn.circle, target)
    if chat.id in turn.in_view:
        return chat
    topics = [each for each in chats.lock(tx, turn.in_view).values() if each.parent == chat.id]
    if len(topics) > 1:
        raise HeedfulError(f"say which topic: {' or '.join(each.id for each in topics)}")
    return topics[0] if topics else chat


def is_alone(tx: Tx, circle: str, chat_id: str) -> bool:
    """Whether this is the circle's only chat, not counting its own group or topics that the mind has never read."""
    groups = chats.first_two(tx, circle, topics=False)
    return len(groups) <= 1 and not chats.has_read_another(tx, circle, chat_id)


def company(tx: Tx, circle: str) -> tuple[bool, bool]:
    """Whether the circle has several chats, and whether it oversees the other circles."""
    found = chats.first_two(tx, circle, topics=True)
    return len(found) > 1, any(chat.owner_dm for chat in found) and circles.oversees(tx, circle)


def _tidied(alias: str) -> str:
    return clean(alias).strip().casefold()


def set_alias(tx: Tx, circle: str, target: str, alias: str) -> str:
    chat = resolve(tx, circle, target, sight=True)
    alias = _tidied(alias)
    if not 0 < len(alias) <= ALIAS_CHARACTERS or ids.address(alias).platform or alias.lstrip("-").isdigit():
        raise HeedfulError(f"an alias has 1 to {ALIAS_CHARACTERS} characters, and is not a number or an id")
    aliases.remove(tx, circle, alias)
    if len(aliases.of(tx, circle, [chat.id]).get(chat.id, [])) >= ALIASES_A_CHAT:
        raise HeedfulError(f"a chat may have {ALIASES_A_CHAT} aliases; remove one first")
    aliases.add(tx, circle, alias, chat.id)
    return chat.id


def remove_alias(tx: Tx, circle: str, alias: str) -> None:
    if not aliases.remove(tx, circle, alias := _tidied(alias)):
        raise HeedfulError(f"there is no alias {alias[:80]!r}; get_focus_state lists them")
