"""`heedful uninstall`."""

import argparse
from collections.abc import Iterable
from contextlib import suppress

from heedful.assistants.agents import AGENTS
from heedful.assistants.installing import Plan, checkout_here
from heedful.cli import install
from heedful.errors import HeedfulError

configure = install.configure


def run(args: argparse.Namespace) -> int:
    agents = [AGENTS[args.agent]] if args.agent else AGENTS.values()
    return install.carry_out(args, agents, Plan.remove, ("removed", "would remove", "nothing to remove"), _advice)


def _advice(plan: Plan) -> Iterable[str]:
    for part, file in plan.installed():
        yield f"The {part.name} in {file.path} is a command of your own, so it stays."
    with suppress(HeedfulError):
        other = Plan(plan.agent, None if plan.checkout else checkout_here())
        ours = {file.target for _, file in plan.parts}
        if any(file.target not in ours for _, file in other.installed()):
            scope, flag = ("your user", "") if plan.checkout else ("this project", " --project")
            yield f"It is still installed for {scope}; `heedful uninstall{flag}` removes that."
