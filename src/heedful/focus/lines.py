"""The compact format for earlier messages, which the mind reads but need not answer.

    <at>2027-01-15T12:00Z</at>
    [41] Ann (@ann): the build is red again
    [42 re 41] Bob: which job?
    <you>The linter.</you>

People's words are escaped, and any that span lines go in a <line> element. So none can pose as another line, as the
bot's own words or as an owner's.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from heedful.chat.markup import tag, text, when
from heedful.chat.messages import Attachment
from heedful.focus.pages import Entry, Ran, Said

PAUSE_S = 1_800
"""The time is given again once this long has passed."""
ARGUMENT_CHARACTERS = 300
QUOTE_CHARACTERS = 100

Item = Entry | Said | Ran


def time_of(item: Item) -> float:
    return (item.message.at or item.arrived_at) if isinstance(item, Entry) else item.at


def saved_at(item: Item) -> float:
    return item.arrived_at if isinstance(item, Entry) else item.at


def id_of(item: Entry | Said) -> str | None:
    return item.message.id if isinstance(item, Entry) else item.id


def shared_names(entries: Sequence[Entry]) -> set[str]:
    """The names that more than one of these senders go by."""
    counts = Counter(name for name, _ in {(entry.message.name, entry.message.sender) for entry in entries})
    return {name for name, count in counts.items() if count > 1}


def words_of(item: Item) -> str:
    if isinstance(item, Ran):
        return "It may or may not have finished." if item.result is None else item.result
    if isinstance(item, Said):
        return item.text
    if not item.message.attachments:
        return item.message.text
    spoken = (f"[{file.description}] {speech(file)}" for file in item.message.attachments if _was_tried(file))
    return " ".join(filter(None, [item.message.text, *spoken]))


def _was_tried(file: Attachment) -> bool:
    return file.is_speech and not file.awaits_transcript


def speech(file: Attachment) -> str:
    if file.transcript is None:
        return f"[Not transcribed: {file.problem or 'your owner had set up no transcription server'}.]"
    return f"[Transcript] {file.transcript}" if file.transcript else "[No words were heard in it.]"


def shortened(words: str, most: int | None) -> str:
    if most is None or len(words) <= most + 30:
        return words
    return f"{words[:most]}… [{len(words) - most:,} more characters]"


def lines(
    items: Sequence[Item], most: Callable[[Item], int | None] = lambda item: None, gaps: Collection[int] | None = None
) -> list[str]:
    """Write the items as lines. `most` gives the length to cut each one's words to, if any.

    For excerpts, `gaps` holds the index of each item that follows omitted lines. Then only a line that follows a time,
    or is part of a reply, has its id.
    """
    entries = [item for item in items if isinstance(item, Entry)]
    ids, introduced, last_at = {entry.message.id for entry in entries}, set[str](), None
    shared = shared_names(entries)
    names = {entry.message.sender: entry.message.name or entry.message.sender for entry in entries}
    written, speaker = [], None
    replied_to = {entry.message.reply_to for entry in entries}
    for place, item in enumerate(items):
        if timed := last_at is None or abs(time_of(item) - last_at) > PAUSE_S:
            written.append(tag("at", when(last_at := time_of(item))))
        elif gaps and place in gaps:
            written.append("…")
        words = shortened(words_of(item), most(item))
        if isinstance(item, Said):
            to = item.to not in (None, speaker) and names.get(item.to, item.to)
            written.append(tag("you", text(words), to=to, reactions=", ".join(map(" ".join, item.reactions))))
        elif isinstance(item, Ran):
            written.append(ran(item, words))
        elif item.notice:
            written.append(tag("notice", text(words)))
        else:
            message = item.message
            who = message.name or message.sender
            # A name can be made to look like another's name and username.
            doubtful = message.name in shared or any(mark in message.name for mark in "(@:")
            if doubtful or (message.username and message.sender not in introduced):
                who += f" (@{message.username})" if message.username else f" ({message.sender})" if message.name else ""
            introduced.add(speaker := message.sender)
            numbered = gaps is None or timed or message.id in replied_to
            written.append(_line(item, who, words, quoting=message.reply_to not in ids, numbered=numbered))
    return written


def ran(call: Ran, result: str) -> str:
    arguments = shortened(call.arguments, ARGUMENT_CHARACTERS)
    return tag("tool", text(result), name=call.name, arguments=arguments, failed=call.failed)


def _line(entry: Entry, who: str, words: str, *, quoting: bool, numbered: bool) -> str:
    message = entry.message
    parts = [
        f"[{message.id} re {message.reply_to}]" if message.reply_to else f"[{message.id}]" if numbered else "",
        f"{who}:",
        f"[forwarded from {message.forwarded_from}]" if message.forwarded_from is not None else "",
        f"[quoting: {shortened(message.quote, QUOTE_CHARACTERS)}]" if message.quote and quoting else "",
        "[edited]" if message.edited_at is not None else "",
        words,
        *(f"[{file.description}]" for file in message.attachments if not _was_tried(file)),
    ]
    line = text(" ".join(filter(None, parts)))
    return tag("line", line, owner=entry.is_owners) if entry.is_owners or len(line.splitlines()) > 1 else line
