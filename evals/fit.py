"""Fit the classifier, and write its weights into the package: python -m evals.fit FOLDER"""

import argparse
import json
import math
import random
import struct
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from evals import data
from heedful.threads import classify, features

# These were chosen by `python -m evals.score`, with the authors in its KEPT_BACK left out.
BARS = {
    "begins": -0.6,
    "begins, and commits": -2.0,
    "begins, sure": 2.0,
    "terse": -0.9,
    "open": -0.45,
    "open, in brief": 0.6,
    "open, if only a question": -2.0,
    "open, though left": 1.0,
}
STRENGTH = {"terse": 10.0, "begins": 1.5, "open": 12.0, "waits": 4.0}
MEASURE_SCALE = 0.2
MADE_UP_WEIGHT, SPLICED_WEIGHT = 0.5, 0.3
STEPS = 6
# Made-up follow-ups are shorter than real ones, so the terse model gets no measure of length.
TERSE_MEASURES = (
    *("unrelated", "echoes", "echo_of_reply", "resent", "same_frame_again", "image", "slash", "afresh"),
    *("was_cut_off", "was_asked", "had_shipped", "same_edits", "other_files"),
)
MOST_PHRASES = 10_000
_RARE, _COMMON = 0.002, 0.3


class Example(NamedTuple):
    phrases: set
    measures: dict
    answer: bool
    weight: float = 1.0


def fit(real, made_up):
    """The weights, as their description and their packed tables."""
    real = [(labelled, _turns(labelled)) for labelled in real if labelled.by_person]
    made_up = [(labelled, _turns(labelled)) for labelled in made_up]
    weighted = [(turns, 1.0) for _, turns in real] + [(turns, MADE_UP_WEIGHT) for _, turns in made_up]
    common = _common_stems(real, made_up)

    def measured(this, before, after):
        around = before[-features.BEHIND :], after[: features.AHEAD]
        return features.beginning_measures(this, *around, lambda stem: common.get(crc32(stem), 100) / 100)

    beginnings = [example for turns, weight in weighted for example in _beginnings(turns, measured, weight)]
    terse = [e for labelled in data.terse() for e in _beginnings(_turns(labelled), measured, MADE_UP_WEIGHT)]
    examples = {
        "begins": [*beginnings, *_spliced(real, measured, [e for e in beginnings if e.answer and e.weight == 1])],
        "terse": [
            example._replace(measures={name: example.measures[name] for name in TERSE_MEASURES})
            for example in beginnings + terse
            if features.is_terse(example.measures)
        ],
        "open": [],
        "waits": [],
    }
    for turns, weight in weighted:
        for example, state in _endings(turns, weight):
            examples["open"].append(example._replace(answer=state != "d"))
            examples["waits"] += [example._replace(answer=state == "q")] * (state != "d")

    description, tables = {"bars": BARS}, {"rarity": common}
    for name in classify.TABLES[1:]:
        description[name], tables[name] = _regression(examples[name], STRENGTH[name])
    description["sizes"] = {name: len(table) for name, table in tables.items()}
    ordered = [dict(sorted(tables[name].items())) for name in classify.TABLES]
    return description, b"".join(struct.pack(f"<{len(t)}I{len(t)}b", *t, *t.values()) for t in ordered)


def _turns(labelled):
    labels = {message["line"]: message for message in labelled.messages}
    turns = [turn for turn in labelled.session.turns() if turn.message.line in labels]
    return [(features.Worded(turn), labels[turn.message.line]) for turn in turns]


def _common_stems(real, made_up):
    """A stem is common if three authors use it, or three turns in one of the made-up languages."""
    counts, totals = defaultdict(Counter), Counter()
    for labelled, turns in real + made_up:
        for this, _ in turns:
            counts[labelled.author].update(this.about)
            totals[labelled.author] += 1
    authors = sorted({labelled.author for labelled, _ in real})
    shares, users = Counter(), Counter()
    for author in authors:
        shares.update({stem: count / (totals[author] + 50) / len(authors) for stem, count in counts[author].items()})
        users.update(counts[author].keys())
    shares = Counter({stem: share for stem, share in shares.items() if users[stem] > 2})
    for language in counts.keys() - authors:
        shares |= Counter({stem: count / totals[language] for stem, count in counts[language].items() if count > 2})
    scale = 100 / math.log(_COMMON / _RARE)
    return {crc32(stem): min(max(round(math.log(_COMMON / share) * scale), 0), 99) for stem, share in shares.items()}


def _beginnings(turns, measured, weight):
    worded, seen = [this for this, _ in turns], set()
    for at, (this, label) in enumerate(turns):
        if label["thread"]:
            if seen:
                measures = measured(this, worded[:at], worded[at + 1 :])
                yield Example(features.message_phrases(this), measures, label["thread"] not in seen, weight)
            seen.add(label["thread"])


def _spliced(real, measured, true_beginnings):
    """Few messages begin a thread. But a session's first would have, in the middle of its author's other sessions."""
    chance, by_author = random.Random(0), defaultdict(list)
    for labelled, turns in real:
        by_author[labelled.author] += [turns] if turns and turns[0][1]["thread"] else []
    for sessions in by_author.values():
        for (opener, _), *after in sessions * 2:
            others = [turns for turns in sessions if turns[0][0].turn.message.text != opener.turn.message.text]
            if others and opener.turn.message.via != "handoff":
                before = (other := chance.choice(others))[: chance.randint(1, len(other))]
                measures = measured(opener, [this for this, _ in before], [this for this, _ in after])
                like = chance.choice(true_beginnings)
                # These would give the splice away.
                measures |= {name: like.measures[name] for name in ("silence_s", "other_branch", "afresh", "queued")}
                yield Example(features.message_phrases(opener), measures, True, SPLICED_WEIGHT)


def _endings(turns, weight):
    for at, (this, label) in enumerate(turns):
        last = features.Worded(this.turn.latest)
        if label["cut"] and label["thread"] and last.turn.last == "reply" and not last.turn.cut_off:
            measures = features.ending_measures(last, [past for past, _ in turns[max(at - features.BEHIND, 0) : at]])
            yield Example(features.reply_phrases(last), measures, False, weight), label["state"]


def _regression(examples, strength):
    """Each measure becomes a staircase, so that a straight-line model can follow any curve."""
    counts = Counter(phrase for example in examples for phrase in example.phrases)
    vectorizer = DictVectorizer()
    words = vectorizer.fit_transform(
        {crc32(phrase): classify.share_of_each(len(e.phrases)) for phrase in e.phrases if counts[phrase] > 1}
        for e in examples
    )
    edges, stairs = {}, []
    for name in examples[0].measures:
        values = np.array([float(example.measures[name]) for example in examples])
        above_least = values[values > values.min()] if values.max() > values.min() else values
        quantiles = np.unique([values.min(), *np.quantile(above_least, np.arange(1, STEPS) / STEPS)]).round(3)
        edges[name] = [float(edge) for edge in quantiles if edge < values.max()]
        stairs += [(values > edge) * MEASURE_SCALE for edge in edges[name]]
    model = LogisticRegression(C=strength, max_iter=2000, tol=1e-6).fit(
        sparse.hstack([words, np.reshape(stairs, (-1, len(examples))).T]).tocsr(),
        [e.answer for e in examples],
        [e.weight for e in examples],
    )
    of_words, of_stairs = model.coef_[0][: words.shape[1]], iter(model.coef_[0][words.shape[1] :] * MEASURE_SCALE)
    measures = {
        name: (at, np.cumsum([0, *(next(of_stairs) for _ in at)]).round(3).tolist()) for name, at in edges.items()
    }
    strongest = np.argsort(-abs(of_words), kind="stable")[:MOST_PHRASES]
    units = np.clip(np.round(of_words / classify.STEP), -127, 127).astype(int)
    phrases = {vectorizer.feature_names_[at]: int(units[at]) for at in strongest if units[at]}
    return {"base": round(float(model.intercept_[0]), 3), "measures": measures}, phrases


def write(description, packed):
    stem = Path(classify.__file__).with_name("weights")
    stem.with_suffix(".json").write_text(json.dumps(description).replace("]], ", "]],\n ") + "\n", "utf-8")
    stem.with_suffix(".bin").write_bytes(packed)
    print(f"Wrote {stem}.json and .bin, {len(packed) // 1000} kB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="labelled sessions; see evals/data.py")
    write(*fit(list(data.real(parser.parse_args().folder)), list(data.made_up())))
