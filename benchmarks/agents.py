"""The commands around coding agents, and replay, as whole processes, beside `python -c pass` in the same run.

    python -m benchmarks.agents

The hook is timed in hook.py, and the listing of threads in threads.py.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.threads import HEEDFUL, Machine, began, write
from heedful import transcripts
from tests.replay.days import SHAPES, START, day
from tests.support.model import ModelServer

# Logs, projects in Claude Code's state file, objectives, and hours of busy chat.
SIZES = {"small": (20, 10, 3, 0.1), "usual": (200, 200, 30, 1), "ten times": (2000, 2000, 300, 10)}
ROUNDS = 3


def keep_settings(user, projects):
    """Claude Code's state file is the one that grows. These entries take about 10 KB each."""
    history = [{"display": f'Fix "case {n}" in src/a.py, // please', "pastedContents": {}} for n in range(80)]
    state = {"projects": {f"/code/{n}": {"allowedTools": [], "history": history} for n in range(projects)}}
    (user / ".claude.json").write_text(json.dumps(state, indent=2))
    for folder in ".codex", ".gemini", ".config/opencode":
        (user / folder).mkdir(parents=True)
    trusted = (f'[projects."/code/{n}"]\ntrust_level = "trusted"\n' for n in range(projects))
    (user / ".codex/config.toml").write_text("\n".join(trusted))
    return (user / ".claude.json").stat().st_size


def keep_trace(path, hours):
    trace = day(SHAPES["busy"], seed=2, hours=hours)
    with path.open("w") as file:
        for at, message in zip(trace.times, trace.messages, strict=True):
            fields = {name: getattr(message, name) for name in ("chat", "kind", "sender", "text", "addressed")}
            print(json.dumps({"at": START + at, **fields}), file=file)
    return len(trace.messages)


def finished(request):
    turns = [row["turn"] for row in map(json.loads, request.newest.splitlines()) if "turn" in row]
    return "\n".join(json.dumps({"turn": turn, "thread": turn, "state": "done"}) for turn in turns)


def measure(machine, model, name, logs, projects, objectives, hours):
    newest, *_ = (write(machine.user, "claude-code", str(machine.project), began(n)) for n in range(logs))
    size = keep_settings(machine.user, projects)
    messages = keep_trace(machine.project / "day.jsonl", hours)
    os.environ["HEEDFUL_HOME"] = machine.environment["HEEDFUL_HOME"] = str(machine.user / "heedful")
    ids = [transcripts.add_objective(machine.project, f"Ship part {n}").id for n in range(objectives)]
    (machine.project / "judge.toml").write_text(f'[model]\nname = "m"\nbase_url = "{model.openai_url}"\n')

    best = {}

    def run(label, *words):
        took_s = machine.run([HEEDFUL, *words])[0]
        best[label] = min(took_s, best.get(label, took_s))

    base = min(machine.run([sys.executable, "-c", "pass"])[0] for _ in range(20))
    for n in range(ROUNDS):
        run("install", "install")
        run("uninstall", "uninstall")
        run("install --project", "install", "--project")
        run("uninstall --project", "uninstall", "--project")
        machine.run([HEEDFUL, "install", "claude-code"])  # Codex's hook, unapproved, would be a problem.
        run("doctor", "doctor")
        machine.run([HEEDFUL, "uninstall", "claude-code"])
        run("objective add", "objective", "add", f"Ship more {n}")
        run("objective list", "objective", "list")
        run("objective done", "objective", "done", ids[n])
        run("completion", "completion", "bash")
    before = model.count
    run("threads --judge", "threads", "--log", newest, "--judge", "--config", "judge.toml")
    assert model.count > before
    first, second = (thread.id for thread in transcripts.read_log(newest).threads[:2])
    run("threads --log", "threads", "--log", newest)
    run("threads --everywhere", "threads", "--everywhere")
    for verb in "show", "park", "resume", "promote", "drop", "done":
        run(f"threads {verb}", "threads", verb, first)
    run("threads merge", "threads", "merge", first, second)
    run("replay", "replay", "day.jsonl")

    print(
        f"{name}: {logs:,} logs, {size / 1e6:.1f} MB of settings, {objectives} objectives, "
        f"{model.count - before} calls to judge, {messages:,} messages; python -c pass takes {base * 1e3:.1f} ms"
    )
    for label, took_s in best.items():
        print(f"  {label:20} {took_s * 1e3:6.0f} ms {took_s / base:7.1f}x")


if __name__ == "__main__":
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, ModelServer(finished) as model:
            measure(Machine(Path(folder).resolve()), model, name, *size)
