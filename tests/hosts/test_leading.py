import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest

from heedful.bot import sender
from heedful.chat.messages import Reply
from heedful.errors import Unavailable
from heedful.store import outbox
from heedful.transports import Transport
from tests.support import postgres


class Wire(Transport):
    def __init__(self):
        self.sent, self.pacing, self.may_send = asyncio.Queue(), asyncio.Event(), asyncio.Event()

    async def listen(self, receive):
        raise NotImplementedError

    async def pace(self, chat, urgent=False):
        self.pacing.set()
        await self.may_send.wait()

    def quota(self, chat):
        return (3, 1.5) if chat.startswith("-") else None

    async def send(self, reply, part):
        self.sent.put_nowait(reply.text)


@pytest.fixture(autouse=True)
def no_quiet(monkeypatch):
    monkeypatch.setattr(sender, "QUIET_S", 0)


@asynccontextmanager
async def talking(inbox, *, leading=True):
    wire = Wire()
    sending = sender.Sender(inbox, [wire])

    async def talk():
        while leading:
            with suppress(Unavailable):
                async with inbox.database.leading():
                    await sending.run()
        await sending.run()

    async with asyncio.timeout(15), asyncio.TaskGroup() as tasks:
        task = tasks.create_task(talk())
        yield wire
        task.cancel()


async def test_one_host_leads_until_it_steps_down(host):
    one, two = await host(), await host()
    async with one.database.leading():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.7), two.database.leading():
                pass
    async with asyncio.timeout(10), two.database.leading():
        await two.database.confirm_lead()
        with pytest.raises(Unavailable):
            await one.database.confirm_lead()


async def test_a_host_that_has_not_heard_that_another_leads_sends_nothing(host, caplog):
    stale, leader = await host(), await host()
    await stale.send(Reply("5", "once"))
    async with leader.database.leading(), talking(stale, leading=False) as wire:
        wire.may_send.set()
        while "no longer leads" not in caplog.text and wire.sent.empty():
            await asyncio.sleep(0.01)
        assert wire.sent.empty()


async def test_a_host_that_regains_the_lead_sends_what_it_had_in_hand(host, url):
    inbox = await host()
    await inbox.send(Reply("5", "in hand"))
    async with talking(inbox) as wire:
        await wire.pacing.wait()
        wire.pacing.clear()
        holds = "datname = current_database() AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"
        postgres.rows(url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {holds}")
        await wire.pacing.wait()
        wire.may_send.set()
        assert await wire.sent.get() == "in hand"


async def test_a_reply_that_is_withdrawn_while_it_waits_its_turn_is_not_sent(host):
    inbox = await host()
    await inbox.admit("5")
    await inbox.send(Reply("5", "withdrawn"))
    async with talking(inbox) as wire:
        await wire.pacing.wait()
        await inbox.deny("5")
        await inbox.send(Reply("5", "later"))
        wire.may_send.set()
        assert await wire.sent.get() == "later"


async def test_a_new_leader_counts_what_the_last_one_sent_to_a_group(host):
    old, new = await host(), await host()
    await old.admit("-1")
    began = time.time()
    for text in "in three parts", "next":
        await old.send(Reply("-1", text))
    await old.database.write(outbox.record, 1, "sent", 3)
    await old.send(Reply("-2", "elsewhere"))
    async with talking(new) as wire:
        wire.may_send.set()
        assert {await wire.sent.get(), await wire.sent.get()} == {"elsewhere", "next"}
        assert time.time() - began >= 1.5
