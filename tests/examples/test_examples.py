"""The examples run as they are, and so does the code in docs/library.md."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_focus_in_your_bot_gives_each_chat_one_turn():
    assert output_of(ROOT / "examples/focus_in_your_bot.py") == [
        "dev: The build is red. / Can you see why? / It was green at noon.",
        "ops: Is the disk full?",
    ]


def test_reduce_your_log_tells_done_from_open():
    done, still_open, *_ = output_of(ROOT / "examples/reduce_your_log.py")
    assert done == "Done: Add a retry to the uploader"
    assert still_open.startswith("Open: Move the invoice export from CSV to Parquet (interrupted")


def test_the_documented_transport_carries_a_question_and_its_answer(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    [program] = [block for block in blocks if "(Transport)" in block]
    with subprocess.Popen(
        [sys.executable, "-u", "-c", program], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as bot:
        try:
            print("Is anyone there?", file=bot.stdin, flush=True)
            assert "Is anyone there?" in next(line for line in bot.stdout if line.startswith("bot: "))
        finally:
            bot.kill()
