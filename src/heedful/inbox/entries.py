"""Messages to rows, and back."""

from typing import Any

import msgspec
import sqlalchemy as sa

from heedful.focus.messages import Attachment, ChatKind, Message
from heedful.focus.pages import Entry, State
from heedful.focus.queue import Rank
from heedful.inbox.chats import Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import messages


class Details(msgspec.Struct, omit_defaults=True):
    """The fields of a Message that no query looks at."""

    name: str = ""
    addressed: bool = False
    kind: ChatKind = "group"
    at: float | None = None
    edited_at: float | None = None
    reply_to: str | None = None
    quote: str | None = None
    forwarded_from: str | None = None
    album: str | None = None
    from_bot: bool = False
    attachments: tuple[Attachment, ...] = ()


_decode = msgspec.json.Decoder(Details).decode

m = messages.c
SELECT = sa.select(
    *m["seq", "chat", "id", "sender", "text", "details", "arrived_at", "rank", "state"],
    *m["notice", "outcome", "first_turn", "strikes"],
)
"""Narrow this, and pass it to `find`."""
INSERT = sa.insert(messages)


def clean(text: str) -> str:
    """PostgreSQL takes no NUL, and no database takes half a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def key_of(message: Message) -> str:
    return f"{message.chat}/{message.id}"


def row_of(message: Message, chat: str, rank: Rank, state: State, now: float) -> dict[str, Any]:
    details = Details(
        clean(message.name),
        message.addressed or message.kind == "dm",
        message.kind,
        message.at,
        message.edited_at,
        message.reply_to,
        message.quote and clean(message.quote),
        message.forwarded_from and clean(message.forwarded_from),
        message.album,
        message.from_bot,
        tuple(Attachment(clean(file.description), file.ref, file.media_type) for file in message.attachments),
    )
    return {
        "chat": chat,
        "key": key_of(message),
        "id": message.id,
        "sender": message.sender,
        "text": clean(message.text),
        "details": msgspec.json.encode(details).decode(),
        "arrived_at": now,
        "rank": int(rank),
        "state": state,
    }


def find(tx: Tx, statement: sa.Executable, /, **values: Any) -> list[Entry]:
    return [
        Entry(seq, Message(chat, id_, sender, text, **msgspec.structs.asdict(_decode(details))), at, Rank(rank), *rest)
        for seq, chat, id_, sender, text, details, at, rank, *rest in tx.run(statement, **values).all()
    ]


def add_notice(tx: Tx, chat: Chat, text: str) -> None:
    """Tell the mind something about a chat. It is queued as an addressed message is, so it cannot be lost either."""
    row = row_of(Message(chat.id, "", "", text), chat.id, Rank.ADDRESSED, "pending", tx.now)
    tx.run(INSERT, **row, notice=True)
    chat.queue.put(Rank.ADDRESSED, tx.now)
    tx.changed.add("messages")
