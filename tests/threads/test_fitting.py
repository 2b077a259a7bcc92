"""The fitting and the scoring, on a folder that is small enough to make here."""

import json

from evals import data, score
from evals.fit import fit
from heedful.threads.classify import shipped, unpack
from tests.transcripts.logs import Claude, write_rows

ASKS = ["Add paging to the orders table", "Write a script that rotates the backups", "Translate the landing page"]


def labelled(folder):
    labels = []
    for number, author in enumerate(["one", "one", "two", "two"]):
        log = Claude("/p").user(ASKS[number % 2]).edit("a.py").reply().user(ASKS[2]).reply("Which language?")
        write_rows(folder / f"{number}.jsonl", log.rows)
        messages = [{"line": 1, "thread": 1, "state": "d", "cut": 4}, {"line": 5, "thread": 2, "state": "q", "cut": 6}]
        labels.append({"name": str(number), "repo": f"{author}/shop", "rows": 6, "messages": messages})
    write_rows(folder / "labels.jsonl", labels)
    return list(data.real(folder))


def test_a_fit_has_the_measures_that_the_shipped_weights_have_and_no_text(tmp_path):
    description, packed = fit(labelled(tmp_path), list(data.made_up())[::10])
    fitted = unpack(description, packed)
    assert [list(model.measures) for model in fitted[:4]] == [list(model.measures) for model in shipped()[:4]]
    assert fitted.bars == shipped().bars
    assert b"paging" not in packed + json.dumps(description).encode()


def test_the_logs_of_an_author_who_is_kept_back_are_not_opened(tmp_path):
    labelled(tmp_path)
    (tmp_path / "0.jsonl").unlink()
    assert [session.author for session in data.real(tmp_path, without=["one"])] == ["two", "two"]


def test_the_score_counts_what_is_listed_against_the_labels(tmp_path):
    session = labelled(tmp_path)[0]
    total = score.tally(session, shipped())
    assert [total[figure, "right"] for figure in score.FIGURES] == [1, 1, 1]
    session.messages[1]["state"] = "d"
    total = score.tally(session, shipped())
    assert (total["open", "right"], total["open", "listed"], total["open", "wanted"]) == (0, 1, 0)
