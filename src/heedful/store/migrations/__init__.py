"""Bringing a database up to date. A new revision goes in `versions/`, and its number in `LATEST`.

Triggers on `messages`, `outbox` and `focus_chats` feed the search index, so a revision that recreates one of those
tables must restore them. The databases in `tests/store/released/` were written by a release, and must keep opening.
"""

from pathlib import Path

import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.store.database import Tx

LATEST = 13
"""It is given here so that an ordinary start need not import Alembic."""
REVISIONS = tuple(f"{number:04}" for number in range(1, LATEST + 1))
OLDER_RUNS = "an older heedful is running on this database, and its format must change; stop that one first"


class Outdated(HeedfulError):
    """The database needs migrating, which only a starting bot does.

    Another command cannot be sure that no older bot is running, since that one may be frozen.
    """

    def __init__(self) -> None:
        super().__init__(
            "the database is in an older format; start the bot once with `heedful run` to bring it up to date, "
            "and if an older heedful is running, stop that one first"
        )


def refuse_unknown(connection: sa.Connection) -> str | None:
    """The database's revision, if it has one and this heedful knows it."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision and revision not in REVISIONS:
        raise HeedfulError(f"the database (format {revision!r}) was written by a newer heedful; upgrade to open it")
    return revision


def is_current(tx: Tx) -> bool:
    return refuse_unknown(tx.connection) == REVISIONS[-1]


def is_old(tx: Tx) -> bool:
    return refuse_unknown(tx.connection) in REVISIONS[:-1]


def upgrade(tx: Tx) -> None:
    tx.alone()
    if is_current(tx):  # Another host was quicker.
        return
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
