"""Running a server's tool, and leaving it to go on in the background if it is slow."""

import asyncio
import logging
from contextlib import suppress

from heedful.errors import HeedfulError
from heedful.focus.jobs import PATIENCE_S, RUNNING, Job
from heedful.focus.pages import Ran
from heedful.inbox.inbox import Inbox
from heedful.inbox.turn import Turn
from heedful.minds import Prompt, Run, ToolResult
from heedful.waiting import insist

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._running: dict[int, asyncio.Task[None]] = {}
        self._stored: set[int] = set()

    async def call(self, turn: Turn, call: Ran, run: Run) -> ToolResult:
        job = await turn.begin_run(call)
        calling = asyncio.ensure_future(run())
        try:
            await asyncio.wait([calling], timeout=PATIENCE_S)
        except BaseException:
            calling.cancel()
            raise
        if calling.done():
            result = calling.result()
            await turn.note_result(job.run, result.prompt.text, failed=result.failed, files=result.files)
            return result
        # From here on the job outlives the turn, even one that is cancelled while the job is being stored.
        storing = asyncio.create_task(turn.leave_running(job))
        self._running[job.run] = asyncio.create_task(self._see_through(job, storing, calling))
        await asyncio.shield(storing)
        return ToolResult(Prompt(RUNNING))

    async def _see_through(self, job: Job, storing: asyncio.Task[None], calling: asyncio.Future[ToolResult]) -> None:
        try:
            with suppress(HeedfulError):  # The turn was lost, and gets the same error itself.
                await storing
                self._stored.add(job.run)
                try:
                    result = await calling
                except Exception as error:
                    log.warning("the job %s broke (%s)", job.name, type(error).__name__)
                    result = ToolResult(Prompt("It broke off, and may or may not have taken effect."), failed=True)
                await self._inbox.finish_job(job, result.prompt.text, failed=result.failed, files=result.files)
        finally:
            calling.cancel()
            self._stored.discard(job.run)
            del self._running[job.run]

    async def run(self) -> None:
        """Cancel each job that is stopped. Those that still run at the end are reported at the next start."""
        stopped = self._inbox.watch("stops")
        try:
            while True:
                await stopped.wait()
                stopped, stored = self._inbox.watch("stops"), set(self._stored)
                still = await insist(lambda: self._inbox.look(lambda see: {job.run for job in see.jobs(None)}))
                for run in (stored - still) & self._running.keys():
                    self._running[run].cancel()
        finally:
            for task in self._running.values():
                task.cancel()
