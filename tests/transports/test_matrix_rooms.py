"""Invites, DMs, upgrades and downtime, against a real Synapse."""

from contextlib import closing
from urllib.parse import quote

import pytest

from heedful.chat.messages import Reply
from heedful.testing.connection import Connection
from heedful.testing.harness import wait
from heedful.testing.process import BotProcess, answers, told
from heedful.transports import ChatClosed, Command, Joined, Moved, SendLater
from heedful.transports.matrix import history, invites, reading, syncing
from heedful.transports.matrix.invites import Invite, next_room
from tests.support.matrix_harness import MatrixHarness, room_of
from tests.support.matrix_scene import Scene


@pytest.fixture
def m():
    with Scene() as scene:
        yield scene


@pytest.fixture
def small_pages(monkeypatch):
    """So that a few messages make a gap of several pages."""
    monkeypatch.setattr(history, "PAGE", 4)
    monkeypatch.setattr(syncing, "GAP_WAIT_S", 0.2)
    monkeypatch.setattr(syncing, "_FILTER", syncing._FILTER.replace(f'"limit": {syncing.TIMELINE}', '"limit": 3'))


def test_it_joins_when_invited_and_reads_from_the_invite_on(small_pages, m):
    m.wire.close()
    group = m.room(m.ana, name="Lunch")
    m.say(group, m.ana, "before the invite")
    m.invite(group, m.ana, m.bot)
    for number in range(12):
        m.say(group, m.ana, f"line {number}")
    m.start()
    assert m.stored.heard("line 11").name == "Ana"
    assert m.texts() == [f"line {number}" for number in range(12)]
    assert m.stored.of(Joined) == [Joined(group, "group", "Lunch")]
    assert not m.positions("invites/")


def test_a_crash_while_a_new_room_is_entered_brings_none_of_its_past(small_pages, m):
    m.caught_up(left := m.group(m.ana))
    m.wire.close()
    for number in range(5):
        m.say(left, m.ana, f"line {number}")
    m.remove_bot(left)
    m.say(new := m.room(m.ana, name="New"), m.ana, "before the invite")
    m.invite(new, m.ana, m.bot), m.join(new, m.bot)
    receive, failed = m.stored.receive, []

    async def fail_once(events):
        if "line 4" in [getattr(event, "text", "") for event in events] and not failed:
            failed.append(events)
            raise OSError("disk full")
        await receive(events)

    m.stored.receive = fail_once
    m.start()
    m.caught_up(new)
    assert failed and "before the invite" not in m.texts()


def test_a_first_start_reads_no_history_but_what_follows_an_open_invite():
    with Scene(listening=False) as m:
        m.say(old := m.group(m.ana), m.ana, "old history", mention=True)
        m.say(m.room(m.ana, invite=[m.bot], is_direct=True), m.ana, "are you there?")
        m.start()
        assert m.stored.heard("are you there?").kind == "dm"
        m.caught_up(old)
        assert (m.texts(), m.stored.of(Joined)) == (["are you there?"], [])


def test_an_invite_outlives_a_restart_and_a_failed_join(m):
    m.relay.faults += [("/join/", "error")] * 2
    group = m.room(m.ana, invite=[m.bot], name="Lunch")
    wait(lambda: m.relay.seen("/join/") and m.positions("invites/"), "the first try")
    m.wire.close()
    m.start()
    m.joined(group)


def test_a_crowded_room_is_entered_without_its_member_list_and_holds_nothing_up(small_pages, m):
    m.wire.close()
    ben = m.person("Ben")
    groups = [m.room(m.ana, ben, invite=[m.bot], name="Lunch") for _ in range(2)]
    for group in groups:
        for person in ben, m.ana, m.ana, m.ana:
            m.say(group, person, "hello")
    m.relay.faults += [(f"{quote(room_of(groups[0]), safe='')}/messages", "error")] * 10
    m.start()
    assert [m.caught_up(m.joined(group)).kind for group in groups] == ["group", "group"]
    assert [each.name for each in m.stored.messages if each.chat == groups[1]] == ["Ben", *["Ana"] * 4]
    assert not [each for each in m.relay.exchanges if each.path.endswith("/state")]


def test_a_flood_of_invites_holds_up_no_owner_and_is_not_all_kept(monkeypatch):
    monkeypatch.setattr(invites, "JOINS_AN_HOUR_EACH", 2)
    monkeypatch.setattr(invites, "WAITING", 6)
    with Scene(listening=False) as m:
        spammer, ben = m.person("Spammer"), m.person("Ben")
        bens = m.room(ben, invite=[m.bot])
        spam = [m.room(spammer, invite=[m.bot]) for _ in range(8)]
        owners = m.room(m.ana, invite=[m.bot])
        m.start(listed=[f"matrix:{m.ana}"])
        wait(lambda: len(m.positions("rooms/")) == 4, "the joins")
        m.caught_up(owners), m.caught_up(bens, ben)
        assert quote(room_of(owners), safe="") in m.relay.seen("/join/")[0].path
        assert (sum(m.bot in m.members(chat) for chat in spam), len(m.positions("invites/"))) == (2, 2)


def test_strangers_share_an_hourly_limit_that_spares_listed_rooms():
    waiting = {"!a": Invite("@new:x", 1), "!listed": Invite("@new:x", 2)}
    lately = [f"@spam{number}:x" for number in range(invites.JOINS_AN_HOUR)]
    assert (next_room(waiting, lately, ()), next_room(waiting, lately[1:], ())) == (None, "!a")
    assert next_room(waiting, lately, {"!listed"}) == "!listed"


PUBLIC = {"type": "m.room.join_rules", "content": {"join_rule": "public"}}
READABLE = {"type": "m.room.history_visibility", "content": {"history_visibility": "world_readable"}}


def test_a_room_is_a_dm_only_if_it_is_private_and_not_named_as_a_group(m):
    rooms = [{}, {"is_direct": True, "name": "Us"}, {"name": "Team"}]
    rooms += [{"is_direct": True, "state": [state]} for state in (PUBLIC, READABLE)]
    kinds = [m.caught_up(m.joined(m.room(m.ana, invite=[m.bot], **options))).kind for options in rooms]
    assert kinds == ["dm", "dm", "group", "group", "group"]


def test_a_stranger_cannot_make_an_owners_dm(m):
    m.wire.close()
    stranger = m.person("Mallory")
    forged = m.room(stranger, m.ana, invite=[m.bot], is_direct=True)
    m.leave(forged, stranger)
    m.start()
    assert m.caught_up(forged).kind == "group"
    m.wire.send(Reply(f"matrix:{m.ana}", "A secret."))
    assert m.shown(forged, m.ana) == []


@pytest.mark.parametrize("how", ["invited", "came and went while the bot was down", "made public"])
def test_a_dm_becomes_a_group_before_anyone_writes(small_pages, m, how):
    dm = m.dm(m.ana)
    assert m.caught_up(dm).kind == "dm"
    ben = m.person("Ben")
    if how == "invited":
        m.invite(dm, m.ana, ben)
    elif how == "made public":
        m.set_state(dm, m.ana, PUBLIC["type"], PUBLIC["content"])
    else:
        m.wire.close()
        m.invite(dm, m.ana, ben), m.join(dm, ben), m.leave(dm, ben)
        for number in range(4):
            m.set_state(dm, m.ana, "m.room.topic", {"topic": str(number)})
        m.start()
    assert wait(lambda: m.stored.of(Joined), "the news") == [Joined(dm, "group", "")]
    got = m.caught_up(dm)
    assert (got.kind, got.addressed) == ("group", False)


def test_nothing_is_sent_to_a_dm_that_a_third_has_joined_even_if_the_sync_is_behind(m):
    m.caught_up(dm := m.dm(m.ana))
    m.relay.stalled = True
    m.invite(dm, m.ana, m.person("Ben"))
    with pytest.raises(SendLater):
        m.wire.run(m.wire.transport.send(Reply(dm, "A secret."), 0))
    assert m.shown(dm) == []


def test_an_owners_dm_stops_being_one_when_a_third_is_invited(tmp_path):
    with MatrixHarness() as h, BotProcess(tmp_path, h) as bot:
        ana, ben = h.person("Ana"), h.person("Ben")
        bot.settings["matrix"]["owners"] = [ana]
        bot.start()
        h.say(dm := h.room(ana, invite=[h.bot], is_direct=True), ana, "ask1")
        told(h, dm, "re ask1")
        h.invite(dm, ana, ben)
        h.say(dm, ana, "ask2", mention=True)
        # The bot asks about it in a new DM.
        wait(lambda: h.sync(ana).invited_rooms, "a new DM")
        wait(lambda: bot.rows("SELECT 1 FROM messages WHERE text LIKE '%ask2'"), "the ask")
        assert bot.rows(f"SELECT circle, owner_dm, person FROM focus_chats WHERE id = '{dm}'") == [(None, 0, None)]
        assert ([each.text for each in h.shown(dm)], answers(h, dm)) == (["re ask1"], {"ask1": 1})


def test_notices_follow_a_person_to_their_new_dm_and_wait_until_there_is_one(m):
    m.caught_up(old := m.dm(m.ana))
    m.leave(old, m.ana)
    m.caught_up(m.group(m.ana))
    for chat in old, f"matrix:{m.ana}":
        with pytest.raises(ChatClosed):
            m.wire.send(Reply(chat, "A notice."))
    m.caught_up(new := m.dm(m.ana))
    m.wire.send(Reply(old, "A notice."))
    assert [each.text for each in m.shown(new)] == ["A notice."]


def upgrade(m, chat):
    new = m.call(m.ana, "POST", f"rooms/{quote(room_of(chat))}/upgrade", {"new_version": "12"})["replacement_room"]
    return f"matrix:{new}"


@pytest.mark.parametrize(("options", "kind"), [({"name": "Lunch"}, "group"), ({"is_direct": True, "name": "Us"}, "dm")])
def test_an_upgrade_moves_the_chat_before_its_next_message(m, options, kind):
    m.caught_up(old := m.room(m.ana, m.bot, room_version="10", **options))
    m.invite(new := upgrade(m, old), m.ana, m.bot)
    got = m.caught_up(new)
    assert got.kind == kind
    assert m.stored.events.index(Moved(old, new)) < m.stored.events.index(got)


def test_it_follows_a_public_room_through_an_upgrade_uninvited(m):
    m.caught_up(old := m.room(m.ana, m.bot, state=[PUBLIC], room_version="10"))
    new = upgrade(m, old)
    assert wait(lambda: m.stored.of(Moved), "the move") == [Moved(old, new)]


def test_a_dm_that_is_upgraded_to_hold_a_third_is_a_group_before_it_moves(m):
    m.caught_up(old := m.room(m.ana, m.bot, room_version="10"))
    new = upgrade(m, old)
    m.invite(new, m.ana, m.person("Ben")), m.invite(new, m.ana, m.bot)
    assert m.caught_up(new).kind == "group"
    assert m.stored.events.index(Joined(old, "group", "")) < m.stored.events.index(Moved(old, new))


def test_no_chat_moves_unless_each_room_names_the_other(m):
    m.caught_up(team := m.group(m.ana))
    stranger = m.person("Mallory")
    claim = {"predecessor": {"room_id": room_of(team), "event_id": "$made-up"}}
    m.caught_up(theirs := m.room(stranger, m.bot, creation_content=claim), stranger)
    m.set_state(theirs, stranger, "m.room.tombstone", {"body": "Moved.", "replacement_room": room_of(team)})
    m.caught_up(theirs, stranger)
    assert m.stored.of(Moved) == []


def test_a_gap_is_read_in_order_and_a_failure_midway_loses_nothing(small_pages, m):
    ben = m.person("Ben")
    m.caught_up(group := m.group(m.ana, ben))
    m.wire.close()
    lines = [f"line {number}" for number in range(14)]
    for number, line in enumerate(lines):
        m.say(group, ben if number < 2 else m.ana, line)

    receive, failed, committed = m.stored.receive, [], []

    async def fail_once(events):
        if "line 6" in [getattr(event, "text", "") for event in events] and not failed:
            failed.append(events)
            raise OSError("disk full")
        await receive(events)
        committed.append(events)

    m.stored.receive = fail_once
    m.start()
    m.stored.heard("line 13")
    assert failed and list(dict.fromkeys(m.texts())) == lines
    assert m.stored.heard("line 0").name == "Ben"
    assert max(map(len, committed)) <= 5


def break_in(m, chat, call="messages"):
    m.relay.absent[f"{quote(room_of(chat), safe='')}/{call}"] = 500, "M_UNKNOWN"


@pytest.mark.parametrize("room", ["known", "new", "there at the first start"])
def test_a_history_that_keeps_failing_holds_up_no_room_and_comes_even_after_a_restart(small_pages, room):
    with Scene(listening=room != "there at the first start") as m:
        other, broken = m.group(m.ana), m.room(m.ana, name="Broken")
        m.say(broken, m.ana, "before its time")
        if room == "new":
            m.wire.close()
        m.invite(broken, m.ana, m.bot), m.join(broken, m.bot)
        if room == "known":
            m.caught_up(broken)
            m.wire.close()
        elif room != "new":
            with closing(Connection(m, m.stored)) as first:
                first.open()
        for line in (lines := [f"line {number}" for number in range(14)]):
            m.say(broken, m.ana, line)
        break_in(m, broken)
        m.start()
        m.caught_up(other), m.caught_up(broken)
        assert "line 0" not in m.texts()

        m.wire.close()
        m.start()
        m.caught_up(other)
        m.relay.absent.clear()
        wait(lambda: not m.positions("gaps/"), "the gap")
        assert set(m.texts()) >= set(lines) and m.stored.heard("line 0").name == "Ana"
        # A first start tells old from new by age, which a slow answer blurs.
        assert "before its time" not in m.texts() or "first start" in room


def test_a_late_gap_ends_a_dm_but_winds_back_no_name_and_no_command(small_pages, m):
    m.caught_up(dm := m.dm(m.ana))
    m.wire.close()
    m.say(dm, m.ana, "!pause")
    m.set_state(dm, m.ana, "m.room.name", {"name": "Old"})
    for visibility in "world_readable", "shared":
        m.set_state(dm, m.ana, READABLE["type"], {"history_visibility": visibility})
    m.set_state(dm, m.ana, "m.room.name", {"name": "New"})
    for words in "one", "two", "!resume":
        m.say(dm, m.ana, words)
    break_in(m, dm)
    m.start()
    m.stored.heard("!resume")
    m.relay.absent.clear()
    m.stored.heard("!pause")
    wait(lambda: not m.positions("gaps/"), "the gap")
    assert [(each.name, each.late) for each in m.stored.of(Command)] == [("resume", False), ("pause", True)]
    assert ((got := m.caught_up(dm)).kind, got.title) == ("group", "New")


def test_a_new_room_whose_state_keeps_failing_holds_up_no_room(m):
    m.wire.close()
    break_in(m, broken := m.dm(m.ana), "state")
    m.start()
    m.caught_up(m.group(m.ana))
    assert m.caught_up(broken).kind == "dm"


@pytest.mark.parametrize("broken", [["state"], ["state", "members"]])
def test_a_room_that_a_third_person_has_left_is_no_dm_though_its_state_keeps_failing(small_pages, m, broken):
    m.wire.close()
    ben = m.person("Ben")
    room = m.room(m.ana, invite=[ben])
    m.join(room, ben), m.leave(room, ben)
    m.invite(room, m.ana, m.bot), m.join(room, m.bot)
    for number in range(5):
        m.say(room, m.ana, f"line {number}")
    for call in broken:
        break_in(m, room, call)
    m.start()
    assert m.caught_up(room).kind == "group"


def test_a_late_gap_comes_though_an_event_that_it_refers_to_keeps_failing(small_pages, m, monkeypatch):
    monkeypatch.setattr(reading, "FETCH_TRIES", 2)
    m.caught_up(group := m.group(m.ana))
    old = m.say(group, m.ana, "old")
    m.caught_up(group)
    m.wire.close()
    m.say(group, m.ana, "missed", reply_to=old)
    for number in range(5):
        m.say(group, m.ana, f"line {number}")
    break_in(m, group)
    m.start()
    m.caught_up(group)
    break_in(m, group, "event")
    del m.relay.absent[f"{quote(room_of(group), safe='')}/messages"]
    m.stored.heard("missed")


def test_what_was_said_before_the_bot_was_removed_still_arrives(m):
    m.caught_up(group := m.group(m.ana))
    m.wire.close()
    m.say(group, m.ana, "last words")
    m.remove_bot(group)
    m.start()
    m.stored.heard("last words")
    m.say(group, m.ana, "while it was out")
    m.invite(group, m.ana, m.bot)
    m.caught_up(m.joined(group))
    assert m.texts() == ["last words"]
