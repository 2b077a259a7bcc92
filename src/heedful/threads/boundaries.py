"""Does a message begin a new thread, or follow up the one before it?

Most messages are follow-ups, and length does not tell them apart. So several weak signs are added up, as log-odds:
whether the message's terms come from the conversation so far, whether it points back ("it", "still") or stands alone,
how the last turn ended, how long the person was silent, and whether the work that followed touched the same files.
A sum near zero marks the thread's identity as doubtful.
"""

from collections.abc import Sequence
from math import log10

from heedful.threads import cues
from heedful.threads.endings import closing_question
from heedful.threads.turns import Turn
from heedful.threads.wording import Wording, share

DOUBTFUL_BELOW = 1.0

WEIGHTS = {
    "always": -0.2,
    # The message
    "task": 1.0,
    "substance": 1.0,
    "terse": -1.0,
    "reacts": -1.6,
    "points_back": -1.0,
    "turns_away": 1.5,
    "pasted": -0.7,
    "slash": 1.0,
    "link": 1.0,
    # Its terms
    "echoes_turn": -1.5,
    "echoes_thread": -1.0,
    "fresh": 1.0,
    # The turn before
    "cut_short": -1.2,
    "asked": -0.6,
    "shipped": 1.0,
    "silence": 0.6,
    # The work that followed
    "same_files": -1.2,
    "other_files": 0.6,
    "no_work": -0.5,
}


def signs(turn: Turn, said: Wording, earlier: Sequence[Turn]) -> dict[str, float]:
    """Each sign's strength, given the turns of the thread that the message may belong to."""
    before, recent, text = earlier[-1], earlier[-6:], turn.message.text
    last_words = _words_of(before)
    all_words = " ".join([last_words, *map(_words_of, recent[:-1]), earlier[0].message.text[:2000].lower()])
    echo = share(said.terms, all_words)
    edited = {file for past in earlier[-12:] for file in past.edited}
    touched = turn.edited or turn.read
    known = edited.union(*(past.read for past in recent))
    opening = " ".join(said.words.split(" ", 14)[:14])[:90] + " "
    silence_s = turn.message.time - before.time
    return {
        "always": 1,
        "task": said.task,
        "substance": min(len(said.terms), 8) / 8,
        "terse": len(said.terms) < 2,
        "reacts": any(c.open(w) for c in (cues.REACTS, cues.YES) for w in (said.words, said.bare)),
        "points_back": cues.POINTS_BACK.occur(opening),
        "turns_away": cues.TURNS_AWAY.occur(opening[:30]),
        "pasted": said.pasted,
        "slash": turn.message.via == "slash",
        "link": "://" in text[:200] and not said.pasted and "localhost" not in text[:200],
        "echoes_turn": share(said.terms, last_words),
        "echoes_thread": echo,
        "fresh": len(said.terms) >= 2 and echo < 0.26,
        "cut_short": before.last != "reply" and before.last != "commit",
        "asked": before.last == "question" or bool(closing_question(before.reply)),
        "shipped": bool(before.commit) or any("git push" in c or "pr create" in c for c in before.commands),
        "silence": min(max(log10(max(silence_s, 1) / 120), 0), 2),
        "same_files": bool(turn.edited) and not edited.isdisjoint(turn.edited),
        "other_files": bool(touched) and bool(known) and known.isdisjoint(touched),
        "no_work": turn.last == "reply" and not turn.worked and bool(earlier[0].worked or before.worked),
    }


def novelty(turn: Turn, said: Wording, earlier: Sequence[Turn]) -> float:
    """Above zero, the message begins a thread."""
    return sum(WEIGHTS[name] * strength for name, strength in signs(turn, said, earlier).items())


def _words_of(turn: Turn) -> str:
    names = (file[-40:] for file in turn.edited[:20])
    return " ".join([turn.message.text[:1500], turn.reply, turn.detail, *names]).lower()
