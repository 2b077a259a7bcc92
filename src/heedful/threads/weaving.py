"""One session's turns, sorted into threads."""

from collections.abc import Iterable

from heedful.threads import cues
from heedful.threads.boundaries import DOUBTFUL_BELOW, novelty
from heedful.threads.endings import Ending, closing_question, ending_of
from heedful.threads.masking import mask, mask_name
from heedful.threads.records import MARKS, Record
from heedful.threads.text import one_line, repeats
from heedful.threads.thread import CLOSED, Thread, note_of, short_id
from heedful.threads.turns import Turn
from heedful.threads.wording import Wording, share

_REACH = 12
"""How many threads back a message can return to."""
_MID_TURN = ("tool", "edit", "progress", "commit", "commit_failed")
_STICKY = ("interrupt", "error", "plan", "plan_cancelled", "commit_failed", "working", "checklist", "park")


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
            if turns and record.kind == "resume" and record.via == "seen":
                turns[-1].resumed = record.thread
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
                self._facts.append(record._replace(files=tuple(map(mask_name, held)), text=mask(record.text)))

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
        return [draft.finish(shared, self._turns[-1]) for draft in drafts]


class _Draft:
    """A thread while its turns are being gathered."""

    __slots__ = ("changed", "doubtful", "leans", "roles", "signal", "task", "terms", "turns", "wants")

    def __init__(self, said: Wording, leans: str = "", doubtful: bool = False) -> None:
        self.turns: list[Turn] = []
        self.roles: list[str] = []
        self.terms = " ".join(said.terms[:24])
        self.task = said.task
        self.leans = leans
        self.doubtful = doubtful
        self.changed = False
        self.wants = ""
        self.signal = ""
        """What the next thread's ask said of this one in passing."""

    def add(self, turn: Turn, said: Wording) -> None:
        role = said.signal or ("leaves" if said.chore and cues.LEAVES.occur(said.words) else "question" * said.question)
        before = self.turns[-1] if self.turns else None
        if role == "yes" and before and before.last == "reply" and not closing_question(before.reply):
            role = "thanks"  # Nothing was offered, so it only acknowledges.
        self.turns.append(turn)
        self.roles.append(role)
        self.changed = self.changed or bool(turn.edited or turn.commit)
        self.signal = ""
        if not said.signal and not said.chore:
            self.wants = said.wants or self.wants

    def finish(self, shared: dict[Turn, Turn], final: Turn) -> Thread:
        """`final` is the session's last turn. If it is another thread's, the person moved on from this one."""
        first, last = self.turns[0], self.turns[-1]
        ending, evidence, spoke = Ending("unanswered"), [], first.message.time
        files: dict[str, None] = {}
        unsaved: dict[str, None] = {}
        for turn, role in zip(self.turns, self.roles, strict=True):
            begun = self.task or bool(files)
            ends_with = shared.get(turn, turn)
            # To type something mid-turn is not to move on from the jobs that are still running.
            waits = ends_with is final and bool(turn.background and final.background)
            ending = self._after(ending, ends_with, role, begun, final is not last and turn is last and not waits)
            evidence.append(note_of(ending.name, _shown(ending.detail)))
            files.update(edited := dict.fromkeys(map(mask_name, turn.edited)))
            unsaved = {} if turn.commit else unsaved | edited
            spoke = spoke if role == "thanks" and not turn.worked else turn.message.time
        if self.signal:
            ending = Ending(self.signal)

        messages = [(short_id(turn.message.key), turn.message.line, turn.message.text) for turn in self.turns]
        ask, leans, origin = first.message, self.leans, first.message.into
        if summary := first.summary if leans in ("resume", "chore") else None:
            messages[0], leans = (*messages[0][:2], summary.text), "summary"
        resumed = next((turn.resumed for turn in self.turns if turn.resumed), "")
        if resumed and (files or last.commit):
            leans, origin = "claim", resumed
        return Thread(
            key=ask.key,
            messages=tuple(messages),
            session=ask.session,
            agent=ask.agent,
            cwd=last.message.cwd,
            branch=mask_name(last.message.branch),
            started=ask.time,
            spoke=spoke,
            time=last.time,
            ending=ending.name,
            detail=_shown(ending.detail),
            evidence=tuple(evidence),
            reply=" ".join(mask(last.reply)[-300:].split()),
            worked=any(turn.worked for turn in self.turns),
            files=tuple(files),
            unsaved=tuple(unsaved),
            commits=tuple(sha for turn in self.turns for sha in turn.hashes),
            claim=last.claim,
            leans=leans,
            origin=origin,
            terms=self.terms,
            borrowed=bool(summary),
            doubts=("identity",) * self.doubtful + ("status",) * ending.doubtful,
            last_session=ask.session,
            last_agent=ask.agent,
        )

    def _after(self, before: Ending, turn: Turn, role: str, begun: bool, moved_on: bool) -> Ending:
        """How the thread stands after one more turn."""
        if role == "park":
            return Ending("park")
        if not turn.worked:  # Work after "done" or "skip it" shows that it was a cue to carry on.
            if role in ("done", "drop"):
                return Ending(role)
            if role == "defer" and before.name not in CLOSED:
                return Ending("park")
            if role in ("thanks", "defer"):
                return before
        ending = ending_of(turn, wants=self.wants, moved_on=moved_on)
        # An answer to a side question, or a change of branch, does not finish work that was cut off.
        aside = role == "leaves" or (role == "question" and not turn.worked)
        undone = before.name in _STICKY and aside and (begun or before.name != "interrupt")
        if ending.name == "answered" and (undone or (before.name.startswith("plan") and not turn.worked)):
            return before._replace(doubtful=True)
        return ending


def _shown(detail: str) -> str:
    return one_line(mask(detail), 100) if detail else ""


def _place(turn: Turn, said: Wording, drafts: list[_Draft], is_last: bool) -> None:
    """Add a turn to the thread that it belongs to, which becomes the last."""
    if draft := _known_owner(turn, said, drafts):
        if said.named in ("done", "park", "drop"):
            said.signal = said.named
    elif drafts:
        draft = _likely_owner(turn, said, drafts, is_last)
    elif said.signal == "thanks" and not turn.worked:
        return  # A greeting is no ask.
    else:
        draft = _Draft(said, _leaning(turn, said))
    drafts[-_REACH:] = [*(other for other in drafts[-_REACH:] if other is not draft), draft]
    draft.add(turn, said)


def _likely_owner(turn: Turn, said: Wording, drafts: list[_Draft], is_last: bool) -> _Draft:
    current = drafts[-1]
    score = novelty(turn, said, current.turns, is_last)
    handed_over = turn.message.via == "handoff"
    # A "continue" that led nowhere, or a summary whose work is over, must not become the ask of what follows.
    spent = not current.turns[0].worked or (current.turns[0].summary and current.turns[-1].last == "reply")
    after_nothing = current.leans in ("resume", "chore") and len(said.terms) > 1 and spent
    if (
        handed_over
        or after_nothing
        or (said.lead in ("park", "drop") and said.task and not share(said.terms, current.terms))
    ):
        score = max(score, DOUBTFUL_BELOW)
    if score <= 0:
        return current
    current.signal = said.lead or current.signal
    leans = _leaning(turn, said) if handed_over or said.named else ""
    return _restated(turn.message.text, drafts) or _Draft(said, leans, score < DOUBTFUL_BELOW)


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
    if said.chore and not cues.LEAVES.occur(said.words):  # "commit this" means the edits, whatever was said since.
        return next((draft for draft in near if draft.changed), current)
    if said.signal or said.chore or message.via == "feedback" or (said.named and not said.terms):
        return current
    before = current.turns[-1]
    if before.last != "reply" and repeats(message.text, before.message.text):
        return current
    return None


def _restated(text: str, drafts: list[_Draft]) -> _Draft | None:
    """An earlier thread that was cut off, and is now asked for again."""
    cut_off = (draft for draft in drafts[: -_REACH - 1 : -1] if draft.turns[-1].last != "reply")
    return next((draft for draft in cut_off if repeats(text, draft.turns[0].message.text)), None)


def _leaning(turn: Turn, said: Wording) -> str:
    if turn.message.via == "handoff":
        return "handoff"
    if said.signal in ("yes", "resume", "thanks") or (said.named == "resume" and not said.terms):
        return "resume"
    if said.named == "resume":
        return "return"
    return said.signal.replace("defer", "park") or said.named or ("chore" if said.chore else "opener")
