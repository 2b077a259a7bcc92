import pytest

from heedful.threads import Record, reduce
from tests.threads.talk import INTERRUPTED, WORKS, edits, only, replies, says, session, statuses

ASK = says("Fix the rounding in invoices")
EDIT = edits("/p/invoice.py")


@pytest.mark.parametrize(
    ("records", "note"),
    [
        ([], "no reply yet"),
        ([EDIT], "stopped mid-turn"),
        ([WORKS, replies("Now the tests:")], "stopped mid-turn"),
        ([EDIT, INTERRUPTED], "interrupted"),
        ([EDIT, Record("error", "529 overloaded")], "ended on an error: 529 overloaded"),
        ([Record("plan"), replies("The plan is ready.")], "plan written, never carried out"),
        ([Record("plan"), Record("plan_cancelled"), INTERRUPTED], "plan cancelled, never carried out"),
        ([EDIT, Record("commit_failed"), replies("The hook refused it.")], "the commit failed"),
        ([Record("commit", "abc1234"), EDIT], "stopped mid-turn"),
        ([Record("question", "Half up or half even?")], "waiting for an answer: Half up or half even?"),
        ([WORKS, replies("There are two modes. Which one do you want?\n1. Up\n2. Even")], "waiting for an answer"),
        ([WORKS, replies("The cause is a float. Want me to fix it?")], "waiting for an answer: Want me to fix it?"),
        ([WORKS, replies("原因は二つあります。どちらを直しますか？")], "waiting for an answer"),
        ([Record("checklist", "Update the docs"), EDIT, replies()], "checklist not finished: Update the docs"),
        ([Record("background", "agent"), replies("A reviewer has started.")], "background work never reported back"),
        ([replies("I'll look at the totals first.")], "promised, not delivered"),
        ([EDIT, replies("That compiles. Now update the fixtures.")], "promised, not delivered"),
        ([EDIT, replies("Let me see if the totals match.")], "promised, not delivered"),
        ([EDIT, replies("次にテストを追加します。")], "promised, not delivered"),
        ([WORKS, replies("Use Decimal throughout. If that suits you, I'll implement it.")], "waiting for an answer"),
        ([WORKS, replies("建议改用 Decimal。确认后我就开始修改。")], "waiting for an answer"),
        ([WORKS, replies("Welche Rundung?\n| A | auf |\n| B | gerade |")], "waiting for an answer"),
        ([WORKS, replies("I couldn't reach the database.")], "the agent could not finish"),
    ],
)
def test_undelivered_work_stays_open_and_says_why(records, note):
    thread = only(ASK, *records)
    assert thread.status.unfinished
    assert thread.note.startswith(note)


@pytest.mark.parametrize(
    ("records", "note"),
    [
        ([EDIT, replies()], "delivered"),
        ([EDIT, replies("Totals now use Decimal. Want me to commit this?")], "delivered"),
        ([EDIT, replies("已改为使用 Decimal。需要我提交吗？")], "delivered"),
        ([EDIT, replies("Done. Let me know if it misbehaves.")], "delivered"),
        ([EDIT, replies("已改为使用 Decimal。还需要调整什么吗？")], "delivered"),
        ([EDIT, replies("丸め処理を直しました。" * 20 + "保存のたびに合計を更新します。")], "delivered"),
        ([EDIT, replies("Use `total?.round()` from here on.")], "delivered"),
        ([Record("plan"), Record("plan_approved"), EDIT, replies()], "delivered"),
        ([Record("background", "command"), EDIT, replies()], "delivered"),
        ([EDIT, Record("commit_failed"), Record("commit", "abc1234")], "committed abc1234"),
        ([EDIT, Record("error", "timeout"), WORKS, replies()], "delivered"),
    ],
)
def test_delivered_work_is_complete(records, note):
    thread = only(ASK, *records)
    assert (thread.status, thread.note) == ("completed", note)


def test_an_offer_after_an_answer_blocks_nothing():
    answer = replies("They are rounded once, at the end. Want me to document that?")
    assert only(says("How are invoices rounded?"), WORKS, answer).note == "answered"


def test_answering_a_side_question_does_not_finish_interrupted_work():
    assert only(ASK, EDIT, INTERRUPTED, says("why did you change that?"), replies("It was a float.")).status == "active"


def test_one_commit_closes_each_ask_whose_files_it_holds():
    records = [ASK, EDIT, INTERRUPTED, says("Translate the landing page"), edits("/p/fr.html")]
    assert statuses(*records, Record("commit"))[ASK.text] == "paused"
    assert statuses(*records, Record("commit", files=("/p/fr.html", "/p/invoice.py")))[ASK.text] == "completed"


def test_a_commit_in_the_session_that_resumed_a_thread_completes_it():
    before = session("a", ASK, INTERRUPTED)
    other = session("b", says("Tidy whatever is left over"), Record("commit", "abc1234"))
    resume = Record("resume", session="b", thread=only(*before).id)
    assert statuses(*before, *other)[ASK.text] == "paused"
    assert statuses(*before, other[0], resume, other[1])[ASK.text] == "completed"


def test_facts_are_never_doubtful_and_readings_are():
    assert only(ASK, EDIT, INTERRUPTED).doubts == ()
    assert only(ASK, WORKS, replies("Want me to fix it?")).doubts == ("status",)


class TestVerdicts:
    DOUBTFUL = (ASK, WORKS, replies("Want me to fix it?"))

    def verdict(self, kind, **fields):
        return Record(kind, thread=only(ASK).id, via="model", **fields)

    def test_a_verdict_settles_a_doubt(self):
        thread = only(*self.DOUBTFUL, self.verdict("done"))
        assert (thread.status, thread.note, thread.doubts) == ("completed", "finished, in a model's judgment", ())

    def test_a_fact_outranks_a_verdict(self):
        assert only(ASK, EDIT, INTERRUPTED, self.verdict("done")).note == "interrupted"

    def test_a_persons_mark_outranks_an_earlier_or_later_verdict(self):
        assert only(*self.DOUBTFUL, Record("park"), self.verdict("done")).status == "parked"
        assert only(*self.DOUBTFUL, self.verdict("done"), Record("park")).status == "parked"

    def test_a_verdict_lapses_when_the_thread_moves(self):
        assert only(*self.DOUBTFUL, self.verdict("done"), says("yes"), replies("Which mode?")).status == "active"

    def test_a_verdict_cannot_merge_a_thread_whose_identity_is_sure(self):
        records = [ASK, INTERRUPTED, says("Translate the landing page into French")]
        new, old = reduce(records).threads
        assert len(statuses(*records, Record("merge", thread=new.id, into=old.id, via="model"))) == 2
        assert len(statuses(*records, Record("merge", thread=new.id, into=old.id))) == 1


def test_a_mark_holds_until_the_person_speaks_in_the_thread_again():
    assert only(ASK, EDIT, Record("done"), WORKS, says("thanks")).status == "completed"
    assert only(ASK, EDIT, Record("done"), says("no, it is still off by a cent")).status == "active"


def test_a_text_written_out_in_the_reply_is_delivered_though_it_ends_on_an_offer():
    draft = replies("Dear customer, your invoice is attached. " * 15 + "Want me to shorten it?")
    assert only(says("Write a cover note for invoices"), draft).status == "completed"


def test_a_question_typed_mid_turn_does_not_close_work_whose_agents_still_run():
    aside = says("Unrelated: which licence does the mobile client use?", via="queued")
    reply = replies("MIT. The invoice review is still running.")
    assert statuses(ASK, Record("background", "agent"), WORKS, aside, reply)[ASK.text].unfinished
