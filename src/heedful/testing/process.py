"""The real `heedful run`, between some platforms' harnesses and a scripted model."""

import os
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import tomlkit

from heedful.platforms import others_folders
from heedful.testing.harness import Harness, Shown, wait
from heedful.testing.model import Model

_UNFINISHED = """SELECT 1 FROM messages WHERE state IN ('pending', 'shown') OR outcome = 'open'
    UNION SELECT 1 FROM outbox WHERE state = 'queued'"""


class BotProcess:
    def __init__(self, folder: Path, *harnesses: Harness) -> None:
        self.folder, self.model = folder, Model()
        self.settings: dict[str, Any] = {
            "debounce_s": 0.02,
            "chatter_wait_s": 0.3,
            "model": {"name": "scripted", "base_url": self.model.url, "context_tokens": 100_000},
            "console": {"port": 0},
            **{harness.platform: dict(harness.settings) for harness in harnesses},
        }
        """Written afresh at each start."""
        self.tokens = {name: token for harness in harnesses for name, token in harness.environ.items()}
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
        # A platform that is still being written may not be installed, and so be only on pytest's own path.
        if roots := [str(each.parent.resolve()) for each in others_folders()]:
            kept["PYTHONPATH"] = os.pathsep.join(filter(None, [kept.get("PYTHONPATH"), *roots]))
        self.environ = kept | {"HOME": str(folder), "HEEDFUL_HOME": str(folder / "home")} | self.tokens
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        self.model.close()

    def start(self, *, until_running: bool = True) -> subprocess.Popen[bytes]:
        config = self.folder / "heedful.toml"
        config.write_text(tomlkit.dumps(self.settings), encoding="utf-8")
        starts = self.output.count("Running as")
        with (self.folder / "output").open("ab") as output:
            command = [sys.executable, "-m", "heedful", "run", "--config", str(config)]
            process = subprocess.Popen(command, env=self.environ, cwd=self.folder, stdout=output, stderr=output)
        self.processes.append(process)
        if until_running:
            wait(lambda: process.poll() is not None or self.output.count("Running as") > starts, "the bot to start")
            assert process.poll() is None, self.output
        return process

    def kill(self) -> None:
        self.processes[-1].kill()
        self.processes[-1].wait()

    @property
    def output(self) -> str:
        path = self.folder / "output"
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def rows(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(self.folder / "home" / "inbox.db", timeout=30)) as database:
            return database.execute(statement).fetchall()

    def is_idle(self) -> bool:
        """Whether all that it has saved is dealt with, and every reply is sent."""
        return not self.rows(_UNFINISHED)


def told(harness: Harness, chat: str, words: str) -> Shown:
    """Wait for the bot to show them there."""
    return wait(lambda: next((each for each in harness.shown(chat) if words in each.text), None), repr(words))


def answers(harness: Harness, chat: str) -> Counter[str]:
    """How often each ask was answered there."""
    texts = [each.text for each in harness.shown(chat) if each.text.startswith("re ")]
    return Counter(re.findall(r"ask\d+", " ".join(texts)))
