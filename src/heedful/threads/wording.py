"""What can be told from a person's words alone."""

import re
from functools import cache
from itertools import pairwise

from heedful.threads import cues
from heedful.threads.cues import plain

_READ_CHARS = 700
_STEM_CHARS = 5
_SIGNAL_CHARS = 90
_CLAUSE_END = re.compile(r"[,.;:!\n，。；！、—]+| - ")
_ATTACHED = re.compile(r"\[(?:Image|Pasted)[^\]\n]{0,200}\]|https?://(?:[^\s/]+/){0,4}")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_KANA_RUN = r"[\u3041-\u309f]+|[\u30a0-\u30ff]+|[^\u3041-\u30ff ]+"
_NO_TOPIC = (cues.STOPWORDS | cues.TASK.phrases | cues.READS.phrases) - {"review", "audit", "rebase", "deploy", "build"}
_NO_TOPIC_UNSPACED = (
    *sorted((word for word in _NO_TOPIC if cues.unspaced(word) and len(word) > 1), key=lambda w: (-len(w), w)),
    *"的了是在我你他她它们把被和与并吗呢吧啊就都也还要有个这那不没请帮给很太让",
)


def terms_of(text: str) -> list[str]:
    """What a text is about: the stems of its content words, and character pairs where words have no spaces."""
    words = plain(text if text[1:].islower() else _CAMEL.sub(" ", text))
    if not words.isascii():
        for filler in filter(words.__contains__, _NO_TOPIC_UNSPACED):
            words = words.replace(filler, " ")
    terms = []
    for word in words.split() if words.isascii() else re.findall(_KANA_RUN, words):
        if word < "\u2e80":
            if (len(word) > 2 or (word.isdigit())) and word not in _NO_TOPIC:
                terms.append(word.removesuffix("s")[:_STEM_CHARS] if word.isalpha() else word)
        elif "\u30a0" <= word[0] <= "\u30ff":  # Katakana spells one loanword.
            terms.append(word[:_STEM_CHARS])
        elif word[0] > "\u30ff":  # Hiragana is grammar.
            starts = range(1) if word[0] >= "\uac00" else range(len(word) - 1)
            terms += [word[at : at + 2] for at in starts]
    return list(dict.fromkeys(terms))


def share(terms: list[str], text: str) -> float:
    """How many of the terms a lowercase text holds, from 0 to 1."""
    return min(sum(map(text.__contains__, terms)) / size(terms), 1) if terms else 0.0


def parallel(first: str, second: str) -> bool:
    """Whether two asks have one frame and different subjects: "fix the login bug", "fix the signup bug"."""
    if abs(len(first) - len(second)) > 30 or first[:1].lower() != second[:1].lower():
        return False
    ours, theirs = _vocabulary(first[:_READ_CHARS]), _vocabulary(second[:_READ_CHARS])
    gone, new, frame = ours.keys() - theirs, theirs.keys() - ours, [word for word in ours if word in theirs]
    if not (gone and new) or max(len(gone), len(new)) > min(len(frame), 3 if second.isascii() else 5):
        return False
    if frame != [word for word in theirs if word in ours]:
        return False
    # A mended typo or a changed filler word is no new subject.
    return any(not w.isalpha() or (w not in _NO_TOPIC and all(w[:3] != g[:3] for g in gone)) for w in new)


def _vocabulary(text: str) -> dict[str, None]:
    return dict.fromkeys(plain(text).split() + ([] if text.isascii() else terms_of(text)))


def size(terms: list[str]) -> float:
    """About how many words the terms stand for. A character pair that overlaps the one before is hardly another."""
    if "".join(terms).isascii():
        return len(terms)
    return len(terms) - 0.5 * sum(cues.unspaced(b) and a[-1] == b[0] for a, b in pairwise(terms))


@cache
def _terms_in(*lists: cues.Cues) -> frozenset[str]:
    return frozenset(terms_of(" ".join(phrase for listed in lists for phrase in listed.phrases)))


class Wording:
    """One message, as far as its words go."""

    def __init__(self, text: str) -> None:
        start = _ATTACHED.sub(" ", text[:_READ_CHARS]).strip()
        signals, rest = _opening_signals(start)
        whole = not rest and start == text
        asks = "?" in start or "？" in start
        self.signal = next((signal for signal in _BY_RANK if signal in signals), "thanks") if whole else ""
        """What the whole message amounts to, if it has no content of its own."""
        if self.signal and asks:  # "done?"
            self.signal = "resume"
        self.lead = next(filter(("park", "drop", "done").__contains__, signals), "") if rest else ""
        """A signal that comes before something else: "forget that, add a cache"."""
        start = rest if self.lead else start

        self.words = plain(start)
        self.bare = cues.POLITE.after(self.words[:200])
        """Its opening words, past any courtesies."""
        self.terms = [] if whole else terms_of(start)
        opening = cues.POLITE.after(cues.THANKS.after(self.bare))
        # Where words have no spaces, the verb can stand anywhere.
        unspaced = not opening.isascii() and any(map(cues.unspaced, opening))
        self.task = cues.TASK.open(opening) or (unspaced and cues.TASK.occur(opening))
        interrogative = cues.ASKS.open(opening)
        requested = self.task and not interrogative
        self.question = not requested and (asks or interrogative or cues.ASKED.close(self.words))
        self.pasted = text.count("\n") > 1 and not self.task and sum(map(start.count, "/:=[($")) * 30 > len(start)
        reads = cues.READS.open(opening) or (unspaced and cues.READS.occur(opening))
        self.troubled = self.pasted or cues.TROUBLE.occur(self.words)
        self.chore = len(start) < 200 and cues.CHORE.occur(self.words) and self._little_else()
        changes = not reads and (requested or self.troubled)
        self.wants = "change" if changes else "answer" if reads or self.question else ""
        """What would satisfy it, if that is clear."""
        self.named = "" if whole else self._named(len(text) <= _SIGNAL_CHARS and not self.question)
        """A signal about a thread that the terms name: "forget about the cache"."""

    def points_back(self) -> bool:
        """A pronoun refers to the conversation only if the message has named nothing yet, or ends on it."""
        words = self.bare.split()
        named = next((at for at, word in enumerate(words) if len(word) > 2 and word not in _NO_TOPIC), len(words))
        unbound = [word[:20] for word in words[: named + 1]] + (words[-1:] if len(words) < 12 else [])
        refers = cues.PRONOUNS.occur(f" {' '.join(unbound)} ") and not cues.THE_PROJECT.occur(self.bare)
        return refers or cues.AGAIN.occur(f" {' '.join(words[:12])[:80]} ")

    def rounds_off(self, work: str) -> bool:
        """Whether it asks for tests or docs, and of nothing but this work: "add tests", "document the paging"."""
        if not cues.UPKEEP.occur(self.words):
            return False
        subject = [term for term in self.terms if term not in _terms_in(cues.UPKEEP)]
        return not subject or share(subject, work) == 1

    def _little_else(self) -> bool:
        """Tell "commit the parser fix" from "fix the commit hook"."""
        others = [term for term in self.terms if term not in _terms_in(cues.CHORE, cues.CHORE_WORDS)]
        if cues.CHORE.open(self.bare) and self.bare.isascii() and not self.troubled:
            return len(others) <= 3
        return len(others) <= (0 if self.task or self.question or not self.bare.isascii() else 2)

    def _named(self, terse: bool) -> str:
        if cues.RESUME.open(self.bare) and not self.chore:
            signal, rest = "resume", cues.RESUME.after(self.bare)
        elif terse and cues.DROP_NAMED.open(self.bare):
            signal, rest = "drop", cues.DROP_NAMED.after(self.bare)
        elif terse and cues.PARK_NAMED.open(self.bare):
            signal, rest = "park", cues.PARK_NAMED.after(self.bare)
        elif (
            terse
            and not self.task
            and not cues.REACTS.occur(self.bare)
            and cues.DONE_NAMED.close(whole := cues.POLITE.before(self.bare))
        ):
            signal, rest = "done", cues.DONE_NAMED.before(whole)
        else:
            return ""
        self.terms = terms_of(rest)
        return signal


_BY_RANK = ("resume", "park", "defer", "drop", "done", "yes")
_SIGNALS = {
    f" {phrase} ": signal
    for signal, listed in (
        ("yes", cues.YES),
        ("resume", cues.RESUME),
        ("done", cues.DONE),
        ("defer", cues.DEFER),
        ("park", cues.PARK),
        ("drop", cues.DROP),
    )
    for phrase in listed.phrases
}


_AROUND = (cues.POLITE, cues.THANKS, cues.AROUND_SIGNAL)
_SIGNAL_WORDS = frozenset(" ".join(["actually", *_SIGNALS, *(p for listed in _AROUND for p in listed.phrases)]).split())


def _opening_signals(text: str) -> tuple[list[str], str]:
    """The signal of each clause up to the first that has content, and the text from there on."""
    signals: list[str] = []
    while text and len(signals) < 6:
        clause, *rest = _CLAUSE_END.split(text, maxsplit=1)
        if not (signal := _signal(plain(clause)) if len(clause) < 44 else ""):
            break
        signals.append(signal)
        text = "".join(rest).strip()
    return signals, text


def _signal(clause: str) -> str:
    """Only a whole clause is a signal, so "not done yet" and "don't forget the tests" are none."""
    if not clause.strip():
        return "thanks"
    if clause.isascii() and not _SIGNAL_WORDS.issuperset(clause.split()):
        return ""
    core = cues.POLITE.before(cues.POLITE.after(clause.removeprefix(" actually")))
    rest = cues.POLITE.after(cues.YES.after(cues.THANKS.before(cues.THANKS.after(core))))
    for candidate in (clause, core, rest):
        if candidate in _SIGNALS:
            return _SIGNALS[candidate]
    # Setting work aside is often put as a sentence: "we'll do this later". Assent and "done" must stand alone.
    ahead = cues.AROUND_SIGNAL.after(core)
    for candidate in (ahead, cues.AROUND_SIGNAL.before(ahead), cues.AROUND_SIGNAL.before(core)):
        if _SIGNALS.get(candidate) in ("drop", "park", "defer") and candidate != " not ":
            return _SIGNALS[candidate]
    if not core.strip():
        return "yes"
    if not cues.THANKS.after(core).strip():
        return "thanks"
    return "" if rest.strip() else "yes"
