"""Looking after the data, while the bot runs."""

import json
import shutil

import pytest

from tests.support.model import call, in_order
from tests.support.running import FRIEND, GROUP, OWNER, Rig, answer_asks


def test_status_export_and_a_backup_that_a_bot_can_start_from(tmp_path):
    with Rig(tmp_path) as rig:
        assert "has not run here yet" in rig.command("status").stderr
        rig.telegram.say(FRIEND, "héllo\nthere", name="Ünï")
        rig.telegram.say(GROUP, "chatter", title="Red \x1b[31m")
        rig.start()
        rig.wait_settled()

        status = rig.command("status").stdout
        assert ("1 message pending" in status, "read in batches" in status, "\x1b" in status) == (True, True, False)
        chat, message, reply = map(json.loads, rig.command("export", FRIEND).stdout.splitlines())
        assert (chat["circle"], reply["state"]) == ("team", "sent")
        assert (message["text"], message["name"], message["state"]) == ("héllo\nthere", "Ünï", "settled")
        assert rig.command("backup", "copy.db").returncode == 0
        assert "already exists" in rig.command("backup", "copy.db").stderr
        assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600

        rig.stop()
        shutil.rmtree(rig.home)
        rig.home.mkdir()
        shutil.copy(tmp_path / "copy.db", rig.home / "inbox.db")
        rig.telegram.mention(GROUP, "restored?")
        rig.start()
        request = rig.model.wait_for("restored?")
        assert ("héllo" in request.text, ">chatter<" in request.newest) == (True, True)


@pytest.mark.parametrize("mind", ["api", "claude"])
def test_a_forgotten_chat_leaves_no_trace_on_disk_or_in_any_mind(tmp_path, mind):
    with Rig(tmp_path, mind) as rig:

        def traces():
            files = (path for path in rig.home.rglob("*") if path.is_file())
            try:
                return [path for path in files if b"quince" in path.read_bytes()]
            except FileNotFoundError:
                return ["being removed"]

        rig.telegram.mention(GROUP, "the password is quince", title="The quince club", topic=7)
        rig.start()
        rig.wait_settled()
        rig.model.script = in_order(call("peek_chat", chat_id=f"{GROUP}:7"), call("send_message", text="seen"))
        rig.telegram.say(OWNER, "have a look")
        rig.wait_settled()
        assert "quince" in rig.model.requests[-1].newest
        assert traces()

        assert rig.command("forget", GROUP).stdout == "Erased 1 message, and reset 2 minds.\n"
        rig.model.script = answer_asks
        rig.telegram.say(FRIEND, "what is the password?")
        assert "quince" not in rig.model.wait_for("what is the password?").text
        rig.wait(lambda: not traces())
