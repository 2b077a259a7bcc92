"""One run of the judge over a project's backlog. Its caller holds the lock."""

import time
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from heedful.agents import AGENTS
from heedful.agents.callers import Fault
from heedful.assistants import runs
from heedful.assistants.judge import ledger, pacing
from heedful.assistants.judge.ledger import Run, Trouble
from heedful.assistants.judge.routes import Choices, NoRoute, Route, Routes
from heedful.threads import mask
from heedful.transcripts.judging import INSTRUCTIONS, Backlog, BadAnswer, Question

MOST_BAD_ANSWERS = 3
"""After this many bad answers in a row, a model is asked no more in this run."""


class _OutOfTokens(Exception):
    pass


@dataclass
class Outcome:
    turns: int = 0
    tokens: int = 0
    out_of_tokens: bool = False
    faults: list[str] = field(default_factory=list)
    unjudged: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many sessions were skipped, by their agent's title and the reason."""


class Sitting:
    def __init__(
        self, root: str, choices: Choices, cap: int, *, background: bool, clock: Callable[[], float] = time.time
    ) -> None:
        """`cap` bounds the day's tokens in the background, and otherwise this run's."""
        self.outcome = Outcome()
        self._root = root
        self._choices = choices
        self._cap = cap
        self._background = background
        self._clock = clock
        self._routes = Routes(root, choices)
        self._ledger = ledger.load(clock())
        self._given_up: set[str] = set()
        self._bad_answers: Counter[str] = Counter()

    def work(self, backlog: Backlog) -> Generator[str, None, None]:
        """Judge the backlog, yielding the name of the agent or model before each question.

        Closing this ends the run.
        """
        waiting = backlog.turns
        for agent in self._choices:
            self._ledger.unjudged.pop(self._place(agent), None)
        try:
            for question in backlog:
                if question.agent in self._choices and (route := self._route(question)):
                    yield route.name
                    self._put(question, route)
        except _OutOfTokens:
            self.outcome.out_of_tokens = True
        finally:
            if self._background:
                self._ledger.capped = self.outcome.out_of_tokens
            turns, tokens = self.outcome.turns, self.outcome.tokens
            self._ledger.last = Run(self._clock(), self._root, turns, tokens, max(waiting - turns, 0))
            ledger.save(self._ledger)

    def _route(self, question: Question) -> Route | None:
        try:
            route = self._routes.to(question)
            if pacing.estimate(INSTRUCTIONS, question.text) > self._cap:
                raise NoRoute(f"one call for it would pass the cap of {self._cap:,} tokens")
        except NoRoute as why:
            self.outcome.unjudged[_title(question.agent), str(why)] += 1
            self._ledger.unjudged[self._place(question.agent)] = Trouble(self._clock(), mask(str(why)))
            return None
        paused = any(self._ledger.pause_left(key, self._clock()) for key in (route.name, _session(question)))
        return None if route.name in self._given_up or (paused and self._background) else route

    def _put(self, question: Question, route: Route) -> None:
        try:
            question.settle(self._ask(question, route))
        except BadAnswer as error:
            # Sessions that never get a good answer must not hold up the rest.
            self._bad_answers[route.name] += _session(question) not in self._ledger.faults
            self._fail(_session(question), f"{error}, so nothing changed")
            if self._bad_answers[route.name] == MOST_BAD_ANSWERS:
                self._fail(route.name, f"{MOST_BAD_ANSWERS} answers in a row could not be used")
        except _OutOfTokens:
            raise
        except Exception as error:  # Even a full disk must back off, since each try is paid for.
            self._fail(route.name, runs.reason(error))
        else:
            self.outcome.turns += question.turns
            del self._bad_answers[route.name]
            for key in (route.name, _session(question)):
                self._ledger.faults.pop(key, None)

    def _ask(self, question: Question, route: Route) -> str:
        guess = pacing.estimate(INSTRUCTIONS, question.text)
        while True:
            self._ledger.advance(self._clock())
            spent = self._ledger.background if self._background else self.outcome.tokens
            if spent + guess > self._cap:
                raise _OutOfTokens
            model = route.model(question.model)
            self._spend(guess)  # Charge first, so that a call counts even if it fails or this process is killed.
            try:
                reply = route.caller.ask(model, INSTRUCTIONS, question.text)
            except Fault as fault:
                if route.fall_back(question.model, fault):
                    continue
                raise
            self._spend(reply.tokens - guess if reply.tokens > 0 else pacing.estimate(reply.text))
            return reply.text

    def _spend(self, tokens: int) -> None:
        self.outcome.tokens += tokens
        if self._background:
            self._ledger.background += tokens
        else:
            self._ledger.by_hand += tokens
        ledger.save(self._ledger)

    def _fail(self, key: str, reason: str) -> None:
        self._given_up.add(key)
        self.outcome.faults.append(f"{key}: {reason}")
        self._ledger.fail(key, mask(reason), self._clock())

    def _place(self, agent: str) -> str:
        return f"{_title(agent)} in {self._root}"


def _title(agent: str) -> str:
    return AGENTS[agent].title


def _session(question: Question) -> str:
    return f"{_title(question.agent)}{ledger.SESSION}{question.session}"
