"""Finding the lines that may answer a question, at a cost that does not grow with the circle.

The circle's latest lines are read first. In a young circle that is all of it. In an older one they show which terms are
common. The full-text index then gives every line with a rare term, and those where common terms meet.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Any

import sqlalchemy as sa

from heedful.focus import ranking
from heedful.focus.queue import DAY_S, Rank
from heedful.focus.ranking import ASKS, OWN, REACH, TIMED, Line, Question, Ranked
from heedful.store import bot_state, schema
from heedful.store.database import Tx
from heedful.store.index import terms
from heedful.store.index.tables import circles, lines
from heedful.store.schema import focus_chats, outbox

LATEST = 1_000
POSTINGS = 12_000
"""How many ids one search takes from the index, over all its rare terms."""
RARE = 3_000
COMMON_TERMS = 4
CANDIDATES = 400
HITS = 50
"""How many of the candidates have their neighbours read."""

c, k, m, o, x = focus_chats.c, circles.c, schema.messages.c, outbox.c, lines.c
_STATE = sa.case((sa.and_(m.state == "pending", m.rank != int(Rank.OWNER)), "waiting"), else_=m.state)
_LINES = sa.select(
    *x["id", "chat", "seq", "at", "tokens"],
    sa.select(c.circle).where(c.id == x.chat).scalar_subquery(),
    sa.select(_STATE).where(m.seq == x.seq).scalar_subquery(),
    sa.select(o.state).where(o.id == x.reply).scalar_subquery(),
)
_BY_ID = _LINES.where(x.id.in_(sa.bindparam("ids", expanding=True)))

_hit, _other = lines.alias("hit").c, lines.alias("other").c
_BESIDE = sa.select(_other.id).where(_other.chat == _hit.chat).limit(sa.literal_column("1"))
_BESIDE = _BESIDE.offset(sa.literal_column(str(REACH - 1))).correlate_except(_other.id.table)
_FROM = sa.func.coalesce(_BESIDE.where(_other.id < _hit.id).order_by(_other.id.desc()).scalar_subquery(), 0)
_TO = _BESIDE.where(_other.id > _hit.id).order_by(_other.id).scalar_subquery()
_AROUND = _LINES.add_columns(_hit.id).where(
    _hit.id.in_(sa.bindparam("ids", expanding=True)),
    x.chat == _hit.chat,
    x.id.between(_FROM, sa.func.coalesce(_TO, sa.literal_column(str(2**63 - 1)))),
)

_IN_SQLITE = "SELECT rowid FROM search_tokens WHERE search_tokens MATCH :match {} ORDER BY rowid DESC LIMIT :count"
_IN_SQLITE_CHAT = "AND (SELECT chat FROM search_lines WHERE id = search_tokens.rowid) = :chat"
# A GIN index returns rows in no order, so take up to 10,000 and keep those with the highest ids.
_IN_POSTGRES = """SELECT ARRAY(SELECT id FROM (
    SELECT id FROM search_lines WHERE array_to_tsvector(string_to_array(tokens, ' ')) @@ CAST(:match AS tsquery) {}
    LIMIT 10000) found ORDER BY id DESC LIMIT :count)"""


def rank(tx: Tx, circle: str, chat: str | None, question: Question, but: Collection[int]) -> list[Ranked]:
    known = tx.run(sa.select(k.number, k.lines).where(k.name == circle)).first()
    return _Search(tx, circle, known.number, chat, question, but).rank(known.lines) if known else []


class _Search:
    def __init__(
        self, tx: Tx, circle: str, number: int, chat: str | None, question: Question, but: Collection[int]
    ) -> None:
        self.tx, self.circle, self.number, self.chat, self.question = tx, circle, number, chat, question
        self.but, self.postgres = but, tx.connection.dialect.name == "postgresql"
        self.sought = sorted({*question.terms, *question.senders.values()})
        wanted = [*self.sought, ASKS, OWN, TIMED]
        self.term_of = dict(zip(self._tokens(wanted), wanted, strict=True))
        self.hidden = {"aside", "held", "replaced", "deleted", *(["waiting"] if bot_state.standing(tx)[0] else [])}

    def rank(self, total: int) -> list[Ranked]:
        if self.postgres:
            # Force PostgreSQL to use the index, since its statistics say little about tokens and lag behind new rows.
            self.tx.run(sa.text("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"))
        within = x.chat == self.chat if self.chat else x.circle == self.number
        rows = self.tx.run(_LINES.where(within).order_by(x.id.desc()).limit(LATEST)).all()
        latest = self._lines(rows)
        counts = Counter(term for line in latest for term in line.terms)
        if len(rows) == LATEST:
            return self._rank_many(latest, counts, total)
        return ranking.rank(_by_chat(latest), self.question, ranking.weights(self.question, counts, len(latest)))

    def _rank_many(self, latest: list[Line], seen: Mapping[str, int], total: int) -> list[Ranked]:
        question = self.question
        counts = {term: seen.get(term, 0) / LATEST * total for term in self.sought}
        holders: dict[str, list[int]] = {}
        left = POSTINGS
        for term in sorted(self.sought, key=counts.__getitem__):
            if counts[term] <= (most := min(RARE, max(left, CANDIDATES))):
                holders[term] = self._holding([[term]], most)
                counts[term] = len(holders[term])
                left -= len(holders[term])
        weight = ranking.weights(question, counts, total)

        scores = defaultdict[int, float](float)
        for term, ids in holders.items():
            for line_id in ids:
                scores[line_id] += weight[term]
        older = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:CANDIDATES]
        # A line can be a good match without the question's roots and faint terms, so only the others are required.
        common = [term for term in self.sought if counts[term] > CANDIDATES and question.terms.get(term, 1) > 0.5]
        common = sorted(common, key=counts.__getitem__)[:COMMON_TERMS]
        if common and sum(line.terms.issuperset(common) for line in latest) < HITS // 2:
            older += self._holding(_meetings({term: counts[term] / total for term in common}, total), CANDIDATES)
        if question.periods:
            older += self._dated([term for term in self.sought if counts[term] and term in question.terms], counts)

        found = self._lines(self.tx.run(_BY_ID, ids=list(set(older) - {line.id for line in latest})).all())
        # The latest lines have their neighbours already, but for the first few of each chat.
        runs = _by_chat(latest)
        found += [line for run in runs for line in run[:REACH]]
        scored = [(ranking.alone(line, question, weight), line.id) for line in found]
        runs += self._around([line_id for score, line_id in sorted(scored, reverse=True)[:HITS] if score])
        return ranking.rank(_joined(runs), question, weight)

    def _dated(self, present: list[str], counts: Mapping[str, float]) -> list[int]:
        """Lines from the days that the question names: some with its rarest word, and some with none."""
        days = [
            terms.day_term(day)
            for start, end in self.question.periods
            if start <= self.tx.now and end - start <= 63 * DAY_S
            for day in range(int(start // DAY_S), math.ceil(end / DAY_S))
        ][:64]
        if not days:
            return []
        rarest = [self._holding([[min(present, key=counts.__getitem__)]], CANDIDATES, days)] if present else []
        return next(filter(None, rarest), None) or self._holding([[day] for day in days], HITS)

    def _holding(self, groups: Sequence[Sequence[str]], count: int, one_of: Sequence[str] = ()) -> list[int]:
        """The latest lines that have all the terms of any one group. Only tokens reach the database, never words."""
        both, either = (" & ", " | ") if self.postgres else (" AND ", " OR ")
        match = either.join(f"({both.join(self._tokens(group))})" for group in groups)
        if one_of:
            match = f"({match}){both}({either.join(self._tokens(one_of))})"
        values = {"match": match, "count": count} | ({"chat": self.chat} if self.chat else {})
        if self.postgres:
            statement = _IN_POSTGRES.format("AND chat || '' = :chat" if self.chat else "")
            return list(self.tx.run(sa.text(statement), **values).scalar_one())
        return list(self.tx.run(sa.text(_IN_SQLITE.format(_IN_SQLITE_CHAT if self.chat else "")), **values).scalars())

    def _around(self, hits: list[int]) -> list[list[Line]]:
        around = defaultdict[int, list[Any]](list)
        for *row, hit in self.tx.run(_AROUND, ids=hits).all():
            around[hit].append(row)
        return [sorted(self._lines(rows)) for rows in around.values()]

    def _lines(self, rows: Sequence[Any]) -> list[Line]:
        """Turn rows into lines, leaving out any that the mind may not see."""
        found, wanted = [], self.term_of.keys()
        for line_id, chat, seq, at, text, circle, heard, said in rows:
            visible = heard not in self.hidden if heard else said not in (None, "refused")
            if visible and seq not in self.but and circle == self.circle and self.chat in (None, chat):
                tokens = text.split()
                found.append(
                    Line(line_id, chat, at, len(tokens), frozenset(map(self.term_of.__getitem__, wanted & tokens)))
                )
        return found

    def _tokens(self, wanted: Collection[str]) -> list[str]:
        return terms.tokens(self.number, terms.checksums(self.circle, wanted))


def _by_chat(latest: Sequence[Line]) -> list[list[Line]]:
    chats = defaultdict[str, list[Line]](list)
    for line in reversed(latest):
        chats[line.chat].append(line)
    return list(chats.values())


def _joined(runs: Sequence[list[Line]]) -> list[list[Line]]:
    joined: list[list[Line]] = []
    for run in sorted(runs, key=lambda run: (run[0].chat, run[0].id)):
        if joined and (last := joined[-1][-1]).chat == run[0].chat and last.id >= run[0].id:
            joined[-1] += [line for line in run if line.id > last.id]
        else:
            joined.append(run)
    return joined


def _meetings(shares: Mapping[str, float], total: int) -> list[tuple[str, ...]]:
    """The smallest combinations of these common terms that few enough lines would hold by chance."""
    for size in range(1, len(shares)):
        groups = list(combinations(shares, size))
        if total * sum(math.prod(shares[term] for term in group) for group in groups) <= CANDIDATES:
            return groups
    return [tuple(shares)]
