"""What people declare about a project: one JSON object a line, only ever appended to."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.threads import Objective, Record, mask
from heedful.threads.records import MARKS
from heedful.transcripts.cache import private
from heedful.transcripts.projects import Project
from heedful.transcripts.rows import Damage, Row, Unreadable, refuse_utf_16, rows
from heedful.transcripts.sources import problem

VERSION = 1
_FILE = "journal.jsonl"
_STATUSES = ("active", "done", "abandoned")


def append(project: Project, *entries: Record | Objective) -> None:
    added = [{"version": VERSION, "project": project.root, **_fields(entry)} for entry in entries]
    text = "".join(f"{json.dumps(row)}\n" for row in added)
    try:
        with open(private_folder("projects", project.key) / _FILE, "a+b", buffering=0, opener=private) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(0)
                refuse_utf_16(file.read(2))
                file.seek(-1, os.SEEK_END)
                text = text if file.read(1) == b"\n" else f"\n{text}"  # A crash left half a line.
            # One write, so that two processes cannot interleave.
            if file.write(text.encode()) != len(text):
                raise OSError("the disk is full")
            os.fsync(file.fileno())
    except (OSError, Unreadable) as error:
        raise HeedfulError(f"cannot write {problem(_path(project), error)}") from error


def read(project: Project, problems: list[str]) -> tuple[list[Record], list[Objective]]:
    """The marks in order, and each objective as it now stands."""
    path, damage = _path(project), Damage()
    marks, objectives = [], {}
    for number, row in _rows(path, damage, problems):
        if isinstance(version := row.get("version"), int) and version > VERSION:
            damage.add(number, "was written by a newer heedful, so upgrade to read it")
            continue
        entry = _entry(row) if version == VERSION else None
        if isinstance(entry, Objective):
            objectives[entry.id] = entry
        elif entry:
            marks.append(entry)
        else:
            damage.add(number, "is not a journal entry")
    if damage.count:
        problems.append(damage.problem(path))
    return marks, list(objectives.values())


def roots() -> set[str]:
    """The projects that have a journal."""
    firsts = (next(_rows(path, Damage(), []), (0, {}))[1] for path in home().glob(f"projects/*/{_FILE}"))
    return {root for row in firsts if isinstance(root := row.get("project"), str)}


def _path(project: Project) -> Path:
    return home() / "projects" / project.key / _FILE


def _rows(path: Path, damage: Damage, problems: list[str]) -> Iterator[tuple[int, Row]]:
    try:
        with path.open("rb") as file:
            yield from rows(file, damage)
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, Unreadable) as error:
        problems.append(problem(path, error))


def _entry(row: Row) -> Record | Objective | None:
    kind = row.get("kind")
    if kind == "objective" and row.get("status") in _STATUSES and (fields := _typed(row, Objective(""))):
        return Objective(**fields)
    if isinstance(kind, str) and kind in MARKS and (fields := _typed(row, Record("keep"))):
        return Record(**fields)
    return None


def _fields(entry: Record | Objective) -> Row:
    if isinstance(entry, Objective):
        return {"kind": "objective", **entry._replace(title=mask(entry.title))._asdict()}
    return {name: value for name, value in entry._asdict().items() if value}


def _typed(row: Row, blank: Record | Objective) -> Row | None:
    """The row's values for these fields, if each has the right type."""
    fields = {name: row.get(name, default) for name, default in blank._asdict().items()}
    if isinstance(files := fields.get("files"), list):
        fields["files"] = tuple(map(str, files))
    if isinstance(time := fields.get("time"), int):
        fields["time"] = float(time)
    return fields if all(type(fields[name]) is type(value) for name, value in blank._asdict().items()) else None
