"""Which chats reach a mind, and in which circle."""

from collections.abc import Mapping

import sqlalchemy as sa

from heedful.errors import HeedfulError
from heedful.focus.listing import PRIVATE, Listing, Tuning
from heedful.focus.messages import ChatKind, group_of
from heedful.focus.queue import Rank
from heedful.inbox import chats, circles, endings, mutes, outbox
from heedful.inbox.chats import AdmittedBy, Chat
from heedful.inbox.database import Tx
from heedful.inbox.schema import aliases, fixed, focus_chats, focus_state, memories, messages, turns

c, s = focus_chats.c, focus_state.c
_HAS_CIRCLE = sa.select(s.circle).where(s.circle == sa.bindparam("name"))


def admit(tx: Tx, chat_id: str, circle: str | None, kind: ChatKind = "group", by: AdmittedBy = "owner") -> str | None:
    """Put a chat and its topics in a circle, or in one of their own. Only an owner, or becoming one, undoes a denial.

    Returns the circle that it is in now.
    """
    if circle is not None and (not circle.strip() or circle.startswith(PRIVATE)):
        raise HeedfulError(f"a circle's name cannot be empty or begin with {PRIVATE!r}")
    chat = chats.get(tx, group_of(chat_id))
    if chat and by != "owner" and chat.id not in tx.owners and (chat.denied or (by == "open" and chat.circle)):
        return chat.circle
    if chat is None:
        chat = chats.create(tx, group_of(chat_id), kind)
    if circle is None:
        circle = chat.circle if chat.circle and chat.circle.startswith(PRIVATE) else PRIVATE + chat.id
    owner_dm = chat.id in tx.owners
    if (chat.circle, chat.admitted_by, chat.owner_dm) != (circle, by, owner_dm):
        place(tx, chat, circle, by)
    return circle


def deny(tx: Tx, chat_id: str) -> None:
    """Shut a chat out, whatever the settings say, and keep nothing more from it."""
    chat = chats.get(tx, group_of(chat_id)) or chats.create(tx, group_of(chat_id), "group")
    place(tx, chat, None, chat.admitted_by, denied=True)


def place(tx: Tx, group: Chat, circle: str | None, by: AdmittedBy | None, *, denied: bool = False) -> None:
    tx.alone()
    owner_dm = group.id in tx.owners
    moving = group.circle != circle
    # A mind cannot be made to forget one chat, or only what it saw as an overseer.
    stale = [group.circle] if group.circle and (moving or group.owner_dm > owner_dm) else []
    if circle and moving and circles.oversees(tx, circle):
        stale.append(circle)
    overseers = [name for name in stale if circles.oversees(tx, name)]
    for name in stale:
        reset(tx, name)
    if circle and not tx.run(_HAS_CIRCLE, name=circle).first():
        tx.run(sa.insert(focus_state), circle=circle)

    for chat in chats.family(tx, group.id):
        chat.circle, chat.admitted_by, chat.denied, chat.knocked_at = circle, by, denied, None
        chat.owner_dm = owner_dm
        chat.kind = "dm" if owner_dm else chat.kind
        chat.queue.guest = by == "open"
        if circle and moving and chat.kind == "dm":
            mutes.inherit(tx, chat, circle)
        chats.save(tx, chat)
        if group.circle and moving:
            tx.run(sa.update(focus_state).where(s.circle == group.circle, s.focus == chat.id).values(focus=None))
            # The + "" keeps SQLite from reading all of the circle's aliases for each chat.
            tx.run(sa.delete(aliases).where(aliases.c.chat == chat.id, aliases.c.circle + "" == group.circle))
            if circle is None:
                outbox.withdraw(tx, chat.id, "the chat is no longer admitted")
    tx.run(sa.update(focus_chats).where(c.parent == group.id).values(knock_told=False))
    for name in overseers:
        inside = sa.select(c.id).where(c.circle == name)
        tx.run(sa.delete(aliases).where(aliases.c.circle == name, aliases.c.chat.not_in(inside)))


def reset(tx: Tx, name: str) -> None:
    """Start the circle's mind afresh. A running turn is lost, and its messages come back."""
    circle = circles.get(tx, name)
    if circle.turn is not None:
        endings.hand_back(tx, name, circle.turn, "reset")
    tx.run(sa.delete(memories).where(memories.c.circle == name))
    circles.update(tx, name, last_turn=None, reset_at=tx.now)


def follow_settings(tx: Tx, listed: Mapping[str, Listing], tuned: Mapping[str, Tuning]) -> None:
    """Admit what the settings list, and un-admit what they listed before."""
    tx.alone()
    rows = tx.run(sa.select(c.id, c.moved_to).where(c.moved_to.is_not(None)))
    moves: dict[str, str] = {row.id: row.moved_to for row in rows}
    listed = {moves[old]: listed[old] for old in moves.keys() & listed.keys()} | {
        chat_id: listing for chat_id, listing in listed.items() if chat_id not in moves
    }
    tuned = {moves.get(chat_id, chat_id): tuning for chat_id, tuning in tuned.items()}

    admitted = {chat.id: chat for chat in chats.find(tx, chats.SELECT.where(c.circle.is_not(None), c.id == c.parent))}
    for chat in admitted.values():
        if chat.id not in listed and chat.admitted_by == "settings":
            place(tx, chat, None, "settings")
        elif chat.id not in listed and chat.owner_dm != (chat.id in tx.owners):
            place(tx, chat, chat.circle, chat.admitted_by)
    for chat_id, listing in listed.items():
        was = admitted.get(chat_id)
        wanted = (listing.circle or PRIVATE + chat_id, "settings", chat_id in tx.owners)
        if not was or (was.circle, was.admitted_by, was.owner_dm) != wanted:
            admit(tx, chat_id, listing.circle, listing.kind, "settings")

    for chat_id in tuned:
        if not chats.get(tx, chat_id):
            chats.save(tx, chats.create(tx, chat_id, "group"))
    touched = sa.or_(c.priority != 0, c.context_only, c.parent.in_({group_of(chat_id) for chat_id in tuned}))
    for chat in chats.find(tx, chats.SELECT.where(touched).with_for_update()):
        tuning = tuned.get(chat.id) or tuned.get(group_of(chat.id)) or Tuning()
        chat.queue.priority, chat.queue.context_only = tuning.priority, tuning.context_only
        chats.save(tx, chat)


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

    m = messages.c
    for rank, at in tx.run(sa.select(m.rank, m.arrived_at).where(m.chat == new.id, m.state == fixed("pending"))):
        old.queue.put(Rank(rank), at)
    outbox.readdress(tx, old_id, new.id)
    for table in messages, aliases, turns:
        tx.run(sa.update(table).where(table.c.chat == old_id).values(chat=new.id))
    tx.run(sa.update(focus_state).where(s.focus == old_id).values(focus=new.id))
    old.id, old.title = new.id, new.title or old.title
    chats.save(tx, old, Chat(old_id, old.kind, moved_to=new.id))
    chats.advance_cursor(tx, new.id)
    if tx.run(sa.select(c.knock_told).where(c.id == old_id)).scalar():
        tx.run(sa.update(focus_chats).where(c.id == new.id).values(knock_told=True))
    if old.circle or old.denied:
        place(tx, old, old.circle, old.admitted_by, denied=old.denied)  # Topics that wrote first follow too.
