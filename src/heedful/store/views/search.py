"""The messages and replies that answer a question, best first."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from heedful.chat.messages import clean
from heedful.errors import HeedfulError, need_text
from heedful.focus.findings import Finding, with_neighbours
from heedful.focus.lines import id_of, words_of
from heedful.focus.pages import Entry, Said
from heedful.focus.ranking import Question
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.index import reading, terms
from heedful.store.index.tables import lines
from heedful.store.views.recent import SAID

QUESTION_CHARACTERS = 1_000
FOUND = 300
EXCERPT_CHARACTERS = 1_500
BEST = 3
"""This many of the best hits may each take a third of the room before they are shortened."""

o, x = schema.outbox.c, lines.c


def search(
    tx: Tx, circle: str, query: str, chat: str | None, room: int | None = None, but: Collection[int] = ()
) -> tuple[list[Finding], bool]:
    """The best hits, and whether there are more. `but` holds the `seq` of each message to leave out.

    With `room`, it adds their neighbours, shortens long texts, and stops at about that size.
    """
    if not (query := clean(need_text("a query", query)).strip()[:QUESTION_CHARACTERS]):
        raise HeedfulError("say what to search for")
    question = terms.of_question(query, tx.now)
    ranked = reading.rank(tx, circle, chat, question, but)
    ranked = with_neighbours(ranked, room) if room else [each for each in ranked if each.hit]
    items = _items(tx, [each.line.id for each in ranked[:FOUND]])
    found: list[Finding] = []
    used = 0
    for each in ranked[:FOUND]:
        item = items[each.line.id]
        if room:
            if used > room:
                break
            most = room // BEST if len(found) < BEST else min(EXCERPT_CHARACTERS, room // 6)
            item = _excerpt(item, most, question)
            used += len(words_of(item))
        found.append(Finding(item, each.line.id, each.before, each.hit))
    return found, any(each.hit for each in ranked[len(found) :])


def _items(tx: Tx, ids: list[int]) -> dict[int, Entry | Said]:
    rows = tx.run(sa.select(x.id, x.seq, x.reply).where(x.id.in_(ids))).all()
    heard, said = {seq: id_ for id_, seq, _ in rows if seq}, {reply: id_ for id_, _, reply in rows if reply}
    items: dict[int, Entry | Said] = {heard[entry.seq]: entry for entry in messages.by_seq(tx, heard)}
    if said:
        items |= {said[number]: Said(*row) for *row, number in tx.run(SAID.add_columns(o.id).where(o.id.in_(said)))}
    return items


def _excerpt(item: Entry | Said, most: int, question: Question) -> Entry | Said:
    """Shorten a long item to the part that holds the most of the question's words."""
    if len(text := words_of(item)) <= most:
        return item
    step = max(most // 3, 1)
    held = [terms.of(text[at : at + step + 30]).intersection(question.terms) for at in range(0, len(text), step)]
    start = step * max(range(len(held)), key=lambda n: (len(set().union(*held[n : n + 3])), -n))
    whole = f"; peek_chat(around={id_of(item)}) gives all" if id_of(item) else ""
    part = f"{'…' if start else ''}{text[start : start + most + 30]}… [cut from {len(text):,} characters{whole}]"
    return (
        replace(item, text=part) if isinstance(item, Said) else replace(item, message=replace(item.message, text=part))
    )
