"""Indexing what is queued, and updating the index when chats move or are erased."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from heedful.focus.lines import time_of
from heedful.focus.pages import Entry
from heedful.store import messages, schema
from heedful.store.database import Tx
from heedful.store.index import terms
from heedful.store.index.tables import circles, lines, queue
from heedful.store.outbox import WORDS
from heedful.store.schema import END, focus_chats, outbox

BATCH = 500
BATCH_TERMS = 20_000

c, k, m, o, q, x = focus_chats.c, circles.c, schema.messages.c, outbox.c, queue.c, lines.c
_JOBS = sa.select(*q["id", "circle", "chat", "said", "low", "high"])
_JOBS = _JOBS.add_columns(sa.select(c.circle).where(c.id == q.chat).scalar_subquery()).limit(BATCH)
_REPLIES = sa.select(o.id, WORDS, o.queued_at).where(o.turn.is_not(None), o.form != "reaction")
_FTS = sa.table("search_tokens", sa.column("search_tokens"), sa.column("rowid"), sa.column("tokens"))
_COUNT = sa.update(circles).where(k.number == sa.bindparam("which")).values(lines=k.lines + sa.bindparam("more"))


class Job(NamedTuple):
    id: int
    circle: str
    chat: str
    said: bool
    low: int
    high: int
    into: str | None
    """The chat's circle when this was read."""


class Cut(NamedTuple):
    """A message or reply, cut into terms."""

    id: int
    number: int
    at: float
    checksums: list[int]


class Work(NamedTuple):
    job: Job
    cuts: list[Cut]
    unfinished: bool = False


def prepare(tx: Tx, circle: str | None) -> list[Work]:
    """The next batch, of one circle or any. In a circle, what is new comes before a chat's past."""
    waiting = _JOBS.where(q.circle == circle).order_by(q.low.desc()) if circle else _JOBS.order_by(q.id.desc())
    jobs = [Job(*row) for row in tx.run(waiting)]
    batch = []
    for said in False, True:
        if single := {job.low: job for job in jobs if job.low and job.said == said}:
            found = _read(tx, said, (o.id if said else m.seq).in_(single), BATCH)
            batch += [Work(job, [_cut(job, found[n])] if n in found else []) for n, job in single.items()]
    room = BATCH - len(batch)
    for job in jobs:
        if not job.low and room > 0:
            chat, number = (o.chat, o.id) if job.said else (m.chat, m.seq)
            found = _read(tx, job.said, sa.and_(chat == job.chat, number <= job.high), room)
            batch.append(Work(job, [_cut(job, each) for each in found.values()], len(found) == room))
            room -= max(len(found), 5)
    return _lighter(batch)


def _lighter(batch: list[Work]) -> list[Work]:
    """Cut a batch short if its messages are long, or saving it would hold up other writes."""
    room = BATCH_TERMS
    for place, (job, cuts, _) in enumerate(batch):
        for count, cut in enumerate(cuts, 1):
            if (room := room - len(cut.checksums)) < 0:
                return [*batch[:place], Work(job, cuts[:count], unfinished=not job.low)]
    return batch


def _read(tx: Tx, said: bool, which: sa.ColumnElement[bool], count: int) -> dict[int, Any]:
    if said:
        return {row.id: row for row in tx.run(_REPLIES.where(which).order_by(o.id.desc()).limit(count))}
    heard = messages.SELECT.where(which, ~m.notice).order_by(m.seq.desc()).limit(count)
    return {entry.seq: entry for entry in messages.find(tx, heard)}


def _cut(job: Job, row: Any) -> Cut:
    if isinstance(row, Entry):
        message, number, saved_at, at = row.message, row.seq, row.arrived_at, time_of(row)
        text = " ".join([message.forwarded_from or "", *(file.description for file in message.attachments)])
        words = " ".join([message.text, *(file.transcript or "" for file in message.attachments)])
        found = terms.of_line(f"{text} {words}", f"{message.name or message.sender} {message.username}", at)
    else:
        number, saved_at, at = row.id, row.queued_at, row.queued_at
        found = terms.of_line(row.text, "", at)
    # The id sorts lines by the second that they were saved in, then messages before replies, then by number.
    line_id = int(saved_at) % 2**33 << 30 | job.said << 29 | number % 2**29
    return Cut(line_id, number, at, terms.checksums(job.into or "", found))


def save(tx: Tx, batch: Sequence[Work]) -> None:
    """Save a batch, except for work that another host has done since, and chats that were erased or moved meanwhile."""
    chats = {work.job.chat for work in batch}
    placed = {row.id: row.circle for row in tx.run(sa.select(c.id, c.circle).where(c.id.in_(chats)))}
    fresh = [work.job.id for work in batch if placed.get(work.job.chat) == work.job.into]
    taken = set(tx.run(sa.delete(queue).where(q.id.in_(fresh)).returning(q.id)).scalars())
    batch = [work for work in batch if work.job.id in taken]
    for job, cuts, unfinished in batch:
        if unfinished:
            tx.run(sa.insert(queue), circle=job.circle, chat=job.chat, said=job.said, low=0, high=cuts[-1].number - 1)

    numbers = _numbers(tx, {work.job.into for work in batch if work.job.into})
    wanted = {cut.id: (numbers.get(job.into or ""), job, cut) for job, cuts, _ in batch for cut in cuts}
    stored = tx.run(sa.select(x.id, x.circle, x.tokens).where(x.id.in_(wanted))).all()
    # A line only ever gains terms, by a transcript. So of two readings of it, the longer is the later.
    whole = (row for row in stored if len(row.tokens.split()) >= len(wanted[row.id][2].checksums))
    kept = {row.id for row in whole if row.circle == wanted[row.id][0]}
    if outdated := [row.id for row in stored if row.id not in kept]:
        _remove(tx, x.id.in_(outdated))
    rows: list[dict[str, Any]] = [
        {"id": cut.id, "circle": circle, "chat": job.chat, "at": cut.at}
        | {"seq": None if job.said else cut.number, "reply": cut.number if job.said else None}
        | {"tokens": " ".join(terms.tokens(circle, cut.checksums))}
        for circle, job, cut in wanted.values()
        if circle and cut.id not in kept
    ]
    if not rows:
        return
    tx.connection.execute(sa.insert(lines), rows)
    if tx.connection.dialect.name == "sqlite":
        added = sa.select(x.id, x.tokens).where(x.id.in_([row["id"] for row in rows])).order_by(x.id)
        tx.run(sa.insert(_FTS).from_select(["rowid", "tokens"], added))
    _count(tx, Counter(row["circle"] for row in rows), 1)


def _numbers(tx: Tx, names: Collection[str]) -> dict[str, int]:
    """These circles' numbers in the index. This locks their rows, so one host at a time writes a circle's lines."""
    known = sa.select(k.name, k.number).where(k.name.in_(names)).order_by(k.number).with_for_update()
    numbers = {row.name: row.number for row in tx.run(known)}
    for name in sorted(set(names) - set(numbers)):
        numbers[name] = tx.run(sa.insert(circles).returning(k.number), name=name, lines=0).scalar_one()
    return numbers


def _count(tx: Tx, counts: Counter[int], sign: int) -> None:
    if counts:
        tx.connection.execute(_COUNT, [{"which": circle, "more": sign * n} for circle, n in sorted(counts.items())])


def _remove(tx: Tx, which: sa.ColumnElement[bool]) -> None:
    if tx.connection.dialect.name == "sqlite":
        gone = sa.select(sa.literal("delete"), x.id, x.tokens).where(which).order_by(x.id)
        tx.run(sa.insert(_FTS).from_select(["search_tokens", "rowid", "tokens"], gone))
    _count(tx, Counter(tx.run(sa.delete(lines).where(which).returning(x.circle)).scalars()), -1)


def _queue(tx: Tx, rows: sa.Select[*tuple[Any, ...]]) -> None:
    tx.run(sa.insert(queue).from_select(["circle", "chat", "said", "low", "high"], rows))


def queue_all(tx: Tx) -> None:
    for said, chat in (sa.false(), m.chat), (sa.true(), o.chat):
        whole = sa.select(c.circle, c.id, said, sa.literal(0), sa.literal(END, sa.BigInteger))
        _queue(tx, whole.where(c.circle.is_not(None), sa.exists().where(chat == c.id)))


def again(tx: Tx, entry: Entry) -> None:
    """Queue a message to be indexed again, because it has gained a transcript."""
    line = sa.select(c.circle, c.id, sa.false(), *[sa.literal(entry.seq, sa.BigInteger)] * 2)
    _queue(tx, line.where(c.id == entry.message.chat, c.circle.is_not(None)))


def move(tx: Tx, old: str, new: str) -> None:
    """Move a chat's lines to its new id. Its queue rows are replaced, so a batch read under the old id is not saved."""
    tx.run(sa.update(lines).where(x.chat == old).values(chat=new))
    _queue(tx, sa.select(q.circle, sa.literal(new), q.said, q.low, q.high).where(q.chat == old))
    tx.run(sa.delete(queue).where(q.chat == old))


def erase(tx: Tx, ids: Collection[str]) -> None:
    tx.run(sa.delete(queue).where(q.chat.in_(ids)))
    _remove(tx, x.chat.in_(ids))
