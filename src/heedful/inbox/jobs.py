"""Leaving a slow call to run, and telling its chat how it ended.

A call does not say whose ask it is for. If several people had asked, only the mind can tell, so the job belongs to all
of their asks, and the mind gets them all again with its result.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from heedful.chat.messages import File
from heedful.errors import HeedfulError
from heedful.focus import jobs as rules
from heedful.focus.chats import Chat
from heedful.focus.jobs import Job
from heedful.focus.pages import Entry, Ran
from heedful.focus.queue import Rank
from heedful.store import asks, chats, jobs, messages, outbox, tool_runs
from heedful.store.database import Tx

LOOK_BACK = 200
"""How many of a chat's latest messages are read to count its jobs that had no ask."""


def prepare(tx: Tx, circle: str, turn: int, chat: str, heard: Sequence[Entry], call: Ran) -> Job:
    shown = {entry.message.chat for entry in heard} | {chat}
    among = rules.candidates([entry for each in shown for entry in asks.latest(tx, each)], heard)
    ask, seqs = among[-1] if among else None, [entry.seq for entry in among]
    chat, sender = (ask.message.chat, ask.message.sender) if ask else (chat, "")
    run = tool_runs.add(tx, circle, turn, chat, call)
    candidates = " ".join(map(str, seqs)) if len(seqs) > 1 else ""
    job = Job(run, circle, chat, call.name, call.arguments, sender, ask.seq if ask else None, tx.now, candidates)
    running = jobs.of(tx, circle)
    same = (each for each in running if (each.name, each.arguments) == (job.name, job.arguments))
    if any(jobs.asked(tx, each).keys() & jobs.asked(tx, job) for each in same):
        raise HeedfulError(rules.STILL_RUNNING)
    put_off = asks.times_put_off(tx, seqs) if seqs else rules.unasked(messages.latest(tx, chat, LOOK_BACK), tx.now)
    rules.check_room(job, running, put_off, for_owner=bool(ask and ask.is_owners))
    return job


def begin(tx: Tx, job: Job) -> None:
    jobs.add(tx, job)
    tool_runs.finish(tx, job.run, rules.RUNNING, False)


def stand_for_answers(tx: Tx, chat: Chat, failing: Collection[int]) -> None:
    """Count each ask whose job is running as answered for now. The result opens it again.

    If the job may be someone else's, the ask is followed up as usual, until it is among those that are `failing`.
    """
    for job in jobs.of(tx, chat.circle):
        for entry in jobs.asked(tx, job).get(chat.id, []):
            if not job.candidates or entry.seq in failing:
                asks.close(tx, chat.id, "answered", entry)


def finish(tx: Tx, run: int, result: str, failed: bool, files: Sequence[File]) -> None:
    """Record a job's result, and queue it in each chat that it may be for."""
    for job in jobs.take(tx, run):
        asked = jobs.asked(tx, job)
        locked = chats.lock(tx, asked)
        if any(chat.circle != job.circle for chat in locked.values()):
            return  # The result must not cross to another circle.
        tool_runs.finish(tx, run, result, failed, files)
        for chat in locked.values():
            rank = min([Rank.ADDRESSED, *(entry.rank for entry in asked[chat.id])])
            messages.add_notice(tx, chat, rules.ending(job, result, failed=failed), rank, rules.album_of(job))
            chats.save(tx, chat)


def reopen(tx: Tx, chat: str, showing: Sequence[Entry]) -> bool:
    """Open the asks of the results that are about to be shown, so that each asker gets one or is told of a failure.

    If they opened when the job ended, a turn that was running then could close them without having seen the result.
    """
    found = False
    for seqs in (seqs for entry in showing if entry.first_turn is None and (seqs := rules.asks_of(entry))):
        here = (entry for entry in messages.by_seq(tx, seqs) if entry.message.chat == chat)
        if owed := [entry.seq for entry in here if rules.is_owed(entry, shared=len(seqs) > 1)]:
            asks.park(tx, owed)  # Parking adds one to the ask's count of jobs, which is limited.
            asks.reopen(tx, owed)
            found = True
    return found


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
    _tell_stopped(tx, stopped, but=chat_ids)
    return len(stopped)


def drop(tx: Tx, chat_ids: Collection[str]) -> None:
    """These chats are leaving their circle, or being forgotten.

    Their jobs stop, and any result that they share with another chat is erased in both, since it may be either's.
    """
    _tell_stopped(tx, jobs.take_in(tx, chat_ids))
    results = {
        rules.asks_of(entry) for entry in messages.notices(tx, chat_ids) if entry.message.text != rules.WITHDRAWN
    }
    chats_of = {seqs: {entry.message.chat for entry in messages.by_seq(tx, seqs)} for seqs in results if seqs[1:]}
    if shared := {seqs: found for seqs, found in chats_of.items() if len(found) > 1}:
        copies = messages.notices(tx, set().union(*shared.values()))
        messages.update(tx, [entry.seq for entry in copies if rules.asks_of(entry) in shared], text=rules.WITHDRAWN)


def _tell_stopped(tx: Tx, stopped: Sequence[Job], but: Collection[str] = ()) -> None:
    names = defaultdict(list)
    for job in stopped:
        for chat in jobs.asked(tx, job).keys() - set(but):
            names[chat].append(job.name)
    for chat, theirs in names.items():
        outbox.say(
            tx, chat, f"I stopped the work that I had begun here ({', '.join(theirs)}). Ask again if you need it."
        )
