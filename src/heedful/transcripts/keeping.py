"""Copies of asks in the journal, which outlive the window and the agent's own clean-up."""

from contextlib import suppress

from heedful.errors import HeedfulError
from heedful.projects import Project
from heedful.threads import Record, Strand
from heedful.threads.records import SHAPING
from heedful.threads.reducer import project
from heedful.threads.thread import Thread
from heedful.transcripts import journal


def copies(thread: Strand) -> list[Record]:
    """The ask, and the request that is still open if that is another."""
    ask = Record(
        "keep",
        thread.full,
        float(thread.time),
        thread.session,
        thread.line,
        thread.files,
        agent=thread.agent,
        cwd=thread.cwd,
        branch=thread.branch,
        thread=thread.id,
    )
    followups = zip(thread.aliases, thread.followups, strict=True)
    left = [id_ for id_, text in followups if text == thread.open_followup][-1:]
    request = Record("keep", thread.left, ask.time, line=thread.left_line, via="left", thread=thread.id)
    return [ask, *(request._replace(key=id_) for id_ in left)]


def still_kept(marks: list[Record]) -> list[Record]:
    """The copies of asks whose threads the journal has not seen closed."""
    last = {mark.thread: mark.kind for mark in marks if mark.via != "model" and mark.kind not in SHAPING}
    return [mark for mark in marks if mark.kind == "keep" and last.get(mark.thread) not in ("done", "drop", "merge")]


def keep_up(place: Project, history: list[Thread], marks: list[Record], now: float) -> None:
    """Copy each thread that the person parked by saying so, and note each copied thread that has finished.

    Without that note, the copy would show as open again once the log that finished it had left the window.
    """
    kept = {mark.thread for mark in still_kept(marks)}
    entries = []
    for thread in history:
        if thread.ending == "park" and thread.basis != "mark" and thread.id not in kept:
            entries += copies(project([thread], ()).threads[0])
            entries.append(Record("park", time=thread.time, thread=thread.id, via="seen"))
        elif kept and not thread.unfinished:
            kind = Record("drop" if thread.ending == "drop" else "done", time=now, via="seen")
            entries += (kind._replace(thread=id_) for id_ in thread.ids if id_ in kept)
    if entries:
        with suppress(HeedfulError):
            journal.append(place, *entries)
