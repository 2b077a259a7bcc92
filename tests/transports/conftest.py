import pytest

from tests.support.telegram import TelegramServer
from tests.transports.listener import Listener


@pytest.fixture
def server():
    with TelegramServer() as server:
        yield server


@pytest.fixture
async def bot(server):
    async with Listener(server) as bot:
        yield bot
