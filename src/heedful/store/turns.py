"""The record of each turn."""

from collections.abc import Sequence
from dataclasses import asdict

import sqlalchemy as sa

from heedful.focus.spend import Spend
from heedful.store.database import Tx
from heedful.store.schema import turns

t = turns.c
_START = sa.insert(turns).returning(t.id)
_END = sa.update(turns).where(t.id == sa.bindparam("by")).returning(t.chat)


def start(tx: Tx, circle: str, chat: str, waited_s: float = 0) -> int:
    return int(tx.run(_START, circle=circle, chat=chat, host=tx.host, started_at=tx.now, waited_s=waited_s).one()[0])


def end(tx: Tx, turn: int, ending: str, model_calls: int, spent: Spend) -> str:
    """Record how the turn ended, and return the chat that it was started for."""
    ended = tx.run(_END, by=turn, ended_at=tx.now, ending=ending, model_calls=model_calls, **asdict(spent))
    return str(ended.one()[0])


def save_cost(tx: Tx, turn: int, model_calls: int, spent: Spend) -> str:
    """Record the turn's cost so far, and return the chat that it was started for."""
    return str(tx.run(_END, by=turn, model_calls=model_calls, **asdict(spent)).one()[0])


def cost(tx: Tx, turn: int) -> tuple[int, Spend] | None:
    """The turn's model calls and spend, as last saved, or None if it was erased with its chat."""
    row = tx.run(sa.select(*t["model_calls", "usd", "tokens", "unpriced"]).where(t.id == turn)).first()
    return (row[0], Spend(*row[1:])) if row else None


def ending(tx: Tx, turn: int) -> str | None:
    return tx.run(sa.select(t.ending).where(t.id == turn)).scalar()


def running(tx: Tx, hosts: Sequence[int] | None) -> list[tuple[str, int]]:
    """Each circle and its turn, on these hosts or on all."""
    found = sa.select(t.circle, t.id).where(t.ended_at.is_(None)).order_by(t.circle)
    return [(row.circle, row.id) for row in tx.run(found if hosts is None else found.where(t.host.in_(hosts)))]
