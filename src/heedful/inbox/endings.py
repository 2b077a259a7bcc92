"""How a turn ends: settled, or handed back so that its messages are pending again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from heedful.focus.messages import group_of
from heedful.focus.queue import Rank
from heedful.inbox import asks, budget, chats, circles, outbox
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.entries import clean
from heedful.inbox.schema import fixed, memories, messages, turns

STRIKES = 4
"""A message is set aside when it has this many, and was alone in the turn that earned the last.

A model that fails at random deals strikes too, so two would not do."""

Fault = Literal["none", "elsewhere", "messages"]
"""Why a turn is handed back. Any fault starts a back-off; one of the messages also gives them a strike."""

m, t = messages.c, turns.c
_SHOWN = sa.update(messages).where(m.state == fixed("shown"), m.turn == sa.bindparam("by"))
_SETTLE = _SHOWN.values(state="settled").returning(m.chat, m.outcome)
_HAND_BACK = _SHOWN.values(
    state="pending", strikes=m.strikes + sa.bindparam("strike"), outcome=sa.func.nullif(m.outcome, "open")
).returning(m.seq, m.chat, m.id, m.rank, m.arrived_at, m.strikes)
_END = sa.update(turns).where(t.id == sa.bindparam("by")).returning(t.chat)
_REMEMBER = sa.insert(memories)
_FORGET = sa.delete(memories).where(memories.c.circle == sa.bindparam("name"))
_RECALL = sa.select(memories.c.entry).where(memories.c.circle == sa.bindparam("name")).order_by(memories.c.id)


@dataclass(slots=True)
class Cost:
    model_calls: int = 0
    tokens: int = 0


def recall(tx: Tx, circle: str) -> list[str]:
    return list(tx.run(_RECALL, name=circle).scalars())


def settle(
    tx: Tx, circle: str, turn: int, cost: Cost, memory: Sequence[str], replace: bool, oriented_at: float
) -> None:
    """Does nothing if the turn is already settled, as it is when only the word of its commit was lost."""
    try:
        circles.held(tx, circle, turn)
    except circles.TurnLost:
        if tx.run(sa.select(t.ending).where(t.id == turn)).scalar() == "settled":
            return
        raise
    shown = tx.run(_SETTLE, by=turn).all()
    for chat in _end(tx, turn, "settled", cost, {row.chat for row in shown}).values():
        chat.queue.failures = 0
        chats.save(tx, chat)
        chats.advance_cursor(tx, chat.id)
    for chat_id in {row.chat for row in shown if row.outcome == "open"}:
        asks.close_taken_back(tx, chat_id)
    if replace:
        tx.run(_FORGET, name=circle)
    if memory:
        tx.connection.execute(_REMEMBER, [{"circle": circle, "entry": clean(entry)} for entry in memory])
    circles.update(tx, circle, turn=None, last_turn=turn, oriented_at=oriented_at)
    budget.charge(tx, cost.tokens)


def hand_back(tx: Tx, circle: str, turn: int, reason: str, fault: Fault = "none", cost: Cost | None = None) -> None:
    """Does nothing if the turn is already over."""
    if circles.get(tx, circle).turn != turn:
        return
    cost = cost or Cost()
    shown = tx.run(_HAND_BACK, by=turn, strike=int(fault == "messages")).all()
    touched = _end(tx, turn, clean(reason), cost, {row.chat for row in shown})
    culprit = shown[0] if fault == "messages" and len(shown) == 1 and shown[0].strikes >= STRIKES else None
    if culprit:
        tx.run(sa.update(messages).where(m.seq == culprit.seq).values(state="aside"))
        chats.advance_cursor(tx, culprit.chat)
        outbox.tell_owners(
            tx,
            f"Message {culprit.id} in {touched[culprit.chat].label} breaks the model's turn every time ({reason}), "
            "so I set it aside. It is kept, and the rest of that chat goes on.",
        )
    else:
        for row in shown:
            touched[row.chat].queue.put(Rank(row.rank), row.arrived_at)
    for chat in touched.values():
        chat.queue.draining = True
        if fault != "none":
            chat.queue.failed(tx.now, outage=fault == "elsewhere")
    chats.save(tx, *touched.values())
    circles.update(tx, circle, turn=None)
    budget.charge(tx, cost.tokens)


def recover(tx: Tx, hosts: Sequence[int] | None = None) -> None:
    """Hand back what these hosts, or all, were running when they died."""
    running = sa.select(t.circle, t.id).where(t.ended_at.is_(None)).order_by(t.circle)
    for circle, turn in tx.run(running if hosts is None else running.where(t.host.in_(hosts))).all():
        hand_back(tx, circle, turn, "its host stopped")


def _end(tx: Tx, turn: int, ending: str, cost: Cost, shown: set[str]) -> dict[str, Chat]:
    """Close the turn's row, and charge its cost to the chats that it was for."""
    ended = tx.run(_END, by=turn, ended_at=tx.now, ending=ending, model_calls=cost.model_calls, tokens=cost.tokens)
    started_for = ended.scalar_one()
    ids = shown or {started_for}
    locked = chats.lock(tx, ids | set(map(group_of, ids)))
    touched = {chat.id: chat for chat in locked.values() if chat.id in ids}
    budget.charge_shares(tx, touched, locked, cost.tokens)
    tx.changed.add("slots")
    return touched
