"""Tool calls through both MCP servers with the real client, beside that server's cheapest call, listing its tools.

python -m benchmarks.mcp_servers
"""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from benchmarks.bot import filled, group
from benchmarks.threads import Machine, write
from heedful.inbox import indexing
from tests.console.served import client, serving
from tests.support.running import HEEDFUL


async def report(name, mcp, calls, times):
    async def took_s(tool=None, arguments=None):
        began = time.perf_counter()
        if tool:
            assert not (await mcp.call_tool(tool, arguments)).is_error
        else:
            await mcp.list_tools()
        return time.perf_counter() - began

    base = median([await took_s() for _ in range(20)])
    print(f"{name}; listing tools takes {base * 1e3:.1f} ms")
    for tool, arguments in calls.items():
        first, *rest = [await took_s(tool, arguments) for _ in range(times)]
        print(f"  {tool}: {median(rest) * 1e3:.1f} ms, {median(rest) / base:.1f}x; the first {first * 1e3:.0f} ms")


async def bot(folder, messages, chats):
    os.environ["HEEDFUL_HOME"] = str(folder)
    async with serving(database=folder / "inbox.db", model={"name": "external"}) as served:
        await filled(served.console.bot.inbox, messages, chats, all_in_one=False)
        token = await served.token(str(group(0)))
        url = f"{served.console.address}/mcp"
        async with client(token) as http, Client(streamable_http_client(url, http_client=http)) as mcp:
            calls = {
                "wait_for_messages": {},
                "list_queued_chats": {},
                "peek_chat": {"chat_id": group(1)},
                "search_history": {"query": "absent"},
            }
            name = f"/mcp, {messages:,} messages in {chats:,} chats"
            await report(f"{name}, still being indexed", mcp, {"search_history": calls["search_history"]}, times=2)
            await indexing.catch_up(served.console.bot.inbox.database, None)
            await report(name, mcp, calls, times=6)


async def threads(folder, sessions):
    machine = Machine(folder)
    for n in range(sessions):
        write(machine.user, "claude-code", str(machine.project), time.time() - 3600 * (n + 1) - 259_200 * (n // 40))
    server = StdioServerParameters(command=HEEDFUL, args=["mcp"], env=machine.environment, cwd=machine.project)
    async with Client(server) as mcp:
        calls = {"list_threads": {}, "search_threads": {"query": "absent"}}
        await report(f"heedful mcp, {sessions:,} logs", mcp, calls, times=4)


if __name__ == "__main__":
    sizes = [(bot, 1000, 20), (bot, 100_000, 1000), (bot, 1_000_000, 10_000)]
    for measure, *size in [*sizes, (threads, 20), (threads, 200), (threads, 2000)]:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder).resolve(), *size))
