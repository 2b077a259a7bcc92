"""From one log to its threads, in a single pass with little memory."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from heedful.agents import AGENTS, titles
from heedful.agents.logs.files import Source, open_log
from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Damage, Unreadable, rows
from heedful.threads import BURST_PER_SESSION
from heedful.threads.facts import Session
from heedful.threads.weaving import weave
from heedful.transcripts.journal import Journal
from heedful.transcripts.sources import Reading


class Opened(NamedTuple):
    session: Session
    problem: str
    provider: str
    model: str


def read_session(source: Source, said: Journal, tail_bytes: int | None = None, *, numbered: bool = True) -> Reading:
    seekable = AGENTS[source.agent].seekable and not source.path.endswith(".zst")
    while seekable and tail_bytes and source.size > tail_bytes:
        log = _read(source, source.size - tail_bytes, numbered)
        problem = log.damage.problem(source.path, numbered=numbered)
        reading = _woven(Opened(Session(log.records), problem, log.provider, log.model), said)
        # The first thread of a tail may have lost its ask. The later ones were seen to begin.
        threads = sorted(reading.threads, key=lambda thread: thread.started)
        if len(threads) > 1 and log.seen >= BURST_PER_SESSION and threads[0].spoke < threads[1].started:
            return reading._replace(threads=threads[1:], cut=True)
        tail_bytes *= 8
    return _woven(open_session(source), said)


def read_traced(source: Source, said: Journal) -> Reading:
    """The whole session, with what a search looks in beside its threads."""
    from heedful.threads.matching import traces

    log = _read(source, 0, True, verbatim=True)
    opened = _opened(log)
    return _woven(opened, said)._replace(traces=traces(opened.session, log.replies, log.files_read))


def open_session(source: Source) -> Opened:
    return _opened(_read(source, 0, True))


def _opened(log: Log) -> Opened:
    source = log.source
    problem = log.damage.problem(source.path)
    if not log.spoken and not problem:
        if log.answered:
            raise Unreadable("it holds an agent's work, but no prompt in a form that heedful knows")
        if log.strange > log.known:
            raise Unreadable(f"its rows are not in a form that heedful knows for {source.agent}")
    return Opened(Session(log.records), problem, log.provider, log.model)


def _woven(opened: Opened, said: Journal) -> Reading:
    turns, rulings = opened.session.turns(), said.rulings(opened.session)
    return Reading(
        *weave(opened.session, rulings),
        ids=[turn.id for turn in turns],
        unjudged=not all(map(rulings.current, turns)),
        time=turns[-1].time if turns else 0.0,
        problem=opened.problem,
        provider=opened.provider,
        model=opened.model,
    )


def _read(source: Source, start: int, numbered: bool, verbatim: bool = False) -> Log:
    log = Log(source, start, numbered=numbered, verbatim=verbatim)
    AGENTS[source.agent].read(log)
    log.finish()
    return log


def identify(path: Path) -> list[Source]:
    """The sessions in a file of any agent's."""
    if path.is_fifo():
        raise Unreadable("it is a pipe, and a transcript must be a file")
    damage = Damage()
    # Later agents in the registry based their formats on earlier ones, so they get the first chance to claim a file.
    agents = list(reversed(AGENTS.values()))
    with open_log(str(path)) as file:
        if not (start := file.peek(20)).strip():
            return []
        for agent in agents:
            if (sessions := agent.sessions_in(path, start)) is not None:
                return sessions
        writer = next(
            (agent for _, row in islice(rows(file, damage), 200) for agent in agents if agent.wrote(row)), None
        )
    if not writer:
        cause = ": it does not hold one JSON object a line" if damage.count or b"\n" not in start else ""
        raise Unreadable(f"it is not a transcript of {titles()}{cause}")
    return [writer.source_at(path)]
