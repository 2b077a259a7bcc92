"""One session's turns, made into threads."""

from os.path import basename

from heedful.threads import endings
from heedful.threads.classify import Classifier, shipped
from heedful.threads.endings import Ending
from heedful.threads.facts import Session, Turn
from heedful.threads.features import BEHIND, Worded
from heedful.threads.masking import mask, mask_name
from heedful.threads.placing import Draft, place
from heedful.threads.records import Record
from heedful.threads.signals import says_still_wrong
from heedful.threads.text import TITLE_CHARS, end_of, one_line, title_of
from heedful.threads.thread import Thread, note_of, short_id
from heedful.threads.verdicts import Rulings, Verdict

_REPLY_CHARS = 300
_MOST_TERMS = 40


def weave(
    session: Session, rulings: Rulings, classifier: Classifier | None = None, *, turns: int | None = None
) -> tuple[list[Thread], list[Record]]:
    """The session's threads, and the facts that can bear on others. `turns` stops after so many."""
    worded = list(map(Worded, session.turns()[:turns]))
    if not worded:
        return [], list(session.facts)
    loom = _Loom(worded, classifier or shipped(), rulings)
    threads = loom.threads(session.title)
    facts = list(session.facts)
    for turn in (this.turn for this in worded):
        if verdict := rulings.on(turn):
            threads += [_put_off(turn, verdict)] if verdict.later else []
            done = Record("done", time=turn.latest.time, via="turn")
            facts += (done._replace(thread=id_) for id_ in verdict.closes)
            facts += (done._replace(kind="drop", thread=id_) for id_ in verdict.drops)
    return threads, facts


class _Loom:
    def __init__(self, turns: list[Worded], classifier: Classifier, rulings: Rulings) -> None:
        self.turns, self.classifier, self.rulings = turns, classifier, rulings
        self.drafts = place(turns, classifier, rulings)
        self.places = {this.turn: at for at, this in enumerate(turns)}
        self.owners = {this.turn.message.line: draft for draft in self.drafts for this in draft.turns}
        self.strays: dict[Draft, list[Turn]] = {}
        """The reports on each thread's jobs that came while the person was on another."""
        for this in turns:
            for report in this.turn.reports:
                if (owner := self._owner_of(report)) and owner is not self.owners.get(this.turn.message.line):
                    self.strays.setdefault(owner, []).append(report)

    def threads(self, title: str) -> list[Thread]:
        """An open thread that may be a follow-up stays under the ask before it, where both can be seen."""
        drafts = self.drafts
        threads = [self._thread(draft, title) for draft in drafts]
        while len(drafts) > 1 and threads[-1].unfinished and not threads[-2].unfinished and not drafts[-2].signal:
            last, before = drafts[-1], drafts[-2]
            if last.basis != "weak guess" or threads[-1].ending == "park" or threads[-2].ending == "drop":
                break
            before.turns += last.turns
            before.signals += drafts.pop().signals
            self.owners.update((this.turn.message.line, before) for this in last.turns)
            threads[-2:] = [self._thread(before, title)]
        return threads

    def _thread(self, draft: Draft, session_title: str) -> Thread:
        first, last = draft.turns[0].turn, draft.turns[-1].turn
        work = _Work(first)
        for this, signal in zip(draft.turns, draft.signals, strict=True):
            ending, spoke_last = self._after(work, this, signal, draft)
            work.add(this, signal, ending, spoke_last, self.rulings.on(this.turn))
        ending = Ending(draft.signal) if draft.signal else work.ending or Ending("unanswered")

        messages = [(this.turn.id, this.turn.message.line, this.turn.message.text) for this in draft.turns]
        ask, leans, origin = first.message, draft.leans, draft.origin
        if summary := first.summary if leans in ("resume", "chore") else None:
            messages[0], leans = (*messages[0][:2], summary.text), "summary"
        resumed = next((this.turn.resumed for this in draft.turns if this.turn.resumed), "")
        if resumed and (work.files or last.commit):
            leans, origin = "claim", resumed
        opens_session = draft is self.owners[min(self.owners)] if session_title else False
        return Thread(
            key=ask.key,
            messages=tuple(messages),
            title=work.title or _better_title(messages, session_title * opens_session, first),
            left=work.left,
            session=ask.session,
            agent=ask.agent,
            cwd=last.message.cwd,
            branch=mask_name(last.message.branch),
            started=ask.time,
            spoke=work.spoke,
            time=work.time,
            ending=ending.name,
            detail=_shown(ending.detail),
            basis=ending.basis,
            evidence=tuple(work.evidence),
            reply=end_of(mask(work.reply), _REPLY_CHARS),
            worked=any(this.turn.worked for this in draft.turns),
            files=tuple(work.files),
            unsaved=tuple(work.unsaved),
            commits=tuple(work.commits),
            claim=work.claim,
            leans=leans,
            origin=origin,
            terms=b" ".join(sorted(draft.terms)[:_MOST_TERMS]).decode(),
            borrowed=bool(summary),
            split=bool(draft.basis),
            last_session=ask.session,
            last_agent=ask.agent,
        )

    def _after(self, work: "_Work", this: Worded, signal: str, draft: Draft) -> tuple[Ending, list[Turn]]:
        """How the thread stands after one more message, and the turns that brought it there."""
        turn, before = this.turn, work.ending
        verdict, end = self.rulings.current(turn), turn.ends_with or turn
        reports = [report for report in end.reports if self._owner_of(report) in (None, draft)]
        if signal == "park" or (signal == "drop" and not turn.worked):
            return Ending(signal), [turn]
        if verdict:
            ending = endings.judged(end, verdict, before)
            only_talk = not (turn.worked or reports or signal == "done")
            # Talk does not finish edits that were cut off, whatever it tells a judge to say.
            if before and before.cut_off and work.unsaved and only_talk and ending.name == "answered":
                return before, [turn]
            return ending, [turn, *([] if ending.cut_off else reports)]
        if not turn.worked and (said := _said(signal, work)):  # Work after "done" shows that it was a cue to go on.
            return said, [turn]

        is_last = this is draft.turns[-1]
        # To type something mid-turn is not to move on from the jobs that are still running.
        moved_on = is_last and draft is not self.drafts[-1] and not (turn.ends_with and end.background)
        reports += self.strays.get(draft, []) if is_last else []
        at = self.places.get(end, self.places[turn])
        earlier = self.turns[max(at - BEHIND, 0) : at]
        worded = self.turns[at] if end in self.places else Worded(end)
        ending, counted = endings.guessed(worded, earlier, self.classifier, moved_on and not reports), [turn]
        for report in reports:
            if endings.yields_to(ending, counted[-1], report):
                later = endings.guessed(Worded(report), earlier, self.classifier, moved_on and report is reports[-1])
                ending = ending if ending.closed and later.name == "answered" else later
                counted.append(report)
        return _still_open(work, this, ending) or ending, counted

    def _owner_of(self, report: Turn) -> Draft | None:
        return self.owners.get(report.message.reply_to) if report.message.reply_to else None


class _Work:
    """What a thread's turns so far add up to."""

    def __init__(self, first: Turn) -> None:
        self.ending: Ending | None = None
        self.evidence: list[str] = []
        self.files: dict[str, None] = {}
        self.unsaved: dict[str, None] = {}
        self.commits: list[str] = []
        self.claim = first.claim
        self.spoke = self.time = first.message.time
        self.left = first.id
        self.reply = self.title = ""
        self.complaint = False
        """The person said that it is still wrong, and nothing but a commit has followed."""

    def add(self, this: Worded, signal: str, ending: Ending, turns: list[Turn], verdict: Verdict | None) -> None:
        asked = this.turn
        if self.ending and self.ending.closed and not signal and not self.complaint:
            self.left = asked.id
        if verdict:
            self.left, self.title = verdict.left or self.left, self.title or verdict.title
        if asked.worked or signal not in ("thanks", "yes") or ending is not self.ending:
            self.spoke = asked.message.time
        self.complaint = says_still_wrong(this.said) or (self.complaint and asked.commit is not None)
        for turn in turns:
            self.files.update(edited := dict.fromkeys(map(mask_name, turn.edited)))
            self.unsaved = self.after_commit(turn) if turn.commit else self.unsaved | edited
            self.commits += turn.hashes
            self.claim, self.time, self.complaint = turn.claim, turn.time, self.complaint and not edited
            if ending is not self.ending:
                self.reply = turn.reply or ("" if self.ending and self.ending.closed else self.reply)
        self.ending = ending
        self.evidence.append(note_of(ending.name, _shown(ending.detail)))

    def after_commit(self, turn: Turn) -> dict[str, None]:
        """The earlier edits that a turn's commit left out. One that names no files holds them all."""
        held = set(map(mask_name, turn.commit.files)) if turn.commit else set()
        return {file: None for file in self.unsaved if file not in held} if held else {}


def _said(signal: str, work: _Work) -> Ending | None:
    before = work.ending
    if signal == "done":
        return Ending("done")
    if signal == "defer":
        return before if before and before.closed else Ending("park")
    acknowledges = signal == "thanks" or (signal == "yes" and before and before.closed and "?" not in work.reply[-300:])
    return before if acknowledges else None


def _still_open(work: _Work, this: Worded, ending: Ending) -> Ending | None:
    """The ending that holds if a turn, though it ended well, was beside the work."""
    turn, before = this.turn, work.ending
    if not before or not ending.closed:
        return None
    if turn.edited:
        return before if before.cut_off and work.unsaved and work.after_commit(turn) == work.unsaved else None
    if turn.commit:
        held = set(map(mask_name, turn.commit.files))
        left_out = bool(work.after_commit(turn)) or bool(held and work.files and held.isdisjoint(work.files))
        if not before.closed and (left_out or (before.cut_off and bool(held) and not work.files)):
            return before
        if says_still_wrong(this.said) or (work.complaint and (left_out or not work.unsaved)):
            return Ending("partial", "reported as still wrong, and nothing was changed since", "guess")
        return None
    aside = not turn.worked and (before.name.startswith("plan") or (b"?" in this.said and bool(work.unsaved)))
    return before if before.cut_off and aside else None


def _put_off(turn: Turn, verdict: Verdict) -> Thread:
    """A thread for something that the person mentioned and left for later."""
    ask, key = turn.message, f"{turn.message.key}:later"
    return Thread(
        key=key,
        messages=((short_id(key), ask.line, verdict.later),),
        title=verdict.later_title,
        session=ask.session,
        agent=ask.agent,
        cwd=ask.cwd,
        branch=mask_name(ask.branch),
        started=ask.time - 1e-3,
        spoke=ask.time - 1e-3,
        time=ask.time,
        ending="park",
        basis="verdict",
        evidence=("put off in passing",),
        last_session=ask.session,
        last_agent=ask.agent,
    )


def _better_title(messages: list[tuple[str, int, str]], session_title: str, first: Turn) -> str:
    """A title for an ask that makes a poor one: a bare command, a link, or more than fits."""
    ask = messages[0][2]
    bare = len(ask) < 200 and ask.startswith(("/", "[Image", "http", "$")) and len(ask.replace(" #", "").split()) == 1
    if session_title and (bare or len(title_of(ask)) == TITLE_CHARS):
        return one_line(session_title, TITLE_CHARS)
    if not bare:
        return ""
    files = (basename(mask_name(file)) for file in (*first.edited, *first.read))  # noqa: PTH119
    subjects = (*(text for _, _, text in messages[1:] if len(text) > 20), *files, mask(first.reply))
    return one_line(f"{ask}: {title_of(subjects[0])}".rstrip(": "), TITLE_CHARS)


def _shown(detail: str) -> str:
    return one_line(mask(detail), 100) if detail else ""
