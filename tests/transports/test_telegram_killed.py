import random
import subprocess
import sys
import time

SAVER = """
import asyncio, os, sys
from heedful.transports.telegram.transport import Telegram

async def main(token, url, path):
    async def save(events):
        await asyncio.sleep(0.005)
        os.write(file, "".join(f"{event.text}\\n" for event in events).encode())

    file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    transport = Telegram(token, url)
    await transport.open()
    await transport.listen(save)

asyncio.run(main(*sys.argv[1:]))
"""


def test_no_message_is_lost_to_a_kill(server, tmp_path):
    saved, chance = tmp_path / "saved", random.Random(1)
    for n in range(5000):
        server.say(-100, str(n))
    for last in [False] * 4 + [True]:
        polls = server.calls["getUpdates"]
        with subprocess.Popen([sys.executable, "-c", SAVER, server.token, server.url, saved]) as bot:
            try:
                server.wait(lambda polls=polls: server.calls["getUpdates"] > polls)
                server.wait_confirmed() if last else time.sleep(chance.uniform(0, 0.03))
            finally:
                bot.kill()
    assert set(saved.read_text().split()) >= {str(n) for n in range(5000)}
