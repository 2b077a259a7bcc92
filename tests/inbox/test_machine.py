"""Whatever happens in whatever order, no message is skipped, settled twice or seen outside its circle."""

import asyncio
import itertools
import re
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from heedful import File, HeedfulError, Inbox, Policy
from heedful.chat.files import handle_of
from heedful.focus.pages import Ran
from heedful.focus.peeks import Peek
from heedful.focus.queue import Rank
from heedful.focus.schedules import Wish
from heedful.inbox.speech import Recording
from tests.support.inbox import OWNER, Clock, chatter, rows
from tests.support.speech import voice

CIRCLES = {"a": "team", "a:1": "team", "b": "team", "5": "team", "x": "solo", "stranger": None}
chats = st.sampled_from(list(CIRCLES))
PENDING = "(SELECT count(*) FROM messages m WHERE chat = c.id AND state = 'pending' AND m.rank = {})"
UNTRUE = f"""SELECT id FROM focus_chats c WHERE owner != {PENDING.format(0)} OR addressed != {PENDING.format(1)}
    OR chatter != {PENDING.format(2)}
    OR coalesce(muted_until, 0) != coalesce((SELECT due_at FROM timers WHERE chat = c.id AND kind = 'unmute'), 0)"""
picks = st.integers(0, 1)
in_turn = precondition(lambda self: self.turns)


class Machine(RuleBasedStateMachine):
    def __init__(self, database, policy):
        super().__init__()
        self.database, self.policy, self.clock = database, policy, Clock()
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.run = self.runner.run
        self.numbers = itertools.count()
        self.circles = dict(CIRCLES)
        self.sent = {}
        self.excused = set()
        """Chatter that a mute or mark_read was entitled to clear."""
        self.muted_until = {}
        self.settled = Counter()
        self.transcribed, self.files = set(), {}
        self.late = set()
        """Those that were shown before their transcript, and so may be shown once more."""
        self.posts, self.jobs = set(), []
        self.turns = {}
        self.crash()
        for chat, circle in CIRCLES.items():
            if circle:
                self.run(self.inbox.admit(chat, circle))
        self.arrive("a:1", ["chatter"])  # A topic is known only once it has written.

    @rule()
    def crash(self):
        self.run(self.stack.aclose())
        self.turns = {}
        opening = Inbox.open(self.database, policy=self.policy, owners=[OWNER], clock=self.clock)
        self.inbox = self.run(self.stack.enter_async_context(opening))

    @rule(chat=chats, kinds=st.lists(st.sampled_from(["chatter", "chatter", "ask", "owner"]), min_size=1, max_size=7))
    def arrive(self, chat, kinds):
        if chat == "stranger" and sum(m.chat == chat for m in self.sent.values()) > 30:
            return
        batch = [
            chatter(chat, f"m{next(self.numbers)}", OWNER if kind == "owner" else "7", addressed=kind == "ask")
            for kind in kinds
        ]
        self.run(self.inbox.add(*batch, batch[0]))
        self.sent |= {message.text: message for message in batch}
        if self.muted_until.get(chat, 0) > self.clock.now:
            self.excuse(batch)

    @rule(chat=st.sampled_from(["a", "5", "x", "stranger"]), named=st.booleans())
    def speak(self, chat, named):
        text = f"m{next(self.numbers)}"
        message = chatter(chat, text, attachments=voice(text), prose="Hedy" if named else None)
        self.run(self.inbox.add(message, message))
        self.sent[text] = replace(message, addressed=named)
        if self.muted_until.get(chat, 0) > self.clock.now:
            self.excuse([self.sent[text]])

    @rule(words=st.sampled_from(["hello", "Hedy?", None]))
    def transcribe(self, words):
        """With None, the host dies before the server answers."""
        self.transcribe_next(words)

    def transcribe_next(self, words):
        if not isinstance(recording := self.run(self.inbox.speech.next(Rank.CHATTER, [])), Recording):
            return False
        text = recording.entry.message.text
        assert self.circles[recording.entry.message.chat] and text not in self.transcribed
        if self.run(self.inbox.speech.begin(recording, text, 12)) and words:
            self.run(self.inbox.speech.finish(recording, words, 0))
            self.transcribed.add(text)
        return True

    @in_turn
    @rule(pick=picks)
    def stop_waiting_for_speech(self, pick):
        for page in self.turn(pick).pages:
            self.run(self.turn(pick).transcribed(page, 0))
            self.late |= {entry.message.text for entry in page.entries if entry.seq in page.awaiting_transcripts}

    @in_turn
    @rule(pick=picks)
    def tool_returns_a_file(self, pick):
        turn, file = self.turn(pick), File("a.txt", str(next(self.numbers)).encode())
        self.run(turn.note_result(self.run(turn.note_run(Ran("tool", "{}", None))), "", failed=False, files=[file]))
        self.files[handle_of(file)] = turn.circle
        assert self.run(turn.tool_file(handle_of(file))) == file
        assert {circle for handle, circle in self.files.items() if self.run(turn.tool_file(handle))} == {turn.circle}

    @rule(seconds=st.sampled_from([0.3, 5, 70, 4000]))
    def time_passes(self, seconds):
        self.clock.now += seconds

    @rule()
    def start(self):
        self.clock.now += 1
        if turn := self.run(self.inbox.poll()):
            assert turn.circle not in [other.circle for other in self.turns]
            self.turns[turn] = []
            self.saw(turn, turn.pages)

    @in_turn
    @rule(pick=picks, chat=st.none() | chats)
    def switch(self, pick, chat):
        turn = self.turn(pick)
        self.saw(turn, self.within(turn, chat, turn.switch(chat)) or [])

    @in_turn
    @rule(pick=picks)
    def news(self, pick):
        self.saw(self.turn(pick), self.run(self.turn(pick).news()))

    @in_turn
    @rule(pick=picks, chat=chats)
    def look_around(self, pick, chat):
        turn = self.turn(pick)
        self.within(turn, chat, turn.peek(chat))
        overview = self.run(turn.overview())
        seen = [listed.chat.id for each in (overview.queued, overview.muted, overview.others) for listed in each.chats]
        seen += [hit.message.chat for hit in self.run(turn.search("7"))]
        assert {self.circles[chat] for chat in seen} <= {turn.circle}

    @in_turn
    @rule(pick=picks, chat=chats, wish=st.sampled_from([Peek(), Peek(since="1h"), Peek(limit=9), Peek(around="1m")]))
    def catch_up(self, pick, chat, wish):
        turn = self.turn(pick)
        shown = f"SELECT text FROM messages WHERE state = 'shown' AND turn = {turn.id}"
        before = set(self.run(rows(self.inbox, shown)))
        read = re.findall(r"m\d+", self.within(turn, chat, turn.peek_lines(chat, wish)) or "")
        taken = [self.sent[text] for (text,) in set(self.run(rows(self.inbox, shown))) - before]
        assert not taken or wish.catches_up(self.policy)
        for message in taken:
            assert message.text in read
            assert (message.kind, message.addressed, message.sender) == ("group", False, "7")
            self.turns[turn].append(message.text)

    @in_turn
    @rule(pick=picks, chat=chats)
    def mark_read(self, pick, chat):
        if self.within(self.turn(pick), chat, self.turn(pick).mark_read(chat)):
            self.excuse(message for message in self.sent.values() if message.chat == chat)

    @rule(chat=st.sampled_from(["a", "5", "x"]), minutes=st.sampled_from([1, 60]))
    def mute(self, chat, minutes):
        self.run(self.inbox.mute(chat, minutes))
        self.muted_until[chat] = self.clock.now + minutes * 60

    @rule(chat=st.sampled_from(["a", "5", "x"]))
    def unmute(self, chat):
        self.run(self.inbox.unmute(chat))
        self.muted_until.pop(chat, None)

    @rule(chat=st.sampled_from(["a", "5", "x"]))
    def summon(self, chat):
        self.run(self.inbox.focus(chat))

    @rule(circle=st.sampled_from(["team", "solo"]))
    def move_b(self, circle):
        self.run(self.inbox.admit("b", circle))
        if circle != self.circles["b"]:
            self.turns = {turn: shown for turn, shown in self.turns.items() if turn.circle != self.circles["b"]}
        self.circles["b"] = circle

    @in_turn
    @rule(pick=picks, name=st.sampled_from("pq"), minutes=st.sampled_from([1, 60]), chat=st.sampled_from(["a", "x"]))
    def schedule(self, pick, name, minutes, chat):
        turn, text = self.turn(pick), f"post {next(self.numbers)}"
        with suppress(HeedfulError):  # It may not be clear who asked, or the chat may be in another circle.
            new, replaced, _ = self.run(turn.schedule(Wish(name, text, in_minutes=minutes), chat))
            assert self.circles[chat] == turn.circle
            self.posts -= {each.text for each in replaced}
            self.posts.add(new.text)

    @in_turn
    @rule(pick=picks, name=st.sampled_from("pq"))
    def unschedule(self, pick, name):
        before = set(self.run(rows(self.inbox, "SELECT text, name, chat FROM schedules")))
        with suppress(HeedfulError):
            self.run(self.turn(pick).unschedule(name))
        for text, its_name, chat in before - set(self.run(rows(self.inbox, "SELECT text, name, chat FROM schedules"))):
            assert (its_name, self.circles[chat]) == (name, self.turn(pick).circle)
            self.posts.remove(text)

    @in_turn
    @rule(pick=picks)
    def begin_job(self, pick):
        with suppress(HeedfulError):  # There is a limit.
            job = self.run(self.turn(pick).begin_run(Ran(f"job{next(self.numbers)}.", "{}", None)))
            self.run(self.turn(pick).leave_running(job))
            self.jobs.append(job)

    @precondition(lambda self: self.jobs)
    @rule(pick=picks)
    def finish_job(self, pick):
        """Perhaps twice, or after a crash."""
        self.run(self.inbox.finish_job(self.jobs[-1 - pick % len(self.jobs)], "done", failed=False))

    @in_turn
    @rule(pick=picks, chat=chats, finishes=st.booleans())
    def stream(self, pick, chat, finishes):
        turn = self.turn(pick)
        with suppress(HeedfulError):
            self.run(turn.preview("half", chat))
            assert self.circles[chat] == turn.circle
            if finishes:
                self.run(turn.reply("whole", chat))

    @in_turn
    @rule(pick=picks)
    def settle(self, pick):
        turn = self.turn(pick)
        self.run(turn.settle())
        self.settled.update(self.turns.pop(turn))

    @in_turn
    @rule(pick=picks, fault=st.sampled_from(["elsewhere", "burst"]))
    def fail(self, pick, fault):
        turn = self.turn(pick)
        self.run(turn.hand_back("down", fault))
        del self.turns[turn]

    @invariant()
    def counts_and_timers_are_true(self):
        assert self.run(rows(self.inbox, UNTRUE)) == []

    def teardown(self):
        try:
            self.crash()
            self.clock.now += 86_400
            while self.transcribe_next("hello"):
                pass
            for _ in range(1000):
                self.start()
                self.start()
                if not self.turns:
                    break
                while self.turns:
                    # A mind that steers, and ignores every notice.
                    self.run(self.turn(0).notices(insist=True))
                    self.settle(0)
            admitted = {text for text, message in self.sent.items() if self.circles[message.chat]}
            assert admitted - self.excused <= set(self.settled) <= admitted
            assert all(times <= 1 + (text in self.late) for text, times in self.settled.items())
            self.check_timed_work()
        finally:
            self.run(self.stack.aclose())
            self.runner.close()

    def check_timed_work(self):
        def texts(statement):
            return [text for (text,) in self.run(rows(self.inbox, statement))]

        posted = [text.partition("\n")[0] for text in texts("SELECT text FROM outbox") if text.startswith("post")]
        resting = texts("SELECT text FROM schedules WHERE origin = 'b'")  # It may have left the circle.
        assert sorted(posted + resting) == sorted(self.posts)
        said = self.run(rows(self.inbox, "SELECT chat, text FROM outbox UNION ALL SELECT chat, text FROM messages"))
        for job in self.jobs:
            told = [chat for chat, text in said if job.name in text]
            assert 1 <= len(told) == len(set(told)) <= max(len(job.seqs), 1)
        assert texts("SELECT text FROM previews WHERE text != '' AND reply IS NULL") == []

    def turn(self, pick):
        return list(self.turns)[pick % len(self.turns)]

    def excuse(self, messages):
        self.excused |= {m.text for m in messages if not m.addressed and m.kind != "dm" and m.sender != OWNER}

    def within(self, turn, chat, act):
        if chat is None or self.circles[chat] == turn.circle:
            return self.run(act)
        with pytest.raises(HeedfulError):
            self.run(act)
        return None

    def saw(self, turn, pages):
        assert sum(len(page.entries) for page in pages) <= self.policy.page_messages
        assert len(pages) <= 1 or not self.policy.engine_steers
        for entry in (entry for page in pages for entry in page.entries):
            assert self.circles[entry.message.chat] == turn.circle
            if not entry.notice:
                self.turns[turn].append(entry.message.text)


@pytest.mark.parametrize("mode", [{}, {"steering": "model"}, {"focus_enabled": False}], ids=["engine", "model", "off"])
def test_no_message_is_skipped_settled_twice_or_seen_outside_its_circle(new_database, mode, request):
    examples = 20 if request.node.callspec.params["new_database"] == "sqlite" else 6  # Each needs a new database.
    policy = Policy(page_messages=4, names=("Hedy",), speech_minutes=300, starts_at_once=not mode, **mode)
    run_state_machine_as_test(
        lambda: Machine(new_database(), policy), settings=settings(max_examples=examples, stateful_step_count=40)
    )
