"""For a mind that acts when it likes: turns that no message called for."""

import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.focus.queue import Rank
from heedful.inbox import chats, circles, reading
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.reading import Listed
from heedful.inbox.schema import bot_state, fixed, focus_chats, messages, turns
from heedful.inbox.showing import Sitting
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
    inserted = tx.run(sa.insert(turns), circle=name, chat=chat, host=tx.host, started_at=tx.now, waited_s=0)
    assert inserted.inserted_primary_key is not None
    limit = Rank.OWNER if _paused(tx) else Rank.CHATTER
    turn = Sitting(inserted.inserted_primary_key[0], name, tx.now, limit)
    circles.update(tx, name, turn=turn.id)
    return Started(turn, circle, chat, [])


def has_shown(tx: Tx, turn: int) -> bool:
    return bool(tx.run(sa.select(m.seq).where(m.state == fixed("shown"), m.turn == turn).limit(1)).first())


def left_undone(tx: Tx, name: str) -> tuple[list[Chat], list[Listed]]:
    """What a mind that stopped now would leave: the chats that wait, the focus among them, and those owed an answer."""
    last = Rank.OWNER if _paused(tx) else Rank.CHATTER
    waiting = chats.SELECT.where(c.circle == name, c.rank <= int(last)).order_by(c.rank, c.place).limit(reading.LISTED)
    owed = [listed for listed in reading.queued(tx, name, sight=False).chats if listed.open_asks]
    return chats.find(tx, waiting), owed


def _paused(tx: Tx) -> bool:
    return bool(tx.run(sa.select(bot_state.c.paused)).scalar())
