"""How long an agent waits for `heedful hook`, as a whole process, beside `python -c pass` in the same run.

Run it from the project's root: python -m benchmarks.hook [--sessions 2000] [--cpu] [LOG...]

Each LOG given is a transcript, and the size of the block that it alone would give is reported.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.threads import HEEDFUL, Machine, began, processor_s, write
from heedful.threads import render
from heedful.transcripts import read_log

ROUNDS = 21


def seconds(machine, command, event, clock):
    started = clock()
    done = subprocess.run(command, input=event, cwd=machine.project, env=machine.environment, capture_output=True)
    elapsed = clock() - started
    assert (done.returncode, done.stderr) == (0, b""), done.stderr
    return elapsed, done.stdout


def measure(machine, name, sessions, agent, cwd_of, verdicts, clock):
    for n in reversed(range(sessions)):
        path = write(machine.user, agent, cwd_of(n), began(n, stretch=sessions))
        if cwd_of(n) == str(machine.project):
            newest = path
    # With an objective, the block always has something to say.
    subprocess.run(
        [HEEDFUL, "objective", "add", "Ship it"], cwd=machine.project, env=machine.environment, capture_output=True
    )
    (path,) = machine.user.rglob("journal.jsonl")
    with path.open("a") as journal:
        for n in range(verdicts):
            verdict = {"id": f"{n:08x}", "seen": n, "thread": f"{n:08x}", "state": "done", "title": "Add a retry"}
            print(
                json.dumps({"version": 2, "kind": "verdict", **verdict, "project": str(machine.project)}), file=journal
            )
    event = json.dumps({"cwd": str(machine.project), "session_id": "new", "source": "startup"}).encode()
    cases = {"no cache": machine.forget, "warm": lambda: None, "one log changed": newest.touch}

    # The cases take turns, so that a busy moment slows them all alike.
    python, spans = [], {case: [] for case in cases}
    for _ in range(ROUNDS):
        python.append(seconds(machine, [sys.executable, "-c", "pass"], event, clock)[0])
        for case, prepare in cases.items():
            prepare()
            elapsed, output = seconds(machine, [HEEDFUL, "hook", agent], event, clock)
            assert b"Ship it" in output
            spans[case].append(elapsed)
    base = statistics.median(python)
    print(f"{name}: {sessions} logs, {machine.megabytes():.0f} MB; python -c pass takes {base * 1000:.1f} ms")
    for case, times in spans.items():
        median = statistics.median(times)
        print(f"  {case:16} {median * 1000:5.0f} ms {median / base:5.1f}x   (best {min(times) / min(python):.1f}x)")


def block_sizes(logs):
    sizes = sorted(len(render(read_log(log)).encode()) for log in logs)
    spoken = [size for size in sizes if size]
    print(f"{len(spoken)} of {len(sizes)} logs give a block")
    print(f"  median {statistics.median(spoken):.0f} bytes, largest {sizes[-1]}")
    print(f"  {sum(size < 2400 for size in spoken)} are under 600 tokens, at 4 bytes a token")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--cpu", action="store_true", help="count processor time")
    parser.add_argument("logs", nargs="*", type=Path, metavar="LOG")
    args = parser.parse_args()
    if args.logs:
        return block_sizes(args.logs)
    most = args.sessions
    for name, agent, count, ours, verdicts in (
        *(("Claude Code", "claude-code", max(most // part, 1), lambda n: True, 0) for part in (100, 10, 1)),
        ("Claude Code, with a verdict for each turn", "claude-code", most, lambda n: True, 4 * most),
        ("Codex", "codex", most, lambda n: True, 0),
        ("Codex, all but the 5 oldest from other projects", "codex", most, lambda n: n >= most - 5, 0),
    ):
        with tempfile.TemporaryDirectory() as folder:
            machine = Machine(Path(folder).resolve())
            places = [str(machine.project) if ours(n) else f"/other/{n % 50}" for n in range(count)]
            measure(
                machine,
                name,
                count,
                agent,
                places.__getitem__,
                verdicts,
                processor_s if args.cpu else time.perf_counter,
            )
    return None


if __name__ == "__main__":
    main()
