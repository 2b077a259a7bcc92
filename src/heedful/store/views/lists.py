"""The console's lists: chats that wait to be admitted, what is owed or stuck, and what the bot keeps. All are paged."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from heedful.focus.chats import Chat
from heedful.focus.notes import Note
from heedful.focus.pages import Entry
from heedful.focus.schedules import Schedule
from heedful.store import chats, jobs, messages, notes, schedules, schema, timers
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats
from heedful.store.views import spending
from heedful.store.views.board import Rows, Search, by_id
from heedful.store.views.status import Trouble

FEW = 5
MANY = 30
"""A list shows `FEW` rows, or pages of `MANY` once it is opened."""
ASKS_SEEN = 2_000


class _Paged:
    """The statements for one list. Building them costs more than running them, so most are built only once."""

    def __init__(self, rows: Rows) -> None:
        self.page = rows.offset(sa.bindparam("skip")).limit(sa.bindparam("count"))
        self._count = rows.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)

    def total(self, tx: Tx, part: slice, found: int) -> int:
        return found if not part.start and found < part.stop else int(tx.run(self._count).scalar_one())


c, m = focus_chats.c, schema.messages.c
_OUTSIDE = chats.SELECT.where(c.circle.is_(None), c.moved_to.is_(None)).order_by(c.title, c.id)
_DENIED = _OUTSIDE.where(c.denied, c.id == c.parent)
_KNOCKS = _Paged(chats.SELECT.where(c.knocked_at.is_not(None)).order_by(c.knocked_at.desc(), c.id))
_SHUT_OUT = _Paged(_DENIED)
_MUTED = _Paged(chats.SELECT.where(c.muted_until.is_not(None), c.circle.is_not(None)).order_by(c.muted_until, c.id))
_NOTES = _Paged(notes.LIVE.order_by(None).order_by(schema.notes.c.id.desc()))
_SCHEDULES = _Paged(schedules.LIVE)
# This keeps the index's own order. Asked for the oldest, the planner might scan every message.
_OPEN = sa.select(m.seq).where(m.outcome == fixed("open"), m.state != "shown").order_by(m.chat, m.seq).limit(ASKS_SEEN)
_FAILED = messages.SELECT.where(m.outcome == fixed("failed"), m.chat == sa.bindparam("chat_id"))
_FAILED = _FAILED.order_by(m.seq.desc()).limit(1)


class Listed(NamedTuple):
    rows: list[tuple[Chat, Any]]
    """Pairs of a chat and something that belongs to it."""
    total: int


class Owed(NamedTuple):
    entry: Entry
    parked_until: float | None


class Stuck(NamedTuple):
    trouble: Trouble
    latest: Entry | None
    """The latest of the messages that were set aside."""


def read(tx: Tx, found: Search, troubles: dict[str, Trouble], opened: str, page: int) -> dict[str, Listed]:
    """Every list, by name. In a search, "knocks" and "shut" hold the matching chats that are not admitted."""

    def part(name: str) -> slice:
        return slice(page * MANY, (page + 1) * MANY) if name == opened else slice(0, FEW)

    searching = found.matches is not None
    running = jobs.of(tx, None)
    return {
        "knocks": _chats(tx, _Paged(found.narrow(_OUTSIDE.where(~c.denied))) if searching else _KNOCKS, part("knocks")),
        "shut": _chats(tx, _Paged(found.narrow(_DENIED)) if searching else _SHUT_OUT, part("shut")),
        "mutes": _chats(tx, _MUTED, part("mutes")),
        "aside": _stuck(tx, troubles, part("aside")),
        "asks": _owed(tx, part("asks")),
        "jobs": _with_chats(tx, [(job.chat, job) for job in running[part("jobs")]], len(running)),
        "schedules": _kept(tx, _SCHEDULES, Schedule, part("schedules")),
        "notes": _kept(tx, _NOTES, Note, part("notes")),
        "spending": _spending(tx, part("spending")),
    }


def _chats(tx: Tx, rows: _Paged, part: slice) -> Listed:
    found = chats.find(tx, rows.page, skip=part.start, count=part.stop - part.start)
    return Listed([(chat, None) for chat in found], rows.total(tx, part, len(found)))


def _kept(tx: Tx, rows: _Paged, kind: Callable[..., Note | Schedule], part: slice) -> Listed:
    found = [kind(*row) for row in tx.run(rows.page, skip=part.start, count=part.stop - part.start)]
    return _with_chats(tx, [(each.chat, each) for each in found], rows.total(tx, part, len(found)))


def _with_chats(tx: Tx, rows: Sequence[tuple[str, object]], total: int) -> Listed:
    known = by_id(tx, {chat for chat, _ in rows})
    return Listed([(known[chat], thing) for chat, thing in rows], total)


def _stuck(tx: Tx, troubles: dict[str, Trouble], part: slice) -> Listed:
    ids = [chat for chat, each in troubles.items() if each.aside or each.held or each.replies_aside]
    latest = {chat: next(iter(messages.find(tx, _FAILED, chat_id=chat)), None) for chat in ids[part]}
    return _with_chats(tx, [(chat, Stuck(troubles[chat], entry)) for chat, entry in latest.items()], len(ids))


def _owed(tx: Tx, part: slice) -> Listed:
    """The asks that outlived their turn, oldest first, and then those parked."""
    until = dict.fromkeys(sorted(tx.run(_OPEN).scalars())) | timers.parked(tx, limit=ASKS_SEEN)
    seqs = list(until)[part]
    found = sorted(messages.by_seq(tx, seqs), key=lambda entry: seqs.index(entry.seq)) if seqs else []
    return _with_chats(tx, [(entry.message.chat, Owed(entry, until[entry.seq])) for entry in found], len(until))


def _spending(tx: Tx, part: slice) -> Listed:
    spent = spending.read(tx, None, part.stop)
    return Listed([(chat, chat.queue.spent) for chat in spent.dearest[part]], len(spent.dearest) + spent.more)
