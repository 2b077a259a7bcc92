import asyncio
import logging
import math
import traceback

import httpx
import pytest

from heedful.chat.messages import Button, Reply
from heedful.errors import HeedfulError
from heedful.transports import Pressed, SendLater
from heedful.transports.telegram.transport import Telegram
from tests.support.telegram import TOKEN, TelegramServer
from tests.transports.listener import Listener, until

SECRET = TOKEN.partition(":")[2]


def texts(events):
    return [event.text for event in events]


async def test_messages_sent_while_down_all_arrive_in_order_a_page_at_a_time(server, bot):
    for n in range(2050):
        server.say(-100, str(n))
    assert texts(await bot.heard()) == [str(n) for n in range(2050)]
    assert [len(batch) for batch in bot.batches] == [100] * 20 + [50]


async def test_a_message_survives_a_stop_before_it_was_saved(server, bot):
    saving = asyncio.Event()

    async def never_saves(events):
        saving.set()
        await asyncio.Event().wait()

    server.say(1, "hello")
    bot.start(never_saves)
    await saving.wait()
    await bot.stop()
    async with Listener(server) as restarted:
        assert texts(await restarted.heard()) == ["hello"]


async def test_a_failing_save_is_offered_again_ever_more_slowly(server, bot, caplog):
    async def fails_nine_times(events):
        if len(bot.waits) < 9:
            assert server.queue
            raise ValueError(f"cannot save {events}")
        await bot.receive(events)

    server.say(1, "private words")
    bot.start(fails_nine_times)
    assert texts(await bot.heard()) == ["private words"]
    assert bot.waits == [0.5, 1, 2, 4, 8, 16, 30, 30, 30]
    assert caplog.text.count("Cannot save") == 1
    assert "private words" not in caplog.text


async def test_update_ids_that_start_again_lower_are_heard(server, bot):
    server.next_update_id = 900_000
    server.say(1, "before")
    await bot.heard()
    server.next_update_id = 5
    server.say(1, "after")
    assert texts(await bot.heard()) == ["before", "after"]


async def test_an_offset_does_not_outlive_an_outage(server, bot):
    async def saves_as_telegram_goes_down(events):
        await bot.receive(events)
        server.down = len(bot.batches) == 1

    server.next_update_id = 900_000
    server.say(1, "before")
    bot.start(saves_as_telegram_goes_down)
    await until(lambda: bot.waits)
    server.queue.clear()
    server.next_update_id = 5
    server.say(1, "a week later")
    server.down = False
    assert texts(await bot.heard()) == ["before", "a week later"]


async def test_an_hour_long_outage_takes_few_requests_and_loses_nothing(server, bot):
    server.say(1, "hello")
    with server.outage():
        bot.start()
        await until(lambda: sum(bot.waits) >= 3600)
        assert server.calls["getUpdates"] < 135
    assert texts(await bot.heard()) == ["hello"]


@pytest.mark.parametrize(
    ("code", "parameters", "waits"),
    [(502, {}, [0.5, 1]), (429, {"retry_after": 7200}, [7200, 7200]), (401, {}, [0.5, 1]), (200, {}, [0.5, 1])],
)
async def test_a_refused_poll_is_retried(server, bot, code, parameters, waits):
    server.fail("getUpdates", code, times=2, **parameters)
    server.say(1, "hello")
    assert texts(await bot.heard()) == ["hello"]
    assert bot.waits == waits


async def test_a_webhook_is_named_and_left_in_place(server, bot, caplog):
    server.webhook = True
    bot.start()
    await until(lambda: len(bot.waits) > 2)
    assert caplog.text.count("has a webhook") == 1
    assert server.webhook


async def test_a_second_poller_is_named(server, bot, caplog):
    bot.start()
    await until(lambda: server.calls["getUpdates"])
    async with httpx.AsyncClient(trust_env=False) as other:
        await other.get(f"{server.url}/bot{server.token}/getUpdates")
    await until(lambda: bot.waits)
    assert "Another program is polling" in caplog.text
    server.say(1, "hello")
    assert texts(await bot.heard()) == ["hello"]


async def test_unreadable_updates_block_nothing(server, bot, caplog):
    server.say(1, "one")
    server.push("message", {"text": "private words, in no chat"})
    server.push("message", "nonsense")
    server.push("a_future_kind", {})
    server.say(1, photo=7)
    server.say(1, "half an emoji \ud83d")
    assert texts(await bot.heard()) == ["one", "half an emoji \ufffd"]
    assert caplog.text.count("Skipped") == 3
    assert "private words" not in caplog.text


async def test_another_programs_choice_of_updates_is_replaced(server, bot):
    async with httpx.AsyncClient(trust_env=False) as other:
        await other.post(f"{server.url}/bot{server.token}/getUpdates", json={"allowed_updates": ["poll"]})
    bot.start()
    await until(lambda: server.calls["getUpdates"] == 2)
    server.say(1, "hello")
    assert texts(await bot.heard()) == ["hello"]


async def test_an_album_that_trickles_in_comes_as_one_batch_all_addressed(server, bot):
    late = [b"two", b"three"]
    bot.on_wait = lambda: late and server.photo(-100, late.pop(0), media_group_id="9")
    server.photo(-100, b"one", "@heedful_bot which is best?", media_group_id="9")
    await bot.heard()
    [album] = bot.batches
    assert [(message.album, message.addressed) for message in album] == [("9", True)] * 3


async def test_the_wait_for_albums_has_a_ceiling(server, bot):
    bot.on_wait = lambda: bot.batches or server.album(-100, [b"more"])
    server.album(-100, [b"one"])
    bot.start()
    await until(lambda: bot.batches)
    assert sum(bot.waits) == 3


async def test_the_end_of_a_page_does_not_cut_an_album(server, bot):
    for _ in range(98):
        server.say(-100, "chatter")
    server.album(-100, [b"1", b"2", b"3"])
    await bot.heard()
    assert [len(batch) for batch in bot.batches] == [98, 3]


async def test_a_press_is_answered_once_it_is_saved(server, bot):
    async def receive(events):
        await bot.receive([*events, list(server.answered)])

    [sent] = await bot.send(Reply("1", "Admit?", buttons=(Button("Yes", "admit:-5"), Button("No", "ignore:-5"))))
    query = server.press(sent, "Yes")
    bot.start(receive)
    assert await bot.heard() == [Pressed("1", "1", "admit:-5"), []]
    assert server.answered == [query]


async def test_the_simplest_server_works_without_a_hot_loop():
    with TelegramServer(lean=True) as server:
        async with Listener(server) as bot:
            server.say(-100, "🙂 hi @Heedful_Bot!")
            server.push("message", {"chat": {"id": 5}, "from": {"id": 5}, "text": "bare"})
            assert [(m.kind, m.addressed) for m in await bot.heard()] == [("group", True), ("dm", True)]
            await bot.transport.typing("-100")
            assert texts(await bot.send(Reply("-100", "hello"))) == ["hello"]
            await until(lambda: server.calls["getUpdates"] > 10)
            assert len(bot.waits) >= 8
            assert bot.transport.hears_chatter


async def test_open_learns_the_name_and_privacy_mode(bot):
    assert (bot.transport.name, bot.transport.hears_chatter) == ("@heedful_bot", True)
    with TelegramServer(privacy=True) as server:
        async with Listener(server) as private:
            assert not private.transport.hears_chatter


async def test_open_waits_for_telegram(server):
    server.fail("getMe", times=3)
    async with Listener(server) as bot:
        assert bot.waits == [0.5, 1, 2]


@pytest.mark.parametrize(("token", "path"), [(f" {TOKEN}\r\n", "/"), (f'"{TOKEN}"', "/bot")])
async def test_settings_work_as_people_paste_them(server, token, path):
    transport = Telegram(token, server.url + path)
    await transport.open()
    await transport.close()
    assert transport.name == "@heedful_bot"


def everything_in(error):
    """Its traceback with local variables, and those of the errors that it hides."""
    while error:
        summary = traceback.TracebackException.from_exception(error, capture_locals=True)
        yield repr(error)
        yield from (repr(frame.locals) for frame in summary.stack if frame.filename != __file__)
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize("token", ["", SECRET, f"1:{SECRET}", f"{TOKEN} x", f"{TOKEN}/x"])
async def test_a_bad_token_is_one_clear_line(server, token):
    with pytest.raises(HeedfulError, match=r"^[^\n]*TELEGRAM_BOT_TOKEN[^\n]*@BotFather[^\n]*$") as raised:
        await Telegram(token, server.url).open()
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("url", ["127.0.0.1:8081", "http://", "http://127.0.0.1:port"])
async def test_a_bad_api_url_is_one_clear_line(url):
    with pytest.raises(HeedfulError, match="api_url"):
        await Telegram(TOKEN, url).open()


async def test_the_token_and_message_text_reach_no_log_error_or_event(server, bot, caplog):
    caplog.set_level(logging.DEBUG)
    server.fail("getUpdates", 502, f"no upstream for /bot{TOKEN}/getUpdates")
    server.say(1, f"private words: {TOKEN}")
    server.document(1, "bot.txt", TOKEN.encode())
    events = await bot.heard()
    shown = [repr(events), repr(await bot.transport.fetch(events[1].attachments[0].ref)), repr(vars(bot.transport))]
    await bot.send(Reply("1", "private words"))
    for code in (None, 401, 500):
        server.fail("sendMessage", code, f"/bot{TOKEN}/sendMessage")
        with pytest.raises(SendLater) as raised:
            await bot.transport.send(Reply("1", "hello"), 0)
        shown += everything_in(raised.value)
    assert "/botTOKEN/sendMessage" in caplog.text
    assert "private words" not in caplog.text
    assert SECRET not in caplog.text + "".join(shown)


async def test_typing_never_raises(server, bot):
    server.topic(-100, 7)
    await bot.transport.typing("-100:7")
    server.fail("sendChatAction", times=math.inf)
    for chat in ("-100", "console"):
        await bot.transport.typing(chat)
    assert server.typing == [(-100, 7)]
