import json

import pytest

from heedful import transcripts
from heedful.threads import Status
from tests.assistants.logs import TOKEN
from tests.support.model import HANG, Failure, ModelServer, agent_environment, call

ASK = f"Make the uploader retry when the network drops, using {TOKEN}"
HEDGE = "I need to know more first. Should it retry three times, or five?"


@pytest.fixture
def model(project):
    with ModelServer() as server:
        settings = f'[model]\nname = "scripted"\nbase_url = "{server.openai_url}"\ntimeout_s = 30\n'
        (project / "heedful.toml").write_text(settings)
        yield server


@pytest.fixture
def doubtful(logs):
    """A thread that ended on a question, beside one that a fact settles."""
    logs.interrupted("Translate the changelog into Welsh")
    logs.add("hedged", ASK, [HEDGE])
    thread = logs.threads()[0]
    assert thread.status.unfinished
    assert "status" in thread.doubts
    return thread


def says(*verdicts):
    return json.dumps({"verdicts": verdicts})


def asked(request):
    return json.loads(next(text for role, text in request.messages if role == "user" and text[0] == "{"))["threads"]


@pytest.mark.parametrize("kind", ["api", "claude-code"])
def test_a_verdict_settles_a_doubtful_thread_and_is_not_asked_for_again(
    heedful, logs, model, doubtful, project, user, monkeypatch, kind
):
    if kind == "claude-code":
        (project / "heedful.toml").write_text('[model]\nname = "claude-code"\n')
        for name, value in agent_environment(user, model).items():
            monkeypatch.setenv(name, value)
    model.script = lambda request: f"Here it is:\n```json\n{says({'id': doubtful.id, 'status': 'finished'})}\n```"
    status, printed = heedful("threads", "judge")
    assert (status, "Judged 1 of 1" in printed) == (0, True)

    (request,) = model.requests
    assert [thread["id"] for thread in asked(request)] == [doubtful.id]
    assert not request.full_tools
    assert TOKEN not in json.dumps(request.body)
    assert "Welsh" not in request.text
    judged, _ = logs.threads()
    assert (judged.status, judged.note) == (Status.COMPLETED, "finished, in a model's judgment")
    assert "No thread is in doubt" in heedful("threads", "judge")[1]
    assert model.count == 1
    # Its own session is no one's transcript.
    assert list(transcripts.everywhere(everything=True)[0]) == [str(project)]
    assert len(list(user.rglob("projects/*/*-*.jsonl"))) == 1


def test_a_doubtful_identity_is_merged_only_into_a_thread_that_was_offered(heedful, logs, model):
    for number, later in enumerate(
        ["Add a progress bar", "The progress bar needs colours", "Show the speed in the bar"]
    ):
        logs.add("one", later, [f"Here is step {number}."])
    logs.add("one", "Can you write release notes for the speed work?", ["Here they are."])
    before = logs.threads()
    part = next(thread for thread in before if "identity" in thread.doubts)

    model.script = lambda request: says({"id": part.id, "part_of": part.id})
    assert "not offered" in heedful("threads", "judge")[1]
    assert logs.threads() == before

    def join(request):
        offered = next(thread for thread in asked(request) if thread["id"] == part.id)["earlier"]
        return says({"id": part.id, "part_of": offered[-1]["id"]})

    model.script = join
    assert heedful("threads", "judge")[0] == 0
    assert len(logs.threads()) == len(before) - 1
    assert any(part.full in thread.followups for thread in logs.threads())


@pytest.mark.parametrize(
    "answer",
    [
        "It looks finished to me.",
        '{"verdicts": [{"id": "ID", "status": "finished"}',
        '{"verdicts": {"ID": "finished"}}',
        says({"id": "ID", "status": "probably"}),
        says({"id": "ID", "status": "finished"}, {"id": "ID", "status": "dropped"}),
        says({"id": "ID", "status": "finished"}, {"id": "SETTLED", "status": "finished"}),
        says({"id": "ID", "status": "finished", "part_of": "SETTLED"}),
        call("Bash", command="true"),
        Failure(500),
        HANG,
    ],
)
def test_a_bad_answer_changes_nothing(heedful, logs, model, doubtful, project, home, answer):
    before = logs.threads()
    if isinstance(answer, str):
        answer = answer.replace("ID", doubtful.id).replace("SETTLED", before[1].id)
    if answer is HANG:
        (project / "heedful.toml").write_text((project / "heedful.toml").read_text().replace("= 30", "= 0.2"))
    model.script = lambda request: answer
    assert heedful("threads", "judge")[0] == 1
    assert logs.threads() == before
    assert not list(home.rglob("journal.jsonl"))


def test_an_unsure_model_leaves_the_doubt(heedful, logs, model, doubtful):
    model.script = lambda request: says({"id": doubtful.id, "status": "unsure"})
    assert "Judged 0 of 1" in heedful("threads", "judge")[1]
    assert logs.threads()[0] == doubtful


def test_the_persons_mark_outranks_a_verdict_even_when_made_while_the_model_thinks(heedful, logs, model, doubtful):
    def script(request):
        transcripts.mark(logs.project, doubtful.id, "park")
        return says({"id": doubtful.id, "status": "dropped"})

    model.script = script
    assert "Judged 0 of 1" in heedful("threads", "judge")[1]
    assert logs.threads()[0].status is Status.PARKED


def test_a_thread_that_moved_while_the_model_thought_takes_no_verdict(heedful, logs, model, doubtful):
    def script(request):
        logs.add("hedged", "three", ["And should it wait one second between them, or two?"])
        return says({"id": doubtful.id, "status": "finished"})

    model.script = script
    heedful("threads", "judge")
    assert logs.threads()[0].status.unfinished


def test_many_threads_go_in_batches_and_one_bad_answer_spoils_only_its_own(heedful, logs, model):
    for number in range(10):
        logs.add(f"s{number}", f"Build widget{number} from spec{number}", [HEDGE])

    def script(request):
        return says(*({"id": t["id"], "status": "finished"} for t in asked(request))) if model.count == 2 else "Hm."

    model.script = script
    status, printed = heedful("threads", "judge")
    assert (status, "Judged 2 of 10" in printed) == (1, True)
    assert sum(thread.status.unfinished for thread in logs.threads()) == 8


def test_doubts_past_the_length_of_a_listing_are_judged_or_counted(heedful, logs, model, monkeypatch):
    monkeypatch.setattr("heedful.cli.judge.MOST_THREADS", 24)
    for number in range(30):
        logs.add(f"s{number}", f"Build widget{number} from spec{number}", [HEDGE])
    model.script = lambda request: says(*({"id": t["id"], "status": "finished"} for t in asked(request)))
    printed = heedful("threads", "judge")[1]
    assert "Judged 24 of 24" in printed
    assert "again for the other 6" in printed


def test_with_no_model_it_says_how_to_get_one(heedful, doubtful):
    status, printed = heedful("threads", "judge")
    assert status == 1
    assert "[model]" in printed


def test_a_repositorys_own_settings_cannot_pick_a_remote_model_unasked(heedful, project):
    # With no threads, nothing is sent either way.
    (project / "heedful.toml").write_text('[model]\nname = "any"\nbase_url = "https://models.invalid/v1"\n')
    assert "add --config heedful.toml" in heedful("threads", "judge")[1]
    assert "No thread is in doubt" in heedful("threads", "judge", "--config", "heedful.toml")[1]
