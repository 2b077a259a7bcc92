"""Does a message begin a new thread, or follow up the one before it?

Most messages are follow-ups, and length does not tell them apart. So several weak signs are added up, as log-odds:
whether the message's terms come from the conversation so far, whether it points back ("it", "still") or stands alone,
how the last turn ended, how long the person was silent, and whether the work that followed touched the same files.
A sum near zero marks the thread's identity as doubtful.

The weights were set by judgment, then moved a little by a logistic fit to labelled transcripts. A freer fit did worse
on repositories that it had not seen.
"""

import re
from collections.abc import Sequence
from math import log10

from heedful.threads import cues
from heedful.threads.cues import plain
from heedful.threads.endings import closing_question
from heedful.threads.turns import Turn
from heedful.threads.wording import Wording, parallel, share, size

DOUBTFUL_BELOW = 1.0

WEIGHTS = {
    "always": -0.5,
    # The message
    "task": 0.7,
    "substance": 1.0,
    "terse": -1.0,
    "reacts": -1.4,
    "adds": -0.4,
    "points_back": -0.7,
    "turns_away": 1.2,
    "pasted": -0.7,
    "question": 0.2,
    "slash": 0.9,
    "afresh": 1.6,
    # Its terms
    "echoes_turn": -0.9,
    "echoes_thread": -0.6,
    "alone": 0.7,
    "alone_task": 1.8,
    "parallel": 6.0,
    "rounds_off": -0.8,
    # The thread so far
    "reports": -0.6,
    "cut_short": -1.6,
    "asked": -1.0,
    "clarifying": -0.8,
    "shipped": 1.1,
    "only_talk": -0.4,
    "long_thread": -0.5,
    "silence": 0.3,
    # The work that followed
    "same_files": -1.2,
    "other_files": 0.5,
    "same_names": -0.4,
    "other_names": 0.6,
    "no_work": -0.5,
    "explored": 0.5,
    "planned": 1.0,
    "would_reopen": 0.6,
}

_REPLY_CHARS = 700
_STEERING_S = 1_800
_NAME = re.compile(r"`([\w./-]{4,60})[(`]")


def novelty(turn: Turn, said: Wording, earlier: Sequence[Turn], is_last: bool) -> float:
    """Above zero, the message begins a thread. `earlier` holds the turns of the thread that it may belong to."""
    return sum([WEIGHTS[name] * strength for name, strength in signs(turn, said, earlier, is_last).items() if strength])


def signs(turn: Turn, said: Wording, earlier: Sequence[Turn], is_last: bool) -> dict[str, float]:
    """Each sign's strength, from 0 to 1."""
    before, recent, message = earlier[-1], earlier[-6:], turn.message
    last_words = _words_of(before)
    all_words = " ".join([last_words, *map(_words_of, recent[:-1]), earlier[0].message.text[:2000].lower()])
    words = size(said.terms)
    echo = share(said.terms, all_words)
    names = _NAME.findall(turn.reply[-_REPLY_CHARS:].lower())
    names_echo = share(names, all_words)

    edited = {file for past in earlier[-12:] for file in past.edited}
    known = edited.union(*(past.read for past in recent))
    touched = turn.edited or turn.read
    same_files = not edited.isdisjoint(turn.edited)

    reacts = any(cues.REACTS.open(start) or cues.YES.open(start) for start in {said.words[:200], said.bare})
    adds = cues.ADDS.open(said.bare) or cues.ALSO.occur(said.bare[:80])
    reacts = reacts or (said.named == "resume" and words < 3)
    points_back = said.points_back()
    rounds_off = bool(edited) and said.rounds_off(all_words)
    leans = reacts or points_back or rounds_off or said.pasted or not said.terms
    alone = 0 if leans else min(max(1.2 - 2.6 * echo, 0), 1)
    unrelated = alone > 0 and not echo and not adds and len(said.terms) > 1 and known.isdisjoint(touched)
    # An interruption is mostly steering, unless what follows has nothing at all to do with what was cut short.
    steering = not (unrelated and (said.task or turn.last == "message" or not before.worked or (known and touched)))
    delivered = before.last in ("reply", "commit")
    just_edited = delivered and bool(before.edited) and not before.commit
    question = closing_question(before.reply)
    invites = bool(question) and cues.INVITES.occur(plain(question))
    silence_s = message.time - before.time
    return {
        "always": 1,
        "task": said.task,
        "substance": min(words, 8) / 8,
        "terse": words < 1.9,
        "reacts": reacts,
        "adds": adds,
        "points_back": points_back,
        "turns_away": cues.TURNS_AWAY.occur(said.words[:32]),
        "pasted": said.pasted,
        "question": said.question,
        "slash": message.via == "slash",
        "afresh": message.via == "afresh",
        "echoes_turn": share(said.terms, last_words),
        "echoes_thread": echo,
        # A few words that neither request nor ask lean on what was just done, as in "too dark".
        "alone": alone * (words > 1 if said.task or said.question or not before.worked else min(words / 6, 1) ** 2),
        "alone_task": alone * said.task / (1 + adds),
        "parallel": not (reacts or said.pasted) and parallel(earlier[0].message.text, message.text),
        "rounds_off": rounds_off,
        "reports": said.troubled and not said.task and (echo > 0 or words < 4) and just_edited,
        "cut_short": not delivered and steering and silence_s < _STEERING_S,
        "asked": before.last == "question" or (bool(question) and not invites),
        "clarifying": bool(question) and not before.edited and cues.CHOICES.open(plain(question)) and not invites,
        "shipped": bool(before.commit) or before.shipped,
        "only_talk": before.last == "reply" and not before.worked and not unrelated,
        "long_thread": min(len(earlier) - 1, 6) / 6,
        "silence": min(max(log10(max(silence_s, 1) / 120), 0), 3),
        "same_files": same_files,
        "other_files": bool(touched) and bool(known) and known.isdisjoint(touched) and not rounds_off,
        "same_names": names_echo,
        "other_names": len(names) > 1 and names_echo < 0.2,
        "no_work": turn.last == "reply" and not turn.worked and (earlier[0].worked or before.worked) and not unrelated,
        "explored": min(len(turn.read), 4) / 4,
        "planned": bool(turn.plan) and not before.plan,
        # Wrongly reopening delivered work under its old ask misleads more than wrongly listing a follow-up.
        "would_reopen": is_last and delivered and turn.last != "reply",
    }


def _words_of(turn: Turn) -> str:
    names = (file[-40:] for file in turn.edited[:20])
    return " ".join([turn.message.text[:1500], turn.reply[-_REPLY_CHARS:], turn.detail, *names]).lower()
