"""Messages that were deleted in their chat. No mind sees one again, but owners can until `forget` erases it.

One that a running turn has shown stays that turn's until it ends, so that its sender pays for it and nobody else's turn
is spoiled. Its outcome marks it meanwhile, and a reply to it is not sent.
"""

from heedful.chat.messages import clean
from heedful.store import chats, deletions, given, messages, timers, tool_runs
from heedful.store.database import Tx


def delete(tx: Tx, chat_id: str, message_id: str) -> None:
    """Mark a message as deleted. It may be in that chat or in one of the chat's threads."""
    deletions.add(tx, chat_id, message_id := clean(message_id))
    if not messages.in_family(tx, chat_id, message_id):
        return
    tx.alone()
    versions = messages.in_family(tx, chat_id, message_id)
    locked = chats.lock(tx, {entry.message.chat for entry in versions})
    for entry in versions:
        chat = locked[entry.message.chat]
        if entry.state == "pending":
            chat.queue.take([entry.rank])
        timers.cancel(tx, timers.unpark(chat.id, entry.seq))
    messages.update(tx, [entry.seq for entry in versions], outcome="deleted")
    messages.update(tx, [entry.seq for entry in versions if entry.state != "shown"], state="deleted")
    for chat in locked.values():
        messages.unquote(tx, chat.id, versions[0])
        if chat.circle:
            tool_runs.erase_searches(tx, chat.circle)
    given.erase_with_overseers(tx, {chat.circle for chat in locked.values() if chat.circle})
    chats.save(tx, *locked.values())
    tx.changed.add("messages")
