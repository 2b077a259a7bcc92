"""What today's budget still pays for: in the whole bot, in each group's share, and in one turn."""

from heedful.focus.policy import Policy
from heedful.focus.queue import Queue, Rank, day_of
from heedful.focus.spend import Spend

# Parts of the daily budget.
CHAT_SHARE = 0.4
GUEST_SHARE = 0.02
CHATTER_STOPS_AT = 0.7
LEAST_ALLOWANCE = 0.02
TURN_SHARE = 0.25
"""One turn may spend this part of what is left, since turns run at once and cannot see each other's spend."""
SURE_CALLS = 4
"""A turn may make this many model calls whatever they cost, so that it can look something up and still answer."""


def affordable(spent: Spend, policy: Policy, share: float = 1) -> Rank:
    """The least urgent rank of message that the budget still pays for."""
    used = spent.used(policy, share)
    return Rank.OWNER if used >= 1 else Rank.ADDRESSED if used >= CHATTER_STOPS_AT else Rank.CHATTER


def on_its_last_day(queue: Queue, policy: Policy) -> Rank:
    """The least urgent rank that the chat's share still paid for, on the last day that it spent anything."""
    return affordable(queue.spent, policy, _share_of(queue))


def share(queue: Queue, now: float, policy: Policy) -> Rank:
    """The least urgent rank that the chat's share of today's budget still pays for."""
    return on_its_last_day(queue, policy) if queue.spent_day == day_of(now) else Rank.CHATTER


def reach(queue: Queue, now: float, policy: Policy) -> Rank:
    """The least urgent rank that a page of this chat may hold."""
    return share(queue, now, policy) if queue.muted_until is None and not queue.jam else Rank.OWNER


def unless_paused(limit: Rank, paused: bool) -> Rank:
    return Rank.OWNER if paused else limit


def crossed(spent: Spend, latest: Spend, policy: Policy) -> Rank | None:
    """The least urgent rank that is still paid for, if the `latest` spend has just changed that. Otherwise None."""
    limit = affordable(spent, policy)
    return limit if limit < affordable(spent - latest, policy) else None


def allowance(spent: Spend, queue: Queue, now: float, policy: Policy) -> float:
    """The part of the budget that a turn for this chat may spend. Owners are not held to a chat's share."""
    share_left = 1 if queue.owner else _share_of(queue) - queue.spent_today(now).used(policy)
    return max(min((1 - spent.used(policy)) * TURN_SHARE, share_left), LEAST_ALLOWANCE)


def _share_of(queue: Queue) -> float:
    return GUEST_SHARE if queue.guest else CHAT_SHARE
