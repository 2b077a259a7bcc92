"""An event loop whose clock jumps to the next timer, so that hours pass in no time and every run is the same."""

import asyncio
import math
import selectors
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class _Jumping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            raise RuntimeError("everything is waiting, and no timer is set")
        self.now += timeout
        if self.now + 1e-9 == self.now:
            # After some months a float no longer holds the nanosecond by which the loop tells that a timer is due.
            self.now = math.nextafter(self.now, math.inf)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self) -> float:
        return self._jumping.now

    def run_in_executor(self, executor: Executor | None, func: Callable[[*Ts], T], *args: *Ts) -> asyncio.Future[T]:
        """Work meant for a thread is done on the spot, or the clock would run on without it."""
        future: asyncio.Future[T] = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


def run(main: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(main)


def starting_at(epoch: float) -> Callable[[], float]:
    """A wall clock for the running loop."""
    loop = asyncio.get_running_loop()
    offset = epoch - loop.time()
    return lambda: offset + loop.time()
