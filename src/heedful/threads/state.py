"""The types that `reduce` returns."""

from enum import StrEnum
from typing import NamedTuple

from heedful.threads.text import counted


class Status(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    PARKED = "parked"
    COMPLETED = "completed"
    DROPPED = "dropped"

    @property
    def unfinished(self) -> bool:
        return self not in (Status.COMPLETED, Status.DROPPED)


class Strand(NamedTuple):
    """One piece of work that a person asked for. Secrets in it are masked."""

    title: str
    """For display only."""
    full: str = ""
    """The whole ask. Act on this."""
    note: str = ""
    """Why it has its status."""
    session: str = ""
    id: str = ""
    status: Status = Status.ACTIVE
    agent: str = ""
    line: int = 0
    lines: tuple[int, ...] = ()
    """The line of each of its messages, the ask first."""
    followups: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    """What became of each message, in order."""
    reply: str = ""
    """The end of the agent's last words on it."""
    time: int = 0
    """When it last moved, in seconds since the epoch."""
    cwd: str = ""
    branch: str = ""
    files: tuple[str, ...] = ()
    """What it edited."""
    uncommitted: tuple[str, ...] = ()
    last_session: str = ""
    """Where it last moved, which is the session to resume."""
    last_agent: str = ""
    running: bool = False
    """An agent is working on it in another terminal."""
    doubts: tuple[str, ...] = ()
    """`identity` if it may be part of another thread, `status` if that is a guess."""
    aliases: tuple[str, ...] = ()
    """The ids of its other messages. Each finds it too, so an id still works after a merge."""
    left: str = ""
    """The request that is still open, whole. It is the ask or a follow-up, and nothing once the thread is closed."""
    left_line: int = 0
    basis: str = "fact"
    """What its status rests on: a `fact`, a person's `mark`, a judge's `verdict` or the classifier's `guess`."""
    pull_requests: tuple[str, ...] = ()
    """The address of each that its agent opened, or linked to its session."""

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.aliases

    @property
    def open_followup(self) -> str:
        """The request that is still open, unless that is the ask itself."""
        return "" if self.left == self.full else self.left

    def file_lines(self) -> list[str]:
        """A line for each edited file, which says if it is uncommitted."""
        return [file + " (uncommitted)" * (file in self.uncommitted) for file in self.files]

    def ask_line(self) -> str:
        """The whole ask, with its note and the session that holds the rest."""
        note = f" ({self.note})" if self.note else ""
        session = f" [session {self.session}]" if self.session else ""
        return f"{self.full or self.title}{note}{session}"


class State(NamedTuple):
    """A person's attention at one moment. Every list is newest first."""

    threads: tuple[Strand, ...] = ()
    decisions: list[str] = []  # noqa: RUF012
    current_id: str = ""
    elided: int = 0
    """How many threads the caps left out."""
    elided_unfinished: int = 0
    older: bool = False
    """Whether there is history beyond the window."""
    problems: tuple[str, ...] = ()
    """One line for each log that could not be read in full."""
    beyond: int = 0
    """How many unfinished threads were found beyond the window."""
    faded: int = 0
    """How many were left out because nobody has touched them for two weeks."""
    unread: bool = False
    """Whether some recent sessions were not looked at, so that `beyond` may be too low."""

    @property
    def current(self) -> str:
        """The title of the thread that the person is on, or nothing."""
        return next((thread.title for thread in self._current()), "")

    @property
    def open(self) -> list[Strand]:
        return [thread for thread in self._having(Status.ACTIVE) if thread.id != self.current_id]

    @property
    def paused(self) -> list[Strand]:
        return self._having(Status.PAUSED, Status.PARKED)

    @property
    def completed(self) -> list[Strand]:
        return self._having(Status.COMPLETED)

    @property
    def dropped(self) -> list[Strand]:
        return self._having(Status.DROPPED)

    def empty(self) -> bool:
        return not (self.threads or self.decisions or self.elided or self.beyond or self.faded)

    def unfinished(self) -> list[Strand]:
        """What a status answer must account for: the current thread, then the open, then the paused."""
        return [*self._current(), *self.open, *self.paused]

    def lines(self) -> list[str]:
        """The state as plain `label: a · b` facts, to ground a prompt."""
        groups = {
            "current": [thread.title for thread in self._current()],
            "open": [thread.title for thread in self.open],
            "paused": [f"{thread.title} ({thread.note})" if thread.note else thread.title for thread in self.paused],
            "completed": [thread.title for thread in self.completed],
            "dropped": [thread.title for thread in self.dropped],
            "decisions": self.decisions,
        }
        facts = [f"{label}: {' · '.join(items)}" for label, items in groups.items() if items]
        facts += [f"…and {counted(self.elided, 'older thread')}"] * bool(self.elided)
        facts += self.out_of_view()
        return facts + ["Older sessions lie beyond this window."] * (self.older and bool(facts))

    def out_of_view(self) -> list[str]:
        """A sentence for each kind of open work that a view of this state does not show."""
        sentences = {
            f"Earlier sessions hold {counted(self.beyond, 'unfinished thread')}.": self.beyond,
            f"{counted(self.faded, 'thread')} faded after two weeks untouched.": self.faded,
            "Some recent sessions were not read, and may hold unfinished threads.": self.unread,
        }
        return [sentence for sentence, applies in sentences.items() if applies]

    def _current(self) -> list[Strand]:
        return [thread for thread in self._having(Status.ACTIVE) if thread.id == self.current_id]

    def _having(self, *statuses: Status) -> list[Strand]:
        return [thread for thread in self.threads if thread.status in statuses]
