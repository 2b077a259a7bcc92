"""What time alone changes: timers that come due, and a clock that goes back."""

from itertools import groupby

from heedful.inbox import failures, mutes, schedules, senders
from heedful.store import asks, chats, circles, messages, timers, tool_files
from heedful.store.database import Tx
from heedful.store.timers import Timer

REPLAN_BATCH = 1_000


def end_due(tx: Tx) -> None:
    if not (due := timers.take_due(tx)):
        return
    locked = chats.lock(tx, {timer.chat for timer in due})
    for (chat_id, kind), together in groupby(due, lambda timer: (timer.chat, timer.kind)):
        chat = locked[chat_id]
        if kind == "follow_up":
            failures.come_back(tx, chat)
        elif kind == "unpark":
            back = ", ".join(asks.reopen(tx, [int(timer.name) for timer in together]))
            messages.add_notice(tx, chat, f"The time has come for what you parked: message {back}.")
            chats.save(tx, chat)
        elif kind == "expire_files":
            tool_files.expire(tx, chat_id)
        elif kind == "schedule":
            for number in sorted(int(timer.name) for timer in together):
                schedules.fall_due(tx, chat, number)
        elif kind == "unmute" and (chat.queue.muted_until or 0) <= tx.now:  # Another host may have made it longer.
            mutes.unmute(tx, [chat])
    if any(timer.kind == "release" for timer in due):
        senders.release_those_within(tx)


def replan(tx: Tx) -> None:
    """Work every slot out again, for a policy that may have changed or a clock that went back."""
    tx.alone()
    chats.copy_spending_to_topics(tx)  # Under a new budget, a share may be spent though no turn crossed it.
    slots = chats.stored_slots(tx)
    ids = list(slots)
    # Other hosts wait meanwhile, and would take a long silence for a freeze. So save only what changes, in batches.
    for at in range(0, len(ids), REPLAN_BATCH):
        found = chats.lock(tx, ids[at : at + REPLAN_BATCH]).values()
        changed = [chat for chat in found if chat.rewind(tx.now) or chats.planned(tx, chat) != slots[chat.id]]
        chats.save(tx, *changed)
        for chat in changed:
            if chat.queue.muted_until is not None:
                timers.put(tx, Timer(chat.id, "unmute"), chat.queue.muted_until)
    circles.rewind(tx)
    senders.release_those_within(tx)
