"""The one row for what is true of the whole bot."""

import json

import sqlalchemy as sa

from heedful.focus.queue import day_of
from heedful.store.database import Tx
from heedful.store.schema import bot_state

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


def spend(tx: Tx, tokens: int) -> int:
    """Gives today's tokens. Every host waits for this one row, so a transaction does it last."""
    return int(tx.run(_SPEND, day=day_of(tx.now), tokens=tokens).scalar_one())


def set_paused(tx: Tx, paused: bool) -> None:
    tx.run(sa.update(bot_state).values(paused=paused))
    tx.changed.add("slots")


def claim(tx: Tx, person: str) -> None:
    tx.run(sa.update(bot_state).values(claimed_by=person))


def owners(tx: Tx) -> frozenset[str]:
    """Whoever sent the one-time code is the owner until the settings name any. It may have gone to another host."""
    return tx.owners or frozenset(filter(None, tx.run(sa.select(b.claimed_by)).scalars()))


def note_owners(tx: Tx, now: frozenset[str]) -> bool:
    """Says whether they differ from those last noted."""
    written = json.dumps(sorted(now))
    return bool(tx.run(sa.update(bot_state).where(b.owners.is_distinct_from(written)).values(owners=written)).rowcount)
