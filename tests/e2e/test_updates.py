"""Updates that have broken other bots, through the installed command."""

import pytest

from tests.support.running import FRIEND, GROUP, OWNER, Rig

OLD, NEW = -55, -1000000000055


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_the_same_update_after_a_restart_gives_no_second_reply(rig):
    telegram = rig.telegram
    said = [telegram.say(FRIEND, "hello"), telegram.say(OWNER, "/status")]
    rig.start()
    rig.wait_settled()
    rig.stop()
    for message in said:
        telegram.push("message", message)
    rig.start()
    rig.wait_settled()
    assert sorted(sent.chat for sent in telegram.sent) == [OWNER, FRIEND]


def test_a_message_too_long_for_the_inbox_is_cut_and_holds_up_nothing(rig):
    telegram = rig.telegram
    long = telegram.say(GROUP, rich_message={"blocks": [{"type": "paragraph", "text": "word " * 6_000}]})
    telegram.mention(GROUP, "what does it say?", reply_to=long)
    telegram.say(FRIEND, "behind it")
    rig.start()
    telegram.wait_sent(2, containing="re #")
    assert rig.model.wait_for("what does it say?").newest.count("the whole has 30,000 characters") == 2


def test_a_supergroup_keeps_its_circle_mute_and_backlog_with_the_old_id_in_the_settings(rig):
    telegram = rig.telegram
    rig.configure(tables=f"[circles]\nteam = [{OLD}, {FRIEND}]")
    telegram.say(FRIEND, "the team's plan")
    telegram.say(OWNER, f"/mute {OLD}")
    telegram.mention(OLD, "from before")
    telegram.migrate(OLD, NEW)
    rig.start()
    rig.wait_settled()
    rig.stop()
    telegram.mention(NEW, "from after")
    telegram.say(OWNER, f"/unmute {NEW}")
    rig.start()
    telegram.wait_sent(chat=NEW, containing="re #")
    request = rig.model.wait_for("from after")
    assert ("from before" in request.newest, "team's plan" in request.text) == (True, True)
    assert not [sent for sent in telegram.sent if sent.buttons]
