"""Playing a trace to one policy."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from heedful.bot import prompts
from heedful.bot.brief import Stage
from heedful.bot.engine import Engine
from heedful.bot.sender import Sender
from heedful.chat.messages import Reply
from heedful.focus.policy import Policy
from heedful.focus.queue import DAY_S
from heedful.inbox.inbox import Inbox
from heedful.minds.stand_in import StandIn
from heedful.replay import clock
from heedful.replay.claudir import Claudir
from heedful.replay.mention import Mention
from heedful.replay.meter import Log, Meter
from heedful.replay.trace import Trace
from heedful.transports import Receive, Transport

POLICIES = ("heedful", "claudir", "interleaved", "mention")
BASELINES = ("claudir", "mention")
"""These policies run without heedful's engine, and their conversations grow from turn to turn."""
WARM_UP_DAYS = 2
REPORTS = 200
LOOK_EVERY_S = 60

Add = Callable[..., Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Setup:
    speed: float = 1
    """Divides the gaps between messages. The model and heedful's own timers keep to real time."""
    lanes: int = 1
    private: bool = False
    """Whether each chat has a circle of its own."""
    call_s: float = 3
    repeats: bool = True
    """A short trace is played again on the following days, to find what a day costs from the third on."""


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
    time, log, count = _Time(), Log([at / setup.speed for at in trace.times]), len(trace.messages)
    meter = Meter(StandIn(setup.call_s), trace, log, time.now, grows=name in BASELINES)
    days = int(log.arrived_at[-1] // DAY_S)
    # Interleaved is by far the slowest to play, and its first day is within a few percent of its third.
    repeats = setup.repeats and days <= WARM_UP_DAYS and name != "interleaved"
    rounds = 1 + math.ceil(WARM_UP_DAYS / (days + 1)) if repeats else 1

    async def play(add: Add, round: int, start: float) -> None:
        calls, shown_at, added = meter.log.calls, meter.log.shown_at, 0

        def idle() -> bool:
            return not meter.running and (name in BASELINES or len(shown_at) == added)

        step = max(1, count // REPORTS)
        for at, together in groupby(log.arrived_at):
            await time.reach(start + at, idle)
            before, added = added, added + len(list(together))
            await add(
                *(replace(trace.messages[n], id=str(round * count + n), reply_to=None) for n in range(before, added))
            )
            if added // step > before // step:
                progress((round + len(shown_at) / count) / rounds)
        # Nothing more will be shown once the longest wait has passed with no model call.
        made = -1
        while made < len(calls):
            made = len(calls)
            await asyncio.sleep(Policy().chatter_wait_s + setup.call_s + LOOK_EVERY_S)
            progress((round + len(shown_at) / count) / rounds)

    async with (
        _bot(name, trace, setup, meter, lambda: trace.start + time.now()) as (add, run),
        asyncio.TaskGroup() as tasks,
    ):
        running = tasks.create_task(run)
        await play(add, 0, start := 0.0)
        for round in range(1, rounds):
            meter.log, meter.scorer = Log(()), None
            await play(add, round, start := max(start + (days + 1) * DAY_S, time.now()))
        running.cancel()
    # Only whole days count, unless there is none, since a part of a day may be all busy or all quiet.
    since = WARM_UP_DAYS if days > WARM_UP_DAYS else 0
    log.steady_calls = [c for c in meter.log.calls if not days or since <= (c.started_at - start) / DAY_S < days]
    log.steady_days = max(1, days - since)
    return log


@asynccontextmanager
async def _bot(
    name: str, trace: Trace, setup: Setup, meter: Meter, now: Callable[[], float]
) -> AsyncIterator[tuple[Add, Coroutine[Any, Any, None]]]:
    if name == "claudir":
        claudir = Claudir(now)
        yield claudir.add, claudir.run(meter)
        return
    if name == "mention":
        mention = Mention(trace.chats, now)
        yield mention.add, mention.run(meter)
        return
    policy = Policy(focus_enabled=name != "interleaved", starts_at_once=True)
    async with Inbox.open(None, policy=policy, clock=now) as inbox:
        for chat, last in trace.chats.items():
            await inbox.admit(chat, None if setup.private else "all", kind=last.kind)
        stage = Stage(inbox, prompts.system("", "assistant", policy))
        engine = Engine(inbox, meter, stage, lanes=setup.lanes, timeout_s=setup.call_s + 60)

        async def run() -> None:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(engine.run())
                tasks.create_task(Sender(inbox, [_Instant()]).run())

        yield inbox.add, run()


class _Instant(Transport):
    """Replies have to leave, since a chat in which they pile up gets no more turns."""

    async def listen(self, receive: Receive) -> None:
        pass

    async def send(self, reply: Reply, part: int) -> None:
        pass
