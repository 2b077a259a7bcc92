"""The tables, as the migrations leave them. Times are seconds since 1970."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite numbers rows only in a column typed INTEGER, and without AUTOINCREMENT reuses the numbers of deleted ones.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
END = 2**62
"""A number that comes after every row's."""


def _zero(kind: Any, *names: str) -> list[sa.Column[Any]]:
    default = sa.false() if kind is sa.Boolean else sa.text("0")
    return [sa.Column(name, kind, nullable=False, server_default=default) for name in names]


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def fixed(word: str) -> sa.ColumnElement[str]:
    """A constant of ours as an SQL literal, because a partial index is not used for a bound value."""
    return sa.literal_column(f"'{word}'")


focus_state = sa.Table(
    "focus_state",
    metadata,
    sa.Column("circle", sa.Text, primary_key=True),
    sa.Column("focus", sa.Text),
    sa.Column("turn", sa.BigInteger),  # The running turn. Only it may write for the circle.
    sa.Column("last_turn", sa.BigInteger),  # The last turn to settle since the circle was reset.
    sa.Column("dms_muted_until", sa.Double),
    sa.Column("yielding_since", sa.Double),
    *_zero(sa.Double, "reset_at", "talk_since"),
)

focus_chats = sa.Table(
    "focus_chats",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("platform", sa.Text, nullable=False, server_default=""),
    sa.Column("platform_id", sa.Text, nullable=False, server_default=""),
    sa.Column("person", sa.Text),  # Whose DM it is.
    sa.Column("apart_from", sa.Text),  # The group that it may come to be a topic of.
    sa.Column("parent", sa.Text, nullable=False, index=True),  # A topic's group; otherwise the chat itself.
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("circle", sa.Text),  # Null unless admitted.
    sa.Column("admitted_by", sa.Text),  # Null only if the chat was never admitted.
    sa.Column("moved_to", sa.Text),
    sa.Column("knocked_at", sa.Double),
    sa.Column("muted_at", sa.Double),
    *_zero(sa.Boolean, "denied", "owner_dm", "knock_told"),
    *_zero(sa.BigInteger, "shown_seq", "muted_seq"),
    # The fields of focus.queue.Queue.
    sa.Column("muted_until", sa.Double),
    sa.Column("summoned_at", sa.Double),
    sa.Column("partner", sa.Text, nullable=False, server_default=""),
    sa.Column("partners", sa.Text, nullable=False, server_default=""),
    *_zero(sa.Integer, "owner", "addressed", "chatter", "failures", "last_pending_count", "bot_streak", "priority"),
    *_zero(sa.BigInteger, "spent_day", "spent_tokens", "spent_unpriced"),
    *_zero(sa.Double, "spent_usd"),
    *_zero(sa.Double, "addressed_since", "addressed_last_at", "chatter_since", "served_at", "alert_until"),
    *_zero(sa.Double, "not_before", "last_injected_at", "bot_last_at", "guest_clear_at"),
    *_zero(sa.Double, "late_told_at", "partner_wrote_at"),
    sa.Column("burst_since", sa.Double),
    *_zero(sa.Boolean, "draining", "context_only", "guest", "filled"),
    sa.Column("jam", sa.Text),
    # Its focus.slots.Slot, or nulls.
    sa.Column("rank", sa.Integer),
    sa.Column("due_at", sa.Double),
    sa.Column("place", sa.Double),
    sa.Index("chats_by_circle", "circle", "rank", "place"),
    _partial("chats_in_order", "rank", "place", where="rank IS NOT NULL"),
    _partial("chats_by_due", "rank", "due_at", where="rank IS NOT NULL"),
    _partial("chats_muted", "muted_until", where="muted_until IS NOT NULL"),
    _partial("chats_knocking", "knocked_at", where="knocked_at IS NOT NULL"),
    _partial("chats_by_person", "person", where="person IS NOT NULL"),
    _partial("chats_jammed", "jam", where="jam IS NOT NULL"),
    _partial("chats_apart", "apart_from", where="apart_from IS NOT NULL"),
)

people = sa.Table(
    "people",
    metadata,
    sa.Column("platform", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    # The fields of focus.chats.Standing.
    sa.Column("admitted_by", sa.Text),
    sa.Column("circle", sa.Text),
    *_zero(sa.Boolean, "denied"),
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False, index=True),  # The chat's id at arrival, and the message's.
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),  # On the chat's platform.
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("details", sa.Text, nullable=False),  # The rest of the Message, as JSON.
    sa.Column("arrived_at", sa.Double, nullable=False),
    sa.Column("rank", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    *_zero(sa.Boolean, "notice"),
    *_zero(sa.Integer, "strikes"),  # Failed turns that it may have caused, or slowed.
    *_zero(sa.Integer, "blames"),  # The strikes that were not time-outs.
    *_zero(sa.Integer, "misses"),  # Turns that saw this ask and left it open.
    *_zero(sa.Integer, "parks"),  # Times that it was put off, by parking or for a job.
    *_zero(sa.Boolean, "covered"),  # A reply that named nobody may have answered it.
    sa.Column("first_turn", sa.BigInteger),
    sa.Column("turn", sa.BigInteger),
    sa.Column("outcome", sa.Text),
    sa.Index("messages_by_chat", "chat", "seq"),
    _partial("messages_pending", "chat", "rank", "seq", where="state = 'pending'"),
    _partial("messages_handed_back", "first_turn", where="state = 'pending' AND first_turn IS NOT NULL"),
    _partial("messages_shown", "turn", where="state = 'shown'"),
    _partial("messages_open", "chat", "seq", where="outcome = 'open'"),
    _partial("messages_asked", "chat", "sender", "seq", where="outcome IS NOT NULL"),
    _partial("messages_failed", "chat", "seq", where="outcome = 'failed'"),
    _partial("messages_held", "chat", "sender", where="state = 'held'"),
    sqlite_autoincrement=True,
)

# One row for each recording that is, or was, to be transcribed. Its words go in its message's details.
speech = sa.Table(
    "speech",
    metadata,
    sa.Column("seq", sa.BigInteger, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),  # Among its message's attachments.
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("due_at", sa.Double),  # When to try next. Null once finished.
    sa.Column("sent_at", sa.Double, index=True),
    sa.Column("digest", sa.Text),  # Of the audio.
    *_zero(sa.Integer, "tries"),
    *_zero(sa.Double, "seconds"),  # What it counts for against the daily limits.
    *_zero(sa.Boolean, "late"),  # A mind was shown its message without its words.
    sa.Index("speech_by_digest", "chat", "digest"),
    _partial("speech_waiting", "due_at", where="due_at IS NOT NULL"),
)

turns = sa.Table(
    "turns",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),  # The chat that the turn was started for.
    sa.Column("host", sa.BigInteger, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("waited_s", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("ending", sa.Text),  # "settled", or why not.
    *_zero(sa.BigInteger, "model_calls", "tokens", "unpriced"),
    *_zero(sa.Double, "usd"),
    sa.Index("turns_by_circle", "circle", "id"),
    _partial("turns_running", "host", where="ended_at IS NULL"),
    sqlite_autoincrement=True,
)

given = sa.Table(
    "given",
    metadata,
    sa.Column("turn", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("circle", sa.Text, nullable=False, index=True),
    sa.Column("parts", sa.Text),  # As JSON. Null once it is erased.
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("turn", sa.BigInteger, index=True),  # Null for heedful's own words, which no mind ever sees.
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("reply_to", sa.Text),
    sa.Column("edits", sa.Text),
    sa.Column("asker", sa.Text),  # Whom it answers, where that is one person.
    sa.Column("form", sa.Text, nullable=False),
    sa.Column("buttons", sa.Text, nullable=False),
    sa.Column("queued_at", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),  # queued, sent, refused, suspended with its chat, or set aside
    sa.Column("problem", sa.Text),
    sa.Column("sent_at", sa.Double),  # When its latest part was sent.
    *_zero(sa.Integer, "parts_sent"),
    sa.Column("command", sa.Text),  # The owner's command that it answers.
    sa.Index("outbox_by_chat", "chat", "id"),
    _partial("outbox_queued", "chat", "id", where="state = 'queued'"),
    _partial("outbox_aside", "chat", where="state = 'aside'"),
    sqlite_autoincrement=True,
)

outbox_parts = sa.Table(
    "outbox_parts",
    metadata,
    sa.Column("reply", sa.BigInteger, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("message_id", sa.Text, nullable=False, index=True),  # The platform's id for this part.
)

outbox_files = sa.Table(
    "outbox_files",
    metadata,
    sa.Column("reply", sa.BigInteger, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

previews = sa.Table(
    "previews",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("turn", sa.BigInteger, nullable=False),
    sa.Column("text", sa.Text, nullable=False),  # Empty once it must be taken down.
    sa.Column("reply_to", sa.Text),
    *_zero(sa.Boolean, "shown"),
    sa.Column("message_id", sa.Text),  # The message that shows it. Null if it is shown as a draft.
    sa.Column("reply", sa.BigInteger),  # The finished reply, which takes its place.
    sqlite_autoincrement=True,
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    # The fields of focus.schedules.Schedule.
    sa.Column("chat", sa.Text, nullable=False, index=True),
    sa.Column("origin", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("task", sa.Boolean, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("cron", sa.Text),
    sa.Column("zone", sa.Text),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("said_by", sa.Text, nullable=False),
    sa.Column("by_owner", sa.Boolean, nullable=False),
    sa.Column("ask", sa.BigInteger),
    sqlite_autoincrement=True,
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("host", sa.BigInteger, nullable=False),
    # The fields of focus.jobs.Job.
    sa.Column("run", sa.BigInteger, primary_key=True, autoincrement=False),  # Its row in tool_runs.
    sa.Column("circle", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("arguments", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("ask", sa.BigInteger),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("candidates", sa.Text, nullable=False),
)

timers = sa.Table(
    "timers",
    metadata,
    sa.Column("chat", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),  # Tells a chat's timers of one kind apart.
    sa.Column("due_at", sa.Double, nullable=False, index=True),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("circle", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("chat", sa.Text, nullable=False, index=True),
)

memories = sa.Table(
    "memories",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False),
    sa.Column("entry", sa.Text, nullable=False),
    sa.Column("suspension", sa.BigInteger),  # While this is set, its circle is "".
    sa.Index("memories_by_circle", "circle", "id"),
    _partial("memories_suspended", "suspension", where="suspension IS NOT NULL"),
    sqlite_autoincrement=True,
)

suspensions = sa.Table(
    "suspensions",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False),
    sa.Column("overseer", sa.Boolean, nullable=False),
    sa.Column("focus", sa.Text),
    sa.Column("last_turn", sa.BigInteger),
    sa.Column("reset_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

suspension_chats = sa.Table(
    "suspension_chats",
    metadata,
    sa.Column("suspension", sa.BigInteger, nullable=False, index=True),
    sa.Column("chat", sa.Text, nullable=False, index=True),
)

senders = sa.Table(
    "senders",
    metadata,
    sa.Column("chat", sa.Text, primary_key=True),  # A group, and so all its topics.
    # The fields of focus.senders.Sender.
    sa.Column("sender", sa.Text, primary_key=True),
    *_zero(sa.BigInteger, "day", "tokens", "unpriced", "characters"),
    *_zero(sa.Double, "usd"),
    *_zero(sa.Boolean, "held", "told"),
    _partial("senders_held", "chat", where="held"),
)

tool_runs = sa.Table(
    "tool_runs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False, index=True),
    sa.Column("turn", sa.BigInteger, nullable=False),
    sa.Column("chat", sa.Text, nullable=False, server_default=""),  # The chat that its turn was attending to.
    *_zero(sa.Double, "at"),
    *_zero(sa.Boolean, "settled"),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("arguments", sa.Text, nullable=False),
    sa.Column("result", sa.Text),  # Null until it has returned.
    *_zero(sa.Boolean, "failed"),
    sqlite_autoincrement=True,
)

tool_files = sa.Table(
    "tool_files",
    metadata,
    sa.Column("run", sa.BigInteger, primary_key=True),
    sa.Column("handle", sa.Text, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("chat", "name", "media_type")),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

notes = sa.Table(
    "notes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("circle", sa.Text, nullable=False, index=True),
    # The fields of focus.notes.Note.
    sa.Column("chat", sa.Text, nullable=False, index=True),  # The chat that the note came from.
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("about", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),  # With their platform.
    sa.Column("said_by", sa.Text, nullable=False),
    sa.Column("by_owner", sa.Boolean, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

deletions = sa.Table(
    "deletions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # The message's.
    sa.Column("chat", sa.Text, primary_key=True),  # Its chat, or that chat's group.
    sa.Column("at", sa.Double, nullable=False, index=True),
)

reactions = sa.Table(
    "reactions",
    metadata,
    sa.Column("reply", sa.BigInteger, primary_key=True),
    sa.Column("sender", sa.Text, primary_key=True),
    sa.Column("emoji", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
)

positions = sa.Table(
    "positions",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),  # Only the transport that wrote it knows what it means.
)

# One row, for what is true of the whole bot.
bot_state = sa.Table(
    "bot_state",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("claimed_by", sa.Text),  # The owners who sent a one-time code, one a line.
    sa.Column("owners", sa.Text),  # Those that the messages' ranks were last worked out for, as JSON.
    *_zero(sa.Boolean, "paused"),
    *_zero(sa.BigInteger, "spent_day", "spent_tokens", "spent_unpriced"),
    *_zero(sa.Double, "spent_usd"),
)
