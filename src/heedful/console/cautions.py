"""What follows from an action that takes something away.

The action is tried, and rolled back. So the warning comes from what really happens, and a refusal comes before it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from heedful.console.state import Console
from heedful.console.text import circle_name, isolated, name_of, sentence
from heedful.focus.chats import Chat
from heedful.inbox.controls import Controls
from heedful.inbox.views import Stakes
from heedful.threads.text import counted


@dataclass(frozen=True, slots=True)
class Caution:
    question: str
    verb: str
    follows: list[str] = field(default_factory=list)
    way_back: str = ""


class _Tried(Exception):
    """Rolls the trial back, and carries its findings."""


async def follows(console: Console, chat_id: str, change: Callable[[Controls], object], circle: str = "") -> list[str]:
    """What `change` would take away, as sentences. `circle` is one that the chat would join."""

    def trial(do: Controls) -> None:
        chat = do.whole(chat_id)
        joined = do.spelling(circle)
        names = {*filter(None, [chat.circle]), *({joined} & do.named_circles().keys() if circle else ())}
        before = do.stakes(chat.id, names)
        change(do)
        after = do.stakes(chat.id, names | {*filter(None, [do.whole(chat_id).circle])})
        raise _Tried(*_losses(do, before, after, external=bool(console.tokens)))

    try:
        await console.bot.inbox.control(trial)
    except _Tried as tried:
        return list(map(sentence, tried.args))
    raise AssertionError("a trial never commits")


def _losses(do: Controls, before: Stakes, after: Stakes, *, external: bool) -> Iterator[str]:
    for circle, _ in sorted(before.resets - after.resets):
        if external:
            yield f"the token of {circle_name(circle)} ends, and its agent must connect again with a new one"
        else:
            yield f"the mind of {circle_name(circle)} starts afresh, without the recent talk of any of its chats"
    if before.turns - after.turns:
        yield "the running turn is cut short"
    for alias, chat_id in sorted(before.aliases - after.aliases):
        yield f"{name_of(do.chat(chat_id) or Chat(chat_id))} loses the alias {isolated(alias)}"
    counts = {
        "the mind no longer sees {}": (len(before.notes - after.notes), "note"),
        "it suspends {}": (len(before.schedules - after.schedules), "schedule"),
        "it stops {}": (len(before.jobs - after.jobs), "running job"),
        "it withdraws {}": (before.unsent - after.unsent, "unsent answer"),
        "it closes {}": (sum(entry.outcome == "passed" for entry in do.entries(before.open_asks)), "open ask"),
    }
    yield from (words.format(counted(count, noun)) for words, (count, noun) in counts.items() if count > 0)
