"""Loading and saving chats. Every change to a queue passes through `save`, which keeps its slot true."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal

import sqlalchemy as sa

from heedful.focus.messages import ChatKind, group_of
from heedful.focus.queue import Queue
from heedful.focus.schedule import plan
from heedful.inbox.database import Tx
from heedful.inbox.schema import fixed, focus_chats, messages

AdmittedBy = Literal["settings", "owner", "open"]


@dataclass(slots=True)
class Chat:
    id: str
    kind: ChatKind = "group"
    title: str = ""
    circle: str | None = None
    admitted_by: AdmittedBy | None = None
    denied: bool = False
    owner_dm: bool = False
    moved_to: str | None = None
    knocked_at: float | None = None
    muted_at: float | None = None
    muted_seq: int = 0
    """Its last message before the mute."""
    shown_seq: int = 0
    """Its latest message that was shown."""
    queue: Queue = field(default_factory=Queue)

    @property
    def label(self) -> str:
        return f"{self.title} ({self.id})" if self.title else self.id


_OWN = [each.name for each in fields(Chat)][:-1]
_QUEUE = [each.name for each in fields(Queue)]
_own, _queue = attrgetter(*_OWN), attrgetter(*_QUEUE)
_NAMES = ["chat_id", *_OWN[1:], *_QUEUE, "rank", "due_at", "place"]

c = focus_chats.c
SELECT = sa.select(*(c[name] for name in _OWN + _QUEUE))
"""Narrow this, and pass it to `find`."""
_ONE = SELECT.where(c.id == sa.bindparam("id"))
_LOCK_ONE = _ONE.with_for_update()
_LOCK_MANY = SELECT.where(c.id.in_(sa.bindparam("ids", expanding=True))).order_by(c.id).with_for_update()
_FAMILY = SELECT.where(c.parent == sa.bindparam("id")).order_by(c.id).with_for_update()
_SAVE = sa.update(focus_chats).where(c.id == sa.bindparam("chat_id"))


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


def pending(tx: Tx, within: sa.ColumnElement[bool]) -> int:
    """How many messages wait in these chats."""
    return int(tx.run(sa.select(sa.func.sum(c.owner + c.addressed + c.chatter)).where(within)).scalar() or 0)


def create(tx: Tx, chat_id: str, kind: ChatKind) -> Chat:
    """A new chat is not admitted, unless it is a topic of a group that is."""
    chat = Chat(chat_id, kind)
    if group_of(chat_id) != chat_id and (group := get(tx, group_of(chat_id))):
        chat.circle, chat.admitted_by, chat.denied = group.circle, group.admitted_by, group.denied
        chat.owner_dm, queue = group.owner_dm, group.queue
        chat.queue = Queue(priority=queue.priority, context_only=queue.context_only, guest=queue.guest)
        chat.queue.share_spending_of(queue)
    tx.run(sa.insert(focus_chats), id=chat_id, parent=group_of(chat_id), kind=kind, title="")
    return chat


def planned(tx: Tx, chat: Chat) -> tuple[int, float, float] | tuple[None, None, None]:
    """Its rank, due_at and place."""
    slot = plan(chat.queue, tx.policy) if chat.circle else None
    return (int(slot.rank), slot.due_at, slot.place) if slot else (None, None, None)


def save(tx: Tx, *chats: Chat, wake: bool = True) -> None:
    rows = [dict(zip(_NAMES, _own(chat) + _queue(chat.queue) + planned(tx, chat), strict=True)) for chat in chats]
    if rows:
        tx.connection.execute(_SAVE, rows)
        if wake:
            tx.changed.add("slots")


def _cursor() -> sa.Update:
    m = messages.c
    here = m.chat == sa.bindparam("chat_id")
    # One probe for each rank, so that the index answers each at once.
    unsettled = [sa.and_(m.state == fixed("pending"), m.rank == sa.literal_column(str(rank))) for rank in range(3)]
    firsts = [sa.select(sa.func.min(m.seq).label("seq")).where(here, each) for each in unsettled]
    shown = sa.select(m.seq, m.chat).where(m.state == fixed("shown")).cte().prefix_with("MATERIALIZED")
    firsts.append(sa.select(sa.func.min(shown.c.seq)).where(shown.c.chat == sa.bindparam("chat_id")))
    first = sa.select(sa.func.min(sa.union_all(*firsts).subquery().c.seq)).scalar_subquery()
    below = sa.select(sa.func.max(m.seq)).where(here, m.seq < sa.func.coalesce(first, sa.literal(2**62, sa.BigInteger)))
    return _SAVE.values(cursor_seq=sa.func.coalesce(below.scalar_subquery(), 0))


_CURSOR = _cursor()


def advance_cursor(tx: Tx, chat_id: str) -> None:
    """Move the cursor up to the first message that is still pending or shown."""
    tx.run(_CURSOR, chat_id=chat_id)
