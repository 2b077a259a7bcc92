"""Which threads hold a search's words, and where.

Only masked text is ever compared, so a search cannot be used to test a guess at a secret.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

from heedful.threads.facts import Session
from heedful.threads.masking import mask_name
from heedful.threads.text import relative
from heedful.threads.thread import Thread

Trace = tuple[bytes, bytes, str]
"""What an agent did about one message: its words, the same `folded`, and the files that it read, one a line.

The words are in UTF-8, which loads from the cache and is searched several times as fast as a string.
"""

_EXCERPT_CHARS, _LEAD_CHARS = 100, 30


class Match(NamedTuple):
    place: str
    """`ask`, `follow-up`, `title`, `edited`, `branch`, `pull request`, `reply` or `read`."""
    text: str
    """The part around the word, on one line."""


def folded(text: str) -> str:
    """The text without the differences that a search ignores: case, width, and how an accent is encoded."""
    return text.lower() if text.isascii() else normalize("NFKC", text).casefold()


def traces(
    session: Session, replies: Mapping[float, Iterable[str]], files_read: Mapping[float, Iterable[str]]
) -> dict[str, Trace]:
    """The trace of each turn, by its id. The replies and files go by their message's time, and are not yet masked."""
    turns, secrets = session.turns(), session.secrets
    words = [secrets.mask("\n\n".join(replies.get(turn.message.time, ()))) for turn in turns]
    found = {}
    for turn, said in zip(turns, map(secrets.without_repeats, words), strict=True):  # A label may have come later.
        read = "\n".join(map(mask_name, files_read.get(turn.message.time, ())))
        found[turn.id] = said.encode(), folded(said).encode(), read
    return found


def words_in(query: str) -> list[str]:
    """A query's words, without the quotes that people put around them out of habit."""
    words = (word.strip("\"'“”") or word for word in folded(query.encode(errors="replace").decode()).split())
    return list(dict.fromkeys(words))


class Search:
    """`folders` are left off the start of paths, or the project's own name would match every thread."""

    def __init__(self, words: Sequence[str], traces: Mapping[str, Trace], folders: Sequence[str]) -> None:
        self._traces, self._folders = traces, sorted(folders, key=len, reverse=True)
        # People paste whole paths too.
        self.words = [relative(word, map(folded, self._folders)) or word for word in words]
        self._turns_with = {word: self._holding(word) for word in self.words}

    def ranks(self, history: Iterable[Thread]) -> Iterator[tuple[int, Thread]]:
        """Each thread that holds every word, with its rank.

        That is 0 if the person's own words hold them all, 1 if its edited files, branch or pull requests are needed
        too, and otherwise 2.
        """
        for thread in history:
            ids, _, texts = zip(*thread.messages, strict=True)
            own = folded("\n".join((thread.title, *texts)))
            changed = "\n".join((*thread.files, thread.branch, *thread.pull_requests))
            rank = 0
            for word in self.words:
                if word in own:
                    continue
                if self._in_paths(word, changed):
                    rank = max(rank, 1)
                elif self._turns_with[word].isdisjoint(ids):
                    break
                else:
                    rank = 2
            else:
                yield rank, thread

    def why(self, thread: Thread) -> tuple[Match, ...]:
        """The best place for each word. One excerpt may serve for several."""
        matches: list[Match] = []
        for word in self.words:
            if not any(word in folded(match.text) for match in matches):
                found = ((place, text) for place, text in self._texts(thread) if word in folded(text))
                place, text = next(found)
                matches.append(Match(place, _excerpt(text, word)))
        return tuple(matches)

    def _holding(self, word: str) -> set[str]:
        encoded = word.encode()
        turns = self._traces.items()
        return {id_ for id_, (_, said, read) in turns if encoded in said or (read and self._in_paths(word, read))}

    def _in_paths(self, word: str, lines: str) -> bool:
        return word in folded(lines) and word in folded(self._paths(lines))  # The first test is there only for speed.

    def _paths(self, lines: str) -> str:
        return relative(lines, self._folders)

    def _texts(self, thread: Thread) -> Iterator[tuple[str, str]]:
        yield from (("follow-up" if at else "ask", message[2]) for at, message in enumerate(thread.messages))
        yield from (("title", thread.title), ("edited", self._paths("\n".join(thread.files))))
        yield from (("branch", self._paths(thread.branch)), ("pull request", "\n".join(thread.pull_requests)))
        traces = [self._traces[id_] for id_ in reversed(thread.ids) if id_ in self._traces]
        yield from (("reply", said.decode()) for said, _, _ in traces)
        yield from (("read", self._paths(read)) for _, _, read in traces)


def _excerpt(text: str, word: str) -> str:
    line = " ".join(next((line for line in text.splitlines() if word in folded(line)), text).split())
    if len(line) <= _EXCERPT_CHARS:
        return line
    found = re.search(re.escape(word), line, re.IGNORECASE)
    at = found.start() if found else folded(line).find(word)
    start = max(min(at - _LEAD_CHARS, len(line) - _EXCERPT_CHARS), 0)
    start = line.find(" ", start, at) + 1 or start if start else 0
    end = max(start + _EXCERPT_CHARS, at + len(word))
    return "…" * (start > 0) + line[start:end].rstrip() + "…" * (end < len(line))
