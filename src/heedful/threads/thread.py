"""A thread as one session knows it. It holds only plain, masked values, so it can be cached."""

from typing import NamedTuple
from zlib import crc32


def short_id(key: str) -> str:
    return f"{crc32(key.encode(errors='replace')):08x}"


class Thread(NamedTuple):
    key: str
    messages: tuple[tuple[str, int, str], ...]
    """The id, line and text of each, the ask first."""
    title: str = ""
    """A title, set only where the ask's first words would make a poor one."""
    left: str = ""
    """The id of the message whose request is still open."""
    session: str = ""
    agent: str = ""
    cwd: str = ""
    branch: str = ""
    started: float = 0.0
    spoke: float = 0.0
    """When the person last spoke in it."""
    time: float = 0.0
    ending: str = "unanswered"
    """A key of `ENDINGS`."""
    detail: str = ""
    basis: str = "fact"
    """What the ending rests on: a `fact`, a person's `mark`, a judge's `verdict` or the classifier's `guess`."""
    evidence: tuple[str, ...] = ()
    reply: str = ""
    worked: bool = False
    files: tuple[str, ...] = ()
    unsaved: tuple[str, ...] = ()
    """The files that it edited since its own last commit."""
    commits: tuple[str, ...] = ()
    """The short hashes of its own commits."""
    claim: tuple[float, float] | None = None
    """The span of time in which its last commit ran, if only git can tell whether that commit worked."""
    leans: str = ""
    """How it may carry on an earlier session's thread. `linking._continued` has the cases."""
    origin: str = ""
    """The session that handed over its plan or that resumed it, or the id of the thread that it took up."""
    terms: str = ""
    borrowed: bool = False
    """Its ask comes from a summary."""
    split: bool = False
    """It is only a guess that this is a thread of its own."""
    last_session: str = ""
    last_agent: str = ""
    uncommitted: tuple[str, ...] = ()
    pull_requests: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return self.messages[0][0]

    @property
    def ids(self) -> list[str]:
        """The id of each message. Any of them can name the thread."""
        return [id_ for id_, _, _ in self.messages]

    @property
    def ask(self) -> str:
        return self.messages[0][2]

    @property
    def unfinished(self) -> bool:
        return self.ending not in CLOSED


# How a thread can end, with the note that says so. The detail goes in the braces.
ENDINGS = {
    "answered": "answered",
    "delivered": "delivered",
    "committed": "committed {}",
    "done": "marked done",
    "drop": "dropped",
    "park": "parked",
    "resume": "resumed",
    "kept": "kept from an earlier session",
    "unanswered": "no reply yet",
    "working": "stopped mid-turn",
    "interrupt": "interrupted",
    "error": "ended on an error: {}",
    "question": "waiting for an answer: {}",
    "partial": "not finished: {}",
    "plan": "plan written, never carried out",
    "plan_cancelled": "plan cancelled, never carried out",
    "commit_failed": "the commit failed",
    "checklist": "checklist not finished: {}",
    "background": "background work never reported back",
    "finished": "finished",
    "unfinished": "unfinished",
}
UNDER_WAY = frozenset({"unanswered", "working", "background"})
CLOSED = frozenset({"answered", "delivered", "committed", "done", "drop", "finished"})


def note_of(ending: str, detail: str) -> str:
    return ENDINGS[ending].format(detail).rstrip(": ")
