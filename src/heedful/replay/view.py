"""What was in view with each ask. Only here is a trace's `reply_to` used, and no policy is given it."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from heedful.chat.messages import Message

LINES_BEFORE = 20
CHAIN = 100
EXCHANGES = 3
REPLY_CHARACTERS = 80
"""A reply has no id, so it is known by this many of its first characters."""

Mark = int | str
"""A message's index, or the start of a reply."""

_ID = re.compile(r"^\[(\d+)[] ]", re.MULTILINE)


@dataclass(slots=True)
class Share:
    found: int = 0
    of: int = 0

    def add(self, found: bool) -> None:
        self.found += found
        self.of += 1

    @property
    def value(self) -> float | None:
        return round(self.found / self.of, 4) if self.of else None


@dataclass(slots=True)
class View:
    chain: Share = field(default_factory=Share)
    """A share of all the messages in asks' reply chains. The other fields are shares of asks."""
    parent: Share = field(default_factory=Share)
    lines_before: Share = field(default_factory=Share)
    exchanges: Share = field(default_factory=Share)


class Scorer:
    def __init__(self, messages: Sequence[Message], view: View) -> None:
        self._messages, self._view = messages, view
        self._before: list[int | None] = []
        latest: dict[str, int] = {}
        for index, message in enumerate(messages):
            self._before.append(latest.get(message.chat))
            latest[message.chat] = index
        self._latest_ask: dict[str, int] = {}
        self._exchanges: defaultdict[tuple[str, str], deque[tuple[Mark, Mark]]]
        self._exchanges = defaultdict(lambda: deque(maxlen=EXCHANGES))

    def asked(self, index: int, sees: Callable[[Mark], bool]) -> None:
        ask, view = self._messages[index], self._view
        self._latest_ask[ask.chat] = index
        chain = [sees(each) for each in _back(index, self._parent, CHAIN)]
        for found in chain:
            view.chain.add(found)
        if chain:
            view.parent.add(chain[0])
        if before := list(_back(index, self._before.__getitem__, LINES_BEFORE)):
            view.lines_before.add(all(map(sees, before)))
        if exchanges := self._exchanges[ask.chat, ask.sender]:
            view.exchanges.add(all(sees(mark) for exchange in exchanges for mark in exchange))

    def answered(self, chat: str, reply_to: str | None, reply: str) -> None:
        """A reply that names no message is to the chat's latest ask."""
        index = int(reply_to) if reply_to else self._latest_ask[chat]
        self._exchanges[chat, self._messages[index].sender].append((index, mark_of(reply)))

    def _parent(self, index: int) -> int | None:
        return None if (id := self._messages[index].reply_to) is None else int(id)


def _back(index: int, step: Callable[[int], int | None], most: int) -> Iterator[int]:
    for _ in range(most):
        if (earlier := step(index)) is None:
            return
        yield (index := earlier)


def mark_of(reply: str) -> Mark:
    return reply[:REPLY_CHARACTERS]


def lines_in(element: Element) -> Iterator[int]:
    """The messages that lie directly in this element, as `[ID] Name: text`."""
    bare = "\n".join([element.text or "", *(child.tail or "" for child in element)])
    yield from map(int, _ID.findall(bare))
    yield from (int(found[1]) for line in element.iterfind("line") if (found := _ID.match(line.text or "")))


def marks_in(page: Element) -> Iterator[Mark]:
    for element in page, *page.iterfind("earlier"):
        yield from lines_in(element)
    yield from (int(message.attrib["id"]) for message in page.iter("message"))
    yield from (mark_of(reply.text or "") for reply in page.iter("you"))
