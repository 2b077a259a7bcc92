import pytest

from heedful.threads import Record, reduce
from tests.threads.talk import INTERRUPTED, WORKS, edits, only, replies, says, session, statuses

ASK = "Add retries to the uploader"
CUT_OFF = (says(ASK), edits("/p/uploader.py"), INTERRUPTED)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        *[(w, "completed") for w in ("done", "ok, that works now. Thanks!", "all good", "搞定了", "erledigt")],
        *[(w, "dropped") for w in ("forget it", "Never mind.", "actually, scrap that", "算了", "olvídalo")],
        *[
            (w, "parked")
            for w in (
                "park this for now",
                "park it, I need to think about the design",
                "skip it",
                "not now",
                "let's come back to this later",
                "後で",
            )
        ],
        *[(w, "dropped") for w in ("scrap this one", "这个不做了", "やっぱりやめます", "vergiss es einfach")],
        *[(w, "parked") for w in ("we'll do this later", "一旦保留で", "这个以后再说", "agora não", "jetzt nicht")],
        ("the uploader retries are done", "completed"),
        ("forget about the uploader", "dropped"),
        ("park the uploader work", "parked"),
    ],
)
def test_a_clear_signal_sets_the_status(words, status):
    assert only(*CUT_OFF, says(words), replies("Understood.")).status == status


@pytest.mark.parametrize(
    "words",
    [
        *("not done yet", "is it done?", "done?", "it's not finished", "don't forget the tests", "not yet", "还没完成"),
        *("the scraper is broken", "spark job fails", "drop the users table", "skip the slow tests in CI"),
        *("não", "das nicht", "not one", "ainda não terminou", "vergiss die Tests nicht", "テストを忘れないで"),
        *("nothing is done", "tell me when the uploader is done", "don't drop it", "forget about the billing page"),
    ],
)
def test_a_signal_word_inside_a_sentence_closes_and_parks_nothing(words):
    assert set(statuses(*CUT_OFF, says(words)).values()) <= {"active", "paused"}


def test_saying_it_is_not_done_reopens_delivered_work():
    assert only(says(ASK), edits("/p/a.py"), replies(), says("not done yet")).status == "active"


@pytest.mark.parametrize("words", ["yes please", "continue", "ok go ahead", "继续", "続けてください", "sim", "weiter"])
def test_assent_never_becomes_the_thread(words):
    state = reduce([says(ASK), replies("Shall I use exponential backoff?"), says(words), WORKS])
    assert state.current == ASK
    assert len(state.threads) == 1


@pytest.mark.parametrize("words", ["thanks!", "ok", "great, thank you", "👍", "谢谢", "later"])
def test_an_acknowledgement_leaves_a_thread_as_it_was(words):
    assert only(says(ASK), edits("/p/a.py"), replies(), says(words)).status == "completed"


def test_thanks_does_not_finish_what_was_cut_off():
    assert only(*CUT_OFF, says("thanks"), replies("You are welcome.")).note == "interrupted"


def test_done_is_a_cue_to_carry_on_when_the_agent_then_works():
    assert only(says(ASK), replies("Please log in first."), says("done"), WORKS).status == "active"


@pytest.mark.parametrize(
    "words",
    ["commit this", "commit and push", "ok, open a PR", "提交一下", "コミットして", "PRを作成して", "commit して push"],
)
def test_a_commit_chore_completes_the_real_ask(words):
    thread = only(*CUT_OFF, says(words), Record("commit", "abc1234"))
    assert (thread.full, thread.status, thread.note) == (ASK, "completed", "committed abc1234")


def test_a_commit_chore_passes_over_a_question_to_the_edits():
    aside = (says("How large is the docker image?"), replies("About 90 MB."))
    records = (says(ASK), edits("/p/uploader.py"), replies(), *aside, says("commit it"), WORKS)
    assert statuses(*records) == {ASK: "active", aside[0].text: "completed"}


def test_a_signal_can_lead_into_a_new_ask():
    new = "forget that, write a changelog entry for the release"
    assert statuses(*CUT_OFF, says(new)) == {ASK: "dropped", new: "active"}


def test_changing_approach_is_no_drop():
    assert only(*CUT_OFF, says("never mind, just make the uploader retry twice")).status == "active"


def test_a_paused_thread_can_be_returned_to_and_closed():
    other = "Translate the landing page into French"
    before = (*CUT_OFF, says(other), edits("/p/fr.html"), replies())
    assert statuses(*before) == {ASK: "paused", other: "completed"}
    after = (says("back to the uploader"), edits("/p/uploader.py"), replies())
    assert statuses(*before, *after) == {ASK: "completed", other: "completed"}


@pytest.mark.parametrize(("words", "status"), [("forget about the uploader", "dropped"), ("park it", "parked")])
def test_a_signal_reaches_into_an_earlier_session(words, status):
    assert only(*session("a", *CUT_OFF), *session("b", says(words), replies("Noted."))).status == status


def test_continue_in_a_new_session_carries_on_the_open_thread():
    thread = only(*session("a", *CUT_OFF), *session("b", says("continue"), edits("/p/uploader.py"), replies()))
    assert (thread.full, thread.status, thread.session, thread.last_session) == (ASK, "completed", "a", "b")


def test_talk_in_a_new_session_does_not_finish_the_open_thread():
    thread = only(*session("a", *CUT_OFF), *session("b", says("continue"), replies("There is no earlier context.")))
    assert thread.status.unfinished


@pytest.mark.parametrize("words", ["continue", "hello", "never mind"])
def test_glue_with_nothing_before_it_is_no_thread(words):
    assert reduce([says(words), replies("Ready.")]).empty()
