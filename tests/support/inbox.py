"""Helpers for tests that step an inbox by hand."""

import itertools

from heedful import Message

NOON = 1_800_014_400.0
OWNER = "1001"

_ids = itertools.count(1)


class Clock:
    def __init__(self):
        self.now = NOON

    def __call__(self):
        return self.now


def chatter(chat, text="chatter", sender="7", **fields):
    """A chat whose id is a positive number is a DM."""
    kind = "dm" if chat.isdigit() else "group"
    return Message(chat, fields.pop("id", str(next(_ids))), sender, text, kind=kind, **fields)


def ask(chat, text="Could you look into the failing build?", sender="7", **fields):
    return chatter(chat, text, sender, addressed=True, **fields)


def texts(pages):
    return [message.text for page in pages for message in page.messages]


async def turn_after(inbox, seconds=5):
    inbox.database.clock.now += seconds
    return await inbox.poll()


async def drain(inbox, seconds=5):
    """Answer and settle every turn that is due by then, and give the texts that each showed."""
    shown = []
    turn = await turn_after(inbox, seconds)
    while turn:
        async with turn:
            shown.append(texts(turn.pages))
            for chat in await turn.unanswered():
                await turn.pass_over(chat)
        turn = await inbox.poll()
    return shown


async def rows(inbox, statement):
    return await inbox.database.read(lambda tx: [tuple(row) for row in tx.connection.exec_driver_sql(statement)])
