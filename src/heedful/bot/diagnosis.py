"""Why do this chat's turns keep failing?

An error does not say whose fault it is: a bad message can bring a 500 or a hang, and an outage can bring a 400.
Blaming a message for an outage would set good messages aside, so blame takes an experiment. Run the same turn without
its messages. If that works, they were the cause.

A time-out is never a message's fault, since the probe is short and may only have been quicker. The page is still split,
so that a message which makes the model hang holds up no other, but nothing is set aside for it.
"""

import asyncio

from heedful.bot import prompts
from heedful.bot.brief import TurnBrief
from heedful.minds import Mind
from heedful.minds.question import Question


async def works_without_messages(mind: Mind, failed: TurnBrief, timeout_s: float) -> bool:
    probe = Question(failed.circle, failed.system, prompts.PROBE, failed.tools, failed.all_tools, failed.servers)
    try:
        await asyncio.wait_for(mind.run(probe), timeout_s)
    except Exception:
        return False
    finally:
        for cost in probe.costs:
            failed.held.cost.add(*cost)
    return True
