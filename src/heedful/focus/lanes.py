"""How many turns to run at once, and how long to wait for each model call.

Lanes start wide open, since a hosted model serves all its calls at once. Three signs close some of them.

*A queue.* A server with few slots begins each answer only as an earlier one ends. More lanes gain nothing there, and
would put an owner's message behind calls that heedful can no longer reorder. An answer that is merely slow differs in
that later calls overtake it. A few queued calls in a row tell how many the server runs at once.

*A refusal* for too many requests halves the lanes in use. After either sign, a wider setting is tried now and then,
and less often each time that it fails.

*A time-out* halves the lanes and doubles the time allowed, and quick answers win both back. A circle that times out
again and again says nothing more about the server, so that closes no more lanes.
"""

from dataclasses import dataclass, field

from heedful.focus.policy import Policy
from heedful.focus.spend import Spend

MANY = 64
FEW = 4
MOST_PATIENCE = 4
QUEUED_IN_A_ROW = 3
QUEUED_FACTOR = 1.7
QUEUED_SLACK_S = 0.25
"""A call counts as queued if it waited longer than `QUEUED_FACTOR` times the usual wait, plus this."""
OVERTAKEN, TOGETHER_S = 2, 0.2
"""Calls that leave together can arrive this far out of order. Any other overtaking shows that there is no queue."""
FIRST_RETRY_S, LAST_RETRY_S = 15, 600
TYPICAL_TURN = Spend(usd=0.05, tokens=10_000, unpriced=10_000)


@dataclass(slots=True, eq=False)
class Call:
    began: float
    passed: int = 0
    """How many earlier calls have ended while it waited."""
    overtaken: int = 0
    heard: bool = False
    crowded: bool = False
    tests: bool = False
    """This call tests the capacity: it began within it, so the server should not queue it."""


@dataclass(slots=True)
class Lanes:
    most: int
    timeout_s: float
    closed: int = 0
    patience: float = 1
    timing_out: dict[str, float] = field(default_factory=dict)
    """For each circle whose calls are timing out, the multiple of the usual time-out that it is allowed."""

    capacity: int | None = None
    """How many calls the server takes at once, if it has shown a limit."""
    calls: list[Call] = field(default_factory=list)
    ended_at: list[float] = field(default_factory=list)
    """Of the latest calls that were answered."""
    usual_s: float = 0
    """How long an answer usually takes to begin when the server has no queue."""
    estimates: list[int] = field(default_factory=list)
    """Estimates of the capacity, one from each of the latest calls in a row that were queued."""
    queued_s: float = 0
    """The wait of the call that last closed lanes. It is kept until another call shows whether closing them helped."""
    unqueued: int = 0
    """Calls in a row that were not queued, and ran while every lane was in use."""
    retry_s: float = FIRST_RETRY_S / 2
    retry_at: float = 0

    @property
    def open(self) -> int:
        return min(self.most - self.closed, self.capacity or self.most)

    def allowed_s(self, circle: str) -> float:
        return self.timeout_s * max(self.patience, self.timing_out.get(circle, 1))

    def asked(self, now: float) -> Call:
        self.calls.append(call := Call(now))
        if self.capacity and len(self.calls) >= self.capacity:
            for each in self.calls:
                each.crowded = True
        call.tests = len(self.calls) <= (self.capacity or 0)
        return call

    def heard(self, call: Call, now: float) -> None:
        """Note that the call's answer has begun or, from a server that does not stream, has arrived."""
        call.heard, wait_s, earlier = True, now - call.began, self.calls[: self.calls.index(call)]
        for each in earlier:
            if not each.heard:
                each.overtaken += 1 if call.began - each.began < TOGETHER_S else OVERTAKEN + 1
        # A busy host can make calls look queued. But those that the server has just served together prove its capacity.
        self.ended_at = [at for at in self.ended_at if now - at < 0.8 * self.usual_s]
        together = len(self.ended_at) + sum(each.heard for each in self.calls)
        self.capacity = self.capacity and max(self.capacity, together)
        self._learn_usual_wait(call, wait_s)
        if call.passed and call.overtaken <= OVERTAKEN and wait_s > QUEUED_FACTOR * self.usual_s + QUEUED_SLACK_S:
            # Earlier calls that still run are being served beside it. Otherwise, go by how fast the queue moved.
            self._queued(max(together, len(earlier) + 1, round((call.passed + 1) * self.usual_s / wait_s)), wait_s, now)
        else:
            self._not_queued(call, now)

    def _learn_usual_wait(self, call: Call, wait_s: float) -> None:
        if call.tests and self.queued_s:
            if wait_s > 0.8 * self.queued_s:  # Fewer lanes made it no quicker, so the model itself has slowed.
                self._open_all()
                self.usual_s = wait_s
            self.queued_s = 0
        if not call.passed:
            self.usual_s = max(wait_s, 0.7 * self.usual_s + 0.3 * wait_s)

    def _queued(self, estimate: int, wait_s: float, now: float) -> None:
        self.estimates.append(estimate)
        self.unqueued = 0
        if len(self.estimates) == QUEUED_IN_A_ROW:
            self._narrow(max(self.estimates), now)
            self.queued_s = wait_s
            for each in self.calls:
                each.tests = False

    def _not_queued(self, call: Call, now: float) -> None:
        self.estimates.clear()
        self.unqueued += call.crowded
        if self.capacity and self.unqueued > self.capacity and now >= self.retry_at:
            self.capacity, self.unqueued = 2 * self.capacity, 0
            if self.capacity >= self.most:
                self._open_all()

    def _open_all(self) -> None:
        self.capacity, self.retry_s = None, FIRST_RETRY_S / 2

    def ended(self, call: Call, now: float) -> list[Call]:
        """Note that a call has ended, and return the calls that may have been queued behind it."""
        place = self.calls.index(call)
        del self.calls[place]
        self.ended_at += [now] * call.heard
        behind = [each for each in self.calls[place:] if call.heard and not each.heard]
        for each in behind:
            each.passed += 1
        return behind

    def refused(self, running: int, now: float) -> None:
        self._narrow(max(running // 2, 1), now)

    def _narrow(self, capacity: int, now: float) -> None:
        self.estimates.clear()
        if capacity < (self.capacity or self.most):
            self.retry_s = min(2 * self.retry_s, LAST_RETRY_S)
            self.capacity, self.unqueued, self.retry_at = capacity, 0, now + self.retry_s

    def timed_out(self, circle: str, allowed_s: float) -> None:
        if circle not in self.timing_out:
            self.closed += (self.most - self.closed) // 2
        self.timing_out[circle] = min(2 * allowed_s / self.timeout_s, MOST_PATIENCE)
        self.patience = max(self.patience, self.timing_out[circle])

    def answered(self, circle: str, call_s: float) -> None:
        self.timing_out.pop(circle, None)
        if call_s < self.timeout_s / 2:
            self.closed, self.patience = max(self.closed - 1, 0), 1


def within_budget(left: float, turn: Spend, policy: Policy) -> int:
    """A turn is charged when it ends, so run no more at once than what is left would pay for."""
    return max(FEW, int(left / max(turn.used(policy), TYPICAL_TURN.used(policy), 1e-9)))
