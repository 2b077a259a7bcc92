"""Asking git what became of the threads' edits. If git is missing or slow, only the transcripts are used."""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH110, PTH118
import os
from collections.abc import Iterator
from contextlib import suppress

from heedful.projects import Project, checkout_of
from heedful.threads import Record
from heedful.threads.thread import Thread

TIMEOUT_S = 2
_MOST_PATHS = 100
_QUIET = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")


def witness(project: Project, threads: list[Thread], kept: list[Record]) -> list[Record]:
    """The commits made in the checkouts that the threads worked in, and the files that are left uncommitted there."""
    works = [(t.cwd, t.files, t.started) for t in threads if t.claim or t.files]
    works += [(copy.cwd, copy.files, copy.time) for copy in kept if copy.files]
    folders = set(filter(os.path.isabs, {cwd for cwd, _, _ in works}))
    # A log may reach a checkout through a link, and git's answers must then be spelled that way too.
    ran_in = set(map(checkout_of, folders))
    prefixes = sorted({os.path.join(path, "") for path in (*project.checkouts, *ran_in) if path}, key=len, reverse=True)
    paths: dict[str, set[str]] = {os.path.join(checkout, ""): set() for checkout in ran_in if checkout}
    for file in {file for _, files, _ in works for file in files}:
        if prefix := next(filter(file.startswith, prefixes), ""):
            paths.setdefault(prefix, set()).add(file.removeprefix(prefix))
    since = int(min((started for _, _, started in works), default=0)) - 60
    records = [r for prefix in paths if os.path.exists(f"{prefix}.git") for r in _ask(prefix, paths[prefix], since)]
    if removed := {cwd for cwd in folders if not os.path.exists(cwd)}:
        # A worktree takes its reflog with it. What was committed there is still on some branch.
        (log,) = _run(project.root, ["log", "--branches", *_log_options(since), "--"])
        edited = {file for cwd, files, _ in works if cwd in removed for file in files}
        for cwd in sorted(removed):
            records += (c for c in _commits(os.path.join(cwd, ""), log or "") if not edited.isdisjoint(c.files))
    return records


def _ask(prefix: str, paths: set[str], since: int) -> Iterator[Record]:
    status = ["status", "--porcelain", "-zb", "--no-ahead-behind", "--no-renames", "-uall", "--ignore-submodules", "--"]
    status += sorted(paths or {".git"}) if len(paths) <= _MOST_PATHS else []
    # The reflog holds the commits made in this clone, by hand or not, and none that were only pulled or rebased.
    reflog = ["log", "--walk-reflogs", "--grep-reflog=^commit", *_log_options(since), "--ignore-missing", "HEAD", "--"]
    changes, log = _run(prefix, status, reflog)
    if changes is None or log is None:
        return
    # The head is "## main...origin/main", "## No commits yet on main" or "## HEAD (no branch)".
    head, *entries = changes.split("\0")
    branch = "" if head.endswith(" branch)") else head.partition("...")[0].rpartition(" ")[2]
    yield Record("uncommitted", cwd=prefix, branch=branch, files=_paths(prefix, [entry[3:] for entry in entries]))
    yield from _commits(prefix, log)


def _log_options(since: int) -> list[str]:
    span = [f"--max-age={max(since, 1)}", "--max-count=2000"]
    return [*span, "--format=%x01%ct %H", "--name-only", "--no-renames", "--root", "-z"]


def _commits(prefix: str, log: str) -> Iterator[Record]:
    for entry in log.split("\x01")[1:]:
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
