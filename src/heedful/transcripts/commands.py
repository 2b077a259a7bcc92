"""The commands that find one thread and mark or change it, and those for objectives."""

import os
import time
from itertools import takewhile
from typing import Literal, get_args

from heedful.agents import AGENTS
from heedful.errors import HeedfulError
from heedful.projects import Folder, project_at
from heedful.threads import Objective, Record, Status, Strand, mask
from heedful.threads.text import TITLE_CHARS, one_line, printable
from heedful.threads.thread import note_of, short_id
from heedful.transcripts import journal, keeping, moves, views
from heedful.transcripts.window import EVERYTHING, STRETCH

Action = Literal["done", "park", "drop", "resume", "merge"]

MAX_TITLE_CHARS = 2_000
_SHORTEST_ID = 3
_MOST_CHOICES = 40


def get_thread(root: Folder, thread_id: str) -> Strand:
    """The thread with this id, or with the only id that starts so, however old it is."""
    if thread := _found(root, thread_id):
        return thread
    raise HeedfulError(f"no thread here has the id {_quoted(thread_id)}; `heedful threads --all` lists them")


def _found(root: Folder, thread_id: str) -> Strand | None:
    thread = pick(views.uncapped(root, STRETCH).threads, thread_id)
    # If only the journal's copy was found, an older log may hold the whole thread.
    if thread and thread.evidence[:1] != (note_of("kept", ""),):
        return thread
    return pick(views.uncapped(root, EVERYTHING).threads, thread_id) or thread


def pick(threads: tuple[Strand, ...], thread_id: str) -> Strand | None:
    start = thread_id.strip(" []").lower()
    if len(start) < _SHORTEST_ID:
        raise HeedfulError(f"{_quoted(thread_id)} is too short for an id; give at least {_SHORTEST_ID} characters")
    found = [thread for thread in threads if thread.id.startswith(start)]
    found = found or [thread for thread in threads if any(alias.startswith(start) for alias in thread.aliases)]
    if len(found) > 1:
        raise HeedfulError(f"{_quoted(start)} could be {' or '.join(thread.id for thread in found[:5])}")
    return found[0] if found else None


def search(root: Folder, query: str) -> list[Strand]:
    """Every thread that holds all the words, the best first. `searching.find` also says why."""
    from heedful.transcripts.searching import find

    return [hit.thread for hit in find(root, query).hits]


def mark(root: Folder, thread_id: str, action: Action, *, into: str = "", session: str = "") -> Strand:
    """Record the person's word on a thread, and return it as it then stands.

    A merge makes the thread part of `into`. If a `session` resumes it, that session's next commit finishes it.
    """
    if action not in get_args(Action):
        raise HeedfulError(f"a thread can be marked done, park, drop, resume or merge, not {_quoted(action)}")
    if (action == "merge") != bool(into):
        raise HeedfulError("a merge, and only a merge, needs the thread to merge into")
    thread = get_thread(root, thread_id)
    target = get_thread(root, into) if into else thread
    if into and target.id == thread.id:
        raise HeedfulError(f"those are already one thread, {thread.id}")
    copies = keeping.copies(thread) if action in ("park", "resume") else []
    if into and Status.PARKED in (thread.status, target.status):
        copies = keeping.copies(target)
    entry = Record(action, time=_now(thread), session=session, thread=thread.id, into=target.id if into else "")
    journal.append(project_at(root), *copies, entry._replace(others=thread.ids))
    if action in ("done", "drop"):
        for objective in list_objectives(root):
            if objective.thread in thread.ids and objective.status == "active":
                journal.append(project_at(root), objective._replace(status="done" if action == "done" else "abandoned"))
    return get_thread(root, target.id)


def rename(root: Folder, thread_id: str, title: str) -> Strand:
    """Give a thread the title that lists show. Its ask stays as it is."""
    title = printable(mask(" ".join(title.split())))
    if not 0 < len(title) <= TITLE_CHARS:
        raise HeedfulError(f"a thread's title has 1 to {TITLE_CHARS} characters")
    thread = get_thread(root, thread_id)
    journal.append(project_at(root), Record("rename", title, _now(thread), thread=thread.id))
    return get_thread(root, thread.id)


def split(root: Folder, followup_id: str) -> tuple[Strand, Strand]:
    """Make a follow-up the ask of a new thread, which takes the later ones along. Returns the old and the new.

    A thread's own id will do if it has just one follow-up.
    """
    place, thread = project_at(root), get_thread(root, followup_id)
    at = _followup_named(thread, followup_id.strip(" []").lower())
    merged = journal.read(place, []).asks  # What the person merged in stays where they put it.
    moved = (thread.aliases[at], *takewhile(lambda id_: id_ not in merged, thread.aliases[at + 1 :]))
    journal.append(place, entry := Record("split", time=_now(thread), thread=moved[0], into=thread.id, others=moved))
    old, new = get_thread(root, thread.id), get_thread(root, moved[0])
    if old.id == new.id:
        journal.undo(place, entry)
        raise HeedfulError(f"{thread.id} cannot be split, since its log is gone")
    if new.status is Status.PARKED:  # Each part must now outlive the log.
        journal.append(place, *keeping.copies(new))
    return old, new


def _followup_named(thread: Strand, start: str) -> int:
    if not thread.aliases:
        raise HeedfulError(f"{thread.id} has no follow-up, so there is nothing to split off")
    named = [at for at, id_ in enumerate(thread.aliases) if id_.startswith(start) or len(thread.aliases) == 1]
    if len(named) != 1:
        followups = zip(thread.aliases, thread.followups, strict=True)
        choices = "".join(f"\n  {id_}  {one_line(text, 80)}" for id_, text in list(followups)[-_MOST_CHOICES:])
        raise HeedfulError(printable(f"give the id of the follow-up that begins the new thread:{choices}"))
    return named[0]


def undo(root: Folder, thread_id: str = "") -> tuple[str, Strand | None]:
    """Take back the person's last mark, or their last on one thread. Returns its kind, and the thread if it is left."""
    place = project_at(root)
    marks = [mark for mark in journal.read(place, []).marks if not mark.via and mark.kind != "keep"]
    if thread_id:
        named = get_thread(root, thread_id)
        marks = [mark for mark in marks if not {mark.thread, mark.into}.isdisjoint(named.ids)]
    if not marks:
        raise HeedfulError("there is no mark to undo")
    journal.undo(place, last := marks[-1])
    thread = _found(root, last.thread)
    if last.kind in ("done", "drop") and thread and thread.status.unfinished:
        closed = (o for o in list_objectives(root) if o.thread in thread.ids and o.status != "active")
        for objective in closed:
            journal.append(place, objective._replace(status="active"))
    return last.kind, thread


def resume_command(thread: Strand, root: Folder = ".") -> str:
    """The shell command that reopens the session where the thread last moved, or nothing."""
    import shlex

    from heedful.transcripts.opening import session_folder

    if thread.running or thread.last_agent not in AGENTS or not thread.last_session[:1].isalnum():
        return ""
    command = shlex.join(AGENTS[thread.last_agent].resume(thread.last_session))
    folder = session_folder(root, thread) or thread.cwd
    return f"cd {shlex.quote(folder)} && {command}" if os.path.isabs(folder) else command  # noqa: PTH117


def list_objectives(root: Folder, problems: list[str] | None = None) -> list[Objective]:
    """All of the project's objectives, whatever their status. What could not be read is added to `problems`."""
    place, problems = project_at(root), [] if problems is None else problems
    place, said = moves.followed(place, None, problems)
    return views.objectives_of(place, problems, said.objectives)


def add_objective(root: Folder, title: str) -> Objective:
    title = mask(" ".join(title.split()))
    if not 0 < len(title) <= MAX_TITLE_CHARS:
        raise HeedfulError(f"an objective needs a title of 1 to {MAX_TITLE_CHARS} characters")
    objective = Objective(title, id=short_id(f"objective:{title}"))
    journal.append(project_at(root), objective)
    return objective


def promote(root: Folder, thread_id: str) -> Objective:
    """Make a thread an objective. Its ask is copied to the journal, so it outlives its log."""
    thread = get_thread(root, thread_id)
    objective = Objective(thread.title, id=thread.id, thread=thread.id)
    journal.append(project_at(root), *keeping.copies(thread), objective)
    return objective


def finish_objective(root: Folder, objective_id: str) -> Objective:
    """Mark an objective done, and with it the thread that it came from."""
    start = objective_id.strip().lower()
    found = [o for o in list_objectives(root) if start and o.id.lower().startswith(start)]
    found = [o for o in found if o.id.lower() == start] or found
    if len(found) != 1:
        raise HeedfulError(f"{_quoted(start)} names no single objective here; `heedful objective list` has the ids")
    done = found[0]._replace(status="done")
    marks = [Record("done", time=time.time(), thread=done.thread)] if done.thread else []
    journal.append(project_at(root), done, *marks)
    return done


def _now(thread: Strand) -> float:
    """The time for a new mark. It is later than the thread's own, even if that log's clock ran ahead."""
    now = time.time()
    return now if now >= thread.time else thread.time + 1.0


def _quoted(text: str) -> str:
    return repr(printable(one_line(mask(text), 40)))
