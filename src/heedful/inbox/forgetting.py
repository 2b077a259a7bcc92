"""Erasing a chat."""

from heedful.errors import HeedfulError
from heedful.inbox import endings, jobs
from heedful.store import chats, circles, contents, given, outbox, suspensions, tool_runs
from heedful.store.database import Tx


def with_topics(tx: Tx, chat_id: str) -> list[str]:
    if (chat := chats.get(tx, chat_id, lock=False)) is None:
        raise HeedfulError(f"no chat has the id {chat_id!r}; `heedful status` lists ids")
    return [chat.id, *chats.topics(tx, chat.id)]


def forget(tx: Tx, chat_id: str) -> tuple[int, list[str]]:
    """Erase all that was said in the chat or sent to it, but keep whether it is admitted, denied or muted.

    Every mind that can have read it is reset: its circle's, and those of owners who oversee it. Gives the number of
    messages, and those circles.
    """
    tx.alone()
    ids = with_topics(tx, chat_id)
    owners = {dm.circle for dm in chats.owners_dms(tx) if dm.circle and circles.oversees(tx, dm.circle)}
    minds = sorted(owners | {chat.circle for chat in chats.lock(tx, ids).values() if chat.circle})
    for name in minds:
        endings.start_afresh(tx, name)
        tool_runs.erase(tx, name)
    given.erase(tx, minds)
    jobs.drop(tx, ids)
    suspensions.erase_seeing(tx, {*ids, *chats.parents(tx, ids)})
    for chat in chats.lock(tx, ids).values():
        chat.erase()
        chats.save(tx, chat)
    chats.set_told(tx, ids[0], False)
    # heedful's own messages to owners name a chat as "title (id)", and may use an id that it had before.
    moves, named = chats.moves(tx), set(ids)
    while former := {old for old, new in moves.items() if new in named} - named:
        named |= former | {topic for old in former for topic in chats.topics(tx, old)}
    for each in named:
        outbox.erase_own(tx, f" ({each})")
    return contents.erase(tx, ids), minds
