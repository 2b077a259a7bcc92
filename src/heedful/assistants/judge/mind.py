"""Asking any model that the bot can run on, as a turn with no tools."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from heedful.agents.callers import Fault, Reply, timed_out
from heedful.minds import MindError
from heedful.minds.choose import open_mind
from heedful.minds.question import Question


@dataclass(frozen=True)
class Minded:
    name: str
    timeout_s: float

    def models(self, own: str) -> Sequence[str]:
        return [self.name]

    def ask(self, model: str, instructions: str, question: str) -> Reply:
        brief = Question("judge", instructions, question)
        asyncio.run(self._run(model, brief))
        return Reply(brief.answer, sum(tokens for tokens, _ in brief.costs))

    async def _run(self, model: str, brief: Question) -> None:
        mind = open_mind(model)
        try:
            await asyncio.wait_for(mind.run(brief), self.timeout_s)
        except TimeoutError:
            raise timed_out(self.timeout_s) from None
        except MindError as error:
            raise Fault(str(error)) from None
        finally:
            await mind.close()
