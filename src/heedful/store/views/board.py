"""Every circle at a glance, for the console. The cost grows with the number of chats, and never with their messages."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.focus.chats import Chat
from heedful.focus.spend import Spend
from heedful.store import aliases, asks, bot_state, chats, schema
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats, focus_state, turns
from heedful.store.views.matching import holds

CIRCLES = 12
CHATS = 12
"""How many chats each circle shows, when the page is full of circles."""
ALL_CHATS = 48
"""When a page has fewer circles, they share this many chats."""

Rows = sa.Select[*tuple[Any, ...]]

a, c, m, s = schema.aliases.c, focus_chats.c, schema.messages.c, focus_state.c
_STATES = sa.select(s.circle, s.focus, s.turn, turns.c.started_at, s.dms_muted_until, s.reset_at)
_STATES = _STATES.outerjoin(turns, turns.c.id == s.turn).where(s.circle.in_(sa.bindparam("names", expanding=True)))
_READING = sa.select(m.turn, m.chat).where(m.state == fixed("shown"), m.turn.in_(sa.bindparam("turns", expanding=True)))
_READING = _READING.group_by(m.turn, m.chat).order_by(sa.func.max(m.seq).desc())
_BUSY = sa.select(turns.c.circle).where(turns.c.ended_at.is_(None))
_NAMED = chats.SELECT.where(c.id.in_(sa.bindparam("ids", expanding=True)))
_DUE = c.due_at <= sa.bindparam("soon")
_SIZES = sa.select(c.circle, sa.func.count()).group_by(c.circle)
_SIZE = _SIZES.where(c.circle == sa.bindparam("name"))
_CIRCLES = _SIZES.where(c.circle.is_not(None)).offset(sa.bindparam("skip")).limit(CIRCLES + 1)
_CIRCLES = _CIRCLES.order_by(
    c.circle != sa.bindparam("named"),
    *(c.circle.not_in(_BUSY), sa.func.coalesce(sa.func.min(c.rank), 3), sa.func.max(c.served_at).desc(), c.circle),
)
_MEMBERS = chats.SELECT.where(c.circle.in_(sa.bindparam("names", expanding=True)))
_MEMBERS = _MEMBERS.offset(sa.bindparam("skip")).limit(sa.bindparam("count"))
_MEMBERS = _MEMBERS.order_by(
    c.id != sa.bindparam("named"),
    sa.case((c.id.in_(sa.bindparam("reading", expanding=True)), 0), (_DUE, 1), (c.rank.is_not(None), 2), else_=3),
    sa.case((_DUE, 0), else_=c.due_at),
    *(c.rank, c.place, c.addressed + c.chatter == 0, c.served_at.desc(), c.title, c.id),
)


@dataclass(frozen=True, slots=True)
class Attention:
    """Where a circle's mind is."""

    circle: str
    focus: Chat | None
    busy_since: float | None
    reading: list[Chat]
    """The chats that the running turn has shown. These can differ from the focus, which an owner can move."""
    dms_muted_until: float | None
    reset_at: float

    def reads(self, chat: Chat) -> bool:
        return any(each.id == chat.id for each in self.reading)


@dataclass(frozen=True, slots=True)
class CircleView:
    attention: Attention
    chats: list[Chat]
    """In the order that they will be served, and then the quiet ones."""
    total: int


@dataclass(frozen=True, slots=True)
class Board:
    paused: bool
    spent: Spend
    pending: int
    circles: list[CircleView]
    more: bool
    """Whether there is another page."""
    aliases: dict[str, list[str]]
    open_asks: dict[str, int]
    named: str | None
    """The chat whose whole id, title or alias was searched for."""


class Search(NamedTuple):
    matches: sa.ColumnElement[bool] | None
    """None if nothing was searched for."""
    named: Chat | None

    def narrow(self, rows: Rows) -> Rows:
        return rows if self.matches is None else rows.where(self.matches)


def search(tx: Tx, words: str) -> Search:
    """Find chats by any part of their title, id, circle or alias, in any letter case."""
    if not (words := clean(words).replace("−", "-").strip()):
        return Search(None, None)
    within = [holds(tx, sa.func.coalesce(each, ""), words) for each in (c.title, c.id, c.circle)]
    aliased = sa.select(a.chat).where(holds(tx, a.name, words.casefold()))
    titled = sa.and_(sa.func.length(c.title) == len(words), within[0])
    whole = sa.select(c.id).where(sa.or_(titled, c.id.in_(sa.select(a.chat).where(a.name == words.casefold()))))
    first = words if chats.get(tx, words, lock=False) else tx.run(whole.order_by(c.circle.is_(None)).limit(1)).scalar()
    named = chats.get(tx, first, lock=False) if first else None
    return Search(sa.or_(*within, c.id.in_(aliased), c.id == (named.id if named else "")), named)


def read(tx: Tx, found: Search, page: int, circle: str) -> Board:
    """A page of circles or, if one is named, of its chats."""
    named = found.named
    if circle:
        totals = dict(tx.run(found.narrow(_SIZE), name=clean(circle)).all())
        more = sum(totals.values()) > (page + 1) * ALL_CHATS
    else:
        rows = tx.run(found.narrow(_CIRCLES), named=(named and named.circle) or "", skip=page * CIRCLES).all()
        totals, more = dict(rows[:CIRCLES]), len(rows) > CIRCLES
    states = attentions(tx, list(totals))
    members = _members(tx, found, totals, states, skip=page * ALL_CHATS if circle else 0)
    views = [CircleView(each, members[each.circle], totals[each.circle]) for each in states]
    ids = [chat.id for view in views for chat in view.chats]
    return Board(
        *bot_state.standing(tx),
        chats.pending(tx, c.circle.is_not(None)),
        views,
        more,
        aliases.of(tx, None, ids),
        asks.counts(tx, ids),
        named.id if named else None,
    )


def _members(
    tx: Tx, found: Search, totals: dict[str, int], states: list[Attention], skip: int
) -> dict[str | None, list[Chat]]:
    """The chats to show in each circle. Most circles are shown whole, and those share one query."""
    room = max(CHATS, ALL_CHATS // max(len(totals), 1))
    whole = [name for name, total in totals.items() if total <= room]
    listed, reading = found.narrow(_MEMBERS), [chat.id for each in states for chat in each.reading]
    order = {"named": found.named.id if found.named else "", "reading": reading, "soon": tx.now + tx.policy.debounce_s}
    members = defaultdict(list)
    for names in filter(None, [whole, *([name] for name in totals if name not in whole)]):
        for chat in chats.find(tx, listed, names=names, skip=skip, count=room * len(names), **order):
            members[chat.circle].append(chat)
    return members


def attentions(tx: Tx, circles: list[str]) -> list[Attention]:
    states = {row.circle: row for row in tx.run(_STATES, names=circles)}
    running = [row.turn for row in states.values() if row.turn]
    shown = tx.run(_READING, turns=running).all() if running else []
    known = by_id(tx, {row.chat for row in shown} | {row.focus for row in states.values() if row.focus})
    return [
        Attention(
            row.circle,
            known.get(row.focus),
            row.started_at,
            [known[chat] for turn, chat in shown if turn == row.turn],
            row.dms_muted_until if (row.dms_muted_until or 0) > tx.now else None,
            row.reset_at,
        )
        for row in map(states.__getitem__, circles)
    ]


def by_id(tx: Tx, ids: set[str]) -> dict[str, Chat]:
    return {chat.id: chat for chat in chats.find(tx, _NAMED, ids=list(ids))} if ids else {}
