"""How fast threads are listed, as whole processes, beside baselines from the same run.

python benchmarks/threads.py [--sessions 2000] [--huge-mb 2000]

It writes made-up logs to a temporary folder, and deletes them afterwards.
"""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

HEEDFUL = str(Path(sys.executable).with_name("heedful"))
ORIENT = "from heedful.threads import render; from heedful.transcripts import from_log; print(render(from_log()))"
LOADS = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        json.loads(line)
"""
CALLS = 9
NOUNS = ["parser", "cache", "uploader", "invoice", "router", "session", "webhook", "search", "theme", "quota", "ledger"]
rng = random.Random(1)
OUTPUT = "".join(f'{n}\t    value = lookup("{rng.choice(NOUNS)}", retries={n})\n' for n in range(56))
# How many turns a log has, and what each tool call prints.
SMALL = 4, OUTPUT
"""150 KB a log."""
USUAL = 6, OUTPUT * 8
"""1.2 MB a log. 284 public Claude Code sessions average 1.3 MB and 6 prompts."""


def processor_s():
    """The processor time of every child process that has ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def began(n, stretch=40):
    """When the nth newest session began. They are an hour apart, with a break of three days after each `stretch`."""
    return time.time() - 3600 * (n + 1) - 3 * 86_400 * (n // stretch)


def stamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def turns(number):
    for _ in range(number) if number else count():
        one, other = rng.sample(NOUNS, 2)
        ask = f"Add {other} support to the {one}, with a test for case {rng.randrange(10**6)}"
        yield ask, f"src/{one}.py", f"I changed `{one}.py` so that the {other} is handled, and the tests pass. " * 5


def claude_rows(cwd, session, moment, number, output):
    parent = None

    def row(kind, content, **more):
        nonlocal parent, moment
        moment += 2
        common = {"parentUuid": parent, "isSidechain": False, "cwd": cwd, "sessionId": session, "gitBranch": "main"}
        parent = str(uuid.UUID(int=rng.getrandbits(128)))
        message = {"role": kind, "content": content}
        if kind == "assistant":
            message |= {"model": "m", "id": parent, "usage": {"input_tokens": 3, "output_tokens": 90}}
        return common | {"type": kind, "message": message, "uuid": parent, "timestamp": stamp(moment)} | more

    for ask, file, reply in turns(number):
        yield row("user", ask)
        for call in range(CALLS):
            name, arguments = [("Read", "file_path"), ("Bash", "command"), ("Edit", "file_path")][call % 3]
            value = "pytest -q 2>&1 | tail" if name == "Bash" else f"{cwd}/{file}"
            yield row("assistant", [{"type": "tool_use", "id": f"t{call}", "name": name, "input": {arguments: value}}])
            result = {"type": "tool_result", "tool_use_id": f"t{call}", "content": output}
            yield row("user", [result], toolUseResult={"stdout": OUTPUT[:600]})
        yield row("assistant", [{"type": "text", "text": reply}])


def codex_rows(cwd, session, moment, number, output):
    def row(kind, **payload):
        nonlocal moment
        moment += 2
        return {"timestamp": stamp(moment), "type": kind, "payload": payload}

    yield row("session_meta", id=session, cwd=cwd, source="cli", base_instructions={"text": OUTPUT * 6})
    for ask, file, reply in turns(number):
        yield row("event_msg", type="task_started", turn_id=str(rng.getrandbits(64)))
        yield row("event_msg", type="user_message", message=ask)
        for call in range(CALLS):
            arguments = json.dumps({"cmd": f"cat {file}"})
            yield row(
                "response_item", type="function_call", name="exec_command", arguments=arguments, call_id=f"c{call}"
            )
            yield row("response_item", type="function_call_output", call_id=f"c{call}", output=output)
            yield row("event_msg", type="token_count", info={"total": {"input_tokens": 9, "output_tokens": 9}})
        yield row("event_msg", type="patch_apply_end", success=True, changes={f"{cwd}/{file}": {"type": "update"}})
        yield row("event_msg", type="agent_message", message=reply)


def write(user, agent, cwd, moment, megabytes=0, shape=SMALL):
    number, output = shape
    session = str(uuid.UUID(int=rng.getrandbits(128)))
    if agent == "codex":
        day = datetime.fromtimestamp(moment, UTC)
        path = user / f".codex/sessions/{day:%Y/%m/%d}/rollout-{day:%Y-%m-%dT%H-%M-%S}-{session}.jsonl"
    else:
        path = user / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in cwd) / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (codex_rows if agent == "codex" else claude_rows)(cwd, session, moment, 0 if megabytes else number, output)
    with path.open("wb") as file:
        for row in rows:
            file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")
            if megabytes and file.tell() > megabytes * 10**6:
                return path
    os.utime(path, (moment + 300, moment + 300))
    return path


class Machine:
    def __init__(self, folder):
        self.user, self.project = folder / "user", folder / "project"
        self.project.mkdir()
        self.user.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.user)}
        subprocess.run(["git", "init", "-q"], cwd=self.project, env=self.environment, check=True)

    def megabytes(self):
        return sum(path.stat().st_size for path in self.user.rglob("*.jsonl")) / 1e6

    def forget(self):
        for cache in self.user.rglob("heedful/cache"):
            shutil.rmtree(cache)

    def run(self, command):
        """Seconds, and the most memory in megabytes."""
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=self.project, env=self.environment, stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, command
        return time.perf_counter() - started, usage.ru_maxrss / 1024

    def beside(self, baseline, command, times, before):
        """The best time of each, run in turns so that both meet the same load."""
        pairs = []
        for _ in range(times):
            before()
            pairs.append((self.run(baseline)[0], self.run(command)[0]))
        return map(min, zip(*pairs, strict=True))


def history(machine, name, sessions, agent_of, cwd_of, stretch, shape=SMALL):
    """`stretch` sessions make up one stretch of work."""
    for n in reversed(range(sessions)):
        newest = write(machine.user, agent_of(n), cwd_of(n), began(n, stretch), shape=shape)
    print(f"{name}: {sessions} logs, {machine.megabytes():.0f} MB")
    cases = {
        "from_log, no cache": ((sys.executable, "-c", ORIENT), machine.forget),
        "from_log, warm": ((sys.executable, "-c", ORIENT), lambda: None),
        "from_log, one log changed": ((sys.executable, "-c", ORIENT), newest.touch),
        "threads, warm": ((HEEDFUL, "threads"), lambda: None),
        "threads, one log changed": ((HEEDFUL, "threads"), newest.touch),
    }
    for case, (command, before) in cases.items():
        python, seconds = machine.beside((sys.executable, "-c", "pass"), command, 9, before)
        print(f"  {case:28} {seconds * 1000:6.0f} ms  {seconds / python:5.1f}x python -c pass")
    everything(machine)


def everything(machine):
    def measure(case):
        baseline = (sys.executable, "-c", LOADS, machine.user)
        loads, seconds = machine.beside(baseline, (HEEDFUL, "threads", "--all", "--json"), 3, machine.forget)
        print(f"  {case:28} {seconds * 1000:6.0f} ms  {seconds / loads:5.2f}x json.loads on each line")

    measure("threads --all, no cache")
    if sys.platform == "linux":
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        measure("the same on one core")
        os.sched_setaffinity(0, cores)


def huge(machine, megabytes):
    write(machine.user, "claude-code", str(machine.project), time.time() - 30 * 86_400, megabytes)
    print(f"one log of {megabytes} MB")
    commands = {
        "from_log": (sys.executable, "-c", ORIENT),
        "threads": (HEEDFUL, "threads"),
        "threads --all": (HEEDFUL, "threads", "--all", "--json"),
    }
    loads, _ = machine.run((sys.executable, "-c", LOADS, machine.user))
    for case, command in commands.items():
        machine.forget()
        seconds, memory = machine.run(command)
        ratio = f"{seconds / loads:5.2f}x json.loads on each line"
        print(f"  {case + ', no cache':28} {seconds * 1000:6.0f} ms  {ratio}, {memory:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--huge-mb", type=int, default=2000)
    args = parser.parse_args()
    n, both = args.sessions, lambda n: ("claude-code", "codex")[n % 2]
    benchmarks = [
        lambda m: history(m, "Claude Code, 40 a stretch", n, lambda n: "claude-code", lambda n: str(m.project), 40),
        lambda m: history(m, "Codex, 40 a stretch", n, lambda n: "codex", lambda n: str(m.project), 40),
        lambda m: history(m, "Both, all one stretch", n, both, lambda n: str(m.project), n),
        lambda m: history(m, "Both, logs of the usual size", n // 8 + 1, both, lambda n: str(m.project), 40, USUAL),
        lambda m: history(m, "Codex, all of other projects", n, lambda n: "codex", lambda n: f"/other/{n % 50}", n),
    ] * bool(n) + [lambda m: huge(m, args.huge_mb)] * bool(args.huge_mb)
    for benchmark in benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Machine(Path(folder).resolve()))


if __name__ == "__main__":
    main()
