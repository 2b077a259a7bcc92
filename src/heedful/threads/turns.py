"""Folding a session's records into turns: one message, and everything that the agent did about it."""

from heedful.threads.masking import mask
from heedful.threads.records import Record

_REMEMBERED = 40
_REPLY_CHARS = 900
_TOKEN = "".join(map(chr, range(33, 127)))


def clipped(reply: str) -> str:
    """The end of a reply, which is where it hands work back."""
    if len(reply) <= _REPLY_CHARS:
        return reply
    # Leave no half of a secret, which the masking would not know.
    return (mask(reply) if "PRIVATE KEY" in reply else reply)[-_REPLY_CHARS:].lstrip(_TOKEN)


class Turn:
    __slots__ = (
        *("background", "checklist", "claim", "commit", "commit_failed", "detail", "edited", "last"),
        *("hashes", "message", "plan", "read", "reply", "resumed", "shipped", "summary", "time", "worked"),
    )

    def __init__(self, message: Record, summary: Record | None = None, background: str = "") -> None:
        self.message = message
        self.summary = summary
        self.time = message.time
        self.last = "message"
        """The kind of the last record that bears on how the turn ended."""
        self.detail = ""
        self.reply = ""
        self.worked = False
        self.shipped = False
        """It pushed, opened a pull request or went back to the main branch, as people do between pieces of work."""
        self.read: tuple[str, ...] = ()
        self.edited: tuple[str, ...] = ()
        self.commit: Record | None = None
        """Its last commit, unless edits followed."""
        self.hashes: tuple[str, ...] = ()
        self.commit_failed = False
        self.claim: tuple[float, float] | None = None
        self.plan = ""
        """The last thing that happened to a plan, unless edits followed."""
        self.resumed = ""
        """The id of a thread that the agent said it was taking up."""
        self.checklist = ""
        self.background = background

    def add(self, record: Record) -> None:
        kind, before, self.time = record.kind, self.time, max(self.time, record.time)
        if kind == "checklist":
            self.checklist = record.text
            return
        if kind == "background":
            self.background = record.text
            return
        if kind in ("reply", "progress"):
            self.reply = clipped(record.text)
        elif kind in ("error", "question"):
            self.detail = record.text
        elif kind.startswith("plan"):
            self.plan = kind
        elif kind != "interrupt":
            self._work(record, before)
            if kind == "tool" and self.last == "commit" and record.via == "looks":
                return
        self.last = kind

    def _work(self, record: Record, before: float) -> None:
        self.worked = True
        if record.kind == "tool":
            if record.via == "ships":  # After a failed commit, this shows that one was made some other way.
                self.shipped, self.commit_failed = True, False
            if len(self.read) < _REMEMBERED:
                self.read += record.files
        elif record.kind == "edit":
            self.edited += tuple(file for file in record.files if file not in self.edited)
            self.plan, self.commit, self.claim = "", None, None
        elif record.kind == "commit":
            self.plan, self.commit, self.claim, self.commit_failed = "", record, None, False
            self.hashes += (record.text[:7],)
        else:
            self.commit, self.claim, self.commit_failed = None, None, True
        if record.via == "unconfirmed":
            self.claim, self.commit_failed = (before, record.time), record.kind == "commit_failed"
