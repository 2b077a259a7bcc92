"""What was stored under rules that missed a secret."""

import json

from heedful import transcripts
from heedful.projects import project_at
from heedful.threads.verdicts import Verdict
from heedful.transcripts import journal

LEAK, MASKED = "Use API_KEY_PROD=swordfish", "Use API_KEY_PROD=[masked]"


def test_an_older_cache_is_deleted_whichever_project_it_is_for(repo, home):
    (home / "cache").mkdir(parents=True)
    (old := home / "cache" / "elsewhere-0a1b2c3d.burst").write_text(LEAK)
    transcripts.from_log(repo)
    assert not old.exists()


def test_a_journals_text_is_masked_as_it_is_read(repo, home):
    place = project_at(repo)
    journal.append(place, Verdict("0a1b2c3d", title=LEAK, note=LEAK, later=LEAK, later_title=LEAK))
    with next(home.rglob("journal.jsonl")).open("a") as file:
        print(json.dumps({"version": 2, "kind": "objective", "title": LEAK, "status": "active"}), file=file)
        for kind in "keep", "park":
            print(json.dumps({"version": 2, "kind": kind, "text": LEAK, "time": 9, "thread": "1a1b2c3d"}), file=file)

    (verdict,) = journal.read(place, []).verdicts.on("0a1b2c3d")
    assert {verdict.title, verdict.note, verdict.later, verdict.later_title} == {MASKED}
    assert [objective.title for objective in transcripts.list_objectives(repo)] == [MASKED]
    state = transcripts.from_log(repo)
    assert ([thread.full for thread in state.threads], "swordfish" in repr(state)) == ([MASKED], False)
