"""Encrypted rooms, between the bot and nio's own client, through a real Synapse."""

import asyncio
import copy
import json
import subprocess
import sys
from urllib.parse import quote

import pytest
import vodozemac
from nio.crypto import InboundGroupSession, OutboundGroupSession

from heedful.chat.messages import File, Reply
from heedful.errors import HeedfulError
from heedful.focus.intake import replaces
from heedful.testing.connection import Connection, Stored
from heedful.testing.contract.running import KILLS
from heedful.testing.harness import wait
from heedful.testing.kills import run_with_kills
from heedful.testing.process import BotProcess, answers, told
from heedful.transports import Command, Deleted, Reacted, SendRefused
from heedful.transports.matrix import keys, reading
from heedful.transports.matrix.content import UNREADABLE
from heedful.transports.matrix.wire import Me
from heedful.transports.setup import set_up
from tests.support import postgres
from tests.support.matrix_harness import ENCRYPTION, PASSWORD, MatrixHarness, room_of
from tests.support.matrix_scene import Scene


@pytest.fixture
def m():
    with Scene(encrypted=True) as scene:
        yield scene
        assert not [each.path for each in scene.relay.seen("/send/") if "/send/m.room.encrypted/" not in each.path]
        assert not [each.path for each in scene.relay.exchanges if b"secret" in each.body]


def texts(m, chat, person=None):
    return [each.text for each in m.shown(chat, person)]


def test_every_kind_of_event_goes_both_ways_and_none_in_clear(m):
    dm = m.room(m.ana, invite=[m.bot], is_direct=True)
    m.joined(dm)
    first = m.say(dm, m.ana, "notes", file=File("notes.txt", b"oat milk", "text/plain"))
    assert m.wire.run(m.wire.transport.fetch(m.stored.heard("notes").attachments[0].ref)) == b"oat milk"
    own, _ = m.wire.send(Reply(dm, "A secret.", first, files=(File("secret.txt", b"a secret file"),)))
    m.wire.send(Reply(dm, "A **secret**, mended.", edits=own))
    m.wire.send(Reply(dm, "🎉", first, "reaction"))
    m.wire.send(Reply(thread := m.thread(dm, first), "A secret aside."))
    answer, file = m.shown(dm)
    assert (answer.text, answer.reply_to) == ("A secret, mended.", first)
    assert (file.files, m.reactions(dm, first)) == ([("secret.txt", b"a secret file")], ["🎉"])
    assert texts(m, thread) == ["A secret aside."]

    said = m.say(thread, m.ana, "thanks", reply_to=own)
    m.edit(dm, m.ana, said, "many thanks!"), m.react(dm, m.ana, own, "👍"), m.say(dm, m.ana, "!status")
    wait(lambda: m.stored.of(Command), "the command")
    assert (m.stored.heard("thanks").chat, m.stored.heard("thanks").quote) == (thread, "A secret.")
    assert replaces(m.stored.heard("many thanks!"), m.stored.heard("thanks")) and m.stored.of(Reacted)
    m.delete(dm, m.ana, said)
    assert wait(lambda: m.stored.of(Deleted), "the deletion") == [Deleted(thread, said)]


@pytest.mark.parametrize("unit", ["word ", "😀", '"\x07', "**<&>** ", "|a"])
def test_the_longest_parts_and_edits_fit_an_event(m, unit):
    dm = m.dm(m.ana)
    text = ("|x|\n|-|\n" + "|a|\n" * 5000) if unit == "|a" else unit * (20_000 // len(unit.encode()))
    sent = m.wire.send(Reply(dm, text))
    assert len(sent) > 1 and "".join(texts(m, dm)).count(unit.strip("*| ")) >= text.count(unit) - len(sent)
    m.wire.send(Reply(dm, text, edits=sent[0]))


def test_encryption_that_is_switched_on_holds_at_once_though_the_sync_is_behind(m):
    m.encrypted = False
    m.caught_up(group := m.group(m.ana))
    m.relay.stalled = True
    m.set_state(group, m.ana, ENCRYPTION["type"], ENCRYPTION["content"])
    m.encrypted = True
    m.wire.send(Reply(group, "A secret."))
    assert texts(m, group) == ["A secret."]


def test_a_newcomer_and_a_new_device_read_on_and_one_who_left_gets_no_key(m):
    ben, cy = m.person("Ben"), m.person("Cy")
    m.caught_up(group := m.group(m.ana, ben))
    m.wire.send(Reply(group, "First secret."))
    m.leave(group, ben), m.invite(group, m.ana, cy), m.join(group, cy), m.new_device(m.ana)
    m.caught_up(group)
    m.relay.exchanges.clear()
    m.wire.send(Reply(group, "Second secret."))
    assert texts(m, group, cy) == texts(m, group, m.ana) == ["Unable to decrypt", "Second secret."]
    assert {user for each in m.relay.seen("/sendToDevice/") for user in json.loads(each.body)["messages"]} == {
        m.ana,
        cy,
    }


def test_words_do_not_go_in_clear_as_a_reaction(m):
    asked = m.caught_up(dm := m.dm(m.ana)).id
    with pytest.raises(SendRefused):  # The inbox then sends it as a message.
        m.wire.send(Reply(dm, "secret", asked, "reaction"))
    m.wire.send(Reply(dm, "1️⃣", asked, "reaction"))


def test_it_opens_one_encrypted_dm_to_reach_a_person(m):
    m.relay.faults.append(("/state/m.room.member/", "error"))
    m.wire.send(Reply(f"matrix:{m.ana}", "First secret."))
    m.wire.close(), m.start()
    m.wire.send(Reply(f"matrix:{m.ana}", "Second secret."))
    [room] = m.sync(m.ana).invited_rooms
    m.join(dm := f"matrix:{room}", m.ana)
    assert texts(m, dm, m.ana) == ["First secret.", "Second secret."]
    assert m.caught_up(dm).kind == "dm"


def test_keys_survive_a_crash_between_their_commit_and_the_tokens(m):
    dm = m.dm(m.ana)
    m.stored.refusals = 1000
    m.say(dm, m.ana, "hello")
    wait(lambda: m.stored.refusals < 1000, "the failed commit")
    m.wire.close()
    m.stored.refusals = 0
    m.start()
    m.stored.heard("hello")
    m.wire.send(Reply(dm, "A secret."))
    assert texts(m, dm) == ["A secret."]


def test_keys_that_cannot_be_saved_stay_on_the_server(m):
    dm, write, failures = m.dm(m.ana), m.stored.write, []

    async def full(values):
        if any("/keys/" in name for name in values):
            failures.append(values)
            raise OSError("disk full")
        await write(values)

    m.stored.write = full
    m.say(dm, m.ana, "hello")
    wait(lambda: len(failures) > 1, "a second try")
    m.wire.close()
    m.stored.write = write
    m.start()
    m.stored.heard("hello")


def withhold_key(m, chat):
    """Ana's client takes its room key for shared. Gives what really shares it."""
    client, room = m.sync(m.ana), room_of(chat)
    m.run(client.joined_members(room)), m.sync(m.ana)
    m.run(client.keys_claim(client.get_missing_sessions(room)))

    async def seal():
        return list(client.olm.share_group_session_parallel(room, [m.bot], ignore_unverified_devices=True))

    [(_, batch)] = m.run(seal())
    client.olm.outbound_group_sessions[room].mark_as_shared()
    return lambda: m.call(m.ana, "PUT", "sendToDevice/m.room.encrypted/late", batch)


def test_a_key_that_comes_late_opens_what_waited_for_it_across_a_restart(m):
    share = withhold_key(m, dm := m.dm(m.ana))
    m.say(dm, m.ana, "one"), m.delete(dm, m.ana, m.say(dm, m.ana, "oops")), m.say(dm, m.ana, "two")
    wait(lambda: m.stored.of(Deleted) and len(m.positions("locked/")) >= 2, "them to wait")
    m.wire.close(), share(), m.start()
    m.caught_up(dm)
    assert [(each.text, each.edited_at) for each in m.stored.messages[:-1]] == [("one", None), ("two", None)]
    assert not m.positions("locked/")


def test_a_message_with_no_key_is_reported_and_its_words_follow_if_the_key_comes(m, monkeypatch, caplog):
    monkeypatch.setattr(reading, "KEY_WAIT_S", 0.3)
    share = withhold_key(m, dm := m.dm(m.ana))
    said = m.say(dm, m.ana, "hello")
    [report] = wait(lambda: m.stored.messages, "the report")
    assert (report.id, report.sender, report.addressed, report.attachments) == (said, m.ana, True, (UNREADABLE,))
    assert "could not be decrypted" in caplog.text
    share()
    assert replaces(m.stored.heard("hello"), report)


def test_anothers_ciphertext_and_ciphertext_from_another_room_do_not_open(m, monkeypatch):
    monkeypatch.setattr(reading, "KEY_WAIT_S", 0)
    ben = m.person("Ben")
    group, other = m.group(m.ana, ben), m.group(m.ana)
    said = m.say(group, m.ana, "!pause")
    m.stored.heard("pause")
    sealed = m.call(ben, "GET", f"rooms/{quote(room_of(group))}/event/{quote(said)}")["content"]
    for chat, person in (group, ben), (other, m.ana):
        m.call(person, "PUT", f"rooms/{quote(room_of(chat))}/send/m.room.encrypted/again", sealed)
    wait(lambda: len(m.stored.messages) == 3, "the reports")
    assert [each.attachments for each in m.stored.messages[1:]] == [(UNREADABLE,)] * 2


def test_malformed_keys_hold_nothing_up(m):
    device = m.clients[m.bot].device_id
    own = m.call(m.ana, "POST", "keys/query", {"device_keys": {m.bot: []}})["device_keys"][m.bot][device]["keys"]
    for number, body in enumerate([{"type": 0, "body": "!"}, {"type": 1, "body": "AAAA"}, {"type": 7}, None]):
        olm = {"algorithm": "m.olm.v1.curve25519-aes-sha2", "sender_key": "x"}
        olm["ciphertext"] = {own[f"curve25519:{device}"]: body}
        m.call(m.ana, "PUT", f"sendToDevice/m.room.encrypted/{number}", {"messages": {m.bot: {device: olm}}})
    m.caught_up(m.dm(m.ana))


def test_one_time_keys_are_topped_up(m):
    wanted = {"one_time_keys": {m.bot: {m.clients[m.bot].device_id: "signed_curve25519"}}}
    m.wire.close()
    while m.call(m.ana, "POST", "keys/claim", wanted)["one_time_keys"].get(m.bot):
        pass
    m.start()
    wait(lambda: m.call(m.bot, "POST", "keys/upload", {})["one_time_key_counts"]["signed_curve25519"] == 50, "new keys")
    m.caught_up(m.dm(m.ana))


def test_after_a_restore_it_reads_what_the_backup_had_keys_for_and_mends_the_rest(m, monkeypatch):
    monkeypatch.setattr(reading, "KEY_WAIT_S", 0)
    ben = m.person("Ben")
    m.caught_up(anas := m.dm(m.ana))
    m.wire.close()
    backup = copy.deepcopy(m.stored)
    m.start()
    m.caught_up(bens := m.dm(ben), ben)
    m.wire.send(Reply(bens, "A secret."))
    assert texts(m, bens) == ["A secret."]
    m.wire.close()

    m.stored = backup
    m.relay.exchanges.clear()
    m.start()
    m.caught_up(anas)
    wait(lambda: [each for each in m.stored.messages if each.attachments == (UNREADABLE,)], "the report")
    m.clients[ben].invalidate_outbound_session(room_of(bens))
    m.say(bens, ben, "over the session that the backup lacks")
    wait(lambda: [each for each in m.relay.seen("/sendToDevice/") if each.status], "a new session")
    m.clients[ben].invalidate_outbound_session(room_of(bens))
    m.caught_up(bens, ben)


def test_stored_keys_need_the_token(m):
    m.caught_up(m.dm(m.ana))
    stored = m.positions("keys/")
    assert {name.split("/")[4] for name in stored} == {"account", "olm", "megolm"}
    assert m.environ["MATRIX_ACCESS_TOKEN"] not in str(m.positions())
    device = {"device_id": m.clients[m.bot].device_id, "password": PASSWORD, "type": "m.login.password"}
    login = m.call(m.ana, "POST", "login", device | {"identifier": {"type": "m.id.user", "user": m.bot}})
    assert refusal(m, m.stored, login["access_token"]).startswith("The keys of Matrix device")


def refusal(m, stored, token):
    connection = Connection(m, stored, {"MATRIX_ACCESS_TOKEN": token})
    with pytest.raises(HeedfulError) as raised:
        connection.open()
    connection.close()
    return str(raised.value)


def test_a_token_from_another_programs_device_is_refused(m):
    assert "another program" in refusal(m, Stored(), m.clients[m.ana].access_token)


def test_room_keys_that_go_unused_are_dropped():
    now, stored = 0.0, Stored()
    store = keys.KeyStore(stored, Me("@bot:x", "D"), "token", lambda: now)
    sessions = [OutboundGroupSession() for _ in range(2)]
    for session in sessions:
        store.save_inbound_group_session(InboundGroupSession(session.session_key, "", "", "!room"))
    store.keep_room_keys("@ana:x")
    used, unused = (keys.key_name("!room", "@ana:x", session.id) for session in sessions)
    for now in (80 * keys.DAY_S, 91 * keys.DAY_S):  # noqa: B007
        assert store.room_key(used)
        asyncio.run(store.save())
    assert store.room_key(used) and not store.room_key(unused) and len(asyncio.run(stored.read(""))) == 1


def is_signed(m, device):
    """By the account's key for devices, which Synapse takes only with the master key's signature."""
    found = m.call(m.ana, "POST", "keys/query", {"device_keys": {m.bot: []}})
    [(name, key)] = found["self_signing_keys"].get(m.bot, {"keys": {"": ""}})["keys"].items()
    keys = found["device_keys"][m.bot].get(device, {"signatures": {m.bot: {}}})
    if signature := keys.pop("signatures")[m.bot].get(name):
        keys.pop("unsigned", None)
        signed = json.dumps(keys, separators=(",", ":"), sort_keys=True).encode()
        public = vodozemac.Ed25519PublicKey.from_base64(key)
        public.verify_signature(signed, vodozemac.Ed25519Signature.from_base64(signature))
    return bool(signature)


class Typist:
    def __init__(self, *answers):
        self.answers, self.said = list(answers), []
        self.say = self.said.append

    def line(self, question, default=""):
        return self.answers.pop(0) or default

    secret = line


@pytest.mark.parametrize("replacing", ["yes", "no"])
def test_init_logs_in_on_a_new_device_which_is_signed_if_the_identity_may_be_replaced(m, replacing, caplog):
    assert is_signed(m, m.clients[m.bot].device_id)
    m.wire.close()
    with pytest.raises(HeedfulError, match="Invalid username or password"):
        set_up("matrix", Typist("", "", m.bot, "wrong"), m.settings)
    done = set_up("matrix", Typist("", "", m.bot, PASSWORD, replacing), m.settings)
    m.environ = done.tokens
    m.relay.exchanges.clear()
    m.start()
    [device] = [each for each in m.call(m.bot, "GET", "devices")["devices"] if each["display_name"] == "heedful"]
    wait(lambda: m.relay.seen("/sync"), "the first sync")
    m.caught_up(m.group(m.ana))
    assert is_signed(m, device["device_id"]) == (replacing == "yes") != ("has not signed" in caplog.text)


def test_kills_lose_no_encrypted_message(tmp_path):
    with MatrixHarness(encrypted=True) as harness, BotProcess(tmp_path, harness) as bot:
        bot.start()
        wait(harness.has_keys, "the bot's keys")
        bot.kill()
        harm = run_with_kills(bot, harness, KILLS, seed=3)
    assert harm.asks and (harm.lost, harm.unanswered, harm.told, harm.repeated) == (0, 0, 0, 0)


def test_a_backup_a_copy_and_a_host_that_takes_over_go_on_decrypting(tmp_path):
    url = postgres.shared().empty_database()
    with MatrixHarness(encrypted=True) as harness, BotProcess(tmp_path, harness) as bot:

        def ask(word):
            harness.say(dm, ana, word)
            told(harness, dm, f"re {word}")

        ana = harness.person("Ana")
        bot.settings["matrix"]["owners"] = [ana]
        bot.start()
        dm = harness.dm(ana)
        ask("ask1")
        for words in ["backup", "backup.db"], ["copy", url, "--from", "backup.db"]:
            subprocess.run([sys.executable, "-m", "heedful", *words], env=bot.environ, cwd=tmp_path, check=True)
        bot.kill()

        bot.settings["database"] = url
        bot.environ["HEEDFUL_HOME"] = str(tmp_path / "first")
        first = bot.start()
        ask("ask2")
        bot.environ["HEEDFUL_HOME"] = str(tmp_path / "second")
        bot.start()
        # This key reaches the first host after the second has opened.
        harness.clients[ana].invalidate_outbound_session(room_of(dm))
        ask("ask3")
        wait(lambda: not postgres.rows(url, "SELECT 1 FROM messages WHERE state != 'settled'"), "the turn to end")
        first.kill()
        ask("ask4")
        assert answers(harness, dm) == {f"ask{number}": 1 for number in range(1, 5)}
