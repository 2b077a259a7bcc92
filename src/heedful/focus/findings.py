"""Writing out search results within a limit on their size."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from heedful.chat.markup import tag
from heedful.focus.lines import lines, saved_at, words_of
from heedful.focus.pages import Entry, Said
from heedful.focus.ranking import Ranked

ROOM_A_LEADING_HIT = 4_000
MORE = "More matches. Add a word, a name or a date."
UNFINISHED = "Older messages are still being indexed."
NOTHING = "Nothing matches."


class Finding(NamedTuple):
    item: Entry | Said
    id: int
    before: int | None
    """The id of the line before it in its chat."""
    hit: bool

    @property
    def chat(self) -> str:
        return self.item.chat if isinstance(self.item, Said) else self.item.message.chat

    @property
    def place(self) -> tuple[float, int]:
        return saved_at(self.item), self.id


def with_neighbours(ranked: Sequence[Ranked], room: int) -> list[Ranked]:
    """Move the very best hits and the lines next to them to the front, whatever those lines scored."""
    best = [each for each in ranked if each.hit][: max(room // ROOM_A_LEADING_HIT, 1)]
    ids, befores = {each.line.id for each in best}, {each.before for each in best}
    return sorted(
        ranked, key=lambda each: (each.line.id not in ids, not (each.line.id in befores or each.before in ids))
    )


def render(found: Sequence[Finding], titles: Mapping[str, str], room: int, *, more: bool, unfinished: bool) -> str:
    """Write as many of the best findings as fit in `room`, grouped by chat and in the order that they were said."""
    kept = list(found)
    while True:
        left_out = more or any(each.hit for each in found[len(kept) :])
        notes = [MORE if left_out else "" if kept else NOTHING, UNFINISHED if unfinished else ""]
        written = tag("found", [*_by_chat(kept, titles), *notes])
        if (over := len(written) - room) <= 0 or not kept:
            return written
        # The size of each line's markup is only estimated, so lines are dropped in steps until the text fits.
        excess, markup = over * 0.8, max(len(written) - sum(len(words_of(each.item)) for each in kept), 0) / len(kept)
        while excess > 0 and kept:
            excess -= len(words_of(kept.pop().item)) + markup


def _by_chat(found: Sequence[Finding], titles: Mapping[str, str]) -> list[str]:
    order = {chat: n for n, chat in enumerate(dict.fromkeys(each.chat for each in found))}
    ids, written = {each.id for each in found}, []
    for chat, group in groupby(sorted(found, key=lambda each: (order[each.chat], each.place)), lambda each: each.chat):
        here = list(group)
        gaps = {n for n, each in enumerate(here) if each.before not in ids}
        written.append(tag("in", lines([each.item for each in here], gaps=gaps), chat_id=chat, title=titles.get(chat)))
    return written
