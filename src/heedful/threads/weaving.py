"""One session's turns, sorted into threads."""

from collections.abc import Iterable

from heedful.threads import cues
from heedful.threads.boundaries import DOUBTFUL_BELOW, novelty
from heedful.threads.endings import Ending, closing_question, ending_of
from heedful.threads.records import MARKS, Record
from heedful.threads.text import mask, one_line
from heedful.threads.thread import CLOSED, Thread, note_of, short_id
from heedful.threads.turns import Turn
from heedful.threads.wording import Wording, share

_REACH = 12
"""How many threads back a message can return to."""
_MID_TURN = ("tool", "edit", "progress", "commit", "commit_failed")
_STICKY = ("interrupt", "error", "plan", "plan_cancelled", "commit_failed", "working", "checklist")


class Session:
    """Takes one session's records in order, and gives its threads at any point."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._turns: list[Turn] = []
        self._summary: Record | None = None
        self._messages = 0
        self._facts: list[Record] = []
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        turns = self._turns
        if record.kind == "message":
            if record.text.strip():
                self._messages += 1
                key = record.key or f"{record.session}:{record.line or -self._messages}"
                jobs = "earlier" if turns and turns[-1].background else ""
                turns.append(Turn(record._replace(key=key, text=mask(record.text.strip())), self._summary, jobs))
                self._summary = None
        elif record.kind == "summary":
            if not turns:
                self._summary = record._replace(text=mask(record.text), key=record.key or f"{record.session}:summary")
        elif record.kind in MARKS:
            if record.thread or turns:
                self._facts.append(record._replace(thread=record.thread or short_id(turns[-1].message.key)))
        else:
            if self._summary:  # The agent carried on by itself after a compaction.
                turns.append(Turn(self._summary._replace(text="continue"), self._summary))
                self._summary = None
            if turns:
                answered = (turn for turn in reversed(turns) if turn.message.line == record.reply_to)
                (next(answered, turns[-1]) if record.reply_to else turns[-1]).add(record)
            if record.kind == "commit":
                held = record.files or (turns[-1].edited if turns else ())
                self._facts.append(record._replace(files=tuple(map(mask, held)), text=mask(record.text)))

    def facts(self) -> list[Record]:
        """The commits and marks, which can bear on other sessions' threads."""
        return list(self._facts)

    def threads(self) -> list[Thread]:
        drafts: list[_Draft] = []  # The one last spoken in comes last.
        for turn in self._turns:
            _place(turn, Wording(turn.message.text), drafts, turn is self._turns[-1])
        # What was asked mid-turn and what was under way then end together.
        shared: dict[Turn, Turn] = {}
        for turn, following in zip(reversed(self._turns[:-1]), reversed(self._turns), strict=False):
            if following.message.via == "queued" and turn.last in (*_MID_TURN, "message"):
                shared[turn] = shared.get(following, following)
        return [draft.finish(shared, moved_on=draft is not drafts[-1]) for draft in drafts]


class _Draft:
    __slots__ = ("doubtful", "leans", "roles", "signal", "task", "terms", "turns", "wants")

    def __init__(self, said: Wording, leans: str = "", doubtful: bool = False) -> None:
        self.turns: list[Turn] = []
        self.roles: list[str] = []
        self.terms = " ".join(said.terms[:24])
        self.task = said.task
        self.leans = leans
        self.doubtful = doubtful
        self.wants = ""
        self.signal = ""

    def add(self, turn: Turn, said: Wording) -> None:
        self.turns.append(turn)
        leaves = said.chore and cues.LEAVES.occur(said.words)
        self.roles.append(said.signal or ("leaves" if leaves else "question" if said.question else ""))
        self.signal = ""
        if not said.signal and not said.chore:
            self.wants = said.wants or self.wants

    def finish(self, shared: dict[Turn, Turn], *, moved_on: bool) -> Thread:
        first, last = self.turns[0], self.turns[-1]
        ending, evidence = Ending("unanswered"), []
        for turn, role in zip(self.turns, self.roles, strict=True):
            ending = self._after(ending, shared.get(turn, turn), role, moved_on and turn is last)
            evidence.append(note_of(ending.name, one_line(mask(ending.detail), 100)))
        if self.signal:
            ending = Ending(self.signal)

        messages = [(short_id(t.message.key), t.message.line, t.message.text) for t in self.turns]
        summary = first.summary if self.leans in ("resume", "chore") else None
        if summary:
            messages[0] = (*messages[0][:2], summary.text)
        ask, latest = first.message, last.message
        return Thread(
            key=ask.key,
            messages=tuple(messages),
            session=ask.session,
            agent=ask.agent,
            cwd=latest.cwd,
            branch=mask(latest.branch),
            started=ask.time,
            spoke=latest.time,
            time=last.time,
            ending=ending.name,
            detail=one_line(mask(ending.detail), 100),
            evidence=tuple(evidence),
            reply=" ".join(mask(last.reply)[-300:].split()),
            files=tuple(map(mask, dict.fromkeys(file for turn in self.turns for file in turn.edited))),
            commits=tuple(sha for turn in self.turns for sha in turn.hashes),
            claim=last.claim,
            leans="summary" if summary else self.leans,
            origin=ask.into,
            terms=self.terms,
            borrowed=bool(summary),
            doubts=("identity",) * self.doubtful + ("status",) * ending.doubtful,
            last_session=ask.session,
            last_agent=ask.agent,
        )

    def _after(self, before: Ending, turn: Turn, role: str, moved_on: bool) -> Ending:
        """How the thread stands after one more turn."""
        if role == "park" or (role in ("done", "drop") and not turn.worked):
            return Ending(role)  # Work after "done" or "drop it" shows that it meant something else.
        if not turn.worked and (
            role == "thanks" or (role == "yes" and before.name in CLOSED and not self._offer(turn))
        ):
            return before
        if (
            turn is not self.turns[-1]
            and turn.last == "reply"
            and before.name not in _STICKY
            and not turn.commit_failed
        ):
            moved_on = True  # The person answered whatever it asked.
        ending = ending_of(turn, wants=self.wants, moved_on=moved_on)
        # An answer to a side question, or a change of branch, does not finish work that was cut off.
        aside = role == "leaves" or (role == "question" and not turn.worked) or before.name.startswith("plan")
        was_begun = before.name != "interrupt" or self.task or any(past.edited for past in self.turns)
        if ending.name == "answered" and aside and before.name in _STICKY and was_begun:
            return before._replace(doubtful=True)
        return ending

    def _offer(self, turn: Turn) -> bool:
        at = self.turns.index(turn) if turn in self.turns else 0
        return bool(closing_question(self.turns[at - 1].reply))


def _place(turn: Turn, said: Wording, drafts: list[_Draft], is_last: bool) -> None:
    """Add a turn to the thread that it belongs to, which becomes the last."""
    draft = _known_owner(turn, said, drafts)
    if draft and said.named in ("done", "park", "drop"):
        said.signal = said.named
    if not draft and not drafts:
        if said.signal == "thanks" and not turn.worked:
            return
        draft = _Draft(said, _leaning(turn, said))
    elif not draft:
        current = drafts[-1]
        score = 9.0 if turn.message.via == "handoff" else novelty(turn, said, current.turns, is_last)
        if current.leans in ("resume", "chore") and len(said.terms) > 3 and not current.turns[0].worked:
            score = max(score, DOUBTFUL_BELOW)
        if said.lead in ("park", "drop") and said.task:
            score = max(score, DOUBTFUL_BELOW)
        if score <= 0:
            draft = current
        else:
            if said.lead:
                current.signal = said.lead
            leans = "handoff" if turn.message.via == "handoff" else _leaning(turn, said) if said.named else ""
            draft = _restated(said, drafts) or _Draft(said, leans, score < DOUBTFUL_BELOW)
    if draft in drafts[-_REACH:]:
        drafts.remove(draft) if draft is not drafts[-1] else drafts.pop()
    drafts.append(draft)
    draft.add(turn, said)


def _known_owner(turn: Turn, said: Wording, drafts: list[_Draft]) -> _Draft | None:
    """The thread that a message belongs to beyond doubt."""
    if not drafts:
        return None
    message, current, near = turn.message, drafts[-1], drafts[: -_REACH - 1 : -1]
    if message.reply_to:
        for draft in near:
            if any(past.message.line == message.reply_to for past in draft.turns):
                return draft
    if message.via == "handoff":
        return current if current.turns[-1].plan else None
    if said.named and said.terms:
        best = max(near, key=lambda draft: share(said.terms, draft.terms))
        if share(said.terms, best.terms) >= (0.5 if said.named == "resume" else 0.66):
            return best
    if said.signal or said.chore or message.via == "feedback" or (said.named and not said.terms):
        return current
    before = current.turns[-1]
    if before.last != "reply" and _resent(before.message.text, message.text):
        return current
    return None


def _resent(first: str, second: str) -> bool:
    return second.startswith(first) and (len(first) == len(second) or not second[len(first)].isdigit())


def _restated(said: Wording, drafts: list[_Draft]) -> _Draft | None:
    """An earlier thread that was cut off, and is now asked for again in much the same words."""
    for draft in drafts[-2 : -_REACH - 1 : -1]:
        if draft.turns[-1].last != "reply" and len(said.terms) > 1 and set(said.terms) == set(draft.terms.split()):
            return draft
    return None


def _leaning(turn: Turn, said: Wording) -> str:
    if turn.message.via == "handoff":
        return "handoff"
    if said.signal in ("yes", "resume", "thanks") or (said.named == "resume" and not said.terms):
        return "resume"
    if said.named == "resume":
        return "return"
    return said.signal or said.named or ("chore" if said.chore else "opener")
