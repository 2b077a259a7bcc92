"""Mutes and `mark_read`: the two ways in which chatter leaves pending unseen."""

from dataclasses import dataclass

import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.inbox import chats, circles, entries
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import fixed, focus_chats, focus_state, messages
from heedful.threads.text import counted

MIND_MINUTES = 24 * 60
OWNER_MINUTES = 365 * 24 * 60

c, m, s = focus_chats.c, messages.c, focus_state.c


@dataclass(frozen=True, slots=True)
class Missed:
    messages: int
    people: int
    waiting: int

    def __str__(self) -> str:
        counts = f"{counted(self.messages, 'message')} from {self.people} "
        counts += "person" if self.people == 1 else "people"
        return f"While muted: {counts}; {self.waiting} addressed and still pending."


def until(tx: Tx, minutes: float, most: int) -> float:
    if not 0 < minutes <= most:
        raise HeedfulError(f"a mute lasts more than 0 minutes and at most {counted(most // MIND_MINUTES, 'day')}")
    return tx.now + minutes * 60


def mute(tx: Tx, chat: Chat, muted_until: float) -> None:
    if chat.queue.muted_until is None:
        chat.muted_seq = tx.run(sa.select(sa.func.max(m.seq)).where(m.chat == chat.id)).scalar() or 0
    chat.muted_at, chat.queue.muted_until = tx.now, muted_until
    chats.save(tx, chat)


def unmute(tx: Tx, muted: list[Chat], *, told: str | None = None) -> Missed:
    """End mutes. Each chat's mind gets a summary, unless it is in the circle `told`, which gets the one returned."""
    people: set[str] = set()
    total = waiting = 0
    for chat in muted:
        if chat.queue.muted_until is None:
            continue
        during = sa.select(m.sender, sa.func.count()).where(m.chat == chat.id, m.seq > chat.muted_seq, ~m.notice)
        counts = {row[0]: row[1] for row in tx.run(during.where(m.rank > 0).group_by(m.sender))}
        missed = Missed(sum(counts.values()), len(counts), chat.queue.addressed)
        if counts and chat.circle != told:
            entries.add_notice(tx, chat, f"The mute on this chat has ended. {missed}")
        people.update(counts)
        total, waiting = total + missed.messages, waiting + missed.waiting
        chat.muted_at = chat.queue.muted_until = None
        chats.save(tx, chat)
        chats.advance_cursor(tx, chat.id)
    return Missed(total, len(people), waiting)


def expire(tx: Tx) -> None:
    unmute(tx, chats.find(tx, chats.SELECT.where(c.muted_until <= tx.now).order_by(c.id).with_for_update()))


def _dms(tx: Tx, circle: str) -> list[Chat]:
    dms = chats.SELECT.where(circles.in_sight(tx, circle), c.kind == "dm", ~c.owner_dm)
    return chats.find(tx, dms.order_by(c.id).with_for_update())


def mute_dms(tx: Tx, circle: str, muted_until: float) -> None:
    circles.update(tx, circle, dms_muted_until=muted_until)
    for chat in _dms(tx, circle):
        mute(tx, chat, max(muted_until, chat.queue.muted_until or 0))


def unmute_dms(tx: Tx, circle: str) -> Missed:
    circles.update(tx, circle, dms_muted_until=None)
    return unmute(tx, _dms(tx, circle), told=circle)


def inherit(tx: Tx, dm: Chat, circle: str) -> None:
    """A DM that is admitted while DMs are muted is muted too."""
    # As one list, because PostgreSQL answers an OR with a subquery by reading every circle.
    names = sa.union_all(sa.select(c.circle).where(c.id.in_(tx.owners)), sa.select(sa.literal(circle, sa.Text)))
    muting = sa.select(s.circle, s.dms_muted_until).where(s.circle.in_(names), s.dms_muted_until > tx.now)
    for name, muted_until in tx.run(muting).all():
        if not dm.owner_dm and (name == circle or circles.oversees(tx, name)):
            mute(tx, dm, muted_until)


def mark_read(tx: Tx, chat: Chat) -> int:
    """Clear the chat's pending chatter, and say how much there was."""
    chatter = sa.update(messages).where(m.chat == chat.id, m.state == fixed("pending"), m.rank == 2)
    cleared = tx.run(chatter.values(state="cleared")).rowcount
    chat.queue.chatter, chat.queue.draining = 0, False
    chats.save(tx, chat)
    chats.advance_cursor(tx, chat.id)
    return cleared
