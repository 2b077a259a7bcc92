"""`heedful uninstall`."""

import argparse
from collections.abc import Iterable
from contextlib import suppress

from heedful.agents import INSTALLABLE, Agent
from heedful.assistants.installing import Plan, checkout_here, scope_of
from heedful.assistants.judge import consent
from heedful.cli import install
from heedful.errors import HeedfulError

configure = install.add_scope


def run(args: argparse.Namespace) -> int:
    agents = [INSTALLABLE[args.agent]] if args.agent else INSTALLABLE.values()
    if not args.dry_run:
        _turn_judge_off(agents, scope_of(checkout_here() if args.project else None))
    return install.carry_out(args, agents, Plan.remove, ("removed", "would remove", "nothing to remove"), _advice)


def _turn_judge_off(agents: Iterable[Agent], project: str) -> None:
    """This comes first, so that the judge is off even if an agent's file cannot be edited."""
    try:
        agreed = consent.load()
    except HeedfulError:
        return  # The judge does not run on a file that it cannot read.
    for agent in agents:
        given = agreed.given(agent.name, project)
        # A refusal for one project stays, or else the person's general consent would begin to cover that project.
        if given and (given.on or not project):
            agreed.withdraw(agent.name, project)
            consent.save(agreed)


def _advice(plan: Plan) -> Iterable[str]:
    for part, file in plan.installed():
        yield f"The {part.name} in {file.path} is a command of your own, so it stays."
    with suppress(HeedfulError):
        other = Plan(plan.agent, None if plan.checkout else checkout_here())
        ours = {file.target for _, file in plan.parts}
        if any(file.target not in ours for _, file in other.installed()):
            scope, flag = ("your user", "") if plan.checkout else ("this project", " --project")
            yield f"It is still installed for {scope}; `heedful uninstall{flag}` removes that."
