"""A circle's own row, and the wall around it: every chat that a mind names is looked up here."""

from dataclasses import dataclass, fields

import sqlalchemy as sa

from heedful.errors import HeedfulError, need_text
from heedful.inbox import chats
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.entries import clean
from heedful.inbox.schema import aliases, focus_chats, focus_state

ALIAS_CHARACTERS = 64
ALIASES_A_CHAT = 10


class TurnLost(HeedfulError):
    """The turn is over: it ended, its circle was reset, or another host took it for dead."""


@dataclass(slots=True)
class Circle:
    circle: str
    focus: str | None
    turn: int | None
    last_turn: int | None
    dms_muted_until: float | None
    reset_at: float
    oriented_at: float
    """When the mind last lost sight of what came before."""


c, s, a = focus_chats.c, focus_state.c, aliases.c
SELECT = sa.select(*(s[each.name] for each in fields(Circle))).where(s.circle == sa.bindparam("name"))
_LOCK = SELECT.with_for_update()
_UPDATE = sa.update(focus_state).where(s.circle == sa.bindparam("name"))
_SOME_CHATS = sa.select(c.id, c.kind, c.owner_dm).where(c.circle == sa.bindparam("name")).limit(2)
_SOME_GROUPS = _SOME_CHATS.where(c.id == c.parent)


def get(tx: Tx, name: str, *, lock: bool = True) -> Circle:
    if row := tx.run(_LOCK if lock else SELECT, name=name).first():
        return Circle(*row)
    raise HeedfulError(f"there is no circle named {name!r}")


def held(tx: Tx, name: str, turn: int, *, lock: bool = True) -> Circle:
    """The circle, if that turn still has it."""
    circle = get(tx, name, lock=lock)
    if circle.turn != turn:
        raise TurnLost("this turn is over")
    return circle


def update(tx: Tx, name: str, /, **values: object) -> None:
    tx.run(_UPDATE, name=name, **values)


def lone_dm(tx: Tx, name: str) -> str | None:
    rows = tx.run(_SOME_CHATS, name=name).all()
    return rows[0].id if len(rows) == 1 and rows[0].kind == "dm" else None


def oversees(tx: Tx, name: str) -> bool:
    """A circle that holds only an owner's DM may list, peek at, alias and mute the others' chats."""
    rows = tx.run(_SOME_GROUPS, name=name).all()
    return len(rows) == 1 and rows[0].owner_dm


def in_sight(tx: Tx, name: str) -> sa.ColumnElement[bool]:
    if oversees(tx, name):
        return sa.and_(c.circle.is_not(None), sa.or_(~c.owner_dm, c.circle == name))
    return c.circle == name


def resolve(tx: Tx, name: str, target: str, *, sight: bool = False, lock: bool = True) -> Chat:
    """The chat with that id or alias, inside the circle or, with `sight`, overseen by it.

    A chat that is out of bounds and one that does not exist give the same error.
    """
    target = clean(need_text("a chat's id", target)).strip()
    chat = chats.get(tx, target, lock=lock)
    if not (chat and _sees(tx, name, chat)):
        aliased = tx.run(sa.select(a.chat).where(a.circle == name, a.name == target.casefold())).scalar()
        chat = chats.get(tx, aliased, lock=lock) if aliased else None
    if not (chat and _sees(tx, name, chat)):
        raise HeedfulError(f"no chat here has the id or alias {target[:80]!r}; get_focus_state lists them")
    if chat.circle != name and not sight:
        raise HeedfulError(f"chat {chat.id} is in another circle; you may only peek at, alias or mute it")
    return chat


def _sees(tx: Tx, name: str, chat: Chat) -> bool:
    return chat.circle == name or bool(chat.circle and not chat.owner_dm and oversees(tx, name))


def set_alias(tx: Tx, name: str, target: str, alias: str) -> str:
    chat = resolve(tx, name, target, sight=True)
    alias = clean(alias).strip().casefold()
    if not 0 < len(alias) <= ALIAS_CHARACTERS or alias.lstrip("-").replace(":", "").isdigit():
        raise HeedfulError(f"an alias has 1 to {ALIAS_CHARACTERS} characters, and is not a number")
    tx.run(sa.delete(aliases).where(a.circle == name, a.name == alias))
    if len(aliases_of(tx, name, [chat.id]).get(chat.id, [])) >= ALIASES_A_CHAT:
        raise HeedfulError(f"a chat may have {ALIASES_A_CHAT} aliases; remove one first")
    tx.run(sa.insert(aliases), circle=name, name=alias, chat=chat.id)
    return chat.id


def remove_alias(tx: Tx, name: str, alias: str) -> None:
    alias = clean(alias).strip().casefold()
    if not tx.run(sa.delete(aliases).where(a.circle == name, a.name == alias)).rowcount:
        raise HeedfulError(f"there is no alias {alias[:80]!r}; get_focus_state lists them")


def aliases_of(tx: Tx, name: str, ids: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for chat, alias in tx.run(sa.select(a.chat, a.name).where(a.circle == name, a.chat.in_(ids)).order_by(a.name)):
        found.setdefault(chat, []).append(alias)
    return found
