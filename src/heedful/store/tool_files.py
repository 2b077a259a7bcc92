"""The files that attached servers' tools have returned, kept for a while so that the mind can pass them on."""

from collections.abc import Sequence

import sqlalchemy as sa

from heedful.chat.files import handle_of
from heedful.chat.messages import File, clean
from heedful.focus.queue import DAY_S
from heedful.store import timers
from heedful.store.database import Tx
from heedful.store.schema import tool_files, tool_runs
from heedful.store.timers import Timer

KEPT_S = 3 * DAY_S
CIRCLE_FILES = 100
CIRCLE_BYTES = 100_000_000

f, r = tool_files.c, tool_runs.c


def add(tx: Tx, run: int, files: Sequence[File]) -> None:
    """Keep a tool's files, dropping the circle's oldest to make room. If the run has been erased, nothing is kept."""
    if not (files and (of := tx.run(sa.select(r.circle, r.chat).where(r.id == run).with_for_update()).first())):
        return
    for handle, file in {handle_of(file): file for file in files}.items():
        tx.run(sa.delete(tool_files).where(f.circle == of.circle, f.handle == handle))
        described = {"handle": handle, "name": clean(file.name), "media_type": clean(file.media_type), "at": tx.now}
        tx.run(sa.insert(tool_files), run=run, circle=of.circle, chat=of.chat, data=file.data, **described)
    here, room = f.circle == of.circle, CIRCLE_BYTES
    newest = sa.select(f.handle, sa.func.length(f.data)).where(here).order_by(f.at.desc(), f.run.desc())
    for place, (handle, size) in enumerate(tx.run(newest).all()):
        if (room := room - size) < 0 or place >= CIRCLE_FILES:
            tx.run(sa.delete(tool_files).where(here, f.handle == handle))
    expire(tx, of.chat)


def get(tx: Tx, circle: str, handle: str) -> File | None:
    found = sa.select(f.name, f.data, f.media_type).where(f.circle == circle, f.handle == clean(handle))
    return next((File(*row) for row in tx.run(found)), None)


def expire(tx: Tx, chat: str) -> None:
    """Drop the chat's expired files, and set a timer for the next to expire."""
    tx.run(sa.delete(tool_files).where(f.chat == chat, f.at + KEPT_S <= tx.now))
    if (oldest := tx.run(sa.select(sa.func.min(f.at)).where(f.chat == chat)).scalar()) is not None:
        timers.put(tx, Timer(chat, "expire_files"), oldest + KEPT_S)


def erase(tx: Tx, circle: str) -> None:
    tx.run(sa.delete(tool_files).where(f.circle == circle))
