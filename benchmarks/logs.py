"""Every agent's logs, through the hook and `heedful threads`, as whole processes, beside `python -c pass`.

    python -m benchmarks.logs [--cpu] [SIZE...]

Each agent is timed alone, and then all ten together with the same number of logs between them. A fifth of the logs are
the project's. `--cpu` counts processor time, which is steadier on a busy machine.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.threads import HEEDFUL, NOUNS, OUTPUT, Machine, began, processor_s
from heedful.agents import AGENTS
from tests.support.agent_logs import INTERRUPTED, Edit, Session, Shell, Turn, write

SIZES = {"usual": 200, "ten-times": 2000}
OTHER_PROJECTS = 20
ROUNDS = {"hook, no cache": 3, "hook, warm": 21, "threads, no cache": 1, "threads --all, no cache": 1}
rng = random.Random(1)


def turn(ending=None):
    one, other = rng.sample(NOUNS, 2)
    steps = [Shell(f"cat src/{one}.py", OUTPUT), Shell("pytest -q", OUTPUT), Edit(f"src/{one}.py")] * 3
    reply = f"I changed `{one}.py` so that the {other} is handled, and the tests pass. " * 5
    return Turn(
        f"Add {other} support to the {one}, with a test for case {rng.randrange(10**6)}", steps, ending or reply
    )


def fill(machine, agents, logs):
    """Write the logs, of which the newest was interrupted, and return their size."""
    others = [machine.user / f"code/other-{n}" for n in range(OTHER_PROJECTS)]
    for folder in others:
        (folder / ".git").mkdir(parents=True)
    for n in range(logs):
        agent, round_ = agents[n % len(agents)], n // len(agents)
        cwd = others[round_ % OTHER_PROJECTS] if round_ % 5 else machine.project
        turns = [turn(), turn(), turn(), turn(None if n else INTERRUPTED)]
        write(machine.user, agent, Session(str(cwd), began(n), turns))
    subprocess.run([HEEDFUL, "objective", "add", "Ship it"], **place(machine), capture_output=True, check=True)
    return sum(path.stat().st_size for path in machine.user.parent.rglob("*") if path.is_file())


def place(machine):
    return {"cwd": machine.project, "env": machine.environment}


def measure(machine, clock):
    """The median seconds of each case, and of `python -c pass` in between."""
    event = json.dumps({"cwd": str(machine.project), "session_id": "new", "source": "startup"}).encode()

    def seconds(*command, expected=b""):
        started = clock()
        done = subprocess.run(command, input=event, **place(machine), capture_output=True)
        assert (done.returncode, done.stderr, expected in done.stdout) == (0, b"", True), done
        return clock() - started

    medians, python = {}, []
    for case, rounds in ROUNDS.items():
        words, _, state = case.partition(", ")
        spans = []
        for _ in range(rounds):
            if state == "warm":
                python.append(seconds(sys.executable, "-c", "pass"))
            else:
                machine.forget()
            command = ["hook", "codex"] if words == "hook" else [*words.split(), "--json"]
            spans.append(seconds(HEEDFUL, *command, expected=b" support to the "))
        medians[case] = statistics.median(spans)
    return medians, statistics.median(python)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--only", choices=[*AGENTS, "all"])
    parser.add_argument("sizes", nargs="*", default=list(SIZES), metavar="SIZE", help=" or ".join(SIZES))
    args = parser.parse_args()
    for size in args.sizes:
        print(f"{size}: {SIZES[size]:,} logs, on {os.cpu_count()} cores\n{'':20}", *(f"{case:>24}" for case in ROUNDS))
        for name in [args.only] if args.only else [*AGENTS, "all"]:
            with tempfile.TemporaryDirectory() as folder:
                machine = Machine(Path(folder).resolve())
                written = fill(machine, list(AGENTS) if name == "all" else [name], SIZES[size])
                medians, base = measure(machine, processor_s if args.cpu else time.perf_counter)
            cells = (f"{median * 1e3:13.0f} ms {median / base:6.1f}x" for median in medians.values())
            print(f"  {name:11} {written / 1e6:3.0f} MB", *cells, flush=True)


if __name__ == "__main__":
    main()
