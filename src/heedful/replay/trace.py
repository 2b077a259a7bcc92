"""A trace: the messages that a bot would receive, in the order that it would receive them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from heedful.chat.messages import Attachment, ChatKind, Message
from heedful.errors import HeedfulError
from heedful.focus.queue import DAY_S

MESSAGES = 500_000
CHATS = 10_000
LAST_AT = 7_258_118_400
"""The year 2200."""


@dataclass(frozen=True, slots=True)
class Line:
    """A message as a file gives it."""

    at: float
    chat: str
    title: str
    kind: ChatKind
    id: str | None
    sender: str
    name: str
    text: str
    addressed: bool
    reply_to: str | None = None
    media: str | None = None
    topic: tuple[int, str] | None = None
    """The topic's number and title."""


@dataclass(frozen=True, slots=True)
class Trace:
    messages: Sequence[Message]
    """A message's id is its index here, and a chat's is a number, so that no name in the file can confuse the tools."""
    times: Sequence[float]
    """Seconds since the first message."""
    start: float
    notes: Sequence[str] = ()
    """What was assumed or left out in reading the export."""

    @property
    def chats(self) -> dict[str, Message]:
        """Each chat's last message, which has its kind and title."""
        return {message.chat: message for message in self.messages}


def folded(name: str) -> str:
    """A name in one form, whatever its letter case and however its accents and widths were typed."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def assemble(
    lines: Iterable[Line], notes: Sequence[str] = (), *, chats: Sequence[str] = (), days: float | None = None
) -> Trace:
    """Keep the named `chats`, or all, and the last `days` of them."""
    kept = sorted(_in_chats(list(lines), chats), key=lambda line: line.at)
    if not kept:
        raise HeedfulError(" ".join(["there is no message to replay.", *notes]))
    if days is not None:
        since = kept[-1].at - days * DAY_S
        kept = [line for line in kept if line.at >= since]
    if len(kept) > MESSAGES:
        raise HeedfulError(f"a replay takes {MESSAGES:,} messages, not {len(kept):,}; use --days or --chat")

    groups: dict[str, int] = {}
    indexes: dict[tuple[str, str | None], str] = {}
    messages = []
    for index, line in enumerate(kept):
        group = groups.setdefault(line.chat, len(groups) + 1)
        messages.append(
            Message(
                f"{group}:{line.topic[0]}" if line.topic else str(group),
                str(index),
                line.sender,
                line.text,
                line.name,
                addressed=line.addressed or line.kind == "dm",
                kind=line.kind,
                title=f"{line.title} / {line.topic[1]}" if line.topic else line.title,
                reply_to=line.reply_to and indexes.get((line.chat, line.reply_to)),
                attachments=(Attachment(line.media),) if line.media else (),
            )
        )
        indexes[line.chat, line.id] = str(index)
    trace = Trace(messages, [line.at - kept[0].at for line in kept], kept[0].at, notes)
    if len(trace.chats) > CHATS:
        raise HeedfulError(f"a replay takes {CHATS:,} chats, not {len(trace.chats):,}; use --days or --chat")
    return trace


def _in_chats(lines: list[Line], wanted: Sequence[str]) -> list[Line]:
    if not wanted:
        return lines
    ids: dict[str, set[str]] = {}
    for chat, title in {(line.chat, line.title) for line in lines}:
        for name in chat, title:
            ids.setdefault(folded(name), set()).add(chat)
    chosen: set[str] = set()
    for name in wanted:
        if folded(name) not in ids:
            busiest = [title for title, _ in Counter(line.title for line in lines).most_common(5)]
            near = get_close_matches(folded(name), ids) or busiest
            raise HeedfulError(f"no chat is called {name!r}; there are {', '.join(map(repr, near)) or 'none'}")
        chosen |= ids[folded(name)]
    return [line for line in lines if line.chat in chosen]
