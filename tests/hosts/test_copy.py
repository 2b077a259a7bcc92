import subprocess

import pytest
import sqlalchemy as sa

from heedful import HeedfulError, Inbox
from heedful.store.schema import metadata
from tests.support import postgres
from tests.support.inbox import Clock, ask, drain, texts, turn_after
from tests.support.running import HEEDFUL

AWKWARD = "tab\t, line\r\n, \\N, \\. and 🎉"


def everything(tx):
    return {
        name: tx.run(sa.select(table).order_by(*table.primary_key)).all() for name, table in metadata.tables.items()
    }


@pytest.fixture
async def source(home):
    home.mkdir()
    async with Inbox.open(home / "inbox.db", clock=Clock()) as inbox:
        await inbox.admit("a", "team")
        await inbox.add(ask("a", AWKWARD))
        turn = await turn_after(inbox)
        await turn.reply("answered")
        await turn.set_alias("a", "lobby")
        await turn.settle(["history"])
        await inbox.add(ask("a", "pending"))
        await inbox.pause()
    return home / "inbox.db"


async def test_the_command_copies_every_row_and_the_bot_goes_on(source, home):
    url, clock = postgres.shared().empty_database(), Clock()
    (home / "heedful.toml").write_text(f'database = "{url}"')
    done = subprocess.run([HEEDFUL, "copy"], cwd=home, capture_output=True, text=True, check=True)
    assert "2  messages" in done.stdout
    assert postgres.PASSWORD not in done.stdout + done.stderr

    async with Inbox.open(source, serving=False) as old, Inbox.open(url, serving=False) as new:
        assert await new.database.read(everything) == await old.database.read(everything)
    async with Inbox.open(url, clock=clock) as inbox:
        await inbox.pause(False)
        await inbox.add(ask("a", "new"))
        turn = await turn_after(inbox, 60)
        assert (texts(turn.pages), await turn.recall()) == (["pending", "new"], ["history"])
        await turn.reply("again")
        await turn.settle(["more"])
        assert await drain(inbox) == []


async def test_it_will_not_mix_two_bots(source, url):
    await Inbox.copy(source, url)
    with pytest.raises(HeedfulError, match="already holds"):
        await Inbox.copy(source, url)
    assert postgres.rows(url, "SELECT count(*) FROM messages, bot_state") == [(2,)]


@pytest.mark.parametrize("side", ["source", "url"])
async def test_it_refuses_while_a_bot_runs_on_either_side(source, url, side):
    async with Inbox.open(source if side == "source" else url):
        with pytest.raises(HeedfulError, match="running"):
            await Inbox.copy(source, url)


async def test_if_the_counts_differ_nothing_is_kept(source, url):
    postgres.rows(
        url,
        """CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER lossy BEFORE INSERT ON outbox FOR EACH ROW EXECUTE FUNCTION swallow()""",
    )
    with pytest.raises(HeedfulError, match="outbox has 1 rows, but 0 arrived"):
        await Inbox.copy(source, url)
    assert postgres.rows(url, "SELECT count(*) FROM messages") == [(0,)]


async def test_a_missing_file_is_not_made(tmp_path, url):
    with pytest.raises(HeedfulError, match="no database at"):
        await Inbox.copy(tmp_path / "typo.db", url)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("content", [b"", b"not a database " * 100])
async def test_another_kind_of_file_is_left_as_it_was(tmp_path, url, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(HeedfulError, match="not a heedful database"):
        await Inbox.copy(tmp_path / "other", url)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]
