"""heedful against the claudir baseline, on seeded days of several shapes and on any traces that you name.

Run it from the project's root: python -m benchmarks.replay [TRACE...]
"""

import sys
import time
from pathlib import Path

from heedful.replay import files
from heedful.replay.meter import figures
from heedful.replay.simulation import Setup, simulate
from tests.replay.days import SHAPES, day

SEED = 1


def main():
    traces = {path: files.load(Path(path)) for path in sys.argv[1:]}
    traces = traces or {name: day(shape, SEED) for name, shape in SHAPES.items()}
    print("| Trace | Messages | Speed | p95 wait, s | Shorter by | Model calls | Fewer by | Lost | Mixed | CPU, s |")
    print("|---" * 10 + "|")
    for name, trace in traces.items():
        for speed in 1, 4:
            began = time.process_time()
            ours = figures(trace, simulate("heedful", trace, Setup(speed)))
            cpu_s = time.process_time() - began
            theirs = figures(trace, simulate("claudir", trace, Setup(speed)))
            waits = ["-", "-"]
            if ours.wait_p95_s and theirs.wait_p95_s:
                ratio = theirs.wait_p95_s / ours.wait_p95_s
                waits = [f"{ours.wait_p95_s:.1f} / {theirs.wait_p95_s:.1f}", f"{ratio:.2f}x"]
            calls = [f"{ours.model_calls:,} / {theirs.model_calls:,}", f"{theirs.model_calls / ours.model_calls:.1f}x"]
            cells = [Path(name).stem, f"{len(trace.messages):,}", speed, *waits, *calls]
            cells += [ours.never_shown, ours.mixed_turns, f"{cpu_s:.1f}"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
