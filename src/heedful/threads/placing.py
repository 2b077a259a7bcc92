"""Which of a session's threads each message belongs to."""

from collections.abc import Sequence

from heedful.threads import signals
from heedful.threads.classify import Classifier
from heedful.threads.endings import guessed
from heedful.threads.features import AHEAD, BEHIND, Worded, beginning_measures, is_terse, message_phrases
from heedful.threads.text import repeats
from heedful.threads.verdicts import Rulings
from heedful.threads.words import stems_of, words_of

_REACH = 12
"""How many threads back a message can return to."""
_CLOSING = ("done", "park", "drop")


class Draft:
    """A thread while its turns are being gathered."""

    __slots__ = ("basis", "leans", "origin", "signal", "signals", "terms", "turns")

    def __init__(self, terms: set[bytes], leans: str = "", origin: str = "", basis: str = "") -> None:
        self.turns: list[Worded] = []
        self.signals: list[str] = []
        """What each message amounts to, if it has no content of its own."""
        self.terms = terms
        self.leans = leans
        self.origin = origin
        self.basis = basis
        """That it is a thread of its own may be a `guess`, or a `weak guess`."""
        self.signal = ""
        """What the next thread's ask said of this one in passing."""


def place(turns: Sequence[Worded], classifier: Classifier, rulings: Rulings) -> list[Draft]:
    """The session's threads. The one that was last spoken in comes last."""
    placer = _Placer(classifier, rulings)
    for at, turn in enumerate(turns):
        placer.add(turn, turns[max(at - BEHIND, 0) : at], turns[at + 1 : at + 1 + AHEAD])
    return placer.drafts


class _Placer:
    def __init__(self, classifier: Classifier, rulings: Rulings) -> None:
        self.classifier = classifier
        self.rulings = rulings
        self.drafts: list[Draft] = []
        self.owners: dict[str | int, Draft] = {}
        """By the ids and the lines of their messages, and by the thread of another session that one carries on."""

    def add(self, this: Worded, recent: Sequence[Worded], following: Sequence[Worded]) -> None:
        turn, drafts = this.turn, self.drafts
        said, verdict = signals.read(turn.message.text), self.rulings.on(turn)
        if turn.id in self.rulings.asks or (verdict and verdict.thread == turn.id):
            draft = self._begin(this, said)
        elif verdict and verdict.thread:
            draft = self.owners.get(verdict.thread) or Draft(set(), "claim", verdict.thread)
            self.owners[verdict.thread] = draft
        elif (verdict and not (said.whole or said.named or turn.edited)) or self._is_stray(this, said):
            return
        elif not drafts:
            draft = self._begin(this, said)
        else:
            draft = self._known_owner(this, said) or self._likely_owner(this, said, recent, following)
        if draft.turns:
            del drafts[next(at for at in reversed(range(len(drafts))) if drafts[at] is draft)]
        drafts.append(draft)
        named_it = said.named in _CLOSING and bool(draft.turns) and self._named(said, [draft]) is draft
        draft.turns.append(this)
        draft.signals.append(said.named if named_it else said.whole)
        draft.signal = ""
        self.owners[turn.id] = self.owners[turn.message.line] = draft

    def _is_stray(self, this: Worded, said: signals.Said) -> bool:
        """A greeting, a command that was meant for a shell, or a slip of the fingers."""
        turn, text = this.turn, this.turn.message.text
        if turn.edited or turn.commit or turn.message.via in ("slash", "feedback"):
            return False
        if turn.worked or said.whole:
            return signals.is_stray_command(text) or (said.whole == "thanks" and not turn.worked and not self.drafts)
        is_typo = (
            len(text) < 9
            and text.isascii()
            and text.isalpha()
            and self.classifier.rarity(text[:5].lower().encode()) == 1
        )
        answers = bool(self.drafts) and b"?" in self.drafts[-1].turns[-1].closing
        return signals.is_stray_command(text) or (is_typo and not answers)

    def _begin(self, this: Worded, said: signals.Said, basis: str = "") -> Draft:
        turn = this.turn
        if turn.message.via == "handoff":
            leans = "handoff"
        elif said.named:
            leans = "return" if said.named == "resume" else said.named
        elif self.drafts:
            leans = ""
        elif said.whole:
            leans = {"yes": "resume", "thanks": "resume", "defer": "park"}.get(said.whole, said.whole)
        else:
            leans = "chore" if _is_chore(this) else "opener"
        stems = stems_of(words_of(said.subject)) if said.named else set() if said.whole else this.stems
        return Draft(self.classifier.rare(stems), leans, turn.message.into, basis)

    def _known_owner(self, this: Worded, said: signals.Said) -> Draft | None:
        """The thread that a message belongs to beyond doubt."""
        message, current, near = this.turn.message, self.drafts[-1], self.drafts[: -_REACH - 1 : -1]
        before = current.turns[-1].turn
        if message.reply_to in self.owners and message.reply_to:
            return self.owners[message.reply_to]
        if before.overtaken:
            return self._begin(this, said)
        if message.via == "handoff":
            return current if before.plan else self._begin(this, said)
        if said.named and (named := self._named(said, near)):
            return named
        if _is_chore(this):  # "commit this" means the edits, whatever was said since.
            return next((draft for draft in near if any(past.turn.edited for past in draft.turns[-_REACH:])), current)
        if said.whole or message.via == "feedback" or (before.cut_off and repeats(message.text, before.message.text)):
            return current
        return None

    def _named(self, said: signals.Said, near: list[Draft]) -> Draft | None:
        terms = self.classifier.rare(stems_of(words_of(said.subject)))
        best = max(near, key=lambda draft: len(terms & draft.terms))
        return (
            best
            if terms and len(terms & best.terms) / len(terms) >= (0.5 if said.named == "resume" else 0.66)
            else None
        )

    def _likely_owner(
        self, this: Worded, said: signals.Said, recent: Sequence[Worded], following: Sequence[Worded]
    ) -> Draft:
        current, classifier = self.drafts[-1], self.classifier
        first, before = current.turns[0].turn, current.turns[-1].turn
        terms = classifier.rare(this.stems)
        # A "continue" that led nowhere, or a summary whose work is over, must not become the ask of what follows.
        spent = not first.worked or (first.summary and before.last == "reply")
        after_nothing = current.leans in ("resume", "chore") and len(terms) > 1 and spent
        turns_away = said.lead in ("park", "drop") and len(this.said) > 5 and terms.isdisjoint(current.terms)
        if said.lead in ("park", "drop") and not turns_away:  # It only changes the approach.
            return current
        if not (basis := "guess" if after_nothing or turns_away else self._guess(this, recent, following)):
            return current
        current.signal = said.lead or current.signal
        for draft in self.drafts[: -_REACH - 1 : -1]:  # It may ask again for something that was cut off.
            if draft.turns[-1].turn.cut_off and repeats(this.turn.message.text, draft.turns[0].turn.message.text):
                return draft
        return self._begin(this, said, basis)

    def _guess(self, this: Worded, recent: Sequence[Worded], following: Sequence[Worded]) -> str:
        """How strong a guess it is that a message begins a thread. It is nothing if it does not."""
        classifier, bars, before = self.classifier, self.classifier.bars, recent[-1]
        phrases, measures = message_phrases(this), beginning_measures(this, recent, following, classifier.rarity)
        terse = is_terse(measures)
        odds = (classifier.terse if terse else classifier.begins).odds(phrases, measures)
        if odds > bars["terse" if terse else "begins, sure"]:
            return "guess"
        # A wrong join would let this turn's commit finish work that it has nothing to do with.
        commits_apart = this.turn.commit and this.turn.edited and measures["unrelated"] and not measures["same_files"]
        if odds <= bars["begins, and commits" if commits_apart else "begins"]:
            return ""
        if guessed(before, recent[:-1], classifier, moved_on=True).closed:
            return "weak guess" * (odds > bars["begins"])
        # A wrong split leaves the earlier part open for ever.
        return "guess" * bool(commits_apart)


def _is_chore(this: Worded) -> bool:
    """Whether it only saves work that was done before."""
    turn = this.turn
    asks_for_one = b"commit" in this.said[:2] and len(this.said) <= 4
    return not turn.edited and len(this.said) <= 12 and (asks_for_one or bool(turn.commit))
