"""What happened lately, for the console: in one chat, and to the bot's attention.

A chat's messages and replies are two tables, merged by time. So a place in the chat is a pair of numbers, one in each
table, and a window that starts there stays the same however much arrives later.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from heedful.chat.messages import File, clean
from heedful.focus.bursts import STARTED_OVER
from heedful.focus.chats import Chat
from heedful.focus.pages import Entry
from heedful.store import aliases, chats, messages, schema, timers
from heedful.store.database import Tx
from heedful.store.schema import END, focus_chats, outbox, outbox_files, previews, turns
from heedful.store.views import board
from heedful.store.views.board import Attention

STEP = 60
"""How many messages and replies one step of paging moves by. A window holds two steps, so half stays in view."""
TURNS = 60
MESSAGES_SEEN = 3_000
"""How far back to look for the other chats that a turn visited."""

c, f, m, o, p, t = focus_chats.c, outbox_files.c, schema.messages.c, outbox.c, previews.c, turns.c
_CHAT, _FROM = sa.bindparam("chat_id", type_=sa.Text), sa.bindparam("number", type_=sa.BigInteger)
_HEARD = messages.SELECT.where(m.chat == _CHAT, m.seq >= _FROM).order_by(m.seq).limit(2 * STEP + 1)
_SAID = sa.select(*o["id", "text", "queued_at", "state", "problem", "form", "turn", "command"])
_SAID = _SAID.where(o.chat == _CHAT, o.id >= _FROM).order_by(o.id).limit(2 * STEP + 1)
_HEARD_BEFORE = sa.select(m.arrived_at, sa.literal(0), m.seq).where(m.chat == _CHAT, m.seq < _FROM)
_SAID_BEFORE = sa.select(o.queued_at, sa.literal(1), o.id).where(o.chat == _CHAT, o.id < _FROM)
_BEFORE = _HEARD_BEFORE.order_by(m.seq.desc()).limit(STEP), _SAID_BEFORE.order_by(o.id.desc()).limit(STEP)
_FILES = sa.select(f.reply, f.position, f.name, f.media_type, sa.func.length(f.data)).order_by(f.position)
_FILES = _FILES.where(f.reply.in_(sa.bindparam("replies", expanding=True)))
_WRITING = sa.select(p.text).where(p.chat == _CHAT, p.reply.is_(None), p.text != "").order_by(p.id.desc()).limit(1)
_TURNS = sa.select(*t["id", "started_at", "waited_s", "ended_at", "ending", "model_calls", "tokens", "usd", "chat"])
_TURNS = _TURNS.where(t.id < _FROM).order_by(t.id.desc()).limit(sa.bindparam("count"))
_RECENT = sa.select(m.turn, m.chat).order_by(m.seq.desc()).limit(MESSAGES_SEEN).subquery().c
_VISITED = sa.select(_RECENT.turn, _RECENT.chat).where(_RECENT.turn.between(sa.bindparam("first"), _FROM)).distinct()


class Place(NamedTuple):
    """A position in a chat, as the lowest message number and reply number that come at or after it."""

    seq: int
    reply: int


class Attached(NamedTuple):
    position: int
    name: str
    media_type: str
    size: int


@dataclass(frozen=True, slots=True)
class Sent:
    id: int
    text: str
    at: float
    state: str
    problem: str | None
    form: str
    turn: int | None
    command: str | None
    files: Sequence[Attached] = ()


@dataclass(frozen=True, slots=True)
class ChatView:
    chat: Chat
    items: list[Entry | Sent]
    start: Place
    earlier: Place | None
    later: Place | None
    writing: str | None
    """The start of a reply that the model is still writing."""
    parked: dict[int, float]
    aliases: list[str]
    attention: Attention | None
    ahead: int
    """How many of its circle's chats are due, and go first."""
    last_failure: str | None


@dataclass(frozen=True, slots=True)
class Span:
    """One turn."""

    id: int
    started_at: float
    waited_s: float
    ended_at: float | None
    ending: str | None
    model_calls: int
    tokens: int
    usd: float
    chats: list[Chat]
    """The one that it was started for, and then any other that it was shown. Each has only its id and title."""


def chat(tx: Tx, chat_id: str, start: Place | None = None) -> ChatView | None:
    """A window on the chat from `start` on or, with none, on its latest `STEP` items."""
    if (found := chats.get(tx, clean(chat_id), lock=False)) is None:
        return None
    start = start or _step_back(tx, found.id, Place(END, END)) or Place(0, 0)
    heard = messages.find(tx, _HEARD, chat_id=found.id, number=start.seq)
    said = [Sent(*row) for row in tx.run(_SAID, chat_id=found.id, number=start.reply)]
    items = list(islice(heapq.merge(heard, _with_files(tx, said), key=_time_of), 2 * STEP + 1))
    return ChatView(
        found,
        items[: 2 * STEP],
        start,
        _step_back(tx, found.id, start),
        _past(start, items[:STEP]) if items[2 * STEP :] else None,
        tx.run(_WRITING, chat_id=found.id).scalar(),
        timers.parked(tx, found.id),
        aliases.of(tx, None, [found.id]).get(found.id, []),
        board.attentions(tx, [found.circle])[0] if found.circle else None,
        _ahead(tx, found) if found.queue.pending else 0,
        _last_failure(tx, found) if found.queue.failures else None,
    )


def _time_of(item: Entry | Sent) -> float:
    return item.at if isinstance(item, Sent) else item.arrived_at


def _step_back(tx: Tx, chat_id: str, place: Place) -> Place | None:
    """The place one step before this one, or None if nothing comes before it."""
    tables = [[*map(tuple, tx.run(each, chat_id=chat_id, number=n))] for each, n in zip(_BEFORE, place, strict=True)]
    numbers = [rows[0][2] + 1 if rows else 0 for rows in tables]
    for _, table, number in islice(heapq.merge(*tables, reverse=True), STEP):
        numbers[table] = number
    return Place(*numbers) if any(tables) else None


def _past(place: Place, items: list[Entry | Sent]) -> Place:
    for item in items:
        place = place._replace(reply=item.id + 1) if isinstance(item, Sent) else place._replace(seq=item.seq + 1)
    return place


def _with_files(tx: Tx, said: list[Sent]) -> list[Entry | Sent]:
    files = defaultdict(list)
    for reply, *described in tx.run(_FILES, replies=[each.id for each in said]) if said else ():
        files[reply].append(Attached(*described))
    return [replace(each, files=files[each.id]) if each.id in files else each for each in said]


def file(tx: Tx, reply: int, position: int) -> File | None:
    row = tx.run(sa.select(f.name, f.data, f.media_type).where(f.reply == reply, f.position == position)).first()
    return File(*row) if row else None


def _ahead(tx: Tx, found: Chat) -> int:
    rank, place = tx.run(sa.select(c.rank, c.place).where(c.id == found.id)).one()
    if rank is None:
        return 0
    first = sa.or_(c.rank < rank, sa.and_(c.rank == rank, c.place < place))
    return int(tx.run(sa.select(sa.func.count()).where(c.circle == found.circle, c.due_at <= tx.now, first)).one()[0])


def _last_failure(tx: Tx, found: Chat) -> str | None:
    recent = sa.select(t.id, t.chat, t.ending).order_by(t.id.desc()).limit(1_000).subquery().c
    failed = sa.select(recent.ending).where(recent.chat == found.id, recent.ending.not_in(["settled", STARTED_OVER]))
    return tx.run(failed.order_by(recent.id.desc()).limit(1)).scalar()


def spans(tx: Tx, before: int | None = None, count: int = TURNS + 1) -> list[Span]:
    """The latest turns, newest first."""
    if not (rows := tx.run(_TURNS, number=before or END, count=count).all()):
        return []
    visited = {row.id: [row.chat] for row in rows}
    for turn, chat_id in tx.run(_VISITED, first=rows[-1].id, number=rows[0].id):
        if turn in visited and chat_id not in visited[turn]:
            visited[turn].append(chat_id)
    titles = chats.titles(tx, {chat_id for each in visited.values() for chat_id in each})
    return [
        Span(*row[:-1], [Chat(each, title=titles.get(each, "")) for each in visited[row.id]])  # type: ignore[call-arg]
        for row in rows
    ]
