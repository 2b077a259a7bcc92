"""How a turn ended, and so whether its ask was delivered.

Facts are read first: a plan that was never carried out, an interruption, an error, a failed commit, a log that stops
mid-turn. Only a turn that ended on a reply needs judgment, because a tidy reply can still hand the work back.
A closing question is an offer when something was delivered or when the person went on to other things, and a blocker
when a change was wanted and none was made. Those readings are marked as doubtful, and facts are not.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from heedful.threads import cues
from heedful.threads.cues import plain
from heedful.threads.turns import Turn

_CODE = r"(?sm)```.*?```|`[^`\n]*`|https?://\S+|^::[^\n]*"
_CLOSING_CHARS = 600
_BRIEF_BYTES = 500
_SENTENCE_ENDS = [(end, f"{end}\n") for end in (". ", "? ", "! ", "?** ", "。", "？", "！")]
_OPTION = r"[ *]*(?:[-•・|\d]|[A-D][.):：）])"


class Ending(NamedTuple):
    name: str
    detail: str = ""
    doubtful: bool = False


def ending_of(turn: Turn, *, wants: str, moved_on: bool) -> Ending:
    """`wants` is as in `Wording`. `moved_on` says that the person went on to something else."""
    if turn.plan in ("plan", "plan_cancelled"):
        return Ending(turn.plan)
    if turn.last == "message":
        return Ending("unanswered")
    if turn.last in ("interrupt", "error", "question"):
        return Ending(turn.last, "" if turn.last == "interrupt" else turn.detail)
    if turn.commit_failed:
        return Ending("commit_failed")
    if turn.last != "reply" and not (turn.commit and (turn.last == "commit" or moved_on)):
        return Ending("working")
    if turn.checklist and (not moved_on or is_brief(turn.reply)):  # A full report outranks a stale list.
        return Ending("checklist", turn.checklist.replace("\n", "; "), doubtful=True)
    if turn.last == "reply" and (handed_back := _handed_back(turn, wants, moved_on)):
        return handed_back
    if turn.commit:
        return Ending("committed", turn.commit.text)
    return Ending("delivered" if turn.edited else "answered", doubtful=not turn.edited and wants == "change")


def is_brief(reply: str) -> bool:
    """Whether it is too short to be a report. In bytes, since an ideograph says about as much as three letters."""
    return len(reply.encode(errors="replace")) < _BRIEF_BYTES


@lru_cache(maxsize=64)
def closing_question(reply: str) -> str:
    """The question that a reply ends on. Options or a short remark may follow it."""
    if "?" not in (end := reply[-_CLOSING_CHARS:]) and "？" not in end and "か。" not in end:
        return ""
    remarks = 0
    for line in reversed(re.sub(_CODE, "…", end).splitlines()):
        for sentence in reversed(_sentences(line)):
            if sentence.endswith(("?", "？", "か。")):
                return sentence
            remarks += not re.match(_OPTION, line)
        if remarks > 1:
            break
    return ""


def _sentences(text: str) -> list[str]:
    for end, broken in _SENTENCE_ENDS:
        if end[0] in text:
            text = text.replace(end, broken)
    return [sentence for line in text.splitlines() if (sentence := line.strip(" *_\t"))]


def _handed_back(turn: Turn, wants: str, moved_on: bool) -> Ending | None:
    closing = _sentences(turn.reply[-_CLOSING_CHARS:])[-2:]
    if not closing:
        return None
    last = plain(closing[-1])
    changed = bool(turn.edited or turn.commit or turn.shipped)
    if turn.background and not moved_on and ("agent" in turn.background or cues.WAITS.occur(plain(" ".join(closing)))):
        return Ending("background", doubtful=True)

    question = closing_question(turn.reply)
    if question and not cues.INVITES.occur(asked := plain(question)):
        return Ending("question", question, doubtful=True) if _blocks(asked, turn, wants, moved_on) else None

    brief = is_brief(turn.reply)
    if brief and turn.reply.rstrip().endswith((":", "：", "...", "…")):
        return Ending("working", doubtful=True)
    if _promises(last, brief) and not (moved_on and changed):
        return Ending("promised", closing[-1], doubtful=True)
    if not changed and not moved_on:
        awaits_leave = wants != "answer" and cues.ON_APPROVAL.occur(last) and cues.BEGINS.occur(last)
        if awaits_leave or cues.NEEDS.occur(plain(" ".join(closing))):
            return Ending("question", closing[-1], doubtful=True)
    if wants == "change" and not turn.commit and brief and cues.GIVES_UP.occur(plain(turn.reply)):
        reason = next((sentence for sentence in _sentences(turn.reply) if cues.GIVES_UP.occur(plain(sentence))), "")
        return Ending("blocked", reason, doubtful=True)
    return None


def _promises(sentence: str, brief: bool) -> bool:
    """Whether a reply's last sentence announces a step, and not only on a condition."""
    rest = cues.LEAD_IN.after(sentence)
    if cues.AT_ONCE.open(rest) and not cues.IF_ASKED.open(rest):  # Its "if" is no condition: "let me see if".
        return True
    # "Now update the tests" is the agent's note to itself, unless it ends a report.
    note = brief and (cues.INTENDED.close(sentence) or (rest != sentence and cues.TASK.open(rest)))
    return (note or cues.INTENDS.open(rest)) and not cues.IF_ASKED.occur(sentence)


def _blocks(question: str, turn: Turn, wants: str, moved_on: bool) -> bool:
    """Whether a closing question holds the work up, or only offers more."""
    chooses = cues.CHOICES.open(question) or (not question.isascii() and cues.CHOICES.occur(question))
    offers = cues.OFFERS.occur(question) and not chooses
    if turn.edited or turn.commit or turn.shipped:
        return not moved_on and not turn.commit and (chooses or cues.NEEDS.occur(question))
    if moved_on:
        return wants == "change" and not offers
    if offers:
        written_out = not turn.worked and not is_brief(turn.reply)  # A draft or a text can be the whole delivery.
        return (wants == "change" and not written_out) or (wants != "answer" and cues.BEGINS.occur(question))
    return wants != "answer" or chooses or (not turn.worked and is_brief(turn.reply))
