"""`heedful threads`: list what is open, show one thread, or say what became of it."""

import argparse
import gc
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from heedful import transcripts
from heedful.cli import _thread_views as views
from heedful.errors import HeedfulError
from heedful.projects import checkout_of, project_at
from heedful.threads import State, Strand, printable
from heedful.threads.rendering import count
from heedful.transcripts.commands import pick
from heedful.transcripts.window import GC_THRESHOLD

_MARKS = {
    "done": "mark threads as finished",
    "park": "set threads aside; they stay listed, even after their logs are gone",
    "drop": "give up on threads",
    "resume": "reopen threads, and print the command that continues each",
}
_HITS = 20
_CONFIG = "settings whose [model] is to judge, in place of each session's own agent"
_ID = "a thread's id, or the start of one"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="read every session and list every thread")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--line", action="store_true", help="print a count, or nothing, for a prompt or status line")
    parser.add_argument("--judge", action="store_true", help="first have a model judge the turns that are new")
    parser.add_argument("--config", type=Path, metavar="FILE", help=_CONFIG)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--log", type=Path, metavar="FILE", help="read this transcript alone, from any project")
    where.add_argument("--everywhere", action="store_true", help="list every project's threads")
    parser.set_defaults(act=_list)
    verbs = parser.add_subparsers(title="commands", metavar="[COMMAND]", dest="verb")

    def verb(name: str, summary: str, act: Any) -> argparse.ArgumentParser:
        command = verbs.add_parser(name, help=summary, description=summary)
        command.set_defaults(act=act)
        return command

    show = verb("show", "print a thread's whole ask, follow-ups and evidence, and how to resume it", _show)
    show.add_argument("id", metavar="ID", help=_ID)
    show.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    show.add_argument("--log", type=Path, metavar="FILE", default=argparse.SUPPRESS, help="look in this transcript")
    open_ = verb("open", "resume a thread in its own agent, or hand it to another; with no id, pick one", _open)
    open_.add_argument("id", nargs="?", default="", metavar="ID", help=_ID)
    how = open_.add_mutually_exclusive_group()
    how.add_argument("--in", dest="agent", default="", metavar="AGENT", help="start this agent on a hand-off")
    how.add_argument("--print", action="store_true", help="print the hand-off, to paste into any agent")
    open_.add_argument("--force", action="store_true", help="open it even if it is in use in another terminal")
    for flag, text in {"all": "pick among threads of any age", "everywhere": "look in every project"}.items():
        open_.add_argument(f"--{flag}", action="store_true", default=argparse.SUPPRESS, help=text)
    search = verb("search", "find threads of any age by words in their asks, replies and file names", _search)
    search.add_argument("words", nargs="+", metavar="WORD", help="all must occur, in any case")
    for flag, text in {"all": "list every hit", "json": "print JSON", "everywhere": "search every project"}.items():
        search.add_argument(f"--{flag}", action="store_true", default=argparse.SUPPRESS, help=text)
    for name, summary in _MARKS.items():
        verb(name, summary, _mark).add_argument("ids", nargs="+", metavar="ID", help=_ID)
    merge = verb("merge", "make one thread part of another", _merge)
    merge.add_argument("id", metavar="ID", help="the thread that becomes a follow-up")
    merge.add_argument("into", metavar="INTO", help="the thread whose ask remains")
    split = verb("split", "make a follow-up, and those after it, a thread of their own", _split)
    split.add_argument("id", metavar="ID", help="the follow-up's id, which `show` prints")
    rename = verb("rename", "give a thread another title", _rename)
    rename.add_argument("id", metavar="ID", help=_ID)
    rename.add_argument("title", nargs="+", metavar="TITLE")
    undo = verb("undo", "take back your last mark, merge, split or title", _undo)
    undo.add_argument("id", nargs="?", default="", metavar="ID", help="take back the last on this thread")
    verb("promote", "make a thread an objective", _promote).add_argument("id", metavar="ID", help=_ID)
    judge = verb("judge", "have a model judge the turns that are new, and list nothing", _judge)
    judge.add_argument("--all", action="store_true", default=argparse.SUPPRESS, help="judge every session")
    judge.add_argument("--config", type=Path, metavar="FILE", default=argparse.SUPPRESS, help=_CONFIG)


def run(args: argparse.Namespace) -> int | None:
    for option, verbs in {"log": ("show",), "everywhere": ("search", "open")}.items():
        if getattr(args, option) and args.verb not in (None, *verbs):
            raise HeedfulError(f"`threads {args.verb}` works on the project that you are in, without --{option}")
    if args.judge and (args.everywhere or args.verb):
        raise HeedfulError("--judge goes with the list of one project, or with --log")
    if args.config and not (args.judge or args.verb == "judge"):
        raise HeedfulError("--config names the judge's model, so it needs --judge")
    if args.line and any((args.verb, args.all, args.json, args.judge, args.log, args.everywhere)):
        raise HeedfulError("--line goes with no other option or command")
    gc.set_threshold(GC_THRESHOLD)
    status: int | None = (_line if args.line else args.act)(args)
    return status


def _list(args: argparse.Namespace) -> int:
    judge_failed = args.judge and _judge(args)
    problems: list[str] = []
    if args.everywhere:
        states, problems = transcripts.everywhere(everything=args.all)
    elif args.log:
        states = {str(args.log): transcripts.read_log(args.log, everything=args.all, judged=args.judge)}
    else:
        states = {project_at(".").root: transcripts.list_threads(everything=args.all, parallel=True)}
    problems += [problem for state in states.values() for problem in state.problems]
    views.warn(problems)
    if args.json:
        print(json.dumps(_document(states, problems, args.everywhere)))
    elif args.everywhere:
        views.write(views.projects(states, time.time(), everything=args.all, unread=len(problems)))
    else:
        ((place, state),) = states.items()
        views.write(views.listing(state, place, time.time(), everything=args.all))
    # With logs unread and nothing else to show, success would claim that nothing is open.
    return int(bool(judge_failed or (problems and all(state.empty() for state in states.values()))))


def _document(states: dict[str, State], problems: list[str], name_projects: bool) -> dict[str, Any]:
    threads = [
        _fields(thread) | ({"project": root} if name_projects else {})
        for root, state in states.items()
        for thread in state.threads
    ]
    return {
        "threads": sorted(threads, key=lambda thread: -thread["time"]) if name_projects else threads,
        "decisions": [decision for state in states.values() for decision in state.decisions],
        "elided": sum(state.elided for state in states.values()),
        "older": any(state.older for state in states.values()),
        "beyond": sum(state.beyond for state in states.values()),
        "faded": sum(state.faded for state in states.values()),
        "problems": problems,
    }


def _fields(thread: Strand) -> dict[str, Any]:
    names = ("id", "status", "title", "full", "note", "session", "agent", "line", "left", "left_line")
    extras = ("time", "branch", "uncommitted", "running", "doubts", "basis", "reply", "pull_requests")
    return {name: getattr(thread, name) for name in names + extras}


def _line(_: argparse.Namespace) -> None:
    """Print a count, but only in a repository. A shell draws its prompt in every folder, and reading logs is slow."""
    with suppress(FileNotFoundError):  # The shell's folder was deleted.
        if checkout_of(str(Path.cwd())) and (line := count(transcripts.from_log(cap=None))):
            print(line)


def _open(args: argparse.Namespace) -> int | None:
    from heedful.cli._open import run

    return run(args)


def _search(args: argparse.Namespace) -> int:
    from heedful.transcripts import searching

    query, wanted = " ".join(args.words), slice(None if args.all or args.json else _HITS)
    found = searching.find(None if args.everywhere else ".", query, wanted, parallel=True)
    views.warn(found.problems)
    if args.json:
        threads = [
            _fields(hit.thread) | {"project": hit.root, "matches": [match._asdict() for match in hit.matches]}
            for hit in found.hits
        ]
        print(json.dumps({"threads": threads, "problems": found.problems}))
    else:
        views.write(views.hits(found, time.time(), name_projects=args.everywhere))
    return int(bool(found.problems and not found.total))


def _show(args: argparse.Namespace) -> None:
    if not args.log:
        thread = transcripts.get_thread(".", args.id)
    elif found := pick(transcripts.read_log(args.log, everything=True).threads, args.id):
        thread = found
    else:
        raise HeedfulError(printable(f"no thread in {args.log} has the id {args.id!r}"))
    command = transcripts.resume_command(thread)
    if args.json:
        print(json.dumps(thread._asdict() | {"resume": command}))
    else:
        views.write(views.details(thread, command, time.time()))


def _mark(args: argparse.Namespace) -> None:
    for thread in [transcripts.get_thread(".", id_) for id_ in args.ids]:  # One wrong id changes nothing.
        marked = transcripts.mark(".", thread.id, args.verb)
        command = transcripts.resume_command(marked) if args.verb == "resume" else ""
        views.write(views.confirmation(marked, command))


def _merge(args: argparse.Namespace) -> None:
    views.write(views.confirmation(transcripts.mark(".", args.id, "merge", into=args.into)))


def _split(args: argparse.Namespace) -> None:
    for thread in transcripts.split(".", args.id):
        views.write(views.confirmation(thread))


def _rename(args: argparse.Namespace) -> None:
    views.write(views.confirmation(transcripts.rename(".", args.id, " ".join(args.title))))


def _undo(args: argparse.Namespace) -> None:
    kind, thread = transcripts.undo(".", args.id)
    views.write([[(f"Took back `{kind}`.", "")], *(views.confirmation(thread) if thread else ())])


def _promote(args: argparse.Namespace) -> None:
    views.write(views.objectives([transcripts.promote(".", args.id)]))


def _judge(args: argparse.Namespace) -> int:
    from heedful.cli.judge import run

    return run(args)
