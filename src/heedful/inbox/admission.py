"""Admission: the settings, the owners and their answers to knocks, as they decide each chat's circle."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from heedful.chat.messages import ChatKind, clean
from heedful.errors import HeedfulError
from heedful.focus import admission as rules
from heedful.focus.admission import PRIVATE, Listing, Tuning
from heedful.focus.chats import AdmittedBy, Chat
from heedful.focus.intake import KNOCKING_CHATS, rank_of
from heedful.inbox import endings, mutes
from heedful.store import aliases, bot_state, chats, circles, contents, messages, outbox, timers
from heedful.store.database import Tx
from heedful.store.timers import Timer


def whole(tx: Tx, chat_id: str) -> Chat:
    """What admitting or denying this chat applies to: its group, if it is a topic. It may not be stored yet."""
    chat = chats.get(tx, chat_id) or Chat.new(chat_id, "group")
    if chat.parent == chat.id:
        return chat
    group = chats.get(tx, chat.parent)
    if rules.stands_alone(chat, group):
        return replace(chat, parent=chat.id)
    return group or Chat.new(chat.parent, "group", chat.parent)


def _stored(tx: Tx, chat: Chat, kind: ChatKind) -> Chat:
    if not chats.get(tx, chat.id):
        return chats.create(tx, chat.id, kind, chat.id)
    chats.save_identity(tx, chat)
    return chat


def admit(tx: Tx, chat_id: str, circle: str | None, kind: ChatKind = "group", by: AdmittedBy = "owner") -> str | None:
    """Put a chat and its topics in a circle, or in one of their own. Gives the circle that it is in now."""
    if circle is not None:
        rules.check_name(circle)
    chat = whole(tx, chat_id)
    circle = rules.circle_for(chat, circle and circles.spelling(tx, circle), by, tx.owners)
    if circle and not rules.is_placed(chat, circle, by, tx.owners):
        tx.alone()
        place(tx, _stored(tx, chat, kind), circle, by)
    return circle or chat.circle


def allow(tx: Tx, listed: Mapping[str, Listing], chat: Chat, circle: str | None, kind: ChatKind) -> str | None:
    """Admit at an owner's word. A chat that the settings list can only be let back in to where they put it."""
    listing = listed.get(chat.id)
    if not listing and chat.admitted_by == "settings":
        listing = _by_current_id(tx, dict.fromkeys(tx.owners, Listing("dm")) | dict(listed)).get(chat.id)
    if not listing:
        return admit(tx, chat.id, circle, kind)
    if (circle or "").casefold() != (listing.circle or "").casefold() and not (circle is None and chat.denied):
        # The next start would move it back, and sharing would resume unannounced.
        raise HeedfulError("The settings file decides this chat's circle. Change it there, or shut it out with /deny.")
    admit(tx, chat.id, listing.circle, kind)
    return admit(tx, chat.id, listing.circle, kind, "settings")


def deny(tx: Tx, chat_id: str) -> None:
    """Shut a chat out, whatever the settings say, and keep nothing more from it."""
    chat = _stored(tx, whole(tx, chat_id), "group")
    place(tx, chat, None, chat.admitted_by, denied=True)


def place(tx: Tx, group: Chat, circle: str | None, by: AdmittedBy | None, *, denied: bool = False) -> None:
    tx.alone()
    owner_dm, moving = group.dm_with in tx.owners, group.circle != circle
    joins_overseer = bool(circle and moving and circles.oversees(tx, circle))
    stale = rules.minds_to_reset(group, circle, owner_dm=owner_dm, joins_overseer=joins_overseer)
    overseers = [name for name in stale if circles.oversees(tx, name)]
    for name in stale:
        endings.reset(tx, name)
    if circle:
        circles.ensure(tx, circle)

    for chat in chats.family(tx, group.id):
        rules.place(chat, circle, by, denied=denied, owner_dm=owner_dm)
        if circle and moving:
            mutes.inherit(tx, chat, circle)
        chats.save(tx, chat)
        if group.circle and moving:
            circles.refocus(tx, group.circle, chat.id, None)
            aliases.remove_for(tx, group.circle, chat.id)
            if circle is None:
                outbox.withdraw(tx, chat.id, "the chat is no longer admitted")
    chats.set_told(tx, group.id, False)
    for name in overseers:
        aliases.remove_outside(tx, name)


# The settings and the owners


def follow(
    tx: Tx, listed: Mapping[str, Listing], tuned: Mapping[str, Tuning], open_dms: Collection[str] = ()
) -> frozenset[str]:
    """Admit what the settings list, un-admit what they listed before, and give the owners.

    `open_dms` holds the platforms where anyone may write to the bot.
    """
    tx.alone()
    tx.owners = bot_state.owners(tx)
    listed = _by_current_id(tx, dict.fromkeys(tx.owners, Listing("dm")) | dict(listed))
    admitted = {chat.id: chat for chat in chats.admitted_groups(tx)}
    for chat in (admitted[chat_id] for chat_id in sorted(admitted.keys() - listed.keys())):
        if chat.admitted_by == "settings" or (chat.admitted_by == "open" and chat.platform not in open_dms):
            place(tx, chat, None, chat.admitted_by)
        elif not rules.is_placed(chat, chat.circle, chat.admitted_by, tx.owners):
            place(tx, chat, chat.circle, chat.admitted_by)
    for chat_id, listing in listed.items():
        was = admitted.get(chat_id)
        if not (was and rules.is_placed(was, listing.circle or PRIVATE + chat_id, "settings", tx.owners)):
            admit(tx, chat_id, listing.circle, listing.kind, "settings")
    chats.untell_dms(tx, open_dms)  # Those that the owner was asked about before need no answer now.

    named = {chat_id: chats.get(tx, chat_id) or _save_new(tx, chat_id) for chat_id in tuned}
    tuned = {named[chat_id].id: tuning for chat_id, tuning in tuned.items()}
    for chat in chats.tuned(tx, {chat.parent for chat in named.values()}):
        tuning = tuned.get(chat.id) or tuned.get(chat.parent) or Tuning()
        chat.queue.priority, chat.queue.context_only = tuning.priority, tuning.context_only
        chats.save(tx, chat)
    return tx.owners


def _save_new(tx: Tx, chat_id: str) -> Chat:
    chats.save(tx, chat := chats.create(tx, chat_id, "group"))
    return chat


def _by_current_id(tx: Tx, listed: Mapping[str, Listing]) -> dict[str, Listing]:
    """The settings may know a chat by the id that it had before it moved, or a DM by its person's."""
    moves = chats.moves(tx)
    moved = {moves[old]: listed[old] for old in moves.keys() & listed.keys()}
    return moved | {chat_id: listing for chat_id, listing in listed.items() if chat_id not in moves}


def follow_owners(tx: Tx) -> None:
    """If the owners have changed, so has the rank of what they wrote."""
    if not bot_state.note_owners(tx, owners := bot_state.owners(tx)):
        return
    tx.alone()
    found = messages.of_owners(tx, owners | {Chat.new(owner, "dm").platform_id for owner in owners})
    touched = chats.lock(tx, {entry.message.chat for entry in found})
    for entry in found:
        chat = touched[entry.message.chat]
        if (rank := rank_of(entry, chat, owners)) is not entry.rank:
            messages.update(tx, [entry.seq], rank=int(rank))
            if entry.state == "pending":
                chat.queue.take([entry.rank])
                chat.queue.put(rank, entry.arrived_at)
    chats.save(tx, *touched.values())


def claim(tx: Tx, person: str) -> None:
    """They sent the one-time code."""
    bot_state.claim(tx, person)
    tx.owners = frozenset([person])
    admit(tx, person, None, "dm", "settings")
    tx.changed.add("knocks")  # There is someone to ask now.


# Chats that come, and change their ids


def knock(tx: Tx, chat_id: str, kind: ChatKind, title: str) -> None:
    """The bot was added to a chat where nobody has written yet."""
    chat = chats.get(tx, chat_id) or chats.create(tx, chat_id, kind)
    chat.title = clean(title) or chat.title
    if chat.circle is None and not chat.denied:
        chat.knocked_at = chat.knocked_at or tx.now
        tx.changed.add("knocks")
    chats.save(tx, chat)
    evict_knocks(tx)


def evict_knocks(tx: Tx) -> None:
    """Keep the latest knocks, so that a flood cannot shut the door for good."""
    if oldest := chats.strangers_beyond(tx, KNOCKING_CHATS):
        chats.lock(tx, oldest)
        messages.erase(tx, oldest)
        chats.erase(tx, oldest)


def meet(tx: Tx, dm: Chat) -> None:
    """A DM's person is now known. What was decided about their id applies to it, and their id leads to it."""
    tx.alone()
    chats.save_identity(tx, dm)
    if dm.circle and not rules.is_placed(dm, dm.circle, dm.admitted_by, tx.owners):
        place(tx, dm, dm.circle, dm.admitted_by)
    if (known := chats.get(tx, dm.dm_with)) is None:
        chats.save(tx, replace(chats.create(tx, dm.dm_with, "dm"), moved_to=dm.id))
    elif known.person is None:
        move(tx, known.id, dm.id)


def move(tx: Tx, old_id: str, new_id: str) -> None:
    """Follow a chat to its new id, with all that belongs to it. The old row stays, as a signpost."""
    tx.alone()
    old = chats.lock(tx, [old_id]).get(old_id)
    new = chats.get(tx, new_id)
    if old_id == (target := new.id if new else new_id):
        return
    if old is None or old.moved_to:
        outbox.readdress(tx, old_id, target)  # Or a reply left under the old id would be tried there for ever.
        return
    if new and (new.circle or new.denied) and (new.circle, new.denied) != (old.circle, old.denied):
        # Someone has already decided about the new id.
        place(tx, old, new.circle, new.admitted_by, denied=new.denied)
        old = chats.lock(tx, [old_id])[old_id]
    new = new or chats.create(tx, new_id, old.kind)

    for rank, at in messages.pending_ranks(tx, new.id):
        old.queue.put(rank, at)
    timers.cancel(tx, Timer(new.id, "unmute"))  # It takes the old id's queue, and so its mute.
    contents.move(tx, old_id, new.id)
    if old.circle:
        circles.refocus(tx, old.circle, old_id, new.id)
    person = new.person or (old.dm_with if old.owner_dm or old.person else None)
    moved = replace(old, id=new.id, platform=new.platform, platform_id=new.platform_id, parent=new.parent)
    moved.title, moved.person = new.title or old.title, person
    chats.save(tx, moved, Chat(old_id, kind=old.kind, moved_to=new.id))
    chats.save_identity(tx, moved)
    if chats.was_told(tx, old_id):
        chats.set_told(tx, new.id, True)
    if moved.circle or moved.denied:
        place(tx, moved, moved.circle, moved.admitted_by, denied=moved.denied)  # Topics that wrote first follow too.
