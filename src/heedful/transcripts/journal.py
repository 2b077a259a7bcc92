"""What people declare about a project: one JSON object a line, only ever appended to."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heedful.errors import HeedfulError
from heedful.home import home, private_folder
from heedful.threads import Objective, Record, mask
from heedful.threads.records import MARKS
from heedful.transcripts.cache import private
from heedful.transcripts.projects import Project

VERSION = 1
_FILE = "journal.jsonl"


def append(project: Project, *entries: Record | Objective) -> None:
    rows = [{"version": VERSION, "project": project.root, **_fields(entry)} for entry in entries]
    text = "".join(f"{json.dumps(row)}\n" for row in rows)
    try:
        with open(private_folder("projects", project.key) / _FILE, "a+b", buffering=0, opener=private) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                text = text if file.read(1) == b"\n" else f"\n{text}"  # A crash left half a line.
            # One write, so that two processes cannot interleave.
            if file.write(text.encode()) != len(text):
                raise HeedfulError(f"cannot write the journal in {home()}: the disk is full")
            os.fsync(file.fileno())
    except OSError as error:
        raise HeedfulError(f"cannot write the journal in {home()}: {error.strerror}") from error


def read(project: Project, problems: list[str]) -> tuple[list[Record], list[Objective]]:
    """The marks in order, and each objective as it now stands."""
    path = home() / "projects" / project.key / _FILE
    marks, objectives = [], {}
    for number, row in _rows(path, problems):
        if row.get("version") != VERSION:
            problems.append(f"{path}:{number}: written by a newer heedful; upgrade to read it")
        elif row.get("kind") == "objective" and (fields := _typed(row, Objective(""))):
            objectives[row.get("id")] = Objective(**fields)
        elif isinstance(row.get("kind"), str) and row["kind"] in MARKS and (fields := _typed(row, Record("keep"))):
            marks.append(Record(**fields))
        else:
            problems.append(f"{path}:{number}: not a journal entry")
    return marks, list(objectives.values())


def roots() -> set[str]:
    """The projects that have a journal."""
    firsts = (next(_rows(path, []), (0, {}))[1] for path in home().glob(f"projects/*/{_FILE}"))
    return {root for row in firsts if isinstance(root := row.get("project"), str)}


def _rows(path: Path, problems: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        lines = path.read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problems.append(f"{path}: {error.strerror}")
        return
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
        except ValueError:
            continue  # Half a line was never acknowledged.
        if isinstance(row, dict):
            yield number, row


def _fields(entry: Record | Objective) -> dict[str, Any]:
    if isinstance(entry, Objective):
        return {"kind": "objective", **entry._replace(title=mask(entry.title))._asdict()}
    return {name: value for name, value in entry._asdict().items() if value}


def _typed(row: dict[str, Any], blank: Record | Objective) -> dict[str, Any] | None:
    """The row's values for these fields, if each has the right type."""
    fields = {name: row.get(name, default) for name, default in blank._asdict().items()}
    if isinstance(files := fields.get("files"), list):
        fields["files"] = tuple(map(str, files))
    if isinstance(time := fields.get("time"), int):
        fields["time"] = float(time)
    return fields if all(type(fields[name]) is type(value) for name, value in blank._asdict().items()) else None
