"""How fast a search, the picker and the one-line form answer, as whole processes.

python -m benchmarks.picking_up [--times 10]

It writes 300 MB of made-up logs to a temporary folder, or so many times that, and deletes them afterwards.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.threads import HEEDFUL, SMALL, USUAL, Machine, began, processor_s, write
from tests.support.terminal import Terminal

SEARCH = HEEDFUL, "threads", "search"


def best(run, times, before=lambda: None):
    """The least time on the clock, and the least that the process and its workers computed."""
    clock, processor = [], []
    for _ in range(times):
        before()
        used = processor_s()
        clock.append(run())
        processor.append(processor_s() - used)
    return f"{min(clock) * 1000:6.0f} ms, {min(processor) * 1000:6.0f} ms of processor time"


def measure(machine, newest):
    def command(*words):
        return lambda: machine.run(words)[0]

    def picker():
        started = time.perf_counter()
        with Terminal([HEEDFUL, "threads", "open"], machine.project, machine.environment) as terminal:
            terminal.shows("Esc quit")
            return time.perf_counter() - started

    cases = {
        "python -c pass": (command(sys.executable, "-c", "pass"), 9),
        "first search": (command(*SEARCH, "nginx"), 3, machine.forget),
        "later search, no hit": (command(*SEARCH, "apache"), 9),
        "later search, many hits": (command(*SEARCH, "handled", "webhook"), 9),
        "later search, one log changed": (command(*SEARCH, "quota"), 9, newest.touch),
        "--line": (command(HEEDFUL, "threads", "--line"), 9),
        "the picker, until it is drawn": (picker, 5),
    }
    for case, arguments in cases.items():
        print(f"  {case:32} {best(*arguments)}", flush=True)
    print(f"  a later search takes {machine.run((*SEARCH, 'quota'))[1]:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--times", type=int, default=1)
    times = parser.parse_args().times
    for sessions, shape in (251 * times, USUAL), (2_000 * times, SMALL):
        with tempfile.TemporaryDirectory() as folder:
            machine = Machine(Path(folder).resolve())
            for n in reversed(range(sessions)):
                agent = ("claude-code", "codex")[n % 2]
                newest = write(machine.user, agent, str(machine.project), began(n), shape=shape)
            print(f"{sessions} logs, {machine.megabytes():.0f} MB, {sessions * shape[0]} asks")
            measure(machine, newest)


if __name__ == "__main__":
    main()
