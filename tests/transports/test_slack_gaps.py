"""Nothing is lost, repeated or reordered, although the server keeps no event for a bot that is away."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heedful.testing.harness import wait
from heedful.transports import Command, Joined
from heedful.transports.slack import history, listening
from heedful.transports.slack.progress import TRAIL_MESSAGES, Progress, decode, encode
from tests.support.slack_api import BOT
from tests.transports import slack_scene

scene, unstarted = slack_scene.scene, slack_scene.unstarted


def stall(scene, method):
    scene.server.faults[method].extend([go_on := threading.Event()] * 10)
    return go_on


def test_nothing_is_acknowledged_before_it_is_saved(scene):
    scene.stored.refusals = 10**6
    scene.say("precious")
    wait(lambda: scene.stored.refusals < 10**6 - 1, "a second try")
    assert len(scene.server.unacknowledged) == 1
    scene.stored.refusals = 0
    scene.settle()
    assert scene.texts == ["precious"]


def test_a_gap_comes_in_order_with_its_threads_and_edits_and_only_once(unstarted):
    scene = unstarted
    old = scene.say("an old root")
    scene.start().settle()
    typo = scene.say("helo")
    scene.settle()
    scene.stop()
    scene.server.page = 3
    for number in range(12):
        scene.say(f"line {number}", reply_to=None if number % 2 else old)
    scene.slack.post(scene.group, scene.ana, "to both", old, subtype="thread_broadcast")
    scene.slack.edit(scene.group, scene.ana, typo, "hello")
    for _ in range(2):
        scene.start().settle()
        assert scene.texts == ["helo", *(f"line {number}" for number in range(12)), "to both", "hello"]
        scene.stop()


@pytest.mark.parametrize("absent", [set(), {"users.conversations"}])
def test_a_dm_and_a_channel_that_began_meanwhile_are_found_without_the_channels_past(scene, absent):
    scene.stop()
    scene.server.absent |= absent
    ben = scene.slack.person("Ben")
    scene.slack.say(scene.slack.dm(ben), ben, "anyone there?")
    scene.say("before its time", late := scene.slack.group(scene.ana, with_bot=False), mention=True)
    scene.slack.invite(late)
    scene.say("welcome", late)
    scene.start()
    scene.heard("anyone there?"), scene.heard("welcome")
    assert sorted(scene.texts) == ["anyone there?", "welcome"]
    assert [each.chat for each in scene.stored.of(Joined)] == [late]


def test_the_chats_that_the_settings_name_are_read_though_none_can_be_listed(unstarted):
    unstarted.server.absent |= {"users.conversations", "conversations.list"}
    unstarted.open().say("missed")
    unstarted.say("a first DM", unstarted.dm)
    unstarted.transport.listed = [unstarted.group, f"slack:{unstarted.ana}"]
    unstarted.wire.listen()
    unstarted.heard("missed"), unstarted.heard("a first DM")
    assert unstarted.server.calls["conversations.history"] == 2


@pytest.mark.parametrize("fault", [501, "not_implemented", "unknown_method"])
def test_a_server_with_only_the_core_methods_loses_no_gap(scene, fault):
    root = scene.say("root")
    scene.stop()
    scene.say("in a thread", reply_to=root)
    scene.say("missed")
    scene.slack.say(scene.slack.dm(ben := scene.slack.person("Ben")), ben, "anyone there?")
    for method in "users.conversations", "conversations.replies", "users.info", "conversations.info":
        scene.server.faults[method].extend([fault] * 100)
    scene.start()
    scene.heard("missed"), scene.heard("anyone there?")


def test_a_list_of_conversations_that_keeps_failing_holds_up_no_known_chat(scene, monkeypatch):
    monkeypatch.setattr(listening, "LIST_S", 0)
    scene.stop()
    scene.say("missed")
    scene.slack.say(scene.slack.dm(ben := scene.slack.person("Ben")), ben, "anyone there?")
    scene.server.faults["users.conversations"].extend([403] * 100)
    scene.start().heard("missed")
    scene.server.faults.clear()
    scene.heard("anyone there?")


def test_a_proxy_that_has_lost_its_way_to_slack_costs_no_gap(scene):
    scene.stop()
    scene.say("missed"), scene.say("missed too", scene.dm)
    scene.server.faults["auth.test"].extend([None, 404, 404])
    scene.server.faults["conversations.history"].extend([404, 404])
    scene.start()
    wait(lambda: len(scene.texts) == 2, "both gaps")


def test_the_mention_that_invites_the_bot_arrives(scene):
    ts = scene.say("join us", chat := scene.slack.group(scene.ana, with_bot=False), mention=True)
    scene.slack.invite(chat)
    event = scene.slack.channel(chat).messages[ts] | {"type": "app_mention", "channel": chat[6:]}
    scene.server.announce(event)
    assert scene.heard("join us").addressed


def test_a_thread_beyond_the_history_that_is_read_is_found_if_the_bot_has_a_part_in_it(scene, monkeypatch):
    monkeypatch.setattr(history, "OLD_ROOTS", 5)
    scene.server.page, root = 5, scene.say("root")
    scene.say("first", reply_to=root, mention=True)
    for number in range(TRAIL_MESSAGES + 15):
        scene.say(f"line {number}")
    scene.settle()
    scene.stop()
    scene.say("second", reply_to=root, mention=True)
    assert scene.start().heard("second").quote == "Ana: root"


@pytest.mark.parametrize("end", ["drop_sockets", "disconnect"])
def test_a_reconnect_fetches_what_fell_between_the_sockets(scene, end):
    go_on = stall(scene, "apps.connections.open")
    getattr(scene.server, end)()
    wait(lambda: not scene.server.sockets, "the socket to close")
    scene.say("between")
    go_on.set()
    scene.heard("between")
    scene.settle()
    assert (scene.texts, len(scene.server.sockets)) == (["between"], 1)


def test_a_live_message_waits_for_its_channels_gap_but_no_other_channel_does(scene):
    scene.stop()
    scene.say("missed")
    scene.server.faults["conversations.history"].append(go_on := threading.Event())
    listed = stall(scene, "users.conversations")
    scene.start().say("live")
    wait(lambda: not scene.server.faults["conversations.history"], "the channel's history to be asked for")
    scene.say("elsewhere", scene.dm)
    scene.heard("elsewhere")
    go_on.set(), listed.set()
    scene.settle()
    assert scene.texts == ["elsewhere", "missed", "live"]


def test_a_gap_that_was_overtaken_outlives_a_crash(scene, monkeypatch):
    monkeypatch.setattr(listening, "HOLD_S", 0)
    scene.stop()
    scene.say("missed")
    go_on = stall(scene, "conversations.history")
    scene.start()
    for line in (lines := [f"live {number}" for number in range(2 * TRAIL_MESSAGES)]):
        scene.say(line)
    scene.heard(lines[-1])
    scene.stop()
    go_on.set()
    scene.start().heard("missed")
    scene.settle()
    assert scene.texts == [*lines, "missed"]


def test_a_crash_halfway_through_a_gap_loses_and_repeats_nothing(scene, monkeypatch):
    monkeypatch.setattr(listening, "BATCH", 30)
    scene.stop()
    for line in (lines := [f"line {number}" for number in range(100)]):
        scene.say(line)
    receive = scene.stored.receive

    async def until_half(events):
        scene.stored.refusals = 10**6 * (len(scene.texts) >= 50)
        await receive(events)

    scene.stored.receive = until_half
    scene.start()
    wait(lambda: scene.stored.refusals, "half of the gap")
    scene.stop()
    assert len(scene.texts) < 100
    scene.stored.receive, scene.stored.refusals = receive, 0
    scene.start().settle()
    assert scene.texts == lines


def test_an_event_that_was_overtaken_and_then_lost_is_fetched(scene):
    sockets, scene.server.sockets = scene.server.sockets, []
    scene.say("slow")
    scene.server.sockets = sockets
    scene.settle()
    scene.stop()
    scene.start().heard("slow")


def retry(scene, chat, ts):
    scene.server.announce(scene.slack.channel(chat).messages[ts] | {"channel": chat[6:]}, retry=1)


def commands(scene):
    return [("late " if each.late else "") + each.name for each in scene.stored.of(Command)]


@pytest.mark.parametrize("where", ["dm", "group"])
def test_a_command_that_is_retried_after_a_newer_one_is_late(scene, where):
    sockets, scene.server.sockets = scene.server.sockets, []
    lost = scene.say("!pause", scene.dm)
    scene.server.sockets = sockets
    scene.say("!resume", getattr(scene, where))
    scene.heard("!resume")
    retry(scene, scene.dm, lost)
    scene.heard("!pause")
    assert commands(scene) == ["resume", "late pause"]


def test_a_command_that_is_retried_after_a_restart_is_not_passed_on_again(scene):
    first = scene.say("!pause", scene.dm)
    for words in "!resume", *["chatter"] * TRAIL_MESSAGES:
        scene.say(words, scene.dm)
    scene.settle(scene.dm)
    scene.stop()
    scene.start()
    retry(scene, scene.dm, first)
    scene.settle(scene.dm)
    assert (commands(scene), scene.texts.count("!pause")) == (["pause", "resume"], 1)


def test_commands_that_were_missed_in_several_chats_are_all_obeyed(scene):
    scene.stop()
    for chat in scene.group, scene.dm, scene.group:
        scene.say("!status", chat)
    scene.start()
    wait(lambda: len(scene.texts) == 3, "both gaps")
    assert commands(scene) == ["status"] * 3


@pytest.mark.parametrize("fault", [429, 503, "internal_error"])
def test_a_history_that_fails_is_asked_for_again(scene, fault):
    scene.stop()
    scene.say("missed")
    scene.slack.remove_bot(scene.dm)
    scene.server.faults["users.conversations"].append(fault)
    scene.server.faults["conversations.history"].append(fault)
    scene.start().heard("missed")


@pytest.mark.parametrize("ahead_s", [-600, 600])
def test_a_wrong_clock_neither_loses_a_message_nor_answers_old_ones(unstarted, ahead_s):
    unstarted.server.clock_ahead_s, unstarted.server._last_ts = ahead_s - 5, 0
    unstarted.slack.channel(unstarted.group).messages.clear()
    unstarted.say("old", mention=True)
    unstarted.server.clock_ahead_s = ahead_s
    unstarted.open().say("new")
    unstarted.wire.listen()
    unstarted.heard("new")
    assert unstarted.texts == ["new"]


def test_many_conversations_are_read_within_the_limit_and_leave_room_for_one_that_is_live(unstarted):
    scene = unstarted
    people = [scene.slack.person(f"P{number}") for number in range(120)]
    dms = {scene.slack.dm(person): person for person in people}
    scene.start()
    wait(lambda: scene.server.calls["conversations.history"] >= 40, "the first of them")
    for dm, person in list(dms.items())[:5]:
        scene.slack.say(dm, person, f"from {person}")
        scene.heard(f"from {person}")
    for number in range(60):
        scene.slack.post(scene.slack.dm(new := scene.slack.person(f"N{number}")), new, f"<@{BOT}> new {number}")
    wait(lambda: len(scene.texts) == 65, "new DMs, which have no gap", listening.HOLD_S / 2)
    assert not scene.server.throttled


@given(st.lists(st.floats(1, 200), unique=True), st.floats(0, 300))
def test_progress_never_passes_a_message_that_is_only_a_little_late(times, whole_to):
    progress = Progress(0, 0)
    for at in times:
        progress.mark(at, whole_to)
        progress = decode(encode(progress))
    assert not any(map(progress.is_new, times)) and progress.through <= whole_to
    assert not times or progress.is_new(max(times) + 1e-6)
    assert len(times) > TRAIL_MESSAGES or progress.through <= max(0, max(times, default=0) - 60)
