from contextlib import asynccontextmanager

import pytest

from heedful import Inbox, Policy
from tests.support import postgres
from tests.support.inbox import OWNER, Clock


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, tmp_path_factory):
    """A function that gives an empty database, as `Inbox.open` takes it."""

    def new():
        if request.param == "sqlite":
            return tmp_path_factory.mktemp("inbox") / "inbox.db"
        url = postgres.shared().migrated_database()
        request.addfinalizer(lambda: postgres.shared().drop(url))
        return url

    return new


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def opened(new_database, clock):
    """Opens the test's one database, again and again. Chats a, b and DM 5 are the circle "team"."""
    database = new_database()
    first = True

    @asynccontextmanager
    async def open_inbox(**policy):
        nonlocal first
        async with Inbox.open(database, policy=Policy(**policy), owners=[OWNER], clock=clock) as inbox:
            if first:
                first = False
                for chat in "a", "b":
                    await inbox.admit(chat, "team")
                await inbox.admit("5", "team", kind="dm")
                await inbox.admit("other")
                await inbox.admit(OWNER, kind="dm")
            yield inbox

    return open_inbox


@pytest.fixture
async def inbox(opened):
    async with opened() as inbox:
        yield inbox
