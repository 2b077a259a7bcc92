"""Chats that want in, and the owner who decides."""

from collections.abc import Mapping

import sqlalchemy as sa

from heedful.focus.listing import PRIVATE, Listing, Tuning
from heedful.inbox import admission, chats
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.outbox import claimant
from heedful.inbox.schema import bot_state, focus_chats, focus_state, outbox

c, s = focus_chats.c, focus_state.c
_KNOCKING = chats.SELECT.where(c.knocked_at.is_not(None)).order_by(c.knocked_at)
_TOLD = sa.select(c.parent).where(c.knocked_at.is_not(None), c.knock_told).correlate(None)
_UNTOLD = _KNOCKING.where(c.parent.not_in(_TOLD))


def claim(tx: Tx, user: str) -> None:
    tx.run(sa.update(bot_state).values(claimed_by=user))
    tx.owners = frozenset([user])
    admission.admit(tx, user, None, "dm", "settings")
    tx.changed.add("knocks")  # There is someone to ask now.


def follow(tx: Tx, listed: Mapping[str, Listing], tuned: Mapping[str, Tuning], open_dms: bool) -> frozenset[str]:
    """Follow the settings, and give the owners. Whoever claimed the bot is one until the settings name any."""
    if not tx.owners and (user := claimant(tx)):
        tx.owners = frozenset([user])
    admission.follow_settings(tx, dict.fromkeys(tx.owners, Listing("dm")) | dict(listed), tuned)
    if open_dms:
        # Those that the owner was asked about before need no answer now.
        tx.run(sa.update(focus_chats).where(c.kind == "dm", c.knock_told).values(knock_told=False))
    else:
        for guest in chats.find(tx, chats.SELECT.where(c.admitted_by == "open", c.circle.is_not(None))):
            admission.place(tx, guest, None, "open")
    return tx.owners


def untold(tx: Tx) -> list[Chat]:
    return chats.find(tx, _UNTOLD)


def told(tx: Tx, group: str) -> None:
    tx.run(sa.update(focus_chats).where(c.parent == group).values(knock_told=True))


def asked_since(tx: Tx, since: float) -> int:
    """How many knocks the owners have been asked about."""
    o = outbox.c
    latest = sa.select(o.buttons, o.queued_at).where(o.chat == min(tx.owners)).order_by(o.id.desc()).limit(1000)
    return sum(buttons != "[]" and since < at <= tx.now for buttons, at in tx.run(latest))


def named_circles(tx: Tx) -> dict[str, int]:
    """The circles that can be joined, with how many chats each holds."""
    named = sa.select(s.circle).where(~s.circle.startswith(PRIVATE))
    sizes = sa.select(c.circle, sa.func.count()).where(c.circle.in_(named), c.id == c.parent).group_by(c.circle)
    return {row[0]: row[1] for row in tx.run(sizes.order_by(c.circle))}
