"""Joining the sessions' threads into one history, and settling it against git and the journal.

Three things can change a thread's status here, and they rank in this order:

1. The person's mark holds until the person speaks in that thread again. Only a later commit can finish a parked one.
2. Git finishes a thread when a later commit holds files that it edited and none of them is left uncommitted.
3. A model's mark counts only where the thread is unmarked, and has not moved since.
"""

from collections.abc import Container, Iterable
from operator import attrgetter

from heedful.threads.commits import witnessed
from heedful.threads.masking import mask
from heedful.threads.records import MARKS, SHAPING, Record
from heedful.threads.text import repeats
from heedful.threads.thread import Thread, note_of

_REACH = 30
"""How many threads back a new session can pick one up."""
_REMARK_CHARS = 200
_TIME = attrgetter("time")
_BY_MODEL = ("model", "turn")


def link(threads: Iterable[Thread], facts: Iterable[Record]) -> list[Thread]:
    """All threads as they now stand, newest first."""
    facts = sorted(facts, key=_TIME)
    marks = [fact for fact in facts if fact.thread and fact.kind in MARKS]
    history = _across_sessions(threads, {mark.thread for mark in marks if mark.kind == "split"})
    if marks:
        history = _marked(history, marks)
    history = witnessed(history, facts)
    return sorted(history, key=attrgetter("spoke"), reverse=True)


def marked_asks(marks: Iterable[Record]) -> set[str]:
    """The ids of messages that the person marked as threads.

    Marks made at one moment are one mark, under several ids.
    """
    moments = {(mark.time, mark.kind): mark for mark in reversed(list(marks)) if mark.via in ("", "seen")}
    return {id_ for mark in moments.values() for id_ in (mark.thread, mark.into) if id_}


def marked_splits(marks: Iterable[Record]) -> dict[str, str]:
    """For each message that the person split off, the id of its new thread."""
    return {id_: mark.thread for mark in marks if mark.kind == "split" for id_ in (mark.thread, *mark.others)}


def _across_sessions(threads: Iterable[Thread], apart: Container[str]) -> list[Thread]:
    history: list[Thread] = []
    places: dict[object, int] = {}
    for thread in sorted(threads, key=attrgetter("started")):
        if apart and thread.id in apart:
            thread = thread._replace(leans="")
        # A fork copies the threads that came before it, with their keys or at least with their times.
        moment = (thread.started, thread.ask) if thread.started > 1 else thread.key
        at = places.get(thread.key, places.get(moment))
        if at is None and thread.leans and (at := _continued(thread, history)) is not None:
            thread = _as_continuation(thread, history[at])
        # The thread's first session is gone, so join the sessions that each carried it on.
        if at is None and thread.leans == "claim":
            at = places.get(("claim", thread.origin))
            places["claim", thread.origin] = len(history) if at is None else at
        if at is not None:
            history[at] = _joined(history[at], thread)
            places[thread.key] = places[moment] = at
        elif not _says_nothing(thread):
            places[thread.key] = places[moment] = len(history)
            history.append(thread)
    return history


def _as_continuation(thread: Thread, past: Thread) -> Thread:
    if thread.leans in ("done", "park", "drop") and len(thread.messages) == 1:
        return thread._replace(ending=thread.leans, detail="")
    asked_again = thread.leans == "opener" and past.id not in thread.ask
    if thread.leans == "claim" and not thread.worked and not thread.unfinished and thread.ending != "committed":
        # A short remark neither finishes another session's work nor lifts a mark, even if it misleads the judge.
        if past.unsaved or len(thread.reply) < _REMARK_CHARS:
            return _standing_as(thread, past)._replace(spoke=past.spoke, time=past.time)
    elif (
        thread.ending == "answered" and thread.basis != "verdict" and (past.files or not (thread.worked or asked_again))
    ):
        thread = _standing_as(thread, past)  # Talk about work does not finish it.
    # A message such as "carry on" asks for nothing new, so the earlier request stays the open one.
    carries_on = past.unfinished and thread.left == thread.id and thread.leans != "handoff"
    return thread._replace(left=past.left) if carries_on else thread


def _standing_as(thread: Thread, other: Thread) -> Thread:
    return thread._replace(ending=other.ending, detail=other.detail, basis=other.basis, left=other.left)


def _says_nothing(thread: Thread) -> bool:
    """Whether this is only a bare "continue" or "never mind", with nothing to refer to and no work done."""
    bare = thread.leans == "resume" or (thread.leans in ("done", "park", "drop") and thread.ending == thread.leans)
    return bare and len(thread.messages) == 1 and thread.ending in ("unanswered", "answered", thread.leans)


def _continued(thread: Thread, history: list[Thread]) -> int | None:
    """Where the thread that this one carries on stands in the history.

    It may be a plan's `handoff`; a `claim` to a thread by its id; a session's `opener`, which can repeat an ask;
    a `chore` such as "commit this"; a compaction's `summary`; a bare `resume`; or a `return` to, or signal about,
    a thread that its terms name.
    """
    if thread.leans == "handoff":
        for at in range(len(history) - 1, max(len(history) - 10 * _REACH, 0) - 1, -1):
            past = history[at]
            made_it = thread.origin == past.last_session if thread.origin else 0 <= thread.started - past.time < 600
            if made_it and past.ending.startswith("plan"):
                return at
        return None
    if thread.leans == "claim":
        named = (at for at, past in enumerate(history) if thread.origin in past.ids)
        return next(named, None)
    near = range(max(len(history) - _REACH, 0), len(history))
    if thread.leans == "opener":
        # Either it names a thread's id, or it asks for the same thing again.
        ask = thread.ask
        for at in reversed(near):
            past = history[at]
            if past.unfinished and past.time <= thread.started and (past.id in ask or repeats(ask, past.ask)):
                return at
        return None
    earlier = [at for at in near if history[at].time <= thread.started and history[at].session != thread.session]
    earlier.sort(key=lambda at: history[at].time, reverse=True)
    if thread.leans == "chore":
        return next((at for at in earlier[:1] if history[at].files and history[at].ending != "committed"), None)
    if thread.leans == "summary":
        return next((at for at in earlier[:1] if history[at].ask[:40] in thread.ask), None)
    unfinished = [at for at in earlier if history[at].unfinished]
    if thread.leans == "resume" or not thread.terms:
        return next((at for at in unfinished if history[at].ending != "park"), None)
    words = thread.terms.split()
    for at in unfinished:
        held = len(set(words).intersection(history[at].terms.split())) / len(words)
        if held >= (0.5 if thread.leans == "return" else 0.66) or history[at].id in thread.ask:
            return at
    return None


def _joined(thread: Thread, part: Thread) -> Thread:
    """Join two threads into one, which has the first one's ask and the status of whichever moved last."""
    known = set(thread.ids)
    added = [at for at, id_ in enumerate(part.ids) if id_ not in known]
    later = part if part.time >= thread.time else thread
    return later._replace(
        key=thread.key,
        messages=thread.messages + tuple(part.messages[at] for at in added),
        evidence=thread.evidence + tuple(part.evidence[at] for at in added if at < len(part.evidence)),
        title=thread.title,
        session=thread.session,
        agent=thread.agent,
        started=thread.started,
        spoke=max(thread.spoke, part.spoke),
        files=tuple(dict.fromkeys(thread.files + part.files)),
        unsaved=later.unsaved if later.commits else tuple(dict.fromkeys(thread.unsaved + part.unsaved)),
        leans=thread.leans,
        terms=thread.terms,
        borrowed=thread.borrowed,
        commits=thread.commits + part.commits,
        pull_requests=tuple(dict.fromkeys(thread.pull_requests + part.pull_requests)),
        split=False,
    )


def _with_copies(history: list[Thread], marks: list[Record]) -> tuple[dict[int, Thread], dict[str, int]]:
    """The threads by number, with those that only the journal still holds, and each message's thread's number."""
    threads = dict(enumerate(history))
    places = {id_: at for at, thread in threads.items() for id_ in thread.ids}
    lefts = {mark.thread: mark for mark in marks if mark.via == "left"}
    for number, mark in enumerate(reversed(marks), len(history)):
        if mark.kind == "keep" and mark.via != "left" and mark.thread not in places:
            places[mark.thread] = number
            threads[number] = _kept(mark, lefts.get(mark.thread))
    # A thread may carry on one whose log is out of view, and is known only from the journal's copy.
    for place, thread in enumerate(history):
        if thread.leans == "claim" and (copied := places.get(thread.origin, place)) >= len(history):
            past = threads.pop(copied)
            threads[place] = _joined(past, _as_continuation(thread, past))._replace(key=thread.key)
            places.update(dict.fromkeys(past.ids, place))
    return threads, places


def _marked(history: list[Thread], marks: list[Record]) -> list[Thread]:
    threads, places = _with_copies(history, marks)
    split_at = {mark.thread: mark.time for mark in marks if mark.kind == "split"}
    titles = {mark.thread: mark.text for mark in marks if mark.kind == "rename"}
    marks = [mark for mark in marks if mark.kind not in SHAPING]
    by_hand = {mark.thread for mark in marks if mark.via not in _BY_MODEL and mark.kind != "keep"}
    previous = None
    for mark in marks:
        # What was one thread when it was marked may be several now.
        split_off = [id_ for id_ in mark.others[1:] if id_ in places and threads[places[id_]].id == id_]
        for id_ in (mark.thread, *split_off):
            if (at := places.get(id_)) is None or not _applies(mark, thread := threads[at], by_hand):
                continue
            if mark.kind == "merge":
                overruled = id_ in split_at and (split_at[id_] > mark.time or mark.via in _BY_MODEL)
                if (target := places.get(mark.into, at)) != at and not overruled:
                    threads[target] = _merged(threads[target], threads.pop(at))
                    places.update(dict.fromkeys(thread.ids, target))
            # One mark can be written under several of a thread's ids, and must count only once.
            elif (at, mark.time, mark.kind) != previous:
                threads[at], previous = _under(thread, mark), (at, mark.time, mark.kind)
    return [t._replace(title=mask(titles[t.id])) if t.id in titles else t for t in threads.values()]


def _applies(mark: Record, thread: Thread, by_hand: set[str]) -> bool:
    if mark.kind == "keep":
        return False
    if mark.via in _BY_MODEL:
        if mark.into in by_hand or not by_hand.isdisjoint(thread.ids):
            return False
        settles = thread.unfinished if mark.via == "turn" else thread.basis == "guess"
        return mark.kind == "merge" or (settles and mark.time >= thread.time)
    if mark.via == "seen" and mark.kind != "resume" and (not thread.unfinished or thread.ending == mark.kind):
        return False  # This mark only records what a log showed, and that log is still here.
    if mark.via == "seen" and mark.kind in ("done", "drop") and (thread.time > mark.time or thread.basis == "verdict"):
        return False  # Later work or a verdict has replaced what this mark recorded.
    if mark.kind in ("done", "drop") and mark.others and thread.unfinished and thread.left not in ("", *mark.others):
        return False  # The open request was a separate thread when the person marked this one.
    closed_since = mark.kind == "resume" and not thread.unfinished and thread.time > mark.time
    return mark.kind == "merge" or (mark.time >= thread.spoke and not closed_since)


def _merged(thread: Thread, part: Thread) -> Thread:
    """Merge two threads. The result is open if either was, unless the later of the two delivered work."""
    whole = _joined(thread, part)
    if whole.unfinished or whole.ending in ("committed", "delivered"):
        return whole
    return next((_standing_as(whole, side) for side in (part, thread) if side.unfinished), whole)


def _under(thread: Thread, mark: Record) -> Thread:
    if mark.kind == "confirm":
        return thread._replace(basis="verdict", split=False)
    ending, basis = str(mark.kind), "mark"
    if mark.via in _BY_MODEL:
        ending, basis = {"done": "finished", "resume": "unfinished"}.get(ending, ending), "verdict"
    evidence = (*thread.evidence, note_of(ending, ""))
    thread = thread._replace(ending=ending, detail="", basis=basis, claim=None, evidence=evidence, split=False)
    if ending in ("park", "resume"):
        thread = thread._replace(time=max(thread.time, mark.time))
    if ending == "resume":
        thread = thread._replace(spoke=mark.time, origin=mark.session)
    return thread


def _kept(copy: Record, left: Record | None) -> Thread:
    followups = ((left.key, left.line, mask(left.text)),) if left and left.time == copy.time else ()
    return Thread(
        key=copy.thread,
        messages=((copy.thread, copy.line, mask(copy.text)), *followups),
        left=followups[0][0] if followups else "",
        session=copy.session,
        agent=copy.agent,
        cwd=copy.cwd,
        branch=copy.branch,
        started=copy.time,
        spoke=copy.time,
        time=copy.time,
        ending="kept",
        basis="mark",
        evidence=(note_of("kept", ""),),
        files=copy.files,
        unsaved=copy.files,
        last_session=copy.session,
        last_agent=copy.agent,
    )
