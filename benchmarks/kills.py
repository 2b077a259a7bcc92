"""`kill -9` at random points under traffic.

python -m benchmarks.kills [KILLS]
"""

import sys
import tempfile
from pathlib import Path

from tests.support.kills import run_with_kills
from tests.support.running import Rig

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), record=False) as rig:
        print(run_with_kills(rig, kills=int(sys.argv[1]) if sys.argv[1:] else 200, seed=2))
