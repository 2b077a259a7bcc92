import asyncio
import re
import socket
import sys
from dataclasses import replace

import pytest

from heedful.minds import McpServer, _toolbox
from heedful.minds._toolbox import Servers, tool_name
from tests.minds.circle import WEATHER, Brief, Circle, children


@pytest.fixture
async def servers(opened):
    return opened(Servers())


def brief(**servers):
    return Brief(Circle(servers=servers), "")


async def test_a_server_that_dies_gives_an_error_and_is_back_next_turn(servers, home):
    toolbox = await servers.toolbox(brief(weather=WEATHER))
    assert (await toolbox.call("weather__today", {})).failed
    assert (await toolbox.call("weather__crash", {})).failed

    toolbox = await servers.toolbox(brief(weather=WEATHER))
    assert "sun in Rome" in (await toolbox.call("weather__today", {"city": "Rome"})).prompt.text

    await servers.toolbox(brief())
    assert not children(home)


async def test_a_server_at_a_url_gets_its_headers(servers):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        program = await asyncio.create_subprocess_exec(sys.executable, *WEATHER.args, str(fd), pass_fds=[fd])
    try:
        toolbox = await servers.toolbox(brief(web=McpServer(url=url, headers={"Authorization": "Bearer made-up"})))
        assert (await toolbox.call("web__whoami", {})).prompt.text == "Bearer made-up"
    finally:
        program.kill()
        await program.wait()

    assert (await toolbox.call("web__whoami", {})).failed


async def test_a_server_that_hangs_at_its_start_is_left_out(servers, home, monkeypatch):
    monkeypatch.setattr(_toolbox, "START_S", 0.2)
    toolbox = await servers.toolbox(brief(mute=McpServer("sh", ("-c", "cat > /dev/null; true"))))
    assert [tool.name for tool in toolbox.tools] == ["note", "sleep"]
    assert not children(home)


async def test_a_server_that_failed_is_tried_again_a_minute_later(opened, tmp_path):
    now = 0
    servers = opened(Servers(clock=lambda: now))
    late = brief(weather=replace(WEATHER, args=(str(tmp_path / "late.py"),)))
    assert len((await servers.toolbox(late)).tools) == 2

    (tmp_path / "late.py").symlink_to(WEATHER.args[0])
    now = 60
    async with asyncio.timeout(30):
        while len((await servers.toolbox(late)).tools) == 2:
            await asyncio.sleep(0.05)


def test_every_tool_gets_a_name_of_its_own_that_providers_accept():
    names = {tool_name("my files", tool) for tool in ("a.b", "a/b", "a_b", "x" * 90, "x" * 91)}
    assert len(names) == 5
    assert all(re.fullmatch(r"[\w-]{1,64}", f"mcp__heedful__{name}") for name in names)
