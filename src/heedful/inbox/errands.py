"""For a mind that acts when it likes: turns that no message called for."""

import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.focus.queue import Rank
from heedful.inbox import budget, chats, circles, reading, starts
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.reading import Listed
from heedful.inbox.schema import fixed, focus_chats, messages
from heedful.inbox.starts import Started

c, m = focus_chats.c, messages.c


def start(tx: Tx, name: str) -> Started | None:
    """A turn with no pages, unless the circle has one running."""
    circle = circles.get(tx, name)
    if circle.turn is not None:
        return None
    chat = circle.focus or tx.run(sa.select(c.id).where(c.circle == name).limit(1)).scalar()
    if chat is None:
        raise HeedfulError("this circle holds no chat")
    turn = starts.record(tx, name, chat, _limit(tx))
    circles.update(tx, name, turn=turn.id)
    return Started(turn, circle, chat, [])


def has_shown(tx: Tx, turn: int) -> bool:
    return bool(tx.run(sa.select(m.seq).where(m.state == fixed("shown"), m.turn == turn).limit(1)).first())


def left_undone(tx: Tx, name: str) -> tuple[list[Chat], list[Listed]]:
    """What a mind that stopped now would leave: the chats that wait, the focus among them, and those owed an answer."""
    waiting = chats.SELECT.where(c.circle == name, c.rank <= int(_limit(tx))).order_by(c.rank, c.place)
    owed = [listed for listed in reading.queued(tx, name, sight=False).chats if listed.open_asks]
    return chats.find(tx, waiting.limit(reading.LISTED)), owed


def _limit(tx: Tx) -> Rank:
    """Such a mind pays for its own tokens, so only a pause holds it."""
    paused, _ = budget.standing(tx)
    return Rank.OWNER if paused else Rank.CHATTER
