"""Tokens spent today: by the whole bot, and by each group against its share.

A forum's topics have one share between them, or whoever can open topics could spend the whole budget. The group's row
holds the sum. Scheduling reads only a chat's own row, so each topic has a copy, brought up to date when it matters.
"""

from collections.abc import Mapping

import sqlalchemy as sa

from heedful.focus.messages import group_of
from heedful.focus.queue import Rank, day_of
from heedful.focus.schedule import affordable, share
from heedful.inbox import chats, outbox
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import bot_state, focus_chats

_UNTIL_MIDNIGHT = "Messages queue until midnight UTC, or until you raise daily_tokens."

b = bot_state.c
SPENT = sa.case((b.spent_day == sa.bindparam("day"), b.spent_tokens), else_=0)
_STANDING = sa.select(b.paused, SPENT)
_SPEND = (
    sa.update(bot_state)
    .values(spent_tokens=SPENT + sa.bindparam("tokens"), spent_day=sa.bindparam("day"))
    .returning(b.spent_tokens)
)


def standing(tx: Tx) -> tuple[bool, int]:
    """Whether the bot is paused, and today's tokens."""
    paused, spent = tx.run(_STANDING, day=day_of(tx.now)).one()
    return paused, spent


def charge(tx: Tx, tokens: int) -> None:
    """Every host waits for this one row, so a transaction does it last."""
    if not tokens:
        return
    spent = tx.run(_SPEND, day=day_of(tx.now), tokens=tokens).scalar_one()
    budget = tx.policy.daily_tokens
    if (limit := affordable(spent, budget)) < affordable(spent - tokens, budget):
        held = "I now answer only owners" if limit is Rank.OWNER else "I have stopped reading chatter"
        outbox.tell_owners(tx, f"{spent:,} of today's {budget:,} tokens are spent, so {held}. {_UNTIL_MIDNIGHT}")


def charge_shares(tx: Tx, served: Mapping[str, Chat], groups: Mapping[str, Chat], tokens: int) -> None:
    """Split a turn's tokens among the chats that it served, which the caller then saves."""
    for chat in served.values() if tokens else ():
        group = groups.get(group_of(chat.id), chat)
        before = share(group.queue, tx.now, tx.policy)
        group.queue.spend(tokens // len(served), tx.now)
        after = share(group.queue, tx.now, tx.policy)
        if before > after == Rank.OWNER and not (group.queue.guest or group.owner_dm):
            outbox.tell_owners(tx, f"{group.label} has spent its share of today's tokens. {_UNTIL_MIDNIGHT}")
        family = [served.get(each.id, each) for each in chats.family(tx, group.id)] if before > after else [chat]
        topics = [each for each in family if each.id != group.id]
        for topic in topics:
            topic.queue.share_spending_of(group.queue)
        chats.save(tx, *(each for each in [group, *topics] if each.id not in served))


def refresh_topics(tx: Tx) -> None:
    """Under a new budget, a share may be spent though no turn crossed it."""
    c, group = focus_chats.c, focus_chats.alias().c
    topics = sa.update(focus_chats).where(c.parent == group.id, c.id != c.parent)
    stale = sa.or_(c.spent_day != group.spent_day, c.spent_tokens != group.spent_tokens)
    tx.run(topics.where(stale).values(spent_day=group.spent_day, spent_tokens=group.spent_tokens))
