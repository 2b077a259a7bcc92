"""The judge's side of a scripted model."""

import json
import re

from heedful.transcripts.judging import INSTRUCTIONS

TITLE = "As the judge named it"


def is_judging(request):
    return INSTRUCTIONS.strip() in f"{request.system}\n{request.text}"


def question(request):
    return next(text for role, text in reversed(request.messages) if role == "user")


def verdicts(request, state="done"):
    """An answer that puts every turn in one new thread."""
    turns = re.findall(r'^{"turn":(\d+),"(?:after|said)"', question(request), re.MULTILINE)
    assert turns
    return "\n".join(json.dumps({"turn": int(n), "thread": 1, "state": state, "title": TITLE}) for n in turns)
