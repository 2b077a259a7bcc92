"""Labelled sessions: real ones from a folder, and the made-up ones beside this file.

A folder holds each log as NAME.jsonl or NAME.jsonl.gz, and `labels.jsonl`, with a session a line:

    {"name": NAME, "repo": "owner/name", "rows": 120, "messages": [{"line": 3, "thread": 1, "state": "q", "cut": 40}]}

`thread` is 0 for no task. `state` is the thread's after that turn: d (done), q (waits on the person), p (partly done)
or i (cut off). `closes` and `drops` may list other threads. `cut` is how many rows end with that turn, or null.

A made-up file has a turn a line and a blank line between sessions:

    THREAD STATE | MINUTES OF SILENCE | the message | read:PATH edit:PATH run commit push | the reply

`terse.tsv` has an ask and two follow-ups a line, for logs in which there is little to go on but the messages.
"""

import gzip
import json
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from heedful.threads import Record
from heedful.threads.facts import Session
from heedful.transcripts.reading import identify, open_session
from heedful.transcripts.sources import peek

MADE_UP = Path(__file__).with_name("made_up")


class Labelled(NamedTuple):
    name: str
    author: str
    """For a made-up session, its language."""
    messages: list
    session: Session
    cuts: dict
    """The session as it stood after so many rows."""
    by_person: bool = True
    """Not a subagent's."""


def labels(folder):
    return [json.loads(line) for line in (folder / "labels.jsonl").read_text("utf-8").splitlines()]


def rows_of(folder, name):
    plain = folder / f"{name}.jsonl"
    return (plain.read_bytes() if plain.exists() else gzip.decompress(Path(f"{plain}.gz").read_bytes())).split(b"\n")


def real(folder, without=()):
    """The folder's sessions. Those of the authors in `without` are not even opened."""
    with tempfile.TemporaryDirectory() as scratch:
        for label in labels(folder):
            if (author := label["repo"].partition("/")[0]) in without:
                continue
            rows, log = rows_of(folder, label["name"]), Path(scratch, f"{label['name']}.jsonl")
            cuts = {}
            for count in [*(m["cut"] for m in label["messages"] if m["cut"]), label["rows"]]:
                log.write_bytes(b"\n".join(rows[:count]) + b"\n")
                (source,) = identify(log)
                cuts[count] = open_session(source).session
            by_person = bool(peek(source)[0])
            log.unlink()
            yield Labelled(label["name"], author, label["messages"], cuts[label["rows"]], cuts, by_person)


def made_up():
    for path in sorted(MADE_UP.glob("*.txt")):
        for number, text in enumerate(path.read_text("utf-8").strip().split("\n\n")):
            records, messages, cuts, now = [], [], {}, 1e9
            for line, turn in enumerate(text.strip().split("\n"), 1):
                head, minutes, said, did, reply = turn.replace("\\n", "\n").split(" | ")
                thread, state = head.split()
                now += 20 + 60 * float(minutes)
                records += [
                    Record("message", said, now, line=line),
                    *(_deed(deed, now) for deed in did.split() if deed != "-"),
                ]
                records.append(Record("interrupt" if state == "i" else "reply", reply, now))
                messages.append({"line": line, "thread": int(thread), "state": state, "cut": line})
                cuts[line] = Session(records)
            yield Labelled(f"{path.stem}{number}", path.stem, messages, cuts[line], cuts)


def terse():
    """Each ask, followed by each of its follow-ups, and by a nearby line's ask, which is in the same language."""
    lines = [line.split("\t") for line in (MADE_UP / "terse.tsv").read_text("utf-8").splitlines()]
    chance = random.Random(0)

    def turn(text, line, file, ends=(None, "interrupt", "reply")):
        deeds = chance.choice([[], [Record("tool")], *[[Record("edit", files=(file,))]] * 3])
        end = [Record(kind)] if (kind := chance.choice(ends)) else []
        return [Record("message", text, line * chance.choice([0, 20, 200]), line=line), *deeds, *end]

    for number, (ask, *followups) in enumerate(lines):
        others = [lines[number - back][0] for back in (1, 5)]
        for text, thread in zip(followups + others, (1, 1, 2, 2), strict=True):
            # Asking for a commit as well says nothing of what the work is.
            text += chance.choice([" and commit", ", then commit it", " and commit it", *[""] * 25]) * text.isascii()
            same_file = chance.random() < (0.7 if thread == 1 else 0.1)
            session = Session(turn(ask, 1, "a") + turn(text, 2, "a" if same_file else "b"))
            yield _pair(session, thread)
        # The same request, of something else.
        if number % 8 == 0 and " " in ask:
            subject, other = (max(text.split()[1:] or [text], key=len) for text in (ask, others[0]))
            yield _pair(Session(turn(ask, 1, "a", ["reply"]) + turn(ask.replace(subject, other), 2, "b")), 2)
        # The same request, with a slip mended.
        if number % 4 == 1:
            at = chance.randrange(len(ask))
            yield _pair(Session(turn(ask[:at] + ask[at + 1 :], 1, "a", [None, "interrupt"]) + turn(ask, 2, "a")), 1)


def _pair(session, second_thread):
    return Labelled("", "", [{"line": 1, "thread": 1}, {"line": 2, "thread": second_thread}], session, {})


def _deed(deed, now):
    kind, _, path = deed.partition(":")
    files = (path,) if path else ()
    return Record(kind if kind in ("edit", "commit") else "tool", "", now, files=files, via="ships" * (kind == "push"))
