"""A failed save, downtime and a change of host lose nothing."""

from heedful.chat.messages import Reply
from heedful.testing.connection import Connection
from heedful.testing.contract.base import Base, Start, needs
from heedful.testing.harness import Harness


class Recovering(Base):
    def test_a_message_that_could_not_be_saved_is_offered_again(
        self, harness: Harness, wire: Connection, group: str, ana: str
    ) -> None:
        wire.stored.refusals = 2
        for words in "first words", "second words":
            harness.say(group, ana, words)
        first, second = wire.stored.heard("first words"), wire.stored.heard("second words")
        assert wire.stored.messages.index(first) < wire.stored.messages.index(second)

    def test_what_is_said_once_it_is_open_arrives_even_on_a_first_start(
        self, harness: Harness, start: Start, ana: str
    ) -> None:
        connection = start()
        harness.say(harness.group(ana), ana, "early")
        connection.listen()
        connection.stored.heard("early")

    @needs("threads")
    def test_a_thread_that_began_while_it_was_away_is_caught_up_on(
        self, harness: Harness, wire: Connection, group: str, ana: str, start: Start
    ) -> None:
        wire.close()
        harness.say(thread := harness.thread(group, wire.stored.heard("good morning").id), ana, "later", mention=True)
        start().listen()
        assert (wire.stored.heard("later").chat, wire.stored.heard("later").addressed) == (thread, True)

    def test_a_host_that_only_opens_takes_no_message_and_can_take_over(
        self, harness: Harness, wire: Connection, group: str, ana: str, start: Start
    ) -> None:
        second = start()
        for number in range(4):
            harness.say(group, ana, f"line {number}")
            wire.stored.heard(f"line {number}")
        wire.close()
        harness.say(group, ana, "in between")
        second.listen()
        second.stored.heard("in between")
        second.send(Reply(group, "Still here."))
        assert [each.text for each in harness.shown(group)] == ["Still here."]
