"""What each chat has cost today. A group's row holds its topics' spend too."""

from dataclasses import dataclass

import sqlalchemy as sa

from heedful.focus.chats import Chat
from heedful.focus.queue import day_of
from heedful.focus.spend import Spend
from heedful.store import bot_state, chats
from heedful.store.database import Tx
from heedful.store.schema import focus_chats

c = focus_chats.c
_TODAY = c.spent_day == sa.bindparam("day"), c.id == c.parent, c.moved_to.is_(None)
_AMOUNTS = c.spent_usd, c.spent_unpriced, c.spent_tokens
_SUMS = sa.select(sa.func.count(), *(sa.func.coalesce(sa.func.sum(each), 0) for each in _AMOUNTS))
_SUMS = _SUMS.where(*_TODAY, sa.or_(c.spent_usd > 0, c.spent_tokens > 0))
_DEAREST = chats.SELECT.where(*_TODAY).order_by(*map(sa.desc, _AMOUNTS), c.id).limit(sa.bindparam("count"))
_IN_A_CIRCLE = [each.where(c.circle == sa.bindparam("name")) for each in (_SUMS, _DEAREST)]


@dataclass(frozen=True, slots=True)
class Spending:
    total: Spend
    dearest: list[Chat]
    more: int
    """How many other chats have cost anything."""


def read(tx: Tx, circle: str | None, listed: int) -> Spending:
    """Today's spending in one circle or, with None, in the whole bot."""
    sums, in_order = _IN_A_CIRCLE if circle else (_SUMS, _DEAREST)
    count, usd, unpriced, tokens = tx.run(sums, day=day_of(tx.now), name=circle).one()
    dearest = chats.find(tx, in_order, day=day_of(tx.now), name=circle, count=min(count, listed))
    total = Spend(usd, int(tokens), int(unpriced)) if circle else bot_state.standing(tx)[1]
    return Spending(total, dearest, count - len(dearest))
