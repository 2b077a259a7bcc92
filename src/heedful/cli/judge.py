"""`heedful threads judge`."""

import argparse
import asyncio
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from heedful import transcripts
from heedful.assistants import judge, model
from heedful.bot.settings import FILE_NAME
from heedful.errors import HeedfulError
from heedful.minds import Mind
from heedful.minds.choose import open_mind
from heedful.threads import Strand, printable
from heedful.threads.text import counted
from heedful.transcripts.views import uncapped
from heedful.transcripts.window import EVERYTHING, STRETCH

MOST_THREADS = 80
"""In one run, which bounds its cost at ten model calls."""
_LOOPBACK = re.compile(r"https?://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/|$)")


def run(args: argparse.Namespace) -> int:
    chosen = model.configured(args.config)
    if not chosen.name:
        raise HeedfulError(f"judging needs a model: {model.HOW}")
    # A repository that you only cloned can hold this file, and must not choose where your asks are sent.
    if chosen.base_url and not _LOOPBACK.match(chosen.base_url) and not args.config and Path(FILE_NAME).exists():
        raise HeedfulError(
            f"{FILE_NAME} here would send your asks to another machine; to allow it, add --config {FILE_NAME}"
        )
    cases = list(judge.cases(_threads(args.all)))
    if not cases:
        print("No thread is in doubt, so the model was not asked.")
        return 0
    mind = open_mind(chosen.name, chosen.base_url)
    asked = cases[:MOST_THREADS]
    where = f" at {chosen.base_url}" if chosen.base_url else ""
    print(printable(f"Asking {chosen.name}{where} about {counted(len(asked), 'doubtful thread')}."), flush=True)
    status = asyncio.run(_judge(mind, asked, chosen.timeout_s, args.all))
    if left := len(cases) - len(asked):
        print(f"Run it again for the other {left}.")
    return status


async def _judge(mind: Mind, cases: Sequence[judge.Case], timeout_s: float, everything: bool) -> int:
    status = judged = 0
    try:
        for start in range(0, len(cases), judge.BATCH):
            batch = cases[start : start + judge.BATCH]
            try:
                verdicts = await judge.ask(mind, batch, timeout_s)
            except judge.BadAnswer as error:
                print(f"heedful: {error}, so it changed nothing", file=sys.stderr)
                status = 1
                continue
            # A verdict is about the thread that the model saw, and work may have gone on since.
            now = {_moment(thread) for thread in _threads(everything)}
            for verdict in verdicts:
                if _moment(verdict.thread) in now:
                    transcripts.record_verdict(".", verdict.thread, status=verdict.status, into=verdict.into)
                    print(printable(f"  {verdict.thread.id}  {_outcome(verdict)}: {verdict.thread.title}"))
                    judged += 1
    finally:
        await mind.close()
    print(f"Judged {judged} of {len(cases)}. Your own marks and later commits outrank these verdicts.")
    return status


def _threads(everything: bool) -> Sequence[Strand]:
    return uncapped(".", EVERYTHING if everything else STRETCH).threads


def _moment(thread: Strand) -> tuple[str, int, bool]:
    return thread.id, thread.time, thread.running


def _outcome(verdict: judge.Verdict) -> str:
    status = verdict.status and ("unfinished" if verdict.status.unfinished else verdict.status.value)
    return ", ".join(filter(None, [status, verdict.into and f"part of {verdict.into.id}"])) or "right as it stands"
