"""Ids in their parts, people, one table of timers, replies with files and ids, and no cursor.

It runs in one transaction on either database, so a kill leaves the first format whole.
"""

import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("focus_chats", sa.Column("platform", sa.Text(), server_default="", nullable=False))
    op.add_column("focus_chats", sa.Column("platform_id", sa.Text(), server_default="", nullable=False))
    op.add_column("focus_chats", sa.Column("person", sa.Text()))
    op.add_column("focus_chats", sa.Column("apart_from", sa.Text()))
    for name, column in ("chats_by_person", "person"), ("chats_apart", "apart_from"):
        where = sa.text(f"{column} IS NOT NULL")
        op.create_index(name, "focus_chats", [column], sqlite_where=where, postgresql_where=where)
    op.add_column("focus_chats", sa.Column("summoned_at", sa.Double()))
    op.add_column("focus_state", sa.Column("yielding_since", sa.Double()))
    op.add_column("bot_state", sa.Column("owners", sa.Text()))
    op.add_column("outbox", sa.Column("edits", sa.Text()))
    op.create_table(
        "people",
        sa.Column("platform", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("admitted_by", sa.Text()),
        sa.Column("circle", sa.Text()),
        sa.Column("denied", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.create_table(
        "outbox_parts",
        sa.Column("reply", sa.BigInteger(), primary_key=True),
        sa.Column("part", sa.Integer(), primary_key=True),
        sa.Column("message_id", sa.Text(), nullable=False, index=True),
    )
    op.create_table(
        "outbox_files",
        sa.Column("reply", sa.BigInteger(), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "timers",
        sa.Column("chat", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("due_at", sa.Double(), nullable=False, index=True),
    )
    op.execute(
        "INSERT INTO timers (chat, kind, name, due_at)"
        " SELECT id, 'unmute', '', muted_until FROM focus_chats WHERE muted_until IS NOT NULL UNION ALL"
        " SELECT chat, 'unpark', CAST(seq AS TEXT), parked_until FROM messages WHERE parked_until IS NOT NULL"
    )
    op.drop_index("messages_parked", "messages")
    op.drop_column("messages", "parked_until")
    op.drop_column("focus_chats", "cursor_seq")

    # A platform's name was admitted in place of its chats. Left in, it would count as sharing their circle.
    op.execute(
        "UPDATE focus_chats SET circle = NULL, admitted_by = NULL WHERE id IN ('discord', 'slack', 'matrix')"
        " AND id IN (SELECT parent FROM focus_chats WHERE id != parent)"
        " AND NOT EXISTS (SELECT 1 FROM messages WHERE chat = focus_chats.id)"
    )
    connection = op.get_bind()
    if chats := [_parts(*row) for row in connection.execute(sa.text("SELECT id, parent FROM focus_chats"))]:
        update = "UPDATE focus_chats SET platform = :platform, platform_id = :own, parent = :parent WHERE id = :id"
        connection.execute(sa.text(update), chats)
    op.execute(
        "UPDATE focus_chats SET apart_from = parent, parent = id"
        " WHERE platform = '' AND parent != id AND circle IS NULL AND NOT denied"
    )


def _parts(chat: str, parent: str) -> dict[str, str]:
    """The first format took a platform's name for a group. Those chats keep their circle, and now stand alone."""
    head, colon, rest = chat.partition(":")
    if colon and head in ("discord", "slack", "matrix"):
        return {"id": chat, "platform": head, "own": rest, "parent": chat}
    platform = "telegram" if re.fullmatch(r"-?[0-9]{1,19}(:[0-9]{1,19})?", chat) else ""
    return {"id": chat, "platform": platform, "own": rest if colon else head, "parent": parent}
