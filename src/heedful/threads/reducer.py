"""Records in, state out.

    records -> facts -> features -> classify -> each session's threads -> one linked history -> State

Up to the linking, each step sees one session at a time, so a caller that reads logs can cache them and enter there.
"""

from collections.abc import Container, Iterable
from os.path import basename

from heedful.threads.facts import Session
from heedful.threads.linking import link, marked_asks, marked_splits
from heedful.threads.masking import mask
from heedful.threads.records import KINDS, MARKS, Objective, Record
from heedful.threads.state import State, Status, Strand
from heedful.threads.text import counted, title_of
from heedful.threads.thread import CLOSED, UNDER_WAY, Thread, note_of

CAP = 6
"""How many threads of each status a state lists by default."""
_TICK_S = 1e-6
_STATUSES = {
    **dict.fromkeys(CLOSED - {"drop"}, Status.COMPLETED),
    "drop": Status.DROPPED,
    "park": Status.PARKED,
    "plan_cancelled": Status.PAUSED,
    "kept": Status.PAUSED,
    "resume": Status.ACTIVE,
}


def reduce(records: Iterable[Record], objectives: Iterable[Objective] | None = None, *, cap: int | None = CAP) -> State:
    """What is open after these records, oldest first. `cap=None` lists every thread."""
    return Reducer().feed(records).state(objectives, cap=cap)


class Reducer:
    """The same as `reduce`, for records that are fed in a few at a time."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._facts: list[Record] = []
        self._stated = self._time = 0.0

    def feed(self, records: Iterable[Record]) -> "Reducer":
        for record in records:
            if record.kind not in KINDS:
                raise ValueError(f"{record.kind!r} is no kind of record; use one of {', '.join(sorted(KINDS))}")
            # Equal and missing times keep the order that they came in.
            self._time = self._time + _TICK_S if record.time in (0, self._stated) else record.time
            self._stated = record.time
            record = record._replace(time=self._time)
            if (record.thread and record.via != "seen") or record.via == "git" or record.kind == "uncommitted":
                self._facts.append(record)
            else:
                if record.session not in self._sessions:
                    self._sessions[record.session] = Session()
                self._sessions[record.session].add(record)
        return self

    def state(self, objectives: Iterable[Objective] | None = None, *, cap: int | None = CAP) -> State:
        # A run that finds its sessions cached never loads the classifier.
        from heedful.threads.verdicts import Rulings
        from heedful.threads.weaving import weave

        marks = [fact for fact in self._facts if fact.kind in MARKS]
        rulings = Rulings(asks=marked_asks(marks), splits=marked_splits(marks))
        woven = [weave(session, rulings) for session in self._sessions.values()]
        threads = [thread for threads, _ in woven for thread in threads]
        facts = [*self._facts, *(fact for _, facts in woven for fact in facts)]
        return project(link(threads, facts), objectives or (), cap=cap)


def project(
    history: list[Thread],
    objectives: Iterable[Objective],
    *,
    cap: int | None = CAP,
    running: Container[str] = (),
    scripted: Container[str] = (),
    current_session: str = "",
    only: Container[str] | None = None,
) -> State:
    """The state of a linked history.

    `running` holds the sessions that are at work in other terminals. `scripted` holds those that a program may have
    started, whose threads have caps of their own. With `only`, the state has just the threads with those ids.
    """
    own = (thread for thread in history if thread.last_session == current_session)
    latest = next(own, None) if current_session else None
    latest = latest or next((thread for thread in history if thread.last_session not in running), None)
    strands, seen, current_id = [], set(), ""
    listed = {(status, by_program): 0 for status in Status for by_program in (False, True)}
    elided = elided_unfinished = 0
    for thread in history:
        status = _STATUSES.get(thread.ending)
        at_work = False
        if thread.last_session in running and thread.last_session not in seen:
            seen.add(thread.last_session)
            at_work = thread.ending in UNDER_WAY
        if status is None:
            status = Status.ACTIVE if at_work or thread is latest else Status.PAUSED
        if thread is latest and status is Status.ACTIVE:
            current_id = thread.id
        if only is not None and thread.id not in only:
            continue
        kind = status, thread.session in scripted
        if cap is None or listed[kind] < cap or thread is latest:
            listed[kind] += 1
            strands.append(_strand(thread, status, at_work, thread is latest and bool(current_session)))
        else:
            elided += 1
            elided_unfinished += thread.unfinished
    decisions = [mask(objective.title) for objective in objectives if objective.status == "active"]
    return State(tuple(strands), decisions, current_id, elided, elided_unfinished)


def _strand(thread: Thread, status: Status, running: bool, ours: bool) -> Strand:
    ids, lines, texts = zip(*thread.messages, strict=True)
    notes = [note_of(thread.ending, thread.detail)]
    if running:
        notes = ["running in another terminal"]
    elif ours and thread.ending == "working" and thread.last_session:
        notes = ["under way in this session"]
    elif thread.basis == "verdict" and thread.ending not in ("answered", "delivered"):
        notes[0] += ", in a model's judgment" * (not thread.detail)
    if thread.borrowed:
        notes.append("from the agent's summary, not the person's words")
    if left := thread.uncommitted:
        files = basename(left[0]) if len(left) == 1 else counted(len(left), "file")  # noqa: PTH119
        notes.append(f"{files} uncommitted" + (f" on {thread.branch}" if thread.branch else ""))
    _, left_line, request = next((m for m in thread.messages if m[0] == thread.left), thread.messages[0])
    return Strand(
        title=thread.title or title_of(texts[0]),
        full=texts[0],
        note="; ".join(notes),
        session=thread.session,
        id=ids[0],
        status=status,
        agent=thread.agent,
        line=lines[0],
        lines=lines,
        followups=texts[1:],
        evidence=thread.evidence,
        reply=thread.reply,
        time=int(thread.time),
        cwd=thread.cwd,
        branch=thread.branch,
        files=thread.files,
        uncommitted=thread.uncommitted,
        last_session=thread.last_session,
        last_agent=thread.last_agent,
        running=running,
        doubts=("identity",) * thread.split + ("status",) * (thread.basis == "guess"),
        aliases=ids[1:],
        left=request if thread.unfinished else "",
        left_line=left_line if thread.unfinished else 0,
        basis=thread.basis,
        pull_requests=thread.pull_requests,
    )
