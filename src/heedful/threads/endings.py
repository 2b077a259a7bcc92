"""How a turn ended, and so whether its ask was delivered.

Facts are read first: a plan that was never carried out, an interruption, an error, a failed commit, a log that stops
mid-turn. Only a turn that ended on a reply needs judgment, because a tidy reply can still hand the work back.
A closing question is an offer when something was delivered or when the person went on to other things, and a blocker
when a change was wanted and none was made. Those readings are marked as doubtful, and facts are not.
"""

import re
from typing import NamedTuple

from heedful.threads import cues
from heedful.threads.cues import plain
from heedful.threads.turns import Turn

_CODE = re.compile(r"```.*?```|`[^`\n]*`|https?://\S+|^::.*$", re.DOTALL | re.MULTILINE)
_CLOSING_CHARS = 600
_NARRATION_CHARS = 500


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
    if turn.checklist and not (
        moved_on and len(turn.reply) >= _NARRATION_CHARS
    ):  # A full report outranks a stale list.
        return Ending("checklist", turn.checklist.replace("\n", "; "), doubtful=True)
    if turn.last == "reply" and (handed_back := _handed_back(turn, wants, moved_on)):
        return handed_back
    if turn.commit:
        return Ending("committed", turn.commit.text)
    return Ending("delivered" if turn.edited else "answered", doubtful=not turn.edited and wants == "change")


def closing_question(reply: str) -> str:
    """The question that a reply ends on. Options or a short remark may follow it."""
    if "?" not in (end := reply[-_CLOSING_CHARS:]) and "？" not in end and "か。" not in end:
        return ""
    remarks = 0
    for line in reversed(_CODE.sub("…", end).splitlines()):
        for sentence in reversed(_sentences(line)):
            if sentence.endswith(("?", "？", "か。")):
                return sentence
            remarks += not line.lstrip(" *").startswith(("-", "•", *"123456789"))
        if remarks > 1:
            break
    return ""


def _sentences(text: str) -> list[str]:
    for end in (". ", "? ", "! ", "?** ", "。", "？", "！"):
        text = text.replace(end, f"{end}\n")
    return [sentence for line in text.splitlines() if (sentence := line.strip(" *_\t"))]


def _handed_back(turn: Turn, wants: str, moved_on: bool) -> Ending | None:
    closing = _sentences(turn.reply[-_CLOSING_CHARS:])[-2:]
    if not closing:
        return None
    last, end = plain(closing[-1]), plain(" ".join(closing))
    changed, wants_change = bool(turn.edited or turn.commit or turn.shipped), wants == "change"
    if turn.background and not moved_on and ("agent" in turn.background or cues.WAITS.occur(end)):
        return Ending("background", doubtful=True)

    question = closing_question(turn.reply)
    if question and not cues.INVITES.occur(asked := plain(question)):
        return Ending("question", question, doubtful=True) if _blocks(asked, turn, wants, moved_on) else None

    intends = cues.INTENDS.open(cues.LEAD_IN.after(last)) or cues.INTENDED.close(last)
    if len(turn.reply) < _NARRATION_CHARS and turn.reply.rstrip().endswith((":", "：", "...", "…")):
        return Ending("working", doubtful=True)
    if intends and not cues.IF_ASKED.occur(last) and not (moved_on and changed):
        return Ending("promised", closing[-1], doubtful=True)
    if not changed and not moved_on and cues.NEEDS.occur(end):
        return Ending("question", closing[-1], doubtful=True)
    if (
        wants_change
        and not turn.commit
        and len(turn.reply) < _NARRATION_CHARS
        and cues.GIVES_UP.occur(plain(turn.reply))
    ):
        reason = next((sentence for sentence in _sentences(turn.reply) if cues.GIVES_UP.occur(plain(sentence))), "")
        return Ending("blocked", reason, doubtful=True)
    return None


def _blocks(question: str, turn: Turn, wants: str, moved_on: bool) -> bool:
    """Whether a closing question holds the work up, or only offers more."""
    chooses = cues.CHOICES.open(question) or (not question.isascii() and cues.CHOICES.occur(question))
    offers = cues.OFFERS.occur(question) and not chooses
    if turn.edited or turn.commit or turn.shipped:
        return not moved_on and not turn.commit and (chooses or cues.NEEDS.occur(question))
    if moved_on:
        return wants == "change" and not offers
    if offers:
        return wants == "change" or (wants != "answer" and cues.BEGINS.occur(question))
    return wants != "answer" or chooses or (not turn.worked and len(turn.reply) < _NARRATION_CHARS)
