"""Slack's events, and the messages of its histories, as heedful's events."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from heedful.chat.messages import Message, clean
from heedful.transports import Deleted, Event, Joined, Reacted
from heedful.transports.commands import command
from heedful.transports.reading import QUOTE_CHARACTERS, borrowed, cut, within_limits
from heedful.transports.recent import Recent
from heedful.transports.slack import emoji, files, history, ids, wire, words
from heedful.transports.slack.api import Api, SlackError
from heedful.transports.slack.ids import Place
from heedful.transports.slack.names import WAIT_S, Names
from heedful.transports.slack.progress import Progress
from heedful.transports.wire import unless_unreadable

THREAD_WAIT_S = 10
QUOTED_REPLIES = 7
THREADS_KNOWN = 5000

# The other subtypes are notices, which nobody wrote and nobody expects an answer to.
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")


@dataclass(slots=True)
class Said:
    """A message, before the names and the thread that it needs have been looked up."""

    place: Place
    message: wire.Message
    addressed: bool
    edited_at: float | None
    thread: list[wire.Message] = field(default_factory=list)


class Reader:
    def __init__(self, api: Api) -> None:
        self._api, self._me = api, api.me
        self.names = Names(api)
        self._threads = Recent[Place, None](THREADS_KNOWN)

    def sort(self, channel: str, event: wire.Message, progress: Progress) -> Said | Event | None:
        """What kind of event it is. Call it in their order, since it notes who has the last word in a thread."""
        with unless_unreadable("a Slack event"):
            return self._sort(channel, event, progress)
        return None

    def _sort(self, channel: str, event: wire.Message, progress: Progress) -> Said | Event | None:
        if history.is_join(event, self._me):
            return Joined(Place(channel).chat, "group", "")
        if event.reaction and event.item and event.user and event.user != self._me.user_id:
            shown, removed = emoji.emoji_of(event.reaction), event.type == "reaction_removed"
            return Reacted(Place(channel).chat, event.item.ts, event.user, shown, removed=removed)
        if event.type not in ("message", "app_mention"):
            return None
        before, message = event.previous_message, event.message
        if gone := event.deleted_ts or (message and message.subtype == "tombstone" and message.ts):
            return (
                None
                if before and before.is_by(self._me)
                else Deleted(Place(channel, before.root if before else None).chat, gone)
            )
        if event.subtype != "message_changed":
            return self._said(channel, event, progress, event.edited.ts if event.edited else None)
        # A link's preview, a new reply and a finished transcript all come as changes too.
        if message and (message.text != before.text if before else message.edited):
            return self._said(channel, message, progress, event.event_ts or event.ts)
        return None

    def _said(self, channel: str, message: wire.Message, progress: Progress, edited: str | None) -> Said | None:
        root, at, text = message.root, float(message.ts), words.text_of(message)
        if message.subtype not in _WRITTEN:
            return None
        if message.is_by(self._me):
            if root:
                progress.wrote(root, at, by_bot=True)
            return None
        if not (text or message.files or words.shared(message)):
            return None
        addressed = ids.is_dm(channel) or self._me.user_id in words.named(text)
        if root:
            replies = message.parent_user_id == self._me.user_id or progress.follows_bot(root, at)
            addressed = addressed or (replies and not text.startswith("<@"))
            if addressed or root in progress.threads:
                progress.wrote(root, at, by_bot=False)
        elif addressed or not edited:
            progress.latest, progress.asked = message.ts, message.ts if addressed else progress.asked
        edited_at = float(message.edited.ts if message.edited else edited) if edited else None
        return Said(Place(channel, root), message, addressed, edited_at)

    async def finish(
        self, found: Sequence[Said | Event], progress: Mapping[str, Progress], *, patient: bool
    ) -> list[Event]:
        """Look up names, threads and files. A gap's messages need no acknowledgement, so they can be `patient`."""
        said = [each for each in found if isinstance(each, Said)]
        await asyncio.gather(self._add_threads(said, patient), self._add_files(said), self._learn_names(found))
        await self.names.learn({own for each in said for m in each.thread[:50] for own in self._named_in(m)})
        events = []
        for each in found:
            with unless_unreadable("a Slack event"):
                events.append(self._event(each, progress))
        return events

    async def _add_threads(self, said: list[Said], patient: bool) -> None:
        """Every ask in a thread gets what came before it. So does the first chatter there, while the limit has room."""
        wanting: dict[Place, list[Said]] = {}
        for each in said:
            if each.place.thread and (each.addressed or each.place not in self._threads):
                wanting.setdefault(each.place, []).append(each)
                self._threads[each.place] = None

        async def add(place: Place, wanted: list[Said]) -> None:
            asked = any(each.addressed for each in wanted)
            if asked or self._api.has_spare("conversations.replies"):
                wait_s = 10 * THREAD_WAIT_S if patient else THREAD_WAIT_S if asked else WAIT_S
                thread = await self._thread(place, wait_s)
                for each in wanted:
                    each.thread = thread

        await asyncio.gather(*(add(place, wanted) for place, wanted in wanting.items()))

    async def _thread(self, place: Place, wait_s: float) -> list[wire.Message]:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while True:
                    try:
                        return await history.thread(self._api, place.channel, str(place.thread))
                    except SlackError as error:
                        await asyncio.sleep(error.after_s or 1)
        return []

    async def _add_files(self, said: list[Said]) -> None:
        """In a channel that is shared with another company, an event gives only a file's id."""
        for each in said:
            for index, file in enumerate(listed := each.message.files or []):
                if file.file_access == "check_file_info":
                    with suppress(SlackError):
                        listed[index] = await files.info(self._api, file.id, WAIT_S)

    async def _learn_names(self, found: Sequence[Said | Event]) -> None:
        wanted = set()
        for each in found:
            if isinstance(each, Said):
                wanted |= {each.place.channel, *self._named_in(each.message)}
            elif isinstance(each, Joined | Reacted):
                wanted.add(each.sender if isinstance(each, Reacted) else ids.place_of(each.chat).channel)
        await self.names.learn(wanted)

    def _named_in(self, message: wire.Message) -> list[str]:
        return [own for own in [message.user, *words.named(message.text or "")] if own and own != self._me.user_id]

    def _event(self, found: Said | Event, progress: Mapping[str, Progress]) -> Event:
        match found:
            case Joined(chat):
                return replace(found, title=self.names[ids.place_of(chat).channel].shown)
            case Reacted():
                return replace(found, name=self.names[found.sender].shown)
            case Said(place, message):
                read = self._message(found, progress[place.channel].since)
                typed = (message.text or "").strip().removeprefix(f"<@{self._me.user_id}>").lstrip(":, \xa0")
                return command(read, self._readable(words.with_ids(typed)))
        return found

    def _message(self, said: Said, since: float) -> Message:
        place, message, is_dm = said.place, said.message, ids.is_dm(said.place.channel)
        text, quote, forwarded_from = self._readable(words.text_of(message)), self._before(said, since), None
        if shared := words.shared(message):
            if text:
                quote = f"{shared[0]}: {self._readable(shared[1])}\n{quote}".strip()
            else:
                forwarded_from, text = shared[0], self._readable(shared[1])
        attachments = [files.described(file) for file in message.files or ()]
        if said.addressed and said.thread and not any(each.note("in_thread") for each in said.thread):
            attachments += borrowed(map(files.described, said.thread[0].files or ()), "the thread's first message")
        name, from_bot = self._author(message), bool(message.bot_id) or message.user == "USLACKBOT"
        title = ("" if from_bot else name) if is_dm else self.names[place.channel].shown
        return within_limits(
            Message(
                chat=place.chat,
                id=message.ts,
                sender=message.user or message.bot_id or "unknown",
                text=text,
                name=name,
                username=self.names[message.user or ""].username,
                addressed=said.addressed,
                kind="dm" if is_dm else "group",
                title=f"{title} / thread" if title and place.thread else title,
                at=float(message.ts),
                edited_at=said.edited_at,
                reply_to=place.thread,
                quote=quote or None,
                forwarded_from=forwarded_from,
                from_bot=from_bot,
                attachments=tuple(attachments),
                parent=Place(place.channel).chat if place.thread else None,
            )
        )

    def _before(self, said: Said, since: float) -> str:
        """What the thread's own chat does not hold: its root, the bot's answer to that, and old replies."""
        if not said.thread:
            return ""
        root, *replies = (each for each in said.thread if each is said.thread[0] or each.ts < said.message.ts)
        missed = [m for m in replies if float(m.ts) <= since or (m.is_by(self._me) and not m.note("in_thread"))]
        lines = [self._line(each) for each in [root, *missed[-QUOTED_REPLIES:]]]
        if len(missed) > QUOTED_REPLIES:
            lines.insert(1, f"[{len(missed) - QUOTED_REPLIES} more replies]")
        most = QUOTE_CHARACTERS
        while sum(min(len(line), most) + 1 for line in lines) > QUOTE_CHARACTERS:
            most = most * 9 // 10
        return "\n".join(cut(line, most) for line in lines)

    def _line(self, message: wire.Message) -> str:
        named = [f"[{files.described(file).description}]" for file in message.files or ()]
        return " ".join([f"{self._author(message)}:", self._readable(words.text_of(message)), *named]).strip()

    def _author(self, message: wire.Message) -> str:
        if message.is_by(self._me):
            return self._name(self._me.user_id)
        app = message.username or (message.bot_profile and message.bot_profile.name)
        return self._name(message.user or "") or app or message.user or ""

    def _name(self, own: str) -> str:
        """Anyone can write a channel's id, so a private channel's name is not given."""
        if own == self._me.user_id:
            return self._me.user or ""
        return "" if self.names[own].private else self.names[own].shown

    def _readable(self, text: str) -> str:
        return clean(self._api.blanked(words.readable(text, self._name)))
