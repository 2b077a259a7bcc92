"""Following a project whose folder was renamed.

Claude Code files its logs by folder, so people rename that along with the project. The rows inside still name the old
place, and that is the evidence. The move then goes in the journal, which outlives those logs.
"""

# ruff: noqa: PTH110, PTH117, PTH118, PTH208
import os
from contextlib import suppress
from operator import attrgetter

from heedful.errors import HeedfulError
from heedful.threads import Record
from heedful.threads.thread import Thread
from heedful.transcripts import journal
from heedful.transcripts.projects import Project, inside, is_a_minds
from heedful.transcripts.sources import Source, claude_home, claude_name, peek, read_errors


def followed(place: Project, sources: list[Source], problems: list[str]) -> tuple[Project, journal.Journal]:
    """The project with the places that it moved from, and its journal with theirs in it."""
    found = _former_roots(place, sources)
    read = journal.read(place, unread := list[str]())
    if new := [root for root in found if root not in read.former]:
        with suppress(HeedfulError):
            for root in new:
                journal.take_over(place, Project(_last_stop(root), ()), root)
        read = journal.read(place, unread := [])
    problems += unread
    former = tuple(root for root in dict.fromkeys([*read.former, *found]) if not os.path.exists(root))
    return place._replace(former=former), read


def _last_stop(root: str) -> str:
    """Logs name only where they were written. The journal may have been through other places since."""
    gone = (Project(other, ()) for other in journal.roots() if not os.path.exists(other))
    stops = [(len(former), stop.root) for stop in gone if root in (former := journal.read(stop, []).former)]
    return max(stops, default=(0, root))[1]


def _former_roots(place: Project, sources: list[Source]) -> list[str]:
    filed_here = [source for source in sources if source.agent == "claude-code" and source.cwd == place.root]
    roots = []
    for source in dict.fromkeys(pick(filed_here, key=attrgetter("modified")) for pick in (min, max) if filed_here):
        with suppress(*read_errors(source.path)):
            cwd = peek(source)[0]
            gone = os.path.isabs(cwd) and not os.path.exists(cwd) and not inside(cwd, place.root)
            # If the old place still has a folder of logs, this one is a stray copy, or a neighbour's of a like name.
            if gone and not is_a_minds(cwd) and not _has_logs(cwd):
                roots.append(cwd)
    return list(dict.fromkeys(roots))


def _has_logs(root: str) -> bool:
    return claude_name(root) in map(str.lower, os.listdir(os.path.join(claude_home(), "projects")))


def thread_here(thread: Thread, place: Project) -> Thread:
    files, unsaved = (tuple(map(place.here, paths)) for paths in (thread.files, thread.unsaved))
    return thread._replace(cwd=place.here(thread.cwd), files=files, unsaved=unsaved)


def record_here(record: Record, place: Project) -> Record:
    return record._replace(cwd=place.here(record.cwd), files=tuple(map(place.here, record.files)))
