"""`heedful install`, and what `heedful uninstall` shares with it."""

import argparse
import sys
from collections.abc import Callable, Iterable

from heedful.assistants.agents import AGENTS, Agent
from heedful.assistants.installing import Plan, checkout_here
from heedful.errors import HeedfulError
from heedful.threads import printable

_APPROVAL = "Codex skips a new or changed hook until you approve it: start codex, type /hooks, and trust heedful's."


def configure(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(AGENTS)
    parser.add_argument(
        "agent", nargs="?", choices=AGENTS, metavar="AGENT", help=f"{names} (default: all that are here)"
    )
    parser.add_argument("--project", action="store_true", help="only for the project that you are in")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def run(args: argparse.Namespace) -> int:
    agents = [AGENTS[args.agent]] if args.agent else [agent for agent in AGENTS.values() if agent.is_here()]
    if not agents:
        raise HeedfulError(f"found no coding agent; to set one up anyway, name it: {', '.join(AGENTS)}")
    return carry_out(args, agents, Plan.add, ("installed", "would install", "already installed"), _advice)


def carry_out(
    args: argparse.Namespace,
    agents: Iterable[Agent],
    edit: Callable[[Plan], None],
    outcomes: tuple[str, str, str],
    advice: Callable[[Plan], Iterable[str]],
) -> int:
    """Edit each agent's files and say what changed. A refusal holds up no other agent."""
    done, would, nothing = outcomes
    status = 0
    for agent in agents:
        try:
            plan = Plan(agent, checkout_here() if args.project else None)
            edit(plan)
            if not args.dry_run:
                plan.save()
        except (HeedfulError, OSError) as error:
            print(printable(f"heedful: {agent.title}: {error}"), file=sys.stderr)
            status = 1
            continue
        lines = [f"{agent.title}: {(would if args.dry_run else done) if plan.changed else nothing}"]
        for file in plan.changed:
            fate = " (new)" if file.original is None else " (deleted)" if file.text is None else ""
            lines += [f"  {file.path}{fate}", *(f"    {change}" for change in file.changes)]
        print(printable("\n".join([*lines, *(f"  {line}" for line in advice(plan))])), flush=True)
    return status


def _advice(plan: Plan) -> Iterable[str]:
    yield from (f"Warning: {objection}." for objection in plan.objections())
    if plan.agent.name == "codex":
        yield _APPROVAL
    if plan.checkout and plan.agent.name in ("codex", "gemini"):
        yield f"{plan.agent.title} reads a project's settings only once you have trusted the folder."
    if plan.checkout and plan.agent.name == "gemini":
        yield "Start it at the top of the project: it does not look for settings from a subfolder."
    if plan.checkout and plan.changed:
        yield "The project's files name your own copy of heedful, so keep them out of commits."
