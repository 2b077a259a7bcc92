"""What a session's log states outright: who spoke, what was done about it, and how each turn ended."""

from collections.abc import Iterable

from heedful.threads.masking import mask, mask_name
from heedful.threads.masking.repeats import Secrets
from heedful.threads.records import MARKS, Record
from heedful.threads.thread import short_id

_REMEMBERED = 40
_START_CHARS, _END_CHARS, _LABEL_CHARS = 600, 900, 100
_TOKEN = "".join(map(chr, range(33, 127)))
_MID_TURN = ("message", "tool", "edit", "progress", "commit", "commit_failed")


def clipped(reply: str) -> str:
    """The start of a reply, which says what was done, and its end, which is where it hands work back."""
    if len(reply) <= _START_CHARS + _END_CHARS + 3:
        return reply
    # Mask first if the cut would split a secret or part it from its label, since it would not be recognised later.
    cut = reply[-_END_CHARS - _LABEL_CHARS : -_END_CHARS + _LABEL_CHARS]
    if "PRIVATE KEY" in reply or mask(cut) != cut:
        reply = mask(reply)
    return f"{reply[:_START_CHARS].rstrip(_TOKEN)}\n…\n{reply[-_END_CHARS:].lstrip(_TOKEN)}"


class AgentTurn:
    """One message, and everything that the agent did about it."""

    __slots__ = (
        *("background", "checklist", "claim", "commit", "commit_failed", "detail", "edited", "ends_with", "hashes"),
        *("id", "last", "message", "plan", "read", "reply", "reports", "resumed", "shipped", "summary", "time"),
        *("narration", "overtaken", "pull_requests", "worked"),
    )

    def __init__(self, message: Record, summary: Record | None = None, background: str = "") -> None:
        self.message = message
        self.id = short_id(message.key)
        self.summary = summary
        self.time = message.time
        self.last = "message"
        """The kind of the last record that bears on how the turn ended."""
        self.detail = ""
        self.reply = ""
        self.narration = ""
        """What the agent last said before it went on working."""
        self.worked = False
        self.shipped = False
        """It pushed, opened a pull request or went back to the main branch, as people do between pieces of work."""
        self.read: tuple[str, ...] = ()
        self.edited: tuple[str, ...] = ()
        self.commit: Record | None = None
        """Its last commit, unless edits followed."""
        self.hashes: tuple[str, ...] = ()
        self.commit_failed = False
        self.pull_requests: tuple[str, ...] = ()
        self.claim: tuple[float, float] | None = None
        self.plan = ""
        """The last thing that happened to a plan, unless edits followed."""
        self.resumed = ""
        """The id of a thread that the agent said it was taking up."""
        self.checklist = ""
        self.background = background
        self.overtaken = False
        """A reply named this message after the next one had come, so the next one is a separate matter."""
        self.reports: list[AgentTurn] = []
        """What the agent did afterwards, each time that one of its own jobs reported back."""
        self.ends_with: AgentTurn | None = None
        """The turn of a later message, if that was typed while this one ran."""

    @property
    def latest(self) -> "AgentTurn":
        """The last of its reports, or this turn if there are none."""
        return self.reports[-1] if self.reports else self

    @property
    def cut_off(self) -> str:
        """Why the turn delivered nothing, as a key of `ENDINGS`, or "" if only reading its reply could tell."""
        if self.plan in ("plan", "plan_cancelled"):
            return self.plan
        if self.last == "message":
            return "unanswered"
        if self.last in ("interrupt", "error", "question"):
            return self.last
        if self.commit_failed:
            return "commit_failed"
        return "" if self.last in ("reply", "commit") else "working"

    def add(self, record: Record) -> None:
        kind, before, self.time = record.kind, self.time, max(self.time, record.time)
        if kind == "checklist":
            self.checklist = record.text
            return
        if kind == "background":
            self.background = record.text
            return
        if kind == "progress" and record.via == "earlier":
            self.narration = record.text
            return
        if kind in ("reply", "progress"):
            self.reply = record.text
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


class Session:
    """Folds one session's records, in order, into turns."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._turns: list[AgentTurn] = []
        self.facts: list[Record] = []
        """The commits and marks, which can bear on other sessions' threads."""
        self.title = ""
        self.secrets = Secrets()
        self._running: AgentTurn | None = None
        """What the agent is answering: a person's message, or a notice."""
        self._summary: Record | None = None
        for record in records:
            self.add(record)

    def turns(self) -> list[AgentTurn]:
        """The turns that a person started."""
        turns = self._turns
        for turn, following in zip(reversed(turns[:-1]), reversed(turns), strict=False):
            together = following.message.via == "queued" and turn.last in _MID_TURN
            turn.ends_with = (following.ends_with or following) if together else None
        return turns

    def add(self, record: Record) -> None:
        turns = self._turns
        if record.kind == "message":
            if record.text.strip():
                key = record.key or f"{record.session}:{record.line or -len(turns) - 1}"
                self._begin(record._replace(key=key, text=self.secrets.mask(record.text.strip(), typed=True)))
        elif record.kind == "notice":
            self._running = AgentTurn(record, background=self._running.background if self._running else "")
            if turns and record.via == "job":
                turns[-1].reports.append(self._running)
        elif record.kind == "title":
            self.title = self.secrets.mask(record.text)
        elif record.kind == "pull_request":
            if turn := next((turn for turn in reversed(turns) if turn.message.time <= record.time), None):
                turn.pull_requests += (mask(record.text),)
        elif record.kind == "summary":
            if not turns:
                key = record.key or f"{record.session}:summary"
                self._summary = record._replace(text=self.secrets.mask(record.text), key=key)
        elif record.kind in MARKS:
            if turns and record.kind == "resume" and record.via == "seen":
                turns[-1].resumed = record.thread
            if record.thread or turns:
                self.facts.append(record._replace(thread=record.thread or turns[-1].id))
        else:
            self._work(record)

    def _begin(self, message: Record) -> None:
        jobs = self._running.background if self._running else ""
        self._running = AgentTurn(message, self._summary, jobs if message.via == "queued" else jobs and "earlier")
        self._turns.append(self._running)
        self._summary = None

    def _work(self, record: Record) -> None:
        if self._summary:  # The agent carried on by itself after a compaction.
            self._begin(self._summary._replace(text="continue"))
        # Mask it whole now, since an excerpt might lack the label that reveals a secret.
        if record.kind in ("reply", "progress"):
            record = record._replace(text=self.secrets.mask(clipped(record.text)))
        elif self.secrets and record.kind in ("error", "question", "checklist"):
            # These are masked when they are shown, but by then the session's other secrets are not known.
            record = record._replace(text=self.secrets.mask(record.text))
        turn = self._running
        if record.reply_to:
            turn = next((past for past in reversed(self._turns) if past.message.line == record.reply_to), turn)
            if turn and turn is not self._running:
                turn.overtaken = True
        if turn:
            turn.add(record)
        if record.kind == "commit":
            held = record.files or (turn.edited if turn else ())
            self.facts.append(record._replace(files=tuple(map(mask_name, held)), text=mask(record.text)))
