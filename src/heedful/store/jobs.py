"""The jobs that are running. Each row is removed in the commit that tells its chat how it ended."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, fields

import sqlalchemy as sa

from heedful.focus.jobs import Job
from heedful.focus.pages import Entry
from heedful.store import messages
from heedful.store.database import Tx
from heedful.store.schema import jobs

j = jobs.c
_FIELDS = [j[each.name] for each in fields(Job)]
_ALL = sa.select(*_FIELDS).order_by(j.run)
_OF = _ALL.where(j.circle == sa.bindparam("name_of_circle"))


def of(tx: Tx, circle: str | None) -> list[Job]:
    """The circle's running jobs or, with None, every circle's."""
    return [Job(*row) for row in (tx.run(_OF, name_of_circle=circle) if circle else tx.run(_ALL))]


def add(tx: Tx, job: Job) -> None:
    tx.run(sa.insert(jobs), host=tx.host, **asdict(job))


def asked(tx: Tx, job: Job) -> dict[str, list[Entry]]:
    """Each chat that the job may be for, with its asks there."""
    found: dict[str, list[Entry]] = {job.chat: []}
    for entry in messages.by_seq(tx, job.seqs):
        found.setdefault(entry.message.chat, []).append(entry)
    return found


def move(tx: Tx, old: str, new: str) -> None:
    tx.run(sa.update(jobs).where(j.chat == old).values(chat=new))


def take(tx: Tx, run: int) -> list[Job]:
    return _take(tx, j.run == run)


def take_in(tx: Tx, chats: Collection[str]) -> list[Job]:
    """Remove and return the jobs that may be for these chats."""
    tx.changed.add("stops")
    shared = [job.run for job in of(tx, None) if job.candidates and asked(tx, job).keys() & chats]
    return _take(tx, sa.or_(j.chat.in_(chats), j.run.in_(shared)))


def take_on(tx: Tx, hosts: Sequence[int] | None) -> list[Job]:
    return _take(tx, sa.true() if hosts is None else j.host.in_(hosts))


def _take(tx: Tx, which: sa.ColumnElement[bool]) -> list[Job]:
    return [Job(*row) for row in sorted(tx.run(sa.delete(jobs).where(which).returning(*_FIELDS)))]
