"""Pages and their working sets, as XML."""

from collections.abc import Iterable, Mapping, Sequence

from heedful.chat.markup import tag, text, when
from heedful.chat.messages import Attachment
from heedful.focus import lines, times
from heedful.focus.notes import Note
from heedful.focus.pages import Ask, Entry, Page
from heedful.focus.schedules import Schedule
from heedful.focus.working_set import Exchange, WorkingSet

PAUSE_S = 300
"""A message is given a timestamp only after a silence longer than this."""
RESULT_CHARACTERS = 300
ELSEWHERE_CHARACTERS = 200
PLAN_CHARACTERS = 200

Files = Mapping[str, str]
"""The content of attachments, by their ref."""


def messages(entries: Sequence[Entry], files: Files) -> list[str]:
    """Write each message as XML, leaving out a username or time that an earlier one has already given."""
    shared, introduced, last_at = lines.shared_names(entries), set[str](), None
    written = []
    for entry in entries:
        message, at = entry.message, lines.time_of(entry)
        if entry.notice:
            written.append(tag("notice", text(message.text)))
            continue
        # An ask that was already dealt with is not marked as addressed, or the mind might answer it again.
        addressed = entry.asks and (entry.state != "settled" or entry.outcome == "open")
        quote = tag("quote", text(message.quote)) if message.quote else ""
        attributes = {
            "id": message.id,
            "from": message.name or message.sender,
            "username": message.username and message.sender not in introduced and f"@{message.username}",
            "user": (addressed or message.name in shared) and message.sender,
            "owner": entry.is_owners,
            "at": (last_at is None or abs(at - last_at) > PAUSE_S) and when(at),
            "addressed": addressed,
            "reply_to": message.reply_to,
            "forwarded_from": message.forwarded_from,
            "edited": message.edited_at is not None,
            "bot": message.from_bot,
        }
        written.append(tag("message", quote + text(message.text) + _attachments(entry, files), **attributes))
        introduced.add(message.sender)
        last_at = at
    return written


def _attachments(entry: Entry, files: Files, **more: object) -> str:
    def content(file: Attachment) -> str:
        return text(lines.speech(file) if file.is_speech else files.get(file.ref or "", ""))

    return "".join(
        tag("attachment", content(file), what=file.description, **more) for file in entry.message.attachments
    )


def open_asks(asks: Iterable[Ask]) -> str:
    written = [tag("ask", messages(ask.entries, {})) for ask in asks]
    return tag("open_asks", written) if written else ""


def notes(kept: Iterable[Note], more: int = 0) -> str:
    def note(each: Note) -> str:
        who = {"said_by": each.said_by, "user": each.sender, "owner": each.by_owner, "on": when(each.at)[:10]}
        return tag("note", text(each.text), name=each.name, about=each.about != "person" and each.about, **who)

    written = list(map(note, kept))
    return tag("notes", written, not_shown=more or None) if written or more else ""


def _scheduled(chat: str, around: WorkingSet) -> str:
    def schedule(each: Schedule) -> str:
        timing = {"next": times.in_words(each.due_at, each.zone), "cron": each.cron, "task": each.task}
        where = {"set_by": each.said_by, "chat_id": each.chat != chat and each.chat}
        return tag("schedule", text(lines.shortened(each.text, PLAN_CHARACTERS)), name=each.name, **timing, **where)

    def parked(ask: Entry, until: float) -> str:
        words = text(lines.shortened(ask.message.text, PLAN_CHARACTERS))
        return tag("parked", words, name=ask.message.id, from_=ask.message.name, until=when(until))

    written = [*map(schedule, around.schedules), *(parked(*each) for each in around.parked)]
    return tag("scheduled", written, not_shown=around.more_schedules or None) if written else ""


def _elsewhere(exchanges: Iterable[Exchange]) -> str:
    def one(each: Exchange) -> str:
        said = lines.lines([each.ask, each.reply] if each.ask else [each.reply], lambda _: ELSEWHERE_CHARACTERS)
        return tag("in", said, chat_id=each.chat.id, title=each.chat.title)

    return tag("lately_in_other_chats", written) if (written := list(map(one, exchanges))) else ""


def render(page: Page, around: WorkingSet | None = None, files: Files | None = None) -> str:
    around, files = around or WorkingSet(), files or {}
    earlier = lines.lines(around.earlier, around.cuts.get)
    earlier += [_attachments(entry, files, of_message=entry.message.id) for entry in around.files]
    sent = [tag("you", text(said.text), chat_id=said.chat) for said in page.already_sent]
    # A repeated call gives the whole result, so its start is enough here.
    ran = [lines.ran(call, lines.shortened(lines.words_of(call), RESULT_CHARACTERS)) for call in page.already_ran]
    left = page.total - len(page.entries)
    chat = tag(
        "chat",
        [
            tag("earlier", earlier, older_talk=around.has_more and "not shown") if earlier or around.has_more else "",
            *(tag("askers_time", each) for each in around.local_times),
            _scheduled(page.chat, around),
            open_asks(page.asks),
            *messages(page.entries, files),
            tag("already_sent", sent, note="Your last turn was cut short after these. Do not repeat them.")
            if sent
            else "",
            tag("already_ran", ran, note="Your last turn ran these tools before it was cut short.") if ran else "",
        ],
        id=page.chat,
        title=page.title,
        kind=page.kind,
        pending=f"showing {len(page.entries)} of {page.total}" + (f"; {left} stay pending" if left else ""),
    )
    return "\n".join(filter(None, [notes(around.notes, around.more_notes), _elsewhere(around.elsewhere), chat]))
