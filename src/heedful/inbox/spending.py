"""Tokens spent today: by the whole bot, and by each group against its share.

A forum's topics have one share between them, or whoever can open topics could spend the whole budget. The group's row
holds the sum. Scheduling reads only a chat's own row, so each topic has a copy, brought up to date when it matters.
"""

from collections.abc import Mapping

from heedful.focus.budget import crossed, share
from heedful.focus.chats import Chat
from heedful.focus.queue import Rank
from heedful.store import bot_state, chats, outbox
from heedful.store.database import Tx

_UNTIL_MIDNIGHT = "Messages queue until midnight UTC, or until you raise daily_tokens."


def charge(tx: Tx, tokens: int) -> None:
    if tokens and (limit := crossed(spent := bot_state.spend(tx, tokens), tokens, tx.policy)) is not None:
        held = "I now answer only owners" if limit is Rank.OWNER else "I have stopped reading chatter"
        budget = tx.policy.daily_tokens
        outbox.tell_owners(tx, f"{spent:,} of today's {budget:,} tokens are spent, so {held}. {_UNTIL_MIDNIGHT}")


def charge_shares(tx: Tx, served: Mapping[str, Chat], groups: Mapping[str, Chat], tokens: int) -> None:
    """Split a turn's tokens among the chats that it served, which the caller then saves."""
    for chat in served.values() if tokens else ():
        group = groups.get(chat.parent, chat)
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
