import socket
import sys
import traceback

import pytest
import sqlalchemy as sa

from heedful import HeedfulError, Inbox, Message
from tests.support import postgres


async def refusal(url):
    with pytest.raises(HeedfulError) as caught:
        async with Inbox.open(url):
            pass
    return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("hunter2", "password authentication failed"),
        ("a@hunter2", "%40"),
        ("hunter2/a", "%2F"),
        ("1/hunter2", "%2F"),
        ("hunter2%", "%25"),
        ("hunter2 a", "%20"),
    ],
)
async def test_a_bad_password_is_explained_and_never_quoted(url, password, cause, caplog):
    said = await refusal(url.replace(postgres.PASSWORD, password))
    assert cause in said
    assert "hunter2" not in said + caplog.text


async def test_a_server_that_is_down_is_one_line():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = await refusal(f"postgresql://heedful:hunter2@127.0.0.1:{closed.getsockname()[1]}/bot")
    assert ("refused" in said, "hunter2" in said, said.count("\n")) == (True, False, 1)


async def test_a_missing_database_is_named():
    assert 'database "nowhere" does not exist' in await refusal(postgres.shared().url("nowhere"))


async def test_a_database_that_cannot_hold_all_text_is_refused():
    assert "UTF8" in await refusal(postgres.shared().empty_database("ENCODING LATIN1 TEMPLATE template0"))


async def test_a_database_from_a_newer_version_is_refused(url):
    postgres.rows(url, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer heedful" in await refusal(url)


async def test_without_the_driver_the_command_that_adds_it_is_named(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install 'psycopg[binary]" in await refusal(url)


async def test_a_refused_query_quotes_no_row(host, url):
    inbox = await host()
    postgres.rows(url, "ALTER TABLE messages ADD CHECK (false)")
    for write in (
        inbox.add(Message("a", "1", "7", "my secret")),
        inbox.database.write(lambda tx: tx.run(sa.text("SELECT CAST(:text AS int)"), text="my secret")),
    ):
        with pytest.raises(HeedfulError, match="refused a query") as caught:
            await write
        assert "secret" not in "".join(traceback.format_exception(caught.value, limit=0))
