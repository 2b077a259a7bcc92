"""Chats. Every change to a queue passes through `save`, which keeps its stored slot true."""

from collections.abc import Collection, Iterable
from dataclasses import fields
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from heedful.chat.messages import ChatKind
from heedful.focus.admission import stands_alone
from heedful.focus.chats import Chat
from heedful.focus.next_turn import slot_of
from heedful.focus.queue import Queue, Rank, day_of
from heedful.store.database import Tx
from heedful.store.schema import focus_chats

_OWN = [each.name for each in fields(Chat)][:-1]
_IDENTITY = ["platform", "platform_id", "parent", "person", "apart_from"]
_CHANGING = [name for name in _OWN[1:] if name not in _IDENTITY]
_QUEUE = [each.name for each in fields(Queue)]
_own, _queue = attrgetter("id", *_CHANGING), attrgetter(*_QUEUE)
_NAMES = ["chat_id", *_CHANGING, *_QUEUE, "rank", "due_at", "place"]

c = focus_chats.c
SELECT = sa.select(*(c[name] for name in _OWN + _QUEUE))
"""Narrow this, and pass it to `find`."""
_ONE = SELECT.where(c.id == sa.bindparam("id"))
_LOCK_ONE = _ONE.with_for_update()
_LOCK_MANY = SELECT.where(c.id.in_(sa.bindparam("ids", expanding=True))).order_by(c.id).with_for_update()
_FAMILY = SELECT.where(c.parent == sa.bindparam("id")).order_by(c.id).with_for_update()
_APART = SELECT.where(c.apart_from == sa.bindparam("id"), c.moved_to.is_(None))
_DMS_OF = SELECT.where(c.person == sa.bindparam("id"), c.id == c.parent, c.moved_to.is_(None)).order_by(
    c.served_at.desc(), c.id
)
_PARENTS = sa.select(c.parent).where(c.id.in_(sa.bindparam("ids", expanding=True)))
_TITLES = sa.select(c.id, c.title).where(c.id.in_(sa.bindparam("ids", expanding=True)))
_SAVE = sa.update(focus_chats).where(c.id == sa.bindparam("chat_id"))
_TWO = SELECT.where(c.circle == sa.bindparam("name")).limit(2)
_TWO_GROUPS = _TWO.where(c.id == c.parent)
_ASKING = SELECT.where(c.rank.is_not(None), c.rank <= int(Rank.ADDRESSED), c.late_told_at < c.addressed_last_at)
_ASKING_HELD = _ASKING.where(sa.or_(c.failures > 0, c.due_at > sa.bindparam("now")))
_TOLD = sa.select(c.parent).where(c.knocked_at.is_not(None), c.knock_told).correlate(None)
_UNTOLD = SELECT.where(c.knocked_at.is_not(None), c.parent.not_in(_TOLD)).order_by(c.knocked_at)


def find(tx: Tx, statement: sa.Executable, /, **values: Any) -> list[Chat]:
    split = len(_OWN)
    return [Chat(*row[:split], Queue(*row[split:])) for row in tx.run(statement, **values).all()]  # type: ignore[call-arg]


def get(tx: Tx, chat_id: str, *, lock: bool = True) -> Chat | None:
    """The chat, followed to its new id if it moved."""
    for chat in find(tx, _LOCK_ONE if lock else _ONE, id=chat_id):
        return get(tx, chat.moved_to, lock=lock) if chat.moved_to else chat
    return None


def lock(tx: Tx, ids: Iterable[str]) -> dict[str, Chat]:
    return {chat.id: chat for chat in find(tx, _LOCK_MANY, ids=list(ids))}


def family(tx: Tx, group: str) -> list[Chat]:
    """A group and its topics, locked."""
    return find(tx, _FAMILY, id=group)


def parents(tx: Tx, ids: Collection[str]) -> set[str]:
    return set(tx.run(_PARENTS, ids=list(ids)).scalars())


def titles(tx: Tx, ids: Collection[str]) -> dict[str, str]:
    return {row.id: row.title for row in tx.run(_TITLES, ids=list(ids))}


def topics(tx: Tx, group: str) -> list[str]:
    within = sa.or_(c.parent == group, c.apart_from == group)
    return list(tx.run(sa.select(c.id).where(within, c.id != group)).scalars())


def apart_from(tx: Tx, group: str) -> list[Chat]:
    return find(tx, _APART, id=group)


def dms_of(tx: Tx, person: str) -> list[Chat]:
    """A person's DMs, where those have ids of their own, the most recently served first."""
    return find(tx, _DMS_OF, id=person)


def first_two(tx: Tx, circle: str, *, topics: bool) -> list[Chat]:
    """Enough of a circle's chats to tell whether it has only one."""
    return find(tx, _TWO if topics else _TWO_GROUPS, name=circle)


def admitted_groups(tx: Tx) -> list[Chat]:
    return find(tx, SELECT.where(c.circle.is_not(None), c.id == c.parent))


def tuned(tx: Tx, groups: Collection[str]) -> list[Chat]:
    """The chats that have settings of their own, and these groups with their topics."""
    return find(tx, SELECT.where(sa.or_(c.priority != 0, c.context_only, c.parent.in_(groups))).with_for_update())


def dms(tx: Tx, within: sa.ColumnElement[bool]) -> list[Chat]:
    return find(tx, SELECT.where(within, c.kind == "dm").order_by(c.id).with_for_update())


def owners_dms(tx: Tx) -> list[Chat]:
    return find(tx, SELECT.where(c.owner_dm, c.circle.is_not(None)))


def suspended_guests(tx: Tx, platforms: Collection[str]) -> list[Chat]:
    guests = c.admitted_by == "open", c.circle.is_(None), ~c.denied, c.id == c.parent, c.platform.in_(platforms)
    return find(tx, SELECT.where(*guests, c.kind == "dm"))


def groups_in(tx: Tx, circle: str) -> list[str]:
    return list(tx.run(sa.select(c.id).where(c.circle == circle, c.id == c.parent)).scalars())


def has_read_another(tx: Tx, circle: str, but: str) -> bool:
    return bool(tx.run(sa.select(c.id).where(c.circle == circle, c.id != but, c.shown_seq > 0).limit(1)).first())


def jammed(tx: Tx) -> list[Chat]:
    return find(tx, SELECT.where(c.jam.is_not(None)))


def asking(tx: Tx, *, held_only: bool) -> list[Chat]:
    """The chats with a waiting ask whose sender has not been told that it is late.

    `held_only` keeps those that are not yet due, or whose last turn failed.
    """
    return find(tx, _ASKING_HELD if held_only else _ASKING, now=tx.now)


def moves(tx: Tx) -> dict[str, str]:
    return {row.id: row.moved_to for row in tx.run(sa.select(c.id, c.moved_to).where(c.moved_to.is_not(None)))}


def pending(tx: Tx, within: sa.ColumnElement[bool]) -> int:
    """How many messages wait in these chats."""
    return int(tx.run(sa.select(sa.func.sum(c.owner + c.addressed + c.chatter)).where(within)).scalar() or 0)


def create(tx: Tx, chat_id: str, kind: ChatKind, parent: str | None = None) -> Chat:
    """A new chat is not admitted, unless it is a topic of a group that is. The caller saves it."""
    chat = Chat.new(chat_id, kind, parent)
    if chat.parent != chat.id:
        group = get(tx, chat.parent)
        if parent and group and group.parent != group.id:  # A thread of a thread belongs to the same channel.
            chat.parent, group = group.parent, get(tx, group.parent)
        if not parent and stands_alone(chat, group):
            chat.stand_apart()
        elif group:
            chat.join(group)
    tx.run(sa.insert(focus_chats), id=chat.id, kind=kind, title="", **_identity(chat))
    return chat


def adopt(tx: Tx, chat: Chat, parent: str) -> None:
    """Make a stored chat a topic. It keeps any settings of its own."""
    chat.parent, chat.apart_from, own = parent, None, chat.queue
    if group := get(tx, parent):
        chat.join(group)
        chat.queue.priority = own.priority or chat.queue.priority
        chat.queue.context_only |= own.context_only
    save_identity(tx, chat)


def save_identity(tx: Tx, chat: Chat) -> None:
    tx.run(_SAVE, chat_id=chat.id, **_identity(chat))


def _identity(chat: Chat) -> dict[str, object]:
    return {name: getattr(chat, name) for name in _IDENTITY}


def planned(tx: Tx, chat: Chat) -> tuple[int, float, float] | tuple[None, None, None]:
    """The chat's slot as it is stored, in the columns rank, due_at and place."""
    slot = slot_of(chat, tx.policy)
    return (int(slot.rank), slot.due_at, slot.place) if slot else (None, None, None)


def save(tx: Tx, *chats: Chat, wake: bool = True) -> None:
    rows = [dict(zip(_NAMES, _own(chat) + _queue(chat.queue) + planned(tx, chat), strict=True)) for chat in chats]
    if rows:
        tx.connection.execute(_SAVE, rows)
        if wake:
            tx.changed.add("slots")


def stored_slots(tx: Tx) -> dict[str, tuple[Any, ...]]:
    """The stored slot of each chat that has pending messages, a mute, or a stored time in the future."""
    ahead = sa.or_(c.served_at > tx.now, c.spent_day > day_of(tx.now))
    live = sa.or_(c.owner + c.addressed + c.chatter > 0, c.muted_until.is_not(None), ahead)
    return {row.id: tuple(row[1:]) for row in tx.run(sa.select(*c["id", "rank", "due_at", "place"]).where(live))}


def copy_spending_to_topics(tx: Tx) -> None:
    group = focus_chats.alias().c
    names = [name for name in _QUEUE if name.startswith("spent_")]
    stale = sa.or_(*(c[name] != group[name] for name in names))
    update = sa.update(focus_chats).where(c.parent == group.id, c.id != c.parent, stale)
    tx.run(update.values({name: group[name] for name in names}))


def untold_knocks(tx: Tx) -> list[Chat]:
    return find(tx, _UNTOLD)


def was_told(tx: Tx, chat: str) -> bool:
    return bool(tx.run(sa.select(c.knock_told).where(c.id == chat)).scalar())


def set_told(tx: Tx, chat: str, told: bool) -> None:
    """Record whether the owners have been asked to admit this chat and its topics."""
    tx.run(sa.update(focus_chats).where(sa.or_(c.id == chat, c.parent == chat)).values(knock_told=told))


def untell_dms(tx: Tx, platforms: Collection[str]) -> None:
    told = sa.and_(c.kind == "dm", c.knock_told, c.platform.in_(platforms))
    tx.run(sa.update(focus_chats).where(told).values(knock_told=False))


def strangers_beyond(tx: Tx, latest: int) -> list[str]:
    strangers = sa.select(c.id).where(c.knocked_at.is_not(None), c.admitted_by.is_(None)).order_by(c.knocked_at.desc())
    return list(tx.run(strangers.offset(latest)).scalars())


def erase(tx: Tx, ids: Collection[str]) -> None:
    tx.run(sa.delete(focus_chats).where(sa.or_(c.id.in_(ids), c.moved_to.in_(ids))))
