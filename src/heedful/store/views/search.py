"""Finding words in a circle's history.

It scans, because a text index would slow intake, and would keep the words of a chat that was erased.
"""

import re

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.errors import HeedfulError
from heedful.focus.pages import Entry, Said, fit
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.schema import focus_chats, outbox
from heedful.store.views.recent import READABLE, SAID

FOUND = 20
WORDS = 10
QUOTED_CHARACTERS = 1_000

c, m, o = focus_chats.c, schema.messages.c, outbox.c


def search(tx: Tx, circle: str, query: str, chat: str | None) -> list[Entry | Said]:
    """The latest messages and replies that hold every word."""
    words = clean(query).split()
    if not 0 < len(words) <= WORDS:
        raise HeedfulError(f"search for 1 to {WORDS} words")
    within = sa.select(c.id).where(c.circle == circle)
    if chat is not None:
        within = within.where(c.id == chat)
    heard = READABLE.where(m.chat.in_(within), *(holds(tx, m.text, word) for word in words))
    said = SAID.where(o.chat.in_(within), *(holds(tx, o.text, word) for word in words))
    found = fit(messages.find(tx, heard.order_by(m.seq.desc()).limit(FOUND)), FOUND, tx.policy.page_bytes // 2)
    replies = tx.run(said.order_by(o.id.desc()).limit(FOUND // 4))
    return [*found, *(Said(row.chat, _shorten(row.text), row.queued_at, row.message_id) for row in replies)]


def holds(tx: Tx, column: sa.ColumnElement[str], words: str) -> sa.ColumnElement[bool]:
    """Whether the column holds these words, in any case."""
    words = words.lower()
    if tx.connection.dialect.name == "postgresql":
        # What its lower() knows depends on the database's locale.
        return column.regexp_match("".join(map(_either_case, words)))
    # LIKE ignores the case of ASCII by itself, and lower() is a call into Python for every row.
    return (column if words.isascii() else sa.func.lower(column)).contains(words, autoescape=True)


def _either_case(letter: str) -> str:
    capital = letter.upper()
    return f"[{letter}{capital}]" if capital != letter and len(capital) == 1 else re.escape(letter)


def _shorten(text: str) -> str:
    more = len(text) - QUOTED_CHARACTERS
    return f"{text[:QUOTED_CHARACTERS]} [{more} more characters]" if more > 0 else text
