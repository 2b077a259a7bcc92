"""The turns that wait for a verdict, as questions for a judge. Who answers them is the caller's business."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from heedful.agents.logs.files import Source, open_log, problem, read_errors
from heedful.projects import Folder, Project, project_at
from heedful.threads import Record, digest
from heedful.threads.digest import INSTRUCTIONS as INSTRUCTIONS
from heedful.threads.digest import BadAnswer as BadAnswer
from heedful.threads.facts import AgentTurn
from heedful.threads.linking import link
from heedful.threads.thread import Thread
from heedful.threads.weaving import weave
from heedful.transcripts import journal, views
from heedful.transcripts.reading import Opened, open_session
from heedful.transcripts.running import running_sessions
from heedful.transcripts.sources import Reading
from heedful.transcripts.window import EVERYTHING, STRETCH

BATCH = 30
"""The most turns in one question."""
_SHOWN_BYTES = 100
_OWN, _OTHERS = 6, 8
"""How many of the session's latest threads, and of the project's other open ones, come with a question."""


@dataclass
class Question:
    agent: str
    provider: str
    model: str
    """The agent, provider and model that had the session, as far as its log says."""
    session: str
    _place: Project
    _threads: list[Thread]
    _turns: list[AgentTurn]
    text: str
    settled: bool = field(default=False, init=False)

    @property
    def turns(self) -> int:
        return len(self._turns)

    def settle(self, answer: str) -> None:
        """Put the answer's verdicts in the journal. One that raises `BadAnswer` changes nothing."""
        journal.append(self._place, *digest.verdicts(self._threads, self._turns, answer))
        self.settled = True


class Backlog:
    """A project's recent turns that have no verdict, or with `log`, that file's.

    A question shows the open threads of another provider's sessions only with `any_provider`, or where the hook has
    already shown them to the session in question.
    """

    def __init__(
        self,
        root: Folder,
        *,
        log: Folder | None = None,
        everything: bool = False,
        any_provider: bool = False,
        now: float,
    ) -> None:
        self.problems: list[str] = []
        self._any_provider = any_provider
        self._facts: list[Record] = []
        if log:
            self._place, self._readings = views.readings_of(Path(log), None, judged=True)
            wanted = list(self._readings)
        else:
            seen = views.survey(project_at(root), EVERYTHING if everything else STRETCH, self.problems)
            self._place, self._readings, self._facts = seen.place, seen.window.readings, seen.facts
            latest = max(self._readings, key=lambda source: self._readings[source].time, default=None)
            since = 0 if everything else now - views.FADE_S
            wanted = [source for source, read in self._readings.items() if read.time >= since or source is latest]
        self._running = set[str]() if log else running_sessions(self._threads(), now)
        self._journal = journal.read(self._place, [])
        self._opened: dict[Source, Opened] = {}
        for source in sorted(wanted, key=lambda source: self._readings[source].time):
            if self._readings[source].unjudged:
                try:
                    self._opened[source] = open_session(source)
                except read_errors(source.path) as error:
                    self.problems.append(problem(source.path, error))
        self.turns = len({turn.id for opened in self._opened.values() for _, turn in self._waiting(opened)})

    def __iter__(self) -> Iterator[Question]:
        """Oldest first. A question that is not settled is passed over, with the rest of its session."""
        for source, opened in self._opened.items():
            while waiting := self._waiting(opened):
                first = waiting[0][0]
                turns = [turn for at, (place, turn) in enumerate(waiting[:BATCH]) if place == first + at]
                before = opened.session.turns()[first - 1] if first else None
                threads = self._offered(source, opened, first, turns[-1].message.time)
                text, session = digest.question(threads, turns, before), turns[0].message.session
                question = Question(
                    source.agent, opened.provider, self._model(source), session, self._place, threads, turns, text
                )
                yield question
                if not question.settled:
                    break
                self._journal = journal.read(self._place, [])
                # The verdict is missing from the journal, so asking again would not help.
                if first in dict(self._waiting(opened)):
                    break
            threads, facts = weave(opened.session, self._journal.rulings(opened.session))
            self._readings[source] = self._readings[source]._replace(threads=threads, facts=facts)

    def _waiting(self, opened: Opened) -> list[tuple[int, AgentTurn]]:
        """Each turn with no verdict, and its place in the session. One that is still running has no answer yet."""
        turns, rulings = opened.session.turns(), self._journal.rulings(opened.session)
        unended = turns[-1] if turns and turns[-1].message.session in self._running else None
        over = (pair for pair in enumerate(turns) if (pair[1].ends_with or pair[1]) is not unended)
        return [(at, turn) for at, turn in over if not rulings.current(turn)]

    def _model(self, source: Source) -> str:
        """The session's model. A session with no reply names none, so it gets that of the session nearest in time."""
        own = self._readings[source]
        named = [read for other, read in self._readings.items() if other.agent == source.agent and read.model]
        alike = [read for read in named if read.provider == own.provider]
        return own.model or min(alike, key=lambda read: abs(read.time - own.time), default=own).model

    def _threads(self) -> list[Thread]:
        return [thread for reading in self._readings.values() for thread in reading.threads]

    def _offered(self, source: Source, opened: Opened, turns: int, until: float) -> list[Thread]:
        """The threads as they stood before the session's next turn."""
        own, facts = weave(opened.session, self._journal.rulings(opened.session), turns=turns)
        others = {other: reading for other, reading in self._readings.items() if other != source}
        ours = _provider(source, self._readings[source])
        threads, foreign = list(own), list[Thread]()
        for other, reading in others.items():
            facts += reading.facts
            shared = self._any_provider or _provider(other, reading) == ours
            (threads if shared else foreign).extend(thread for thread in reading.threads if thread.started < until)
        shown = _shown_by_hook(source) if foreign else set()
        threads += (_start_of(thread) for thread in foreign if thread.id in shown)
        # The journal's copies of asks may be any provider's.
        allowed = {thread.id for thread in threads}
        facts += (fact for fact in self._facts if fact.kind != "keep" or self._any_provider or fact.thread in allowed)
        history, mine = link(threads, facts), {id_ for thread in own for id_ in thread.ids}
        latest = [thread for thread in history if not mine.isdisjoint(thread.ids)][:_OWN]
        still_open = [thread for thread in history if thread.unfinished and thread not in latest][:_OTHERS]
        return [*reversed(still_open), *reversed(latest)]


def _start_of(thread: Thread) -> Thread:
    """The thread cut down to the start of its ask, which is no more than the hook has already shown."""
    id_, line, ask = thread.messages[0]
    start = ask.partition("\n")[0].encode()[:_SHOWN_BYTES].decode(errors="ignore")
    return thread._replace(messages=((id_, line, start),), detail="", reply="")


def _provider(source: Source, reading: Reading) -> tuple[str, str]:
    """The session's agent and provider. If the log names no provider, the model's family is used."""
    return source.agent, reading.provider or reading.model.partition("-")[0]


def _shown_by_hook(source: Source) -> set[str]:
    """The ids in the orientation blocks that a log holds."""
    ids: set[str] = set()
    with suppress(*read_errors(source.path)):
        if source.size:  # A database holds other sessions too.
            with open_log(source.path) as file:
                for row in file:
                    if b"heedful" in row:
                        ids.update(map(bytes.decode, re.findall(rb"\\n\d+\. \[([0-9a-f]{8})\] ", row)))
    return ids
