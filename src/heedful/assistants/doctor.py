"""What is set up, what is wrong, and what to do about it. Nothing here calls a model or starts an agent."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from heedful import transcripts
from heedful.agents import AGENTS, INSTALLABLE, VARIABLES, Agent
from heedful.agents.setup.findings import MOST_LISTED, Finding
from heedful.assistants import runs
from heedful.assistants.installing import Plan, scope_of
from heedful.assistants.judge import consent, health
from heedful.bot import secrets, trust
from heedful.bot.models import NO_USUAL_MODEL, describe, open_models
from heedful.bot.settings import EXTERNAL, Model
from heedful.bot.settings_file import parse
from heedful.errors import HeedfulError
from heedful.home import home
from heedful.minds.choose import find_model
from heedful.projects import project_at
from heedful.threads.text import counted, span
from heedful.transcripts.sources import find, find_inside

FAULT_DAYS = 7


def examine(checkout: Path, config: Path | None, now: float) -> Iterator[tuple[str, list[Finding]]]:
    """Each section's title and findings."""
    absent = []
    for agent in INSTALLABLE.values():
        if findings := list(_agent(agent, checkout, now)):
            yield agent.title, findings
        else:
            absent.append(agent.title)
    if absent:
        yield "Other agents", [Finding("note", f"not found: {', '.join(absent)}")]
    yield "Judge", list(health.examine(project_at(checkout).root, now))
    yield "Logs", list(_logs(checkout))
    yield "Model", list(_model(config))
    yield "Data", list(_data())


def _agent(agent: Agent, checkout: Path, now: float) -> Iterator[Finding]:
    if agent.is_here():
        yield Finding("ok", f"found at {shutil.which(agent.program) or agent.folder()}")
    plans, readable = [], True
    for scope in (None, checkout) if checkout != Path.home().resolve() else (None,):
        try:
            plans.append(Plan(agent, scope))
        except (HeedfulError, OSError) as error:
            readable = False
            yield Finding("problem", str(error), f"Mend that file, then run `heedful install {agent.name}`.")
            break
    if installed := [plan for plan in plans if plan.installed()]:
        for plan in installed:
            yield from _installation(plan)
        if len(installed) > 1:
            remedy = f"Run `heedful uninstall {agent.name} --project`."
            yield Finding("note", "it is installed twice, so the block may come twice", remedy)
        ran = runs.last_run(agent.name)
        if ran is None:
            yield Finding("note", "the hook has not run yet", f"Start a new {agent.title} session, and look again.")
        else:
            yield Finding("ok", f"the hook last ran {span(now - ran)} ago")
    elif readable and agent.is_here():
        yield Finding("note", "heedful is not installed in it", f"Run `heedful install {agent.name}`.")
    for fault in [fault for fault in runs.faults(agent.name) if now - fault.time < FAULT_DAYS * 86_400][:MOST_LISTED]:
        yield Finding(
            "problem",
            f"the hook failed {span(now - fault.time)} ago in {fault.folder}: {fault.reason}",
            f"Run `heedful hook {agent.name}` in that folder. If it works, this clears; if not, please report it.",
        )


def _installation(plan: Plan) -> Iterator[Finding]:
    scope, flag = ("this project", " --project") if plan.checkout else ("your user", "")
    again = f"Run `heedful install {plan.agent.name}{flag}`."
    judging = _is_judged(plan)
    for part, file in plan.parts:
        if part.for_judge and not judging:
            continue
        program = part.program(file)
        if program is None:
            yield Finding("problem", f"the {part.name} is missing from {file.path}", again)
        elif program and not shutil.which(program):
            yield Finding("problem", f"the {part.name} in {file.path} runs {program}, which is not there", again)
        else:
            yield Finding("ok", f"{part.name} for {scope}, in {file.path}")
            yield from plan.setup.check(part, file, runs.last_run(plan.agent.name))
    for objection in plan.objections():
        yield Finding("problem", objection)


def _is_judged(plan: Plan) -> bool:
    try:
        answer = consent.load().given(plan.agent.name, scope_of(plan.checkout))
    except HeedfulError:
        return False  # The judge's own section says why.
    return bool(answer and answer.on)


def _logs(checkout: Path) -> Iterator[Finding]:
    project = project_at(checkout)
    counts = Counter(source.agent for source in (*find(None, []), *find_inside(project, [])))
    for name, count in counts.items():
        yield Finding("ok", f"{AGENTS[name].title}: {counted(count, 'session')} in all")
    if not counts:
        yield Finding(
            "note",
            "no agent's logs were found",
            f"If you moved them, set the same variable here too: {', '.join(VARIABLES)}.",
        )
    state = transcripts.list_threads(checkout)
    unfinished = len(state.unfinished()) + state.elided_unfinished
    yield Finding("ok", f"{counted(unfinished, 'unfinished thread')} in the latest work on {project.root}")
    for problem in state.problems[:MOST_LISTED]:
        yield Finding(
            "problem", f"cannot read {problem}", "Check its permissions. If its agent is new, upgrade heedful."
        )
    if more := state.problems[MOST_LISTED:]:
        yield Finding("problem", f"cannot read {len(more)} more", "`heedful threads` names them all.")
    if not shutil.which("git"):
        yield Finding("note", "git was not found, so commits made by hand close no thread", "Install git.")


def _model(config: Path | None) -> Iterator[Finding]:
    try:
        file, passed_over = trust.choose(config)
        if passed_over:
            yield Finding("note", passed_over)
        settings = parse(file)
        if file:
            secrets.load(file.path)
        if (chosen := settings.model).name in (None, EXTERNAL):
            chosen = Model(name=find_model(os.environ, Path.home()))
        router = open_models(settings, chosen.name) if chosen.name else None  # It checks each key and library.
    except HeedfulError as error:
        yield Finding("problem", str(error))
        return
    if router and settings.other_models:
        yield from (Finding("ok", line) for line in describe(router))
    elif router:
        yield Finding("ok", router.usual.main.name + (f" at {chosen.base_url}" if chosen.base_url else ""))
    elif settings.other_models:
        yield Finding("problem", NO_USUAL_MODEL)
    else:
        how = "set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a model under [model] in heedful.toml"
        yield Finding("note", "none found; only the bot needs one", f"To add one, {how}.")


def _data() -> Iterator[Finding]:
    nearest = next(folder for folder in (home(), *home().parents) if folder.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Finding("ok", str(home()))
    else:
        yield Finding("problem", f"cannot write in {home()}", "Set HEEDFUL_HOME to a folder of your own.")
