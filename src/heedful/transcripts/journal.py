"""What people declare about a project, and what a judge decides: one JSON object a line, only ever appended to."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from heedful.agents.logs.files import problem
from heedful.agents.logs.rows import Damage, Row, Unreadable, refuse_utf_16, rows
from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.projects import Project
from heedful.threads import Objective, Record, mask
from heedful.threads.facts import Session
from heedful.threads.linking import marked_asks, marked_splits
from heedful.threads.records import MARKS
from heedful.threads.verdicts import STATES, Rulings, Verdict
from heedful.transcripts.cache import private

VERSION = 2
"""Version 2 adds verdicts, moves, splits, titles, undoing, and two fields of marks. Version 1 still opens."""
_FILE = "journal.jsonl"
_STATUSES = ("active", "done", "abandoned")
_VERDICT = f'{{"version": {VERSION}, "kind": "verdict", "id": "'.encode()
_ID = slice(len(_VERDICT), len(_VERDICT) + 8)
_LATEST_TIME = 1e11
_WORDED = ("title", "note", "later", "later_title")
"""A verdict's text fields. They are masked again when read, since older masking rules may have missed something."""

Entry = Record | Objective | Verdict


class Verdicts:
    """The journal's verdicts, each parsed only when it is used, since every turn has one and a hook needs very few."""

    def __init__(self) -> None:
        self.rows: dict[str, bytes] = {}

    def take(self, line: bytes) -> bool:
        """Add the line if it is a whole verdict."""
        if is_verdict := line.startswith(_VERDICT) and line.endswith(b"}\n"):
            id_ = line[_ID].decode("latin-1")
            self.rows[id_] = self.rows.get(id_, b"") + line
        return is_verdict

    def on(self, id_: str) -> list[Verdict]:
        found = []
        for line in self.rows.get(id_, b"").splitlines():
            with suppress(ValueError, RecursionError):  # A damaged verdict is skipped, and its turn is judged again.
                if (fields := _typed(json.loads(line), Verdict(""))) and fields["state"] in STATES:
                    fields |= {name: mask(fields[name]) for name in _WORDED if fields[name]}
                    found.append(Verdict(**fields))
        return found


class Journal(NamedTuple):
    marks: list[Record]
    """In order, without those that were undone."""
    objectives: list[Objective]
    """Each as it now stands."""
    verdicts: Verdicts
    asks: set[str]
    splits: dict[str, str]
    former: list[str]
    """The roots that the project moved from."""

    def rulings(self, session: Session) -> Rulings:
        """What has been said of this session's messages."""
        return Rulings({turn.id: self.verdicts.on(turn.id) for turn in session.turns()}, self.asks, self.splits)

    def stamp(self, ids: Sequence[str]) -> tuple[int, list[str]]:
        """A value that changes when any of these messages gets a new verdict, mark or split."""
        said = b"".join(filter(None, map(self.verdicts.rows.get, ids)))
        moved = [id_ + self.splits[id_] for id_ in ids if id_ in self.splits] if self.splits else []
        return crc32(said), sorted(self.asks.intersection(ids)) + moved


def empty() -> Journal:
    return Journal([], [], Verdicts(), set(), {}, [])


def append(project: Project, *entries: Entry) -> None:
    _write(project, b"".join(_line(project, _fields(entry)) for entry in entries))


def undo(project: Project, mark: Record) -> None:
    _write(project, _line(project, {"kind": "undo", "thread": mark.thread, "time": mark.time}))


def take_over(project: Project, former: Project, first_root: str) -> None:
    """Note that a project moved, and copy in the journal of its old place."""
    path = _path(former)
    moved = b"".join(_line(project, {"kind": "moved", "from": root}) for root in {first_root, former.root})
    try:
        _write(project, moved + (path.read_bytes() if path.exists() else b""))
    except OSError as error:
        raise HeedfulError(f"cannot copy {problem(path, error)}") from error


def _line(project: Project, fields: Row) -> bytes:
    return json.dumps({"version": VERSION, **fields, "project": project.root}).encode() + b"\n"


def _write(project: Project, text: bytes) -> None:
    try:
        with open(private_folder("projects", project.key) / _FILE, "a+b", buffering=0, opener=private) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(0)
                refuse_utf_16(file.read(2))
                file.seek(-1, os.SEEK_END)
                text = text if file.read(1) == b"\n" else b"\n" + text  # A crash left half a line.
            # One write, so that two processes cannot interleave.
            if file.write(text) != len(text):
                raise OSError("the disk is full")
            os.fsync(file.fileno())
    except (OSError, Unreadable) as error:
        raise HeedfulError(f"cannot write {problem(_path(project), error)}") from error


def read(project: Project, problems: list[str]) -> Journal:
    path, damage, found = _path(project), Damage(), empty()
    objectives = {}
    for number, row in _rows(path, damage, problems, found.verdicts.take):
        if isinstance(version := row.get("version"), int) and version > VERSION:
            damage.add(number, "was written by a newer heedful, so upgrade to read it")
        elif row.get("kind") == "moved" and isinstance(row.get("from"), str):
            found.former.append(row["from"])
        elif row.get("kind") == "undo":
            _take_back(found.marks, row.get("thread"), row.get("time"))
        elif not (entry := _entry(row) if version in (1, VERSION) else None):
            damage.add(number, "is not a journal entry")
        elif isinstance(entry, Verdict):
            found.verdicts.take(_line(project, _fields(entry)))
        elif isinstance(entry, Objective):
            objectives[entry.id] = entry._replace(title=mask(entry.title))
        else:
            found.marks.append(entry)
    if damage.count:
        problems.append(damage.problem(path))
    asks, splits = marked_asks(found.marks), marked_splits(found.marks)
    return found._replace(objectives=list(objectives.values()), asks=asks, splits=splits)


def _take_back(marks: list[Record], thread: object, time: object) -> None:
    """Remove a mark, the copies that were written with it, and what heedful has noted of its thread since."""
    for at in reversed(range(len(marks))):
        if ((mark := marks[at]).thread, mark.time, mark.via) == (thread, time, "") and mark.kind != "keep":
            start = at
            for via in ("left", "") if mark.kind in ("park", "resume") else ():
                if start and (copy := marks[start - 1]).kind == "keep" and (copy.thread, copy.via) == (thread, via):
                    start -= 1
            ids = {mark.thread, *mark.others}
            after = [later for later in marks[at + 1 :] if later.via != "seen" or later.thread not in ids]
            if mark.kind == "split" and all(later.kind == "keep" for later in after if later.thread == thread):
                after = [later for later in after if later.thread != thread]  # A copy would keep it a thread.
            marks[start:] = after
            return


def former_roots(root: str) -> tuple[str, ...]:
    """The roots that the project moved from, as `read` gives them but without parsing the other rows."""
    found = _rows(_path(Project(root, ())), Damage(), [], lambda line: b'"moved"' not in line)
    return tuple(row["from"] for _, row in found if row.get("kind") == "moved" and isinstance(row.get("from"), str))


def roots() -> set[str]:
    """The projects that have a journal."""
    firsts = (
        next(_rows(path, Damage(), [], lambda line: False), (0, {}))[1] for path in home().glob(f"projects/*/{_FILE}")
    )
    return {root for row in firsts if isinstance(root := row.get("project"), str)}


def _path(project: Project) -> Path:
    return home() / "projects" / project.key / _FILE


def _rows(path: Path, damage: Damage, problems: list[str], taken: Callable[[bytes], bool]) -> Iterator[tuple[int, Row]]:
    try:
        with path.open("rb") as file:
            yield from rows(file, damage, taken=taken)
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, Unreadable) as error:
        problems.append(problem(path, error))


def _entry(row: Row) -> Entry | None:
    kind = row.get("kind")
    if kind == "objective" and row.get("status") in _STATUSES and (fields := _typed(row, Objective(""))):
        return Objective(**fields)
    if kind == "verdict" and (fields := _typed(row, Verdict(""))):
        return Verdict(**fields)
    if isinstance(kind, str) and kind in MARKS and (fields := _typed(row, Record("keep"))):
        return Record(**fields)
    return None


def _fields(entry: Entry) -> Row:
    if isinstance(entry, Objective):
        return {"kind": "objective", **entry._replace(title=mask(entry.title))._asdict()}
    return {"kind": "verdict"} | {name: value for name, value in entry._asdict().items() if value}


def _typed(row: Row, blank: Entry) -> Row | None:
    """The row's values for these fields, if each has the right type."""
    fields = {name: row.get(name, default) for name, default in blank._asdict().items()}
    fields |= {name: tuple(map(str, value)) for name, value in fields.items() if isinstance(value, list)}
    if isinstance(time := fields.get("time"), int | float):
        fields["time"] = float(time) if 0 <= time < _LATEST_TIME else None  # Python's JSON takes NaN and Infinity.
    return fields if all(type(fields[name]) is type(value) for name, value in blank._asdict().items()) else None
