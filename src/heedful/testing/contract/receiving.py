"""Messages arrive as people wrote them."""

import time

import pytest

from heedful.chat import ids
from heedful.chat.messages import File, Reply
from heedful.focus.intake import replaces
from heedful.testing.connection import Connection
from heedful.testing.contract.base import AWKWARD, Base, needs
from heedful.testing.harness import Harness, wait
from heedful.transports import Command, Deleted, Reacted


class Receiving(Base):
    def test_a_dm_arrives_as_it_was_written(self, harness: Harness, wire: Connection, ana: str) -> None:
        sent = harness.say(dm := harness.dm(ana), ana, AWKWARD)
        got = wire.stored.heard("😀")
        assert (got.chat, got.id, got.sender, got.text, got.name, got.kind) == (dm, sent, ana, AWKWARD, "Ana", "dm")
        assert got.at == pytest.approx(time.time(), abs=120)
        assert ids.address(dm).platform == harness.platform
        assert wire.transport.carries(dm) and not wire.transport.carries("lobby")

    def test_in_a_group_only_a_mention_is_addressed(
        self, harness: Harness, wire: Connection, group: str, ana: str
    ) -> None:
        harness.say(group, ana, "a question", mention=True)
        chatter, ask = wire.stored.heard("good morning"), wire.stored.heard("a question")
        assert (chatter.addressed, ask.addressed, ask.chat, ask.kind) == (False, True, group, "group")
        assert chatter.title

    def test_a_reply_to_the_bot_is_addressed_and_its_own_words_do_not_come_back(
        self, harness: Harness, wire: Connection, group: str, ana: str
    ) -> None:
        [own] = wire.send(Reply(group, "Shall I?"))
        harness.say(group, ana, "as I said", reply_to=wire.stored.heard("good morning").id)
        harness.say(group, ana, "yes please", reply_to=own)
        assert (wire.stored.heard("yes please").addressed, wire.stored.heard("yes please").reply_to) == (True, own)
        assert not wire.stored.heard("as I said").addressed
        assert {message.sender for message in wire.stored.messages} == {ana}

    @needs("threads")
    def test_a_thread_is_a_chat_of_its_own(self, harness: Harness, wire: Connection, group: str, ana: str) -> None:
        thread = harness.thread(group, wire.stored.heard("good morning").id)
        harness.say(thread, ana, "in the thread", mention=True)
        got = wire.stored.heard("in the thread")
        assert got.chat == thread != group == ids.address(got.chat, got.parent).parent
        wire.send(Reply(thread, "Here.", got.id))
        assert ([each.text for each in harness.shown(thread)], harness.shown(group)) == (["Here."], [])

    def test_an_edit_replaces_its_message_and_is_never_a_command(
        self, harness: Harness, wire: Connection, group: str, ana: str
    ) -> None:
        first = wire.stored.heard("good morning")
        harness.edit(group, ana, first.id, f"{wire.transport.command_prefix}pause")
        edit = wire.stored.heard("pause")
        assert (edit.chat, edit.id) == (group, first.id) and replaces(edit, first)
        assert not wire.stored.of(Command)

    @needs("deletions")
    def test_a_deletion_names_its_message(self, harness: Harness, wire: Connection, group: str, ana: str) -> None:
        harness.delete(group, ana, first := wire.stored.heard("good morning").id)
        assert wait(lambda: wire.stored.of(Deleted), "the deletion")[0] == Deleted(group, first)

    @needs("reactions")
    def test_reactions_go_both_ways(self, harness: Harness, wire: Connection, group: str, ana: str) -> None:
        wire.send(Reply(group, "🎉", first := wire.stored.heard("good morning").id, "reaction"))
        assert harness.reactions(group, first) == ["🎉"]
        [own] = wire.send(Reply(group, "Shall I?"))
        assert own
        harness.react(group, ana, own, "👍")
        got = wait(lambda: wire.stored.of(Reacted), "the reaction")[0]
        assert (got.chat, got.id, got.sender, got.emoji, got.removed) == (group, own, ana, "👍", False)

    def test_a_command_is_read_in_the_form_that_gets_through(
        self, harness: Harness, wire: Connection, ana: str
    ) -> None:
        harness.say(harness.dm(ana), ana, f"{wire.transport.command_prefix}Mute lunch 30m")
        got = wait(lambda: wire.stored.of(Command), "the command")[0]
        assert (got.name, got.argument, got.message.sender) == ("mute", "lunch 30m", ana)

    @needs("files")
    def test_files_go_both_ways(self, harness: Harness, wire: Connection, group: str, ana: str) -> None:
        harness.say(group, ana, "my notes", file=File("notes.txt", b"oat milk", "text/plain"))
        assert self._fetched(harness, wire) == b"oat milk"
        wire.send(Reply(group, "Here.", files=(File("table.csv", b"a,b\n\0\xff", "text/csv"),)))
        assert [file for each in harness.shown(group) for file in each.files] == [("table.csv", b"a,b\n\0\xff")]
        assert any("Here." in each.text for each in harness.shown(group))

    @needs("voice")
    def test_a_voice_message_can_be_fetched(self, harness: Harness, wire: Connection, group: str, ana: str) -> None:
        harness.say(group, ana, "", file=File("voice.ogg", b"OggS and so on", "audio/ogg"))
        assert self._fetched(harness, wire) == b"OggS and so on"

    def _fetched(self, harness: Harness, wire: Connection) -> bytes:
        file = wait(lambda: [file for each in wire.stored.messages for file in each.attachments], "the file")[0]
        assert file.ref and not any(token in file.ref for token in harness.environ.values())
        return wire.run(wire.transport.fetch(file.ref))
