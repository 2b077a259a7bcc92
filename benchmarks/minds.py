"""What a mind adds to each model call, against a scripted model that answers at once.

Run it from the project's root: python -m benchmarks.minds
"""

import asyncio
import gc
import json
import os
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import httpx2

from heedful.minds import Step
from heedful.minds.api import ApiMind
from heedful.minds.claude import ClaudeMind
from tests.minds.circle import Circle
from tests.support.model import ModelServer, agent_environment, call

PAGE = "Someone said something of the usual length in a chat. " * 10


async def median_ms(work, times, clock):
    spans = []
    for _ in range(times):
        start = clock()
        await work()
        spans.append(clock() - start)
    return 1000 * statistics.median(spans)


def turn(circle, mind):
    return circle.turn(mind, PAGE, steps=[Step(done=True)])


async def main(model):
    last = {}
    model.script = lambda request: last.update(body=request.body) or call("note", text="noted")

    mind, circle = ApiMind("scripted", model.openai_url), Circle()
    async with httpx2.AsyncClient() as http:
        for label, work in [("no", lambda: turn(Circle(), mind)), ("a full", lambda: turn(circle, mind))]:
            await median_ms(work, 100, time.thread_time)
            ours = await median_ms(work, 100, time.thread_time)
            url = f"{model.openai_url}/chat/completions"
            bare = await median_ms(
                lambda url=url: http.post(url, content=json.dumps(last["body"])), 100, time.thread_time
            )
            print(f"API mind, {label} history: {ours:.1f} ms of CPU a call, {ours / bare:.1f}x a bare POST")

    tracemalloc.start()
    for number in range(1, 2001):
        await Circle(str(number)).turn(mind, PAGE * 20, steps=[Step(done=True)])
        if number % 1000 == 0:
            gc.collect()
            print(f"API mind, {number} circles: holds {tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB")
    tracemalloc.stop()
    await mind.close()

    spans = []
    for mind in (ClaudeMind(), ClaudeMind(max_idle=0)):
        spans.append(await median_ms(lambda mind=mind: turn(circle, mind), 15, time.perf_counter))
        await mind.close()
    print(f"Claude Code mind: {spans[0]:.0f} ms a turn; resumed, {spans[1]:.0f} ms ({spans[1] / spans[0]:.0f}x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as user, ModelServer(record=False) as server:
        environment = agent_environment(Path(user), server)
        os.environ.clear()
        os.environ.update(environment)
        asyncio.run(main(server))
