"""Admitting and denying. Every change of a chat's circle passes through `place`."""

from dataclasses import replace

from heedful.chat import ids
from heedful.chat.messages import ChatKind
from heedful.focus import admission as rules
from heedful.focus.admission import PRIVATE
from heedful.focus.chats import AdmittedBy, Chat, Standing
from heedful.inbox import endings, jams, jobs, mutes, suspending
from heedful.store import aliases, chats, circles, messages, outbox, people, schedules, tool_runs
from heedful.store.database import Tx
from heedful.store.given import erase_with_overseers

FULL = (
    "That is all I can hold from this chat for now, and I have not kept anything that came after it. "
    "Please wait for my answer, and then send the rest again."
)


def whole(tx: Tx, chat_id: str) -> Chat:
    """The chat that admitting or denying this id applies to: its group, if it is a topic. It may not be stored yet.

    A thread's id does not include its channel's, so naming a thread means that thread alone.
    """
    chat = chats.get(tx, chat_id) or Chat.new(chat_id, "group")
    if chat.parent == chat.id:
        return chat
    group = chats.get(tx, chat.parent)
    if rules.stands_alone(chat, group) or rules.is_thread(chat):
        chat.stand_apart()
        return chat
    return group or Chat.new(chat.parent, "group", chat.parent)


def _stored(tx: Tx, chat: Chat, kind: ChatKind) -> Chat:
    if not chats.get(tx, chat.id):
        chat = replace(chats.create(tx, chat.id, kind, chat.id), apart_from=chat.apart_from)
    chats.save_identity(tx, chat)
    return chat


def names_person(tx: Tx, given: str, kind: ChatKind) -> bool:
    if not ids.is_prefixed(given):
        return False
    stored = chats.get(tx, given)
    heard = bool(stored and (stored.title or messages.last_seq(tx, stored.id)))
    return rules.names_person(given, kind, stored if heard else None, has_dms=bool(chats.dms_of(tx, given)))


def admit(tx: Tx, chat_id: str, circle: str | None, kind: ChatKind = "group", by: AdmittedBy = "owner") -> str | None:
    """Put a chat and its topics, or a person's DMs, in the named circle or in their own. Returns that circle."""
    if circle is not None:
        rules.check_name(circle)
        # The settings may name two circles that differ only in case.
        circle = circle if by == "settings" else circles.spelling(tx, circle)
    if by != "open" and names_person(tx, chat_id, kind):
        admit_person(tx, chat_id, circle, by)
        placed = [admit_chat(tx, dm, circle, kind, by) for dm in chats.dms_of(tx, chat_id)]
        return placed[0] if placed else circle or PRIVATE + chat_id
    chat = whole(tx, chat_id)
    if chat.denied and by == "owner" and (person := people.get(tx, chat.id)) and person.denied:
        # `deny` could not tell whether the id was a chat's or a person's, and shut out both.
        admit_person(tx, chat.id, circle, by)
    return admit_chat(tx, chat, circle, kind, by)


def admit_chat(
    tx: Tx, chat: Chat, circle: str | None, kind: ChatKind, by: AdmittedBy, *, resume: bool = True
) -> str | None:
    neighbours = chats.first_two(tx, chat.circle, topics=False) if chat.circle and not circle else []
    circle = rules.circle_for(chat, circle, by, tx.owners, neighbours)
    if circle and not rules.is_placed(chat, circle, by, tx.owners):
        tx.alone()
        place(tx, _stored(tx, chat, kind), circle, by, suspend=by == "settings")
        if resume:
            suspending.resume(tx, chat.id)
    return circle or chat.circle


def admit_person(tx: Tx, person: str, circle: str | None, by: AdmittedBy) -> None:
    tx.alone()
    if by == "owner" or person in tx.owners or not ((was := people.get(tx, person)) and was.denied):
        people.put(tx, person, Standing(by, circle))
        if circle:
            circles.ensure(tx, circle)


def deny(tx: Tx, chat_id: str) -> None:
    """Shut a chat or a person out, whatever the settings say, and keep nothing more from them.

    If the id is not known to be a chat's or a person's, it is denied as both.
    """
    tx.alone()
    chat, dms = chats.get(tx, chat_id), chats.dms_of(tx, chat_id)
    if ids.is_prefixed(chat_id) and (not chat or dms or people.get(tx, chat_id)):
        people.put(tx, chat_id, Standing(None, denied=True))
        for dm in dms:
            place(tx, dm, None, dm.admitted_by, denied=True)
    chat = _stored(tx, whole(tx, chat_id), "group")
    place(tx, chat, None, chat.admitted_by, denied=True)


def place(
    tx: Tx, group: Chat, circle: str | None, by: AdmittedBy | None, *, denied: bool = False, suspend: bool = False
) -> None:
    """Move a group and its topics to a circle, or to none.

    With `suspend`, the history and aliases that it leaves behind are kept, in case it comes back.
    """
    tx.alone()
    owner_dm = group.dm_with in tx.owners
    joins_overseer = bool(circle and group.circle != circle and circles.oversees(tx, circle))
    stale = rules.minds_to_reset(group, circle, owner_dm=owner_dm, joins_overseer=joins_overseer)
    joining = [topic for topic in chats.apart_from(tx, group.id) if rules.rejoins(topic, circle, denied=denied)]
    for topic in joining:
        stale += rules.minds_to_reset(topic, circle, owner_dm=owner_dm, joins_overseer=False)
    overseers = [name for name in stale if not suspend and circles.oversees(tx, name)]
    for name in stale:
        (suspending.suspend if suspend else endings.start_afresh)(tx, name)
        tool_runs.erase(tx, name)
    erase_with_overseers(tx, stale)
    if circle:
        circles.ensure(tx, circle)

    for chat in [*chats.family(tx, group.id), *chats.lock(tx, [topic.id for topic in joining]).values()]:
        was = chat.circle
        if chat.parent != group.id:
            chats.adopt(tx, chat, group.id)
        rules.place(chat, circle, by, denied=denied, owner_dm=owner_dm)
        if circle and circle != was:
            mutes.inherit(tx, chat, circle)
            schedules.wake(tx, chat.id)
        chats.save(tx, chat)
        if was and was != circle:
            circles.refocus(tx, was, chat.id, None)
            jobs.drop(tx, [chat.id])
            if not suspend:
                aliases.remove_for(tx, was, chat.id)
        _place_replies(tx, chat, was)
    chats.set_told(tx, group.id, False)
    for name in overseers:
        aliases.remove_outside(tx, name)


def _place_replies(tx: Tx, chat: Chat, was_in: str | None) -> None:
    if chat.denied:
        outbox.withdraw(tx, chat.id, "the chat is no longer admitted", own_too=bool(was_in))
    elif was_in and not chat.circle:
        outbox.shift(tx, chat.id, "queued", "suspended")
    elif chat.circle and not was_in:
        outbox.shift(tx, chat.id, "suspended", "queued")
        if chat.queue.filled:
            outbox.say(tx, chat.id, FULL)
        if chat.queue.jam:
            jams.clear(tx, chat.id, sent=False)
