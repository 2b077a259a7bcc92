"""Who is next.

Each chat with something pending has a slot, which answers two separate questions.

*When is it due?* An owner's message, at once. An addressed one, when its burst pauses. Chatter, when it has waited
long enough to be worth a model call: a full page, the rest of a backlog and what follows the bot's own words do not
wait out the timer. A back-off, a rate limit or a spent budget only ever makes a slot later.

*Of those that are due, which goes first?* The lower rank, then the earlier place. A place is the time since which a
chat has waited *without being served*, so one that never stops talking goes to the back after every page.

Strict rank would let steady asks starve chatter, and ageing each chat would let a night's chatter in twelve groups go
ahead of the morning's first DM. So chatter ages as a class: once it has yielded for `patience_s`, one page of it goes.

A slot does not depend on the time, so it can be stored and indexed. Mutes end by an event of their own.
"""

from dataclasses import dataclass

from heedful.focus.policy import Policy
from heedful.focus.queue import DAY_S, GUEST_BURST, Queue, Rank, day_of

# Parts of the daily budget.
CHAT_SHARE = 0.4
GUEST_SHARE = 0.02
CHATTER_STOPS_AT = 0.7


@dataclass(frozen=True, slots=True)
class Slot:
    rank: Rank
    due_at: float
    place: float
    reason: str = ""


def affordable(spent: int, budget: float) -> Rank:
    """The last rank that may still cost tokens."""
    return Rank.OWNER if spent >= budget else Rank.ADDRESSED if spent >= budget * CHATTER_STOPS_AT else Rank.CHATTER


def _on_its_last_day(queue: Queue, policy: Policy) -> Rank:
    return affordable(queue.spent_tokens, policy.daily_tokens * (GUEST_SHARE if queue.guest else CHAT_SHARE))


def share(queue: Queue, now: float, policy: Policy) -> Rank:
    """The last rank that the chat's share of today's tokens still pays for."""
    return _on_its_last_day(queue, policy) if queue.spent_day == day_of(now) else Rank.CHATTER


def reach(queue: Queue, now: float, policy: Policy) -> Rank:
    """The last rank that a page of this chat may hold."""
    return share(queue, now, policy) if queue.muted_until is None else Rank.OWNER


def plan(queue: Queue, policy: Policy) -> Slot | None:
    """The chat's slot, or None if nothing in it calls for a turn."""
    if queue.owner:
        return Slot(Rank.OWNER, queue.not_before, queue.addressed_since, "an owner wrote")
    if queue.muted_until is not None:
        return None
    if queue.addressed:
        rank, since, reason = Rank.ADDRESSED, queue.addressed_since, "addressed"
        pause_s = policy.debounce_s if queue.addressed > 1 else policy.debounce_s / 2
        due_at = min(queue.addressed_last_at + pause_s, since + policy.debounce_ceiling_s)
    elif queue.chatter and not queue.context_only:
        rank, since = Rank.CHATTER, queue.chatter_since
        wait_s, reason = _chatter_wait(queue, policy)
        due_at = since + wait_s
    else:
        return None

    holds = [(due_at, reason), (queue.not_before, "the last turn failed")]
    if queue.guest:
        holds.append((queue.guest_clear_at - (GUEST_BURST - 1) * 3600 / policy.guest_turns_an_hour, "rate limit"))
    if rank > _on_its_last_day(queue, policy):
        holds.append(((queue.spent_day + 1) * DAY_S, "its share of today's tokens is spent"))
    due_at, reason = max(holds)
    return Slot(rank, due_at, max(since, queue.served_at) - queue.priority * policy.priority_s, reason)


def _chatter_wait(queue: Queue, policy: Policy) -> tuple[float, str]:
    if not (policy.engine_steers or queue.bots_loop(policy)):
        return 0, "chatter"
    if queue.draining:
        return 0, "the rest of a backlog"
    if queue.chatter >= policy.page_messages:
        return 0, "a full page of chatter"
    if queue.chatter_since < queue.alert_until:
        # People need time to read and type. A look at the first line to come would find someone else's, and miss them.
        look_at = queue.alert_until - policy.alert_s + policy.alert_wait_s
        wait_s = max(look_at - queue.chatter_since, policy.debounce_s)
        return min(wait_s, policy.chatter_wait_s), "chatter just after the bot spoke"
    return policy.chatter_wait_s, "chatter, read in batches"


def choose(
    ask: Slot | None, chatter: Slot | None, yielding_since: float | None, now: float, policy: Policy
) -> tuple[Slot | None, float | None]:
    """Pick between the best addressed slot, which may still be in its debounce, and the best due chatter.

    Returns the slot to serve now, if any, and the new `yielding_since`.
    """
    ready = ask if ask and ask.due_at <= now else None
    if chatter is None:
        return ready, None
    if ask is None:
        return chatter, None
    since = now if yielding_since is None else min(yielding_since, now)
    if ask.rank is not Rank.OWNER and now - since >= policy.patience_s:
        return chatter, None
    return ready, since
