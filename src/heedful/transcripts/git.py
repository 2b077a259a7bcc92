"""Asking git what became of the threads' edits. Without git, or when it is slow, the transcripts speak alone."""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH110, PTH117, PTH118
import os
from collections.abc import Iterator
from contextlib import suppress

from heedful.threads import Record
from heedful.threads.thread import Thread
from heedful.transcripts.projects import checkout_of

TIMEOUT_S = 3
_MOST_PATHS = 100
_QUIET = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")


def witness(threads: list[Thread], kept: list[Record]) -> list[Record]:
    """The commits made in the threads' checkouts, and the files that are left uncommitted there."""
    by_cwd: dict[str, list[Thread | Record]] = {}
    unsettled: list[Thread | Record] = [t for t in threads if t.claim or t.files]
    for work in unsettled + kept:
        by_cwd.setdefault(work.cwd, []).append(work)
    by_checkout: dict[str, list[Thread | Record]] = {}
    for cwd, works in by_cwd.items():
        if os.path.isabs(cwd) and (checkout := checkout_of(cwd)) and os.path.exists(os.path.join(checkout, ".git")):
            by_checkout.setdefault(checkout, []).extend(works)
    return [record for checkout, works in by_checkout.items() for record in _ask(checkout, works)]


def _ask(checkout: str, works: list[Thread | Record]) -> Iterator[Record]:
    prefix = os.path.join(checkout, "")
    paths = {file.removeprefix(prefix) for work in works for file in work.files if file.startswith(prefix)}
    since = int(min(work.started if isinstance(work, Thread) else work.time for work in works)) - 60
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "--"]
    status += sorted(paths or {".git"}) if len(paths) <= _MOST_PATHS else []
    # The reflog holds the commits made in this clone, by hand or not, and none that were only pulled or rebased.
    reflog = ["log", "--walk-reflogs", f"--max-age={max(since, 1)}", "--max-count=2000", "--grep-reflog=^commit"]
    reflog += ["--format=%x01%ct %H", "--name-only", "--no-renames", "--root", "-z", "--ignore-missing", "HEAD", "--"]
    changes, log = _run(checkout, status, reflog)
    if changes is None:
        return
    yield Record("uncommitted", cwd=checkout, files=_paths(prefix, [entry[3:] for entry in changes.split("\0")]))
    for entry in (log or "").split("\x01")[1:]:
        header, *names = entry.replace("\0\n", "\0").split("\0")
        time, _, sha = header.partition(" ")
        if time.isdigit():
            yield Record("commit", sha[:7], float(time), files=_paths(prefix, names), via="git")


def _paths(prefix: str, names: list[str]) -> tuple[str, ...]:
    return tuple(prefix + name.replace("/", os.sep) for name in names if name)


def _run(checkout: str, *commands: list[str]) -> list[str | None]:
    """The output of each command, run side by side. One that failed has none."""
    from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    outputs: list[str | None] = [None] * len(commands)
    running = []
    try:
        with suppress(OSError, ValueError, TimeoutExpired):
            for command in commands:
                words = ["git", "-C", checkout, *_QUIET, *command]
                running.append(Popen(words, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, env=environment))
            for at, process in enumerate(running):
                output = process.communicate(timeout=TIMEOUT_S)[0]
                outputs[at] = None if process.returncode else os.fsdecode(output)
    finally:
        for process in running:
            with process:
                process.kill()
    return outputs
