"""`heedful objective`: commitments that outlast a thread."""

import argparse
import json

from heedful import transcripts
from heedful.cli import _thread_views as views


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(all=False, json=False)
    verbs = parser.add_subparsers(title="commands", metavar="[COMMAND]", dest="verb")
    add = verbs.add_parser("add", help="commit to something; agents see it when they start")
    add.add_argument("title", nargs="+", metavar="TITLE")
    listing = verbs.add_parser("list", help="list this project's active objectives (the default)")
    listing.add_argument("--all", action="store_true", help="include those that are not active")
    listing.add_argument("--json", action="store_true", help="print JSON")
    done = verbs.add_parser("done", help="mark an objective as met")
    done.add_argument("id", metavar="ID", help="an objective's id, or the start of one")


def run(args: argparse.Namespace) -> None:
    problems: list[str] = []
    if args.verb == "add":
        objectives = [transcripts.add_objective(".", " ".join(args.title))]
    elif args.verb == "done":
        objectives = [transcripts.finish_objective(".", args.id)]
    else:
        objectives = [o for o in transcripts.list_objectives(".", problems) if args.all or o.status == "active"]
    views.warn(problems)
    if args.json:
        print(json.dumps({"objectives": [objective._asdict() for objective in objectives]}))
    else:
        views.write(views.objectives(objectives))
