"""Score the classifier on authors that it was not fitted to: python -m evals.score FOLDER

Each author's sessions are reduced with weights that were fitted to all the others, as if the person had left after
each turn in turn. The figures are F1 scores:

open    the unfinished threads. One is right if the request that is `left` belongs to an open thread.
quoted  the same, if it is also listed under the message that began that thread.
asks    where threads begin, over whole sessions, not counting each session's first.
"""

import argparse
from collections import Counter
from pathlib import Path

from evals import data
from evals.fit import fit
from heedful.threads.classify import unpack
from heedful.threads.linking import link
from heedful.threads.reducer import project
from heedful.threads.verdicts import Rulings
from heedful.threads.weaving import weave

KEPT_BACK = ("FSM1", "desplega-ai", "jdx", "obsessiondb")
"""No feature, rule or setting was chosen with these authors' sessions in view. Keep it so."""
FIGURES = ("open", "quoted", "asks")


def listed(session, classifier):
    return project(link(*weave(session, Rulings(), classifier)), (), cap=None).threads


def tally(labelled, classifier):
    """For each figure, how many were right, how many listed and how many wanted."""
    total, states, asks = Counter(), {}, {}

    def label_at(line):
        return min(labelled.messages, key=lambda message: abs(message["line"] - line))

    for message in labelled.messages:
        asks.setdefault(message["thread"], message["line"])
        states |= dict.fromkeys([*message.get("closes", ()), *message.get("drops", ())], "d")
        states[message["thread"]] = message["state"]
        if message["cut"]:
            wanted = {thread for thread, state in states.items() if thread and state in "qpi"}
            threads = [t for t in listed(labelled.cuts[message["cut"]], classifier) if t.status.unfinished]
            found = {label_at(t.left_line)["thread"]: label_at(t.line)["line"] for t in reversed(threads)}
            right = wanted & found.keys()
            for figure, hits in ("open", right), ("quoted", [t for t in right if found[t] == asks[t]]):
                total.update(
                    {(figure, "right"): len(hits), (figure, "listed"): len(threads), (figure, "wanted"): len(wanted)}
                )
    first, *later = [line for thread, line in asks.items() if thread] or [0]
    begun = {label_at(thread.line)["line"] for thread in listed(labelled.session, classifier)} - {first}
    total.update(
        {("asks", "right"): len(begun & {*later}), ("asks", "listed"): len(begun), ("asks", "wanted"): len(later)}
    )
    return total


def row(name, total):
    def cell(figure):
        right, shown, wanted = (total[figure, part] for part in ("right", "listed", "wanted"))
        precision, recall, f1 = right / max(shown, 1), right / max(wanted, 1), 2 * right / max(shown + wanted, 1)
        return f"{figure} {f1:.2f} (P {precision:.2f} R {recall:.2f} of {wanted})"

    return f"{name:20}" + "".join(f"{cell(figure):40}" for figure in FIGURES).rstrip()


def leaving_out(author, real, made_up):
    return unpack(*fit([s for s in real if s.author != author], [s for s in made_up if s.author != author]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="labelled sessions; see evals/data.py")
    parser.add_argument("--final", action="store_true", help="include the authors that are kept back")
    args = parser.parse_args()
    real = list(data.real(args.folder, without=() if args.final else KEPT_BACK))
    made_up, totals = list(data.made_up()), {}
    for author in sorted({labelled.author for labelled in real}):
        classifier = leaving_out(author, real, made_up)
        totals[author] = sum((tally(s, classifier) for s in real if s.author == author), Counter())
        print(row(author, totals[author]), flush=True)
    print(row("All", sum(totals.values(), Counter())))
    if args.final:
        print(row("Kept back", sum((totals.get(author, Counter()) for author in KEPT_BACK), Counter())))


if __name__ == "__main__":
    main()
