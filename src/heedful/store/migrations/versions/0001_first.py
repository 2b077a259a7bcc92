"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("circle", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("circle", "name"),
    )
    op.create_index(op.f("ix_aliases_chat"), "aliases", ["chat"], unique=False)
    op.create_table(
        "bot_state",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("claimed_by", sa.Text(), nullable=True),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("spent_day", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("spent_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "focus_chats",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("circle", sa.Text(), nullable=True),
        sa.Column("admitted_by", sa.Text(), nullable=True),
        sa.Column("moved_to", sa.Text(), nullable=True),
        sa.Column("knocked_at", sa.Double(), nullable=True),
        sa.Column("muted_at", sa.Double(), nullable=True),
        sa.Column("denied", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("owner_dm", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("knock_told", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("cursor_seq", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("shown_seq", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("muted_seq", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("muted_until", sa.Double(), nullable=True),
        sa.Column("partner", sa.Text(), server_default="", nullable=False),
        sa.Column("owner", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("addressed", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("chatter", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("last_pending_count", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("bot_streak", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("priority", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("spent_day", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("spent_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("addressed_since", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("addressed_last_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("chatter_since", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("served_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("alert_until", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("not_before", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("last_injected_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("bot_last_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("guest_clear_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("draining", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("context_only", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("guest", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("place", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("chats_by_circle", "focus_chats", ["circle", "rank", "place"], unique=False)
    op.create_index(
        "chats_by_due",
        "focus_chats",
        ["rank", "due_at"],
        unique=False,
        sqlite_where=sa.text("rank IS NOT NULL"),
        postgresql_where=sa.text("rank IS NOT NULL"),
    )
    op.create_index(
        "chats_in_order",
        "focus_chats",
        ["rank", "place"],
        unique=False,
        sqlite_where=sa.text("rank IS NOT NULL"),
        postgresql_where=sa.text("rank IS NOT NULL"),
    )
    op.create_index(
        "chats_knocking",
        "focus_chats",
        ["knocked_at"],
        unique=False,
        sqlite_where=sa.text("knocked_at IS NOT NULL"),
        postgresql_where=sa.text("knocked_at IS NOT NULL"),
    )
    op.create_index(
        "chats_muted",
        "focus_chats",
        ["muted_until"],
        unique=False,
        sqlite_where=sa.text("muted_until IS NOT NULL"),
        postgresql_where=sa.text("muted_until IS NOT NULL"),
    )
    op.create_index(op.f("ix_focus_chats_parent"), "focus_chats", ["parent"], unique=False)
    op.create_table(
        "focus_state",
        sa.Column("circle", sa.Text(), nullable=False),
        sa.Column("focus", sa.Text(), nullable=True),
        sa.Column("turn", sa.BigInteger(), nullable=True),
        sa.Column("last_turn", sa.BigInteger(), nullable=True),
        sa.Column("dms_muted_until", sa.Double(), nullable=True),
        sa.Column("reset_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("oriented_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("circle"),
    )
    op.create_table(
        "memories",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("circle", sa.Text(), nullable=False),
        sa.Column("entry", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_circle", "memories", ["circle", "id"], unique=False)
    op.create_table(
        "messages",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("notice", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("strikes", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("first_turn", sa.BigInteger(), nullable=True),
        sa.Column("turn", sa.BigInteger(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("parked_until", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("seq"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_messages_key"), "messages", ["key"], unique=False)
    op.create_index("messages_by_chat", "messages", ["chat", "seq"], unique=False)
    op.create_index(
        "messages_open",
        "messages",
        ["chat", "seq"],
        unique=False,
        sqlite_where=sa.text("outcome = 'open'"),
        postgresql_where=sa.text("outcome = 'open'"),
    )
    op.create_index(
        "messages_parked",
        "messages",
        ["parked_until"],
        unique=False,
        sqlite_where=sa.text("parked_until IS NOT NULL"),
        postgresql_where=sa.text("parked_until IS NOT NULL"),
    )
    op.create_index(
        "messages_pending",
        "messages",
        ["chat", "rank", "seq"],
        unique=False,
        sqlite_where=sa.text("state = 'pending'"),
        postgresql_where=sa.text("state = 'pending'"),
    )
    op.create_index(
        "messages_shown",
        "messages",
        ["turn"],
        unique=False,
        sqlite_where=sa.text("state = 'shown'"),
        postgresql_where=sa.text("state = 'shown'"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("reply_to", sa.Text(), nullable=True),
        sa.Column("form", sa.Text(), nullable=False),
        sa.Column("buttons", sa.Text(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("sent_at", sa.Double(), nullable=True),
        sa.Column("parts_sent", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_outbox_turn"), "outbox", ["turn"], unique=False)
    op.create_index("outbox_by_chat", "outbox", ["chat", "id"], unique=False)
    op.create_index(
        "outbox_queued",
        "outbox",
        ["chat", "id"],
        unique=False,
        sqlite_where=sa.text("state = 'queued'"),
        postgresql_where=sa.text("state = 'queued'"),
    )
    op.create_table(
        "turns",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("circle", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("host", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("waited_s", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("ending", sa.Text(), nullable=True),
        sa.Column("model_calls", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "turns_running",
        "turns",
        ["host"],
        unique=False,
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.execute("INSERT INTO bot_state (id) VALUES (1)")
