"""An index of the messages that were handed back, so that ending a turn need not read all that are pending."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    back = sa.text("state = 'pending' AND first_turn IS NOT NULL")
    op.create_index("messages_handed_back", "messages", ["first_turn"], sqlite_where=back, postgresql_where=back)
