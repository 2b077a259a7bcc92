from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from heedful.store import migrations
from heedful.store.schema import metadata


async def test_the_migrations_make_the_schema_that_the_queries_expect(inbox):
    assert (
        await inbox.database.read(lambda tx: compare_metadata(MigrationContext.configure(tx.connection), metadata))
        == []
    )


def test_every_revision_is_listed():
    scripts = ScriptDirectory(str(Path(migrations.__file__).parent))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == migrations.REVISIONS
