"""Playing a trace to one policy."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from heedful.bot import prompts
from heedful.bot.brief import Stage
from heedful.bot.engine import Engine
from heedful.focus.policy import Policy
from heedful.inbox.inbox import Inbox
from heedful.minds.stand_in import StandIn
from heedful.replay import clock
from heedful.replay.claudir import Claudir
from heedful.replay.meter import Log, Meter
from heedful.replay.trace import Trace

POLICIES = ("heedful", "claudir", "interleaved")
REPORTS = 200
LOOK_EVERY_S = 60

Add = Callable[..., Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Setup:
    speed: float = 1
    """Divides the gaps between messages. The model and heedful's own timers keep to real time."""
    lanes: int = 1
    private: bool = False
    """Each chat has a circle of its own."""
    call_s: float = 3
    policy: Policy = field(default_factory=Policy)


def simulate(name: str, trace: Trace, setup: Setup, progress: Callable[[float], None] = lambda part: None) -> Log:
    """`progress` is told now and then what part of the trace has been played."""
    return clock.run(_play(name, trace, setup, progress))


class _Time:
    """Seconds since the first message. An export can hold years of silence, which need not be sat through."""

    def __init__(self) -> None:
        self._elapsed, self._skipped = clock.starting_at(0), 0.0

    def now(self) -> float:
        return self._elapsed() + self._skipped

    async def reach(self, at: float, idle: Callable[[], bool]) -> None:
        while (left_s := at - self.now()) > LOOK_EVERY_S:
            await asyncio.sleep(LOOK_EVERY_S)
            if idle():
                self._skipped += at - self.now()
        if left_s > 0:
            await asyncio.sleep(left_s)


async def _play(name: str, trace: Trace, setup: Setup, progress: Callable[[float], None]) -> Log:
    time, log = _Time(), Log([at / setup.speed for at in trace.times])
    meter = Meter(StandIn(setup.call_s), log, time.now)
    added = 0

    def idle() -> bool:
        return len(log.shown_at) == added and not meter.running

    async with (
        _bot(name, trace, setup, meter, lambda: trace.start + time.now()) as (add, run),
        asyncio.TaskGroup() as tasks,
    ):
        running = tasks.create_task(run)
        step = max(1, len(trace.messages) // REPORTS)
        for at, together in groupby(log.arrived_at):
            await time.reach(at, idle)
            before, added = added, added + len(list(together))
            await add(*trace.messages[before:added])
            if added // step > before // step:
                progress(len(log.shown_at) / len(trace.messages))
        # A whole stretch with no model call, longer than anything waits, means that nothing more will be shown.
        calls = -1
        while calls < len(log.calls):
            calls = len(log.calls)
            await asyncio.sleep(setup.policy.chatter_wait_s + setup.call_s + LOOK_EVERY_S)
            progress(len(log.shown_at) / len(trace.messages))
        running.cancel()
    return log


@asynccontextmanager
async def _bot(
    name: str, trace: Trace, setup: Setup, meter: Meter, now: Callable[[], float]
) -> AsyncIterator[tuple[Add, Coroutine[Any, Any, None]]]:
    if name == "claudir":
        claudir = Claudir(now)
        yield claudir.add, claudir.run(meter)
        return
    policy = replace(setup.policy, focus_enabled=name != "interleaved")
    async with Inbox.open(None, policy=policy, clock=now) as inbox:
        for chat, last in trace.chats.items():
            await inbox.admit(chat, None if setup.private else "all", kind=last.kind)
        stage = Stage(inbox, prompts.system("", "assistant", policy))
        yield inbox.add, Engine(inbox, meter, stage, lanes=setup.lanes, timeout_s=setup.call_s + 60).run()
