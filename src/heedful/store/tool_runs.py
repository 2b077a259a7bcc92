"""The tool calls that turns made.

They are shown to a turn that retries, and later as part of the chat's recent talk.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from heedful.chat.messages import File, clean
from heedful.focus.pages import Ran
from heedful.store import tool_files
from heedful.store.database import Tx
from heedful.store.schema import fixed, focus_chats, jobs, messages, tool_runs

RECALLED = 50
KEPT = 10
"""How many calls are kept for each chat, once their turns have settled."""

_ON_NOTES = ("remember", "forget_note")
"""Calls to these tools are dropped when they settle, since the notes themselves show what they did."""

c, m, r = focus_chats.c, messages.c, tool_runs.c
_RUNS = sa.select(*r["name", "arguments", "result", "failed", "at"]).where(r.circle == sa.bindparam("circle"))
_LATEST = _RUNS.where(r.settled, r.chat == sa.bindparam("chat_id"), r.at > sa.bindparam("since"))
_LATEST = _LATEST.order_by(r.id.desc()).limit(sa.bindparam("count"))
_ANY = sa.select(r.id).where(r.circle == sa.bindparam("circle"), ~r.settled).limit(1)
_OLDEST_BACK = (
    sa.select(sa.func.min(m.first_turn))
    .where(m.state == fixed("pending"), m.first_turn.is_not(None))
    .where(sa.select(c.circle).where(c.id == m.chat).scalar_subquery() == sa.bindparam("circle"))
)


def add(tx: Tx, circle: str, turn: int, chat: str, call: Ran) -> int:
    values = {"name": call.name, "arguments": call.arguments, "result": call.result, "chat": chat, "at": tx.now}
    return int(tx.run(sa.insert(tool_runs).returning(r.id), circle=circle, turn=turn, **values).scalar_one())


def finish(tx: Tx, number: int, result: str, failed: bool, files: Sequence[File] = ()) -> None:
    tool_files.add(tx, number, files)
    tx.run(sa.update(tool_runs).where(r.id == number).values(result=clean(result), failed=failed))


def between(tx: Tx, circle: str, first_turn: int, this_turn: int) -> tuple[Ran, ...]:
    """The calls that were made by the circle's turns from `first_turn` on that were cut short."""
    latest = _RUNS.where(~r.settled, r.turn >= first_turn, r.turn < this_turn).order_by(r.id.desc()).limit(RECALLED)
    return tuple(Ran(*row) for row in reversed(tx.run(latest, circle=circle).all()))


def latest(tx: Tx, circle: str, chat: str, count: int, since: float) -> list[Ran]:
    return [Ran(*row) for row in tx.run(_LATEST, circle=circle, chat_id=chat, count=count, since=since)]


def settle(tx: Tx, circle: str, turn: int) -> None:
    """Settle this turn's calls, and those of earlier failed turns that no pending message will lead back to."""
    if not tx.run(_ANY, circle=circle).first():
        return
    oldest = tx.run(_OLDEST_BACK, circle=circle).scalar()
    done = r.circle == circle, ~r.settled, sa.or_(r.turn == turn, r.turn < (oldest or turn))
    tx.run(sa.delete(tool_runs).where(*done, r.name.in_(_ON_NOTES)))
    for chat in set(tx.run(sa.update(tool_runs).where(*done).values(settled=True).returning(r.chat)).scalars()):
        here = r.circle == circle, r.chat == chat, r.settled
        kept = sa.select(r.id).where(*here).order_by(r.id.desc()).limit(KEPT).correlate(None)
        tx.run(sa.delete(tool_runs).where(*here, r.id.not_in(kept), r.id.not_in(sa.select(jobs.c.run))))


def erase_searches(tx: Tx, circle: str) -> None:
    tx.run(sa.delete(tool_runs).where(r.circle == circle, r.name.in_(["search_history", "peek_chat"])))


def erase(tx: Tx, circle: str) -> None:
    tool_files.erase(tx, circle)
    tx.run(sa.delete(tool_runs).where(r.circle == circle))
