"""Setting and ending schedules on behalf of the person who asked, and running those that fall due."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from heedful.chat.messages import Message, Reply, clean
from heedful.errors import HeedfulError
from heedful.focus import schedules as rules
from heedful.focus import times
from heedful.focus.chats import Chat
from heedful.focus.conduct import Conduct
from heedful.focus.pages import Entry
from heedful.focus.paging import Lease
from heedful.focus.queue import Rank
from heedful.focus.schedules import TASK, Schedule, Wish
from heedful.inbox import lookup, parking
from heedful.inbox.notes import Speaker, speaker, tidied
from heedful.store import asks, chats, messages, notes, outbox, schedules, senders
from heedful.store.database import Tx


class Scheduled(NamedTuple):
    schedule: Schedule
    replaced: list[Schedule]
    namesakes: list[Schedule]
    """Other schedules with the same name, which were not replaced."""


def add(
    tx: Tx, turn: Lease, said: Sequence[Entry], target: str | None, wish: Wish, conduct: Conduct | None
) -> Scheduled:
    named = lookup.to_answer(tx, turn, target) if target else None
    if named and len({entry.message.chat for entry in said}) > 1:
        said = [entry for entry in said if entry.message.chat == named.id] or said
    who = Speaker(named, "", "", False) if named and not said else speaker(tx, turn.circle, said)
    chat, from_task = named or who.chat, bool(said) and all(entry.message.id.startswith(TASK) for entry in said)
    if conduct:
        rules.check_turn(conduct.scheduled, from_task=from_task)
    noted = times.noted_zone(notes.of(tx, turn.circle), who.sender, chat.id)
    zone = times.zone_named(wish.zone) if wish.zone else noted
    ask = said[0] if len(said) == 1 else None
    new = Schedule(
        chat.id,
        who.chat.id,
        tidied(wish.name),
        clean(wish.text).strip(),
        wish.task,
        rules.first_due(wish, zone, tx.now),
        wish.cron and " ".join(wish.cron.split()),
        zone,
        who.sender,
        who.name,
        who.is_owner,
        ask.seq if ask else None,
    )
    kept = schedules.of(tx, turn.circle)
    old = rules.replaced_by(new, kept, _earlier_versions(tx, ask))
    others = [each for each in kept if each not in old]
    rules.check(new, others, tx.now, from_task=from_task)
    remove(tx, old)
    schedules.add(tx, new)
    return Scheduled(new, old, rules.namesakes(new, others))


def _earlier_versions(tx: Tx, ask: Entry | None) -> list[int]:
    if ask is None or ask.message.edited_at is None:
        return []
    versions = messages.versions(tx, [key := messages.key_of(ask.message)]).get(key, [])
    # A schedule names the last line of a burst, which may not be the one that was edited.
    return messages.shown_with(tx, [entry.seq for entry in versions if entry.seq < ask.seq])


def remove(tx: Tx, gone: Collection[Schedule]) -> None:
    """Remove these schedules, and any of their tasks that fell due and are still pending."""
    schedules.remove(tx, gone)
    for task in (each for each in gone if each.task):
        if chat := chats.get(tx, task.chat):
            messages.withdraw_own(tx, chat, f"{TASK}{task.id}")
            chats.save(tx, chat)


def end(tx: Tx, circle: str, said: Sequence[Entry], visited: Collection[str], name: str) -> None:
    """End the schedule with this name, or else the parked ask with this id."""
    name, kept = tidied(name), schedules.of(tx, circle)
    # An outside agent may call between deliveries, when nobody has asked.
    unowned = [] if said else [each for each in rules.named(kept, name) if not each.sender]
    if len(unowned) == 1:
        remove(tx, unowned)
        return
    who = speaker(tx, circle, said)
    if found := rules.ended_by(name, who.sender, who.is_owner, who.chat.id, kept):
        remove(tx, found)
    elif not any(parking.cancel_named(tx, chat, name) for chat in [who.chat.id, *visited]):
        raise HeedfulError(f"nothing was cancelled: there is no schedule named {name[:64]!r}. {_names(kept, who)}")


def _names(kept: Sequence[Schedule], who: Speaker) -> str:
    here = [each for each in kept if who.chat.id in (each.chat, each.origin) or each.sender == who.sender]
    names = sorted(here, key=lambda each: each.sender != who.sender)[: 2 * rules.MEMBER.most]
    return f"There are: {', '.join(each.name for each in names)}" if names else "This chat has none"


def fall_due(tx: Tx, chat: Chat, number: int) -> None:
    """Run a schedule that is due. This is in the same commit that removes its timer, so it happens only once."""
    if not (schedule := schedules.get(tx, number)):
        return
    words = rules.words_at(schedule, tx.now, tx.up_since)
    if schedule.task:
        _ask(tx, chat, schedule, words)
    else:
        reply = Reply(chat.id, words, _to_quote(tx, chat, schedule))
        if not (schedule.cron and outbox.is_queued(tx, reply)):  # Repeats must not pile up while the platform is down.
            outbox.put(tx, reply, outbox.NO_TURN)
            chat.queue.spoke(tx.now, tx.policy)
    chats.save(tx, chat)
    if due_at := rules.next_due(schedule, tx.now):
        schedules.put_off(tx, schedule, due_at)
    else:
        schedules.remove(tx, [schedule])


def _to_quote(tx: Tx, chat: Chat, schedule: Schedule) -> str | None:
    """The id of the message that a reminder should quote. In a group, quoting is what notifies the person who asked."""
    if schedule.ask is None or schedule.cron or chat.kind == "dm" or schedule.origin != chat.id:
        return None
    return next((asks.reply_id(tx, entry) for entry in messages.by_seq(tx, [schedule.ask])), None)


def _ask(tx: Tx, chat: Chat, schedule: Schedule, words: str) -> None:
    """Queue a task as an ask from whoever set it, so it is charged to them and waits for a mute or the budget."""
    sender = schedule.sender.removeprefix(f"{chat.platform}:")
    message = Message(chat.id, f"{TASK}{schedule.id}", sender, words, schedule.said_by, True, chat.kind, at=tx.now)
    if not messages.is_waiting(tx, message.id):
        held = (chat.parent, sender) in senders.held(tx)
        row = messages.row_of(message, chat.id, Rank.ADDRESSED, "held" if held else "pending", tx.now)
        # A task's key is its bare id. That is not the usual form, so no reply tries to quote it.
        messages.add(tx, [row | {"key": message.id}])
        if not held:
            chat.queue.put(Rank.ADDRESSED, tx.now)
