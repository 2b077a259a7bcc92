from contextlib import AsyncExitStack

import pytest

from heedful import Inbox, Policy
from tests.support import postgres
from tests.support.inbox import OWNER


@pytest.fixture
def url():
    url = postgres.shared().migrated_database()
    yield url
    postgres.shared().drop(url)


@pytest.fixture
async def host(url):
    """Opens one more host in this process, on the real clock and with no debounce."""
    async with AsyncExitStack() as stack:

        async def open_host(**policy):
            return await stack.enter_async_context(
                Inbox.open(url, policy=Policy(debounce_s=0, **policy), owners=[OWNER])
            )

        yield open_host
