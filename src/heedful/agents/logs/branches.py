"""Rewinds, which leave no mark but a row that names an earlier parent.

Rows are read in file order. Following `parentUuid` from the last row would lose real work, because parents go missing
and parallel tool calls make branches. A prompt is dropped only when a later one takes its place under the same parent,
and comes back if its own branch turns out to go on, as when two terminals share a session.
"""

from typing import NamedTuple

from heedful.agents.logs.log import Log
from heedful.agents.logs.rows import Row, string
from heedful.threads import Record

_ROOT = "root of "
_SAME_START_CHARS = 12
_MOST_ANCHORS = 20_000


class _Rewound(NamedTuple):
    tip: str
    place: int
    records: list[Record]


class Branches:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.last: Row = {}
        """The last conversation row."""
        self.steady = False
        """Whether only a prompt can change anything, so that other rows need not be followed."""
        self._chained = False
        """Whether rows name their parents at all. If not, sharing one proves nothing."""
        self._asked_under: dict[str, int] = {}
        """Where in the records the prompt under each parent is."""
        self._anchors: dict[str, str] = {}
        """The conversation row that each recent bookkeeping row hangs from."""
        self._rewound: _Rewound | None = None

    def follow(self, row: Row) -> None:
        """Take note of where a conversation row hangs."""
        parent = self._parent(row)
        self._chained = self._chained or (bool(parent) and parent == self.last.get("uuid"))
        if self._rewound and parent == self._rewound.tip:
            self._restore(self._rewound)
        self.steady = self._chained and not self._rewound

    def anchor(self, row: Row) -> None:
        """Note a bookkeeping row, so that a row which names it as parent counts as a child of its parent."""
        if uuid := string(row.get("uuid")):
            if len(self._anchors) > _MOST_ANCHORS:
                self._anchors.clear()
            self._anchors[uuid] = self._parent(row) if row.get("subtype") != "compact_boundary" else uuid

    def rewind(self, row: Row, text: str) -> Record | None:
        """Drop the branch that this prompt replaces. Return its prompt, if the new one only rewords that."""
        if "parentUuid" not in row:
            return None
        records, parent = self._log.records, self._parent(row) or f"{_ROOT}{row.get('sessionId')}"
        at = self._asked_under.get(parent)
        dead = records[at:] if at is not None and self._chained else []
        # A rewind undoes no commit. A new root may only be a broken chain, so it cannot erase a long history.
        long_history = parent.startswith(_ROOT) and sum(record.kind == "message" for record in dead) > 3
        if at is None or not dead or long_history or any(record.kind == "commit" for record in dead):
            self._asked_under[parent] = len(records)
            return None
        del records[at:]
        self._asked_under = {other: place for other, place in self._asked_under.items() if place <= at}
        self._rewound = _Rewound(tip, at, dead) if (tip := string(self.last.get("uuid"))) else None
        self.steady = False
        first = dead[0]
        same_start = text.startswith(first.text[: max(_SAME_START_CHARS, len(first.text) // 3)])
        return first if first.kind == "message" and same_start else None

    def _restore(self, branch: _Rewound) -> None:
        """Put back a branch that went on after all. It goes last, since the next rows are its own."""
        log = self._log
        log.flush()
        if branch.records[0].key not in (record.key for record in log.records[branch.place : branch.place + 1]):
            log.records += branch.records
        self._rewound = None
        self._asked_under.clear()

    def _parent(self, row: Row) -> str:
        parent = string(row.get("parentUuid"))
        return self._anchors.get(parent, parent)
