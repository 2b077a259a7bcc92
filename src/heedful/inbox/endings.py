"""How a turn ends: settled, or handed back so that its messages are pending again."""

from collections.abc import Sequence
from dataclasses import dataclass

from heedful.chat.messages import clean
from heedful.errors import TurnLost
from heedful.focus.asks import taken_back
from heedful.focus.chats import Chat
from heedful.focus.pages import is_culprit
from heedful.focus.queue import Fault, Rank
from heedful.inbox import spending
from heedful.store import asks, chats, circles, memories, messages, outbox, turns
from heedful.store.database import Tx


@dataclass(slots=True)
class Cost:
    model_calls: int = 0
    tokens: int = 0


def settle(
    tx: Tx, circle: str, turn: int, cost: Cost, memory: Sequence[str], replace: bool, oriented_at: float
) -> None:
    """Does nothing if the turn is already settled, as it is when only the word of its commit was lost."""
    try:
        circles.held(tx, circle, turn)
    except TurnLost:
        if turns.ending(tx, turn) == "settled":
            return
        raise
    shown = messages.settle(tx, turn)
    for chat in _end(tx, turn, "settled", cost, {row.chat for row in shown}).values():
        chat.queue.ended(None, tx.now)
        chats.save(tx, chat)
    for chat_id in {row.chat for row in shown if row.outcome == "open"}:
        messages.update(tx, [entry.seq for entry in taken_back(asks.latest(tx, chat_id))], outcome="passed")
    if replace:
        memories.erase(tx, circle)
    memories.add(tx, circle, memory)
    circles.update(tx, circle, turn=None, last_turn=turn, oriented_at=oriented_at)
    spending.charge(tx, cost.tokens)


def hand_back(tx: Tx, circle: str, turn: int, reason: str, fault: Fault = "none", cost: Cost | None = None) -> None:
    """Does nothing if the turn is already over."""
    if circles.get(tx, circle).turn != turn:
        return
    cost = cost or Cost()
    shown = messages.hand_back(tx, turn, strike=fault == "messages")
    touched = _end(tx, turn, clean(reason), cost, {row.chat for row in shown})
    if is_culprit([row.strikes for row in shown], fault):
        culprit = shown[0]
        messages.update(tx, [culprit.seq], state="aside")
        outbox.tell_owners(
            tx,
            f"Message {culprit.id} in {touched[culprit.chat].label} breaks the model's turn every time ({reason}), "
            "so I set it aside. It is kept, and the rest of that chat goes on.",
        )
    else:
        for row in shown:
            touched[row.chat].queue.put(Rank(row.rank), row.arrived_at)
    for chat in touched.values():
        chat.queue.ended(fault, tx.now)
    chats.save(tx, *touched.values())
    circles.update(tx, circle, turn=None)
    spending.charge(tx, cost.tokens)


def recover(tx: Tx, hosts: Sequence[int] | None = None) -> None:
    """Hand back what these hosts, or all, were running when they died."""
    for circle, turn in turns.running(tx, hosts):
        hand_back(tx, circle, turn, "its host stopped")


def reset(tx: Tx, name: str) -> None:
    """Start the circle's mind afresh. A running turn is lost, and its messages come back."""
    circle = circles.get(tx, circles.spelling(tx, name))
    if circle.turn is not None:
        hand_back(tx, circle.circle, circle.turn, "reset")
    memories.erase(tx, circle.circle)
    circles.update(tx, circle.circle, last_turn=None, reset_at=tx.now)


def _end(tx: Tx, turn: int, ending: str, cost: Cost, shown: set[str]) -> dict[str, Chat]:
    """Close the turn's row, and charge its cost to the chats that it was for."""
    started_for = turns.end(tx, turn, ending, cost.model_calls, cost.tokens)
    ids = shown or {started_for}
    # Locked with their groups in one statement, and so in order.
    locked = chats.lock(tx, ids | chats.parents(tx, ids))
    touched = {chat.id: chat for chat in locked.values() if chat.id in ids}
    spending.charge_shares(tx, touched, locked, cost.tokens)
    tx.changed.add("slots")
    return touched
