"""Leaving a slow call to run, and telling its chat how it ended.

A call does not say whose ask it is for. If several people had asked, only the mind can tell, so the job belongs to all
of their asks, and the mind gets them all again with its result.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from heedful.chat.messages import File
from heedful.focus import jobs as rules
from heedful.focus.chats import Chat
from heedful.focus.jobs import Job
from heedful.focus.pages import Entry, Ran
from heedful.focus.queue import Rank
from heedful.store import asks, chats, jobs, messages, outbox, tool_runs
from heedful.store.database import Tx


def prepare(tx: Tx, circle: str, turn: int, chat: str, heard: Sequence[Entry], call: Ran) -> Job:
    shown = {entry.message.chat for entry in heard} | {chat}
    among = rules.candidates([entry for each in shown for entry in asks.latest(tx, each)], heard)
    ask, seqs = among[-1] if among else None, [entry.seq for entry in among]
    chat, sender = (ask.message.chat, ask.message.sender) if ask else (chat, "")
    run = tool_runs.add(tx, circle, turn, chat, call)
    candidates = " ".join(map(str, seqs)) if len(seqs) > 1 else ""
    job = Job(run, circle, chat, call.name, call.arguments, sender, ask.seq if ask else None, tx.now, candidates)
    rules.check_room(job, jobs.of(tx, circle), asks.times_put_off(tx, seqs), for_owner=bool(ask and ask.is_owners))
    return job


def begin(tx: Tx, job: Job) -> None:
    jobs.add(tx, job)
    tool_runs.finish(tx, job.run, rules.RUNNING, False)


def stand_for_answers(tx: Tx, chat: Chat) -> None:
    """Count each ask whose job is running as answered for now. It is reopened when the job ends."""
    for job in jobs.of(tx, chat.circle):
        for entry in jobs.asked(tx, job).get(chat.id, []):
            asks.close(tx, chat.id, "answered", entry)


def finish(tx: Tx, run: int, result: str, failed: bool, files: Sequence[File]) -> None:
    """Record a job's result and reopen its asks, so that the asker gets the result or is told of a failure."""
    for job in jobs.take(tx, run):
        locked = chats.lock(tx, jobs.asked(tx, job))
        if any(chat.circle != job.circle for chat in locked.values()):
            return  # The result must not cross to another circle.
        tool_runs.finish(tx, run, result, failed, files)
        asked = jobs.asked(tx, job)
        for chat in locked.values():
            owed = [e for e in asked[chat.id] if e.state in ("shown", "settled") and e.outcome != "deleted"]
            if seqs := [entry.seq for entry in owed]:
                asks.park(tx, seqs)  # Parking adds one to the ask's count of jobs, which is limited.
                asks.reopen(tx, seqs)
            rank = min([Rank.ADDRESSED, *(entry.rank for entry in owed)])
            messages.add_notice(tx, chat, rules.ending(job, result, asked, failed=failed), rank)
            chats.save(tx, chat)


def report_cut(tx: Tx, hosts: Sequence[int] | None) -> None:
    for job in jobs.take_on(tx, hosts):
        tool_runs.finish(tx, job.run, rules.CUT_SHORT, True)
        for chat_id, asked in jobs.asked(tx, job).items():
            if (chat := chats.get(tx, chat_id, lock=False)) and chat.circle == job.circle:
                outbox.say(tx, chat.id, rules.apology(job), asks.reply_id(tx, asked[0]) if len(asked) == 1 else None)


def stop(tx: Tx, chat_ids: Collection[str]) -> int:
    stopped = jobs.take_in(tx, chat_ids)
    for job in stopped:
        tool_runs.finish(tx, job.run, rules.STOPPED, True)
    return len(stopped)


def drop(tx: Tx, moved: str) -> None:
    """Stop the jobs of a chat that has left its circle, since their results must not cross to another circle."""
    dropped = defaultdict(list)
    for job in jobs.take_in(tx, [moved]):
        for chat in jobs.asked(tx, job):
            dropped[chat].append(job.name)
    for chat, names in dropped.items():
        which = "This chat" if chat == moved else "Another chat"
        outbox.say(tx, chat, f"{which} was moved, so I stopped the work that I had begun here ({', '.join(names)}).")
