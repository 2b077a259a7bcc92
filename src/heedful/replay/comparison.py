"""Playing a trace to every policy at once, each in a process of its own."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import Connection, wait

from heedful.errors import HeedfulError
from heedful.replay.meter import Log
from heedful.replay.simulation import POLICIES, Setup, simulate
from heedful.replay.trace import Trace


def compare(trace: Trace, setup: Setup, progress: Callable[[str, float], None]) -> dict[str, Log]:
    """`progress` is told a policy's name, and what part of the trace it has played."""
    # Forking is unsafe beside the thread that draws a progress bar.
    context = multiprocessing.get_context("spawn")
    logs: dict[str, Log] = {}
    with ExitStack() as stack:
        pipes = {}
        for name in POLICIES:
            ours, theirs = context.Pipe()
            process = context.Process(target=_work, args=(name, theirs), daemon=True)
            process.start()
            stack.callback(process.join)
            stack.callback(process.terminate)
            theirs.close()
            pipes[name] = stack.enter_context(ours)
        try:
            for pipe in pipes.values():
                pipe.send((trace, setup))
            while waiting := {name: pipe for name, pipe in pipes.items() if name not in logs}:
                ready = wait(list(waiting.values()))
                for name, news in [(name, pipe.recv()) for name, pipe in waiting.items() if pipe in ready]:
                    if isinstance(news, Log):
                        logs[name] = news
                    progress(name, 1 if name in logs else news)
        except (EOFError, ConnectionError):
            raise HeedfulError("a replay's process died; if memory ran out, use --days or --chat") from None
    return {name: logs[name] for name in POLICIES}


def _work(name: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends this process.
    try:
        trace, setup = pipe.recv()
        pipe.send(simulate(name, trace, setup, pipe.send))
    except* (EOFError, ConnectionError):
        pass  # The parent was killed.
