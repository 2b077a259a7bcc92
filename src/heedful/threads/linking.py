"""Joining the sessions' threads into one history, and settling it against git and the journal.

Three kinds of word can bear on a thread, and they rank in this order:

1. The person's mark holds until the person speaks in that thread again. Only a later commit can finish a parked one.
2. Git finishes a thread when a later commit holds files that it edited and none of them is left uncommitted.
3. A model's verdict counts only where the thread is doubtful, unmarked, and has not moved since.
"""

from collections.abc import Iterable
from operator import attrgetter
from os import sep

from heedful.threads.masking import mask
from heedful.threads.records import MARKS, Record
from heedful.threads.text import repeats
from heedful.threads.thread import Thread, note_of

_REACH = 30
"""How many threads back a new session can pick one up."""
_TIME = attrgetter("time")


def link(threads: Iterable[Thread], facts: Iterable[Record]) -> list[Thread]:
    """All threads as they now stand, newest first."""
    facts = sorted(facts, key=_TIME)
    marks = [fact for fact in facts if fact.thread and fact.kind in MARKS]
    history = _across_sessions(threads)
    if marks:
        history = _marked(history, marks)
    history = _witnessed(history, facts)
    return sorted(history, key=attrgetter("spoke"), reverse=True)


def _across_sessions(threads: Iterable[Thread]) -> list[Thread]:
    history: list[Thread] = []
    places: dict[object, int] = {}
    for thread in sorted(threads, key=attrgetter("started")):
        # A fork copies the threads that came before it, with their keys or at least with their times.
        moment = (thread.started, thread.messages[0][2]) if thread.started > 1 else thread.key
        at = places.get(thread.key, places.get(moment))
        if at is None and thread.leans and (at := _continued(thread, history)) is not None:
            thread = _as_continuation(thread, history[at])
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
    asked_again = thread.leans == "opener" and past.id not in thread.messages[0][2]
    if thread.ending == "answered" and (past.files or not (thread.worked or asked_again)):
        return thread._replace(ending=past.ending, detail=past.detail)  # Talk about work does not finish it.
    return thread


def _says_nothing(thread: Thread) -> bool:
    """A bare "continue" or "never mind" with nothing to refer to, and no work to show for it."""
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
        named = (at for at, past in enumerate(history) if any(thread.origin == id_ for id_, _, _ in past.messages))
        return next(named, None)
    near = range(max(len(history) - _REACH, 0), len(history))
    if thread.leans == "opener":
        # Either it names a thread's id, or it asks for the same thing again.
        ask = thread.messages[0][2]
        for at in reversed(near):
            past = history[at]
            if (
                past.unfinished
                and past.time <= thread.started
                and (past.id in ask or repeats(ask, past.messages[0][2]))
            ):
                return at
        return None
    earlier = [at for at in near if history[at].time <= thread.started and history[at].session != thread.session]
    earlier.sort(key=lambda at: history[at].time, reverse=True)
    if thread.leans == "chore":
        return next((at for at in earlier[:1] if history[at].files and history[at].ending != "committed"), None)
    if thread.leans == "summary":
        return next((at for at in earlier[:1] if history[at].messages[0][2][:40] in thread.messages[0][2]), None)
    unfinished = [at for at in earlier if history[at].unfinished]
    if thread.leans == "resume" or not thread.terms:
        return next((at for at in unfinished if history[at].ending != "park"), None)
    words = thread.terms.split()
    for at in unfinished:
        held = len(set(words).intersection(history[at].terms.split())) / len(words)
        if held >= (0.5 if thread.leans == "return" else 0.66) or history[at].id in thread.messages[0][2]:
            return at
    return None


def _joined(thread: Thread, part: Thread) -> Thread:
    """One thread under the first's ask, which stands as the later of the two does."""
    known = {message[0] for message in thread.messages}
    added = [at for at, message in enumerate(part.messages) if message[0] not in known]
    later = part if part.time >= thread.time else thread
    return later._replace(
        key=thread.key,
        messages=thread.messages + tuple(part.messages[at] for at in added),
        evidence=thread.evidence + tuple(part.evidence[at] for at in added if at < len(part.evidence)),
        session=thread.session,
        agent=thread.agent,
        started=thread.started,
        spoke=max(thread.spoke, part.spoke),
        files=tuple(dict.fromkeys(thread.files + part.files)),
        unsaved=later.unsaved if later.commits else tuple(dict.fromkeys(thread.unsaved + part.unsaved)),
        leans=thread.leans,
        terms=thread.terms,
        borrowed=thread.borrowed,
        doubts=tuple(doubt for doubt in later.doubts if doubt == "status"),
    )


def _marked(history: list[Thread], marks: list[Record]) -> list[Thread]:
    threads = dict(enumerate(history))
    places = {message[0]: at for at, thread in threads.items() for message in thread.messages}
    for number, mark in enumerate(reversed(marks), len(history)):
        if mark.kind == "keep" and mark.thread not in places:
            places[mark.thread] = number
            threads[number] = _kept(mark)
    by_hand = {mark.thread for mark in marks if mark.via != "model" and mark.kind != "keep"}
    previous = None
    for mark in marks:
        if (at := places.get(mark.thread)) is None or mark.kind == "keep":
            continue
        thread, judged = threads[at], mark.via == "model"
        if mark.via == "seen" and mark.kind != "resume" and not thread.unfinished:
            continue  # The proof that it stands in for is still here.
        if judged and not _takes_verdict(thread, mark, by_hand):
            continue
        if mark.kind == "merge":
            if (target := places.get(mark.into, at)) != at:
                threads[target] = _merged(threads[target], threads.pop(at), judged)
                places.update(dict.fromkeys((message[0] for message in thread.messages), target))
        elif mark.kind == "confirm":
            threads[at] = thread._replace(doubts=())
        elif (at, mark.time, mark.kind) == previous:
            continue  # The same mark, under another of the thread's ids.
        elif mark.time >= thread.spoke and not (mark.kind == "resume" and _closed_since(thread, mark)):
            threads[at], previous = _under(thread, mark), (at, mark.time, mark.kind)
    return list(threads.values())


def _closed_since(thread: Thread, mark: Record) -> bool:
    return not thread.unfinished and thread.time > mark.time


def _takes_verdict(thread: Thread, verdict: Record, by_hand: set[str]) -> bool:
    if verdict.into in by_hand or any(message[0] in by_hand for message in thread.messages):
        return False
    if verdict.kind == "merge":
        return "identity" in thread.doubts
    return verdict.time >= thread.time and (verdict.kind == "confirm" or "status" in thread.doubts)


def _merged(thread: Thread, part: Thread, judged: bool) -> Thread:
    """A merge never closes work: unless a person says so of the later part, the whole is open if either is."""
    whole = _joined(thread, part)
    for side in (part, thread):
        if side.unfinished and not whole.unfinished and (not judged or "status" not in side.doubts):
            return whole._replace(ending=side.ending, detail=side.detail)
    return whole


def _under(thread: Thread, mark: Record) -> Thread:
    ending = f"judged_{mark.kind}" if mark.via == "model" else mark.kind
    thread = thread._replace(
        ending=ending,
        detail="",
        claim=None,
        evidence=(*thread.evidence, note_of(ending, "")),
        doubts=tuple(doubt for doubt in thread.doubts if doubt == "identity" and mark.via == "model"),
    )
    if ending in ("park", "resume"):
        thread = thread._replace(time=max(thread.time, mark.time))
    if ending == "resume":
        thread = thread._replace(spoke=mark.time, origin=mark.session)
    return thread


def _kept(copy: Record) -> Thread:
    return Thread(
        key=copy.thread,
        messages=((copy.thread, copy.line, mask(copy.text)),),
        session=copy.session,
        agent=copy.agent,
        cwd=copy.cwd,
        branch=copy.branch,
        started=copy.time,
        spoke=copy.time,
        time=copy.time,
        ending="kept",
        evidence=(note_of("kept", ""),),
        files=copy.files,
        unsaved=copy.files,
        last_session=copy.session,
        last_agent=copy.agent,
    )


def _witnessed(history: list[Thread], facts: list[Record]) -> list[Thread]:
    commits = [fact for fact in facts if fact.kind == "commit"]
    checkouts = [fact for fact in facts if fact.kind == "uncommitted"]
    dirty = {file: checkout.branch for checkout in checkouts for file in checkout.files}
    holding = {file: commit for commit in commits for file in commit.files}  # The last commit wins.
    by_session = {commit.session: commit for commit in commits if commit.session}
    noted: set[str] = set()
    settled = []
    for thread in sorted(history, key=_TIME, reverse=True):
        if thread.claim and any(f"{thread.cwd}{sep}".startswith(checkout.cwd) for checkout in checkouts):
            thread = _claim_checked(thread, thread.claim, commits)
        if not dirty.keys().isdisjoint(thread.files):
            left = tuple(file for file in thread.files if file in dirty and not _saved(file, thread, holding.get(file)))
            # Of the finished threads that touched a file, only the last is told.
            if told := left if thread.unfinished else tuple(file for file in left if file not in noted):
                thread = thread._replace(uncommitted=told, branch=mask(dirty[told[0]]) or thread.branch)
            noted.update(left)
        if commits and not thread.uncommitted and (commit := _finishing(thread, holding, by_session)):
            thread = _committed(thread, commit)
        settled.append(thread)
    return settled


def _saved(file: str, thread: Thread, commit: Record | None) -> bool:
    """Whether the thread's edits to a file were committed, so that what is uncommitted there is someone else's."""
    if not commit or commit.via != "git":
        return False
    return commit.time > thread.time if file in thread.unsaved else commit.time >= int(thread.started)


def _finishing(thread: Thread, holding: dict[str, Record], by_session: dict[str, Record]) -> Record | None:
    if (not thread.unfinished and thread.ending != "delivered") or thread.ending.startswith("plan"):
        return None
    commits = [holding[file] for file in thread.unsaved if file in holding]
    if thread.ending == "resume" and thread.origin in by_session:
        commits.append(by_session[thread.origin])
    for commit in commits:
        # Git's times are whole seconds, so the thread's own last commit can look later than it was.
        same_second = commit.via == "git" and commit.time == int(thread.time) and commit.text not in thread.commits
        if commit.time > thread.time or (same_second and thread.ending != "resume"):
            return commit
    return None


def _claim_checked(thread: Thread, span: tuple[float, float], commits: list[Record]) -> Thread:
    for commit in commits:
        if commit.via == "git" and int(span[0]) <= commit.time <= span[1] and _could_hold(commit, thread):
            ended_there = thread.ending == "commit_failed" or (thread.ending == "working" and thread.time <= span[1])
            return _committed(thread, commit) if ended_there or not thread.unfinished else thread
    if thread.ending in ("answered", "delivered", "committed", "working"):
        evidence = (*thread.evidence, "git has no commit from that moment")
        return thread._replace(ending="commit_failed", detail="", evidence=evidence, doubts=())
    return thread


def _could_hold(commit: Record, thread: Thread) -> bool:
    """Another terminal may have committed in the same moment."""
    return not thread.files or not set(thread.files).isdisjoint(commit.files)


def _committed(thread: Thread, commit: Record) -> Thread:
    evidence = (*thread.evidence, f"a later commit holds its work: {commit.text}".rstrip(": "))
    doubts = tuple(doubt for doubt in thread.doubts if doubt != "status")
    return thread._replace(ending="committed", detail=commit.text, evidence=evidence, doubts=doubts)
