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
from heedful.focus.conduct import Conduct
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
    running = jobs.of(tx, circle)
    same = (each for each in running if (each.name, each.arguments) == (job.name, job.arguments))
    if any(jobs.asked(tx, each).keys() & jobs.asked(tx, job) for each in same):
        raise HeedfulError(rules.STILL_RUNNING)
    rules.check_room(job, running, asks.times_put_off(tx, seqs), for_owner=bool(ask and ask.is_owners))
    return job


def begin(tx: Tx, job: Job) -> None:
    jobs.add(tx, job)
    tool_runs.finish(tx, job.run, rules.RUNNING, False)


def stand_for_answers(tx: Tx, chat: Chat, conduct: Conduct) -> None:
    """After a turn, close the asks that are open only because of a job."""
    for job in jobs.of(tx, chat.circle):
        for entry in jobs.asked(tx, job).get(chat.id, []):
            # Its result will open it again. Someone who may have asked for something else is owed a reply now.
            if not job.candidates or rules.replies_to([entry], conduct.said):
                asks.close(tx, chat.id, "answered", entry)
    for seqs, results in conduct.results[chat.id].items():
        if len(seqs) > 1 and rules.replies_to(messages.by_seq(tx, seqs), conduct.said) >= results:
            asks.pass_over_reopened(tx, chat.id, seqs)  # Each result was given to someone, so none was for these.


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
    for seqs in set(map(rules.asks_of, messages.notices(tx, chat_ids))):
        if len(seqs) > 1 and len(sharing := {entry.message.chat for entry in messages.by_seq(tx, seqs)}) > 1:
            copies = [entry.seq for entry in messages.notices(tx, sharing) if rules.asks_of(entry) == seqs]
            messages.update(tx, copies, text=rules.WITHDRAWN)


def _tell_stopped(tx: Tx, stopped: Sequence[Job], but: Collection[str] = ()) -> None:
    names = defaultdict(list)
    for job in stopped:
        for chat in jobs.asked(tx, job).keys() - set(but):
            names[chat].append(job.name)
    for chat, theirs in names.items():
        outbox.say(
            tx, chat, f"I stopped the work that I had begun here ({', '.join(theirs)}). Ask again if you need it."
        )
