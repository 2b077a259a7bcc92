"""A turn: one circle's attention, from its first page until it is settled or handed back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Self, TypeVar

from heedful.chat.messages import File, Message, Reply
from heedful.errors import HeedfulError, TurnLost
from heedful.focus.chats import Chat
from heedful.focus.conduct import Conduct
from heedful.focus.jobs import Job
from heedful.focus.mutes import MIND_MINUTES, until
from heedful.focus.notes import About, Note
from heedful.focus.pages import Entry, Page, Ran, Said
from heedful.focus.paging import Lease
from heedful.focus.peeks import Peek
from heedful.focus.queue import Fault
from heedful.focus.schedules import Wish
from heedful.focus.working_set import WorkingSet
from heedful.inbox import (
    endings,
    indexing,
    jobs,
    looking,
    lookup,
    mutes,
    notes,
    paging,
    previews,
    replies,
    schedules,
    speech,
    working_set,
)
from heedful.inbox.endings import Cost
from heedful.inbox.mutes import Missed
from heedful.inbox.next_turn import Started
from heedful.inbox.schedules import Scheduled
from heedful.store import asks, circles, given, memories, tool_files, tool_runs, turns
from heedful.store import notes as store_notes
from heedful.store.database import Database, Tx
from heedful.store.given import Part, Parts
from heedful.store.views import recent, roster
from heedful.store.views.roster import Overview, Roster

__all__ = ["Part", "Turn"]

T = TypeVar("T")


class Turn:
    """Everything that a turn can see or do stays inside its circle. Name a chat by its id or an alias.

    As a context manager it is settled if the block ends well, and handed back if it raises.
    """

    def __init__(self, database: Database, started: Started) -> None:
        self.id = started.turn.id
        self.circle = started.circle.circle
        self.chat = started.chat
        """The chat that the turn was started for."""
        self.focus = started.circle.focus
        self.pages = started.pages
        """The pages that the turn opens with. There is one, unless focus is off or the model steers."""
        self.last_turn = started.circle.last_turn
        self.started_at = started.turn.started_at
        self.cost = Cost(allowance=started.allowance)
        self.budget_left = started.budget_left
        """The part of the budget that was unspent when it began."""
        self.ended = False
        self.transcribes = bool(database.policy.speech_minutes)
        self.conduct: Conduct | None = None
        self.given: Parts | None = None
        """Supplies a record of what the mind was given, which is saved for owners when the turn ends."""
        self._db, self._begun = database, started.turn
        self._visited: set[str] = set()
        self._in_view: set[str] = set()
        self._repeat_of: int | None = None
        self._heard: dict[int, Entry] = {}
        self._held_back: set[Reply] = set()
        self._previewing = False
        self._saw(self.focus, self.pages)

    @property
    def messages(self) -> list[Message]:
        return [message for page in self.pages for message in page.messages]

    def give_to_model(self, follow_up_s: float = 0) -> Conduct:
        """Hold the turn from now on to the limits for a model, which are in `focus.conduct`."""
        self.conduct = Conduct(follow_up_s)
        self._saw(self.focus, self.pages)
        return self.conduct

    # Reading

    async def news(self) -> list[Page]:
        """The messages that have arrived in the focus, or from an owner, since the last call."""
        return self._saw(*await self._db.write(paging.news, self._lease))

    async def switch(self, chat: str | None) -> list[Page]:
        """Move the focus, or clear it, and show what is pending there."""
        focus, pages = await self._db.write(paging.switch, self._lease, chat)
        self._in_view = {focus} if focus else set()
        return self._saw(focus, pages)

    async def peek(self, chat: str, count: int = 20) -> tuple[Chat, list[Entry | Said]]:
        def query(tx: Tx) -> tuple[Chat, list[Entry | Said]]:
            found = lookup.resolve(tx, self.circle, chat, sight=True, lock=False)
            return found, paging.unless_held(tx, recent.peek(tx, found.id, count))

        return await self._read(query)

    async def peek_lines(self, chat: str | None, wish: Peek) -> str:
        """A stretch of a chat, for a model. If it catches up on a chat in view, the chatter in it counts as shown."""
        target, lease = self._target(chat), self._lease
        run = self._write if wish.catches_up(self._db.policy) else self._read
        return await run(lambda tx: looking.peek(tx, lease, target, wish))

    async def search(self, query: str, chat: str | None = None) -> list[Entry | Said]:
        """The 20 messages and replies that best answer a question, oldest first."""
        await indexing.catch_up(self._db, self.circle)
        return await self._read(lambda tx: looking.hits(tx, self.circle, query, chat))

    async def search_lines(self, query: str, chat: str | None = None, *, room: int) -> str:
        """Search results with the lines around them, written for a model in at most `room` characters.

        The asks that this turn has shown are left out, or the best match for a question would be the question itself.
        """
        asked = {seq for seq, entry in self._heard.items() if entry.asks}
        indexed = await indexing.catch_up(self._db, self.circle, looking.BATCHES)
        return await self._read(lambda tx: looking.search(tx, self.circle, query, chat, room, asked, indexed))

    async def queued(self, *, sight: bool = True) -> Roster:
        """The circle's waiting chats. `sight` includes the chats that an owner's circle oversees."""
        return await self._read(lambda tx: roster.queued(tx, self.circle, sight=sight))

    async def overview(self, *, sight: bool = True) -> Overview:
        return await self._read(lambda tx: roster.overview(tx, self.circle, sight=sight))

    async def working_set(self, page: Page, *, talk: bool = True, shared: bool = False, pages: int = 1) -> WorkingSet:
        """The notes that bear on a page and, with `talk`, what came before it. `shared` looks at other chats too.

        `pages` is the number of pages in the prompt, which share the room.
        """
        lease = self._lease
        return await self._read(lambda tx: working_set.gather(tx, lease, page, talk=talk, shared=shared, pages=pages))

    async def transcribed(self, page: Page, wait_s: float) -> Page:
        """The page with the transcripts of its voice notes, as many as are ready within `wait_s`."""
        now = await speech.wait_for(self._db, page.awaiting_transcripts, wait_s)
        return replace(page, entries=tuple(replace(e, message=now.get(e.seq, e.message)) for e in page.entries))

    async def company(self) -> tuple[bool, bool]:
        """Whether the circle has several chats, and whether it oversees the others'."""
        return await self._read(lambda tx: lookup.company(tx, self.circle))

    async def notes(self) -> list[Note]:
        return await self._read(lambda tx: store_notes.of(tx, self.circle))

    async def unanswered(self) -> dict[str, int]:
        """The chats that this turn has shown and still owes an answer, with how many messages wait for one."""
        return await self._read(lambda tx: asks.counts(tx, self._visited))

    async def open_asks(self) -> dict[str, list[Entry]]:
        """The messages that `unanswered` counts, up to the latest hundred in each chat."""
        return await self._read(lambda tx: {chat: asks.latest(tx, chat) for chat in asks.counts(tx, self._visited)})

    async def notices(self, *, insist: bool = False) -> list[Chat]:
        """The queued chats that a steering mind should be told of now."""
        return await self._db.write(paging.notices, self._lease, insist)

    async def stirring(self) -> tuple[bool, bool]:
        """Whether there is news for this turn, and whether an ask elsewhere waits for it to end."""
        return await self._read(lambda tx: paging.stirring(tx, self._lease))

    async def is_alone(self, chat: str) -> bool:
        """Whether this is the only chat that the mind could mean."""
        return await self._read(lambda tx: lookup.is_alone(tx, self.circle, chat))

    async def recall(self) -> list[str]:
        return await self._read(lambda tx: memories.recall(tx, self.circle))

    # Acting

    async def reply(
        self,
        text: str,
        chat: str | None = None,
        *,
        reply_to: str | None = None,
        answers: bool = True,
        files: Sequence[File] = (),
        edits: str | None = None,
    ) -> str | None:
        """Queue a reply, and give its chat. It answers the message `reply_to` and its sender's earlier ones, or
        else everyone who asked there.

        `edits` is the id of an earlier reply, whose text this replaces.
        Gives None, and queues nothing, the first time that it repeats a reply from a turn that was cut short.
        """
        return await self._send(Reply(self._target(chat), text, reply_to, files=tuple(files), edits=edits), answers)

    async def preview(self, text: str, chat: str, reply_to: str | None = None) -> None:
        """Show those who asked the start of a reply. The turn's next reply to that chat takes its place."""
        lease = self._lease
        await self._write(lambda tx: previews.write(tx, lease, chat, text, reply_to))
        self._previewing = True

    async def end_preview(self) -> None:
        """Take down a preview that no reply has taken the place of."""
        if self._previewing:
            self._previewing = False
            await self._write(lambda tx: previews.end(tx, self.id))

    async def react(self, emoji: str, message_id: str, chat: str | None = None) -> str | None:
        return await self._send(Reply(self._target(chat), emoji, message_id, "reaction"), answers=True)

    async def pass_over(self, chat: str | None = None, message_id: str | None = None) -> int:
        """Close that message and its sender's earlier asks, or all the chat's, without a reply."""
        return await self._answering(chat, lambda tx, found: replies.pass_over(tx, found, message_id))

    async def park(self, message_id: str, until: float, chat: str | None = None) -> None:
        await self._answering(chat, lambda tx, found: replies.park(tx, found.id, message_id, until, self.conduct))

    async def close_covered(self, chats: Collection[str]) -> None:
        """Count a reply that named nobody as answering everyone, since the mind was reminded and added nothing."""
        await self._write(lambda tx: asks.close_covered(tx, chats))

    async def note_run(self, call: Ran) -> int:
        """If this turn is cut short, the next one's pages say that it ran. Gives a number for `note_result`."""
        return await self._write(lambda tx: tool_runs.add(tx, self.circle, self.id, self._attending, call))

    async def begin_run(self, call: Ran) -> Job:
        """Like `note_run`, for a call that may turn out to be slow. Returns the job that it would then become."""
        heard = list(self._heard.values())
        return await self._write(lambda tx: jobs.prepare(tx, self.circle, self.id, self._attending, heard, call))

    async def leave_running(self, job: Job) -> None:
        await self._write(lambda tx: jobs.begin(tx, job))

    async def note_result(self, number: int, result: str, *, failed: bool, files: Sequence[File] = ()) -> None:
        await self._db.insist(tool_runs.finish, number, result, failed, files)

    async def tool_file(self, handle: str) -> File | None:
        """The file with this handle, from a recent tool result in this circle."""
        return await self._read(lambda tx: tool_files.get(tx, self.circle, handle))

    async def remember(self, name: str, text: str, about: About = "person", message_id: str | None = None) -> bool:
        """Keep a note in the name of whoever asked, or wrote that message. Says whether it replaced one."""
        return await self._write(
            lambda tx: notes.remember(tx, self.circle, self._said(tx, message_id), name, text, about)
        )

    async def forget_note(self, name: str, message_id: str | None = None) -> None:
        await self._write(lambda tx: notes.forget(tx, self.circle, self._said(tx, message_id), name))

    async def schedule(self, wish: Wish, chat: str | None = None, message_id: str | None = None) -> Scheduled:
        """Set a schedule for whoever asked, or wrote that message. By default it is for the chat where they did."""
        lease = self._lease
        done = await self._write(
            lambda tx: schedules.add(tx, lease, self._said(tx, message_id), chat, wish, self.conduct)
        )
        if self.conduct:
            self.conduct.scheduled += 1
        return done

    async def unschedule(self, name: str, message_id: str | None = None) -> None:
        await self._write(lambda tx: schedules.end(tx, self.circle, self._said(tx, message_id), self._visited, name))

    async def mark_read(self, chat: str | None = None) -> tuple[int, int]:
        """Clear the chat's chatter unseen. Gives how much that was, and how many addressed messages stay."""
        return await self._on(chat, lambda tx, found: (mutes.mark_read(tx, found), found.queue.pending))

    async def mute(self, chat: str | None, minutes: float) -> None:
        def query(tx: Tx, found: Chat) -> None:
            mutes.mute(tx, found, until(tx.now, minutes, MIND_MINUTES))

        await self._on(chat, query, sight=True)

    async def unmute(self, chat: str | None) -> Missed:
        def query(tx: Tx, found: Chat) -> Missed:
            if found.queue.muted_until is None:
                raise HeedfulError(f"chat {found.id} is not muted")
            return mutes.unmute(tx, [found], told=self.circle)

        return await self._on(chat, query, sight=True)

    async def mute_dms(self, minutes: float) -> None:
        await self._write(lambda tx: mutes.mute_dms(tx, self.circle, until(tx.now, minutes, MIND_MINUTES)))

    async def unmute_dms(self) -> Missed:
        return await self._write(lambda tx: mutes.unmute_dms(tx, self.circle))

    async def set_alias(self, chat: str | None, alias: str) -> str:
        return await self._write(lambda tx: lookup.set_alias(tx, self.circle, self._target(chat), alias))

    async def remove_alias(self, alias: str) -> None:
        await self._write(lambda tx: lookup.remove_alias(tx, self.circle, alias))

    async def save_cost(self) -> None:
        """Save the cost so far, so that it is counted even if this process dies."""
        await self._write(lambda tx: turns.save_cost(tx, self.id, self.cost.model_calls, self.cost.spent))

    # Ending

    async def settle(self, memory: Sequence[str] = (), *, replace: bool = False) -> None:
        """Mark all that was shown as dealt with. `memory` is added to what `recall` gives, in the same commit."""
        if self.ended:
            raise TurnLost("this turn is over")
        await self._db.insist(self._end, endings.settle, self.cost, memory, replace, self.conduct)
        self.ended = True

    async def hand_back(self, reason: str = "handed back", fault: Fault = "none") -> None:
        """End the turn, and make all that it showed pending again."""
        await self._db.insist(self._end, endings.hand_back, reason, fault, self.cost, self.conduct)
        self.ended = True

    def _end(self, tx: Tx, ending: Callable[..., None], *how: object) -> None:
        if self.given:
            given.keep(tx, self.circle, self.id, self.given)
        ending(tx, self.circle, self.id, *how)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self.ended:
            return
        if kind is None:
            await self.settle()
        else:
            await self.hand_back(kind.__name__, "elsewhere" if isinstance(error, Exception) else "none")

    @property
    def _lease(self) -> Lease:
        in_view = frozenset(self._in_view or filter(None, [self.focus]))
        suspects = any(entry.strikes for entry in self._heard.values() if entry.state == "pending")
        return replace(self._begun, visited=frozenset(self._visited), in_view=in_view, suspects=suspects)

    @property
    def _attending(self) -> str:
        return self.focus if self.focus and self.focus in self._visited else self.chat

    def _saw(self, focus: str | None, pages: list[Page]) -> list[Page]:
        self.focus = focus
        for page in pages:
            self._visited.add(page.chat)
            self._in_view.add(page.chat)
            carried = (entry for ask in page.asks for entry in ask.entries)
            self._heard |= {entry.seq: entry for entry in (*carried, *page.entries) if not entry.notice}
            if self.conduct:
                self.conduct.saw(page)
            if earlier := [entry.first_turn for entry in page.entries if entry.first_turn]:
                self._repeat_of = min(*earlier, self._repeat_of or self.id)
        return pages

    def _said(self, tx: Tx, message_id: str | None) -> list[Entry]:
        return notes.speakers(tx, list(self._heard.values()), self._visited, message_id)

    def _target(self, chat: str | None) -> str:
        """Never guess between two chats: a wrong guess sends words to people they were not for."""
        if chat is not None:
            return chat
        if len(self._in_view) == 1:
            return next(iter(self._in_view))
        if self._in_view or self.focus is None:
            raise HeedfulError("say which chat: give its chat_id")
        return self.focus

    async def _send(self, reply: Reply, answers: bool) -> str | None:
        repeat_of = None if reply in self._held_back else self._repeat_of
        said, queued = await self._db.write(replies.reply, self._lease, reply, answers, repeat_of, self.conduct)
        if said is None:
            self._held_back.add(reply)
        elif self.conduct:
            self.conduct.heard(said, queued=queued)
        return said.chat if said and queued else None

    async def _answering(self, chat: str | None, query: Callable[[Tx, Chat], T]) -> T:
        target, lease = self._target(chat), self._lease
        return await self._write(lambda tx: query(tx, lookup.to_answer(tx, lease, target)))

    async def _on(self, chat: str | None, query: Callable[[Tx, Chat], T], *, sight: bool = False) -> T:
        target = self._target(chat)
        return await self._write(lambda tx: query(tx, lookup.resolve(tx, self.circle, target, sight=sight)))

    async def _write(self, query: Callable[[Tx], T]) -> T:
        return await self._db.write(self._fenced, query, True)

    async def _read(self, query: Callable[[Tx], T]) -> T:
        return await self._db.read(self._fenced, query, False)

    def _fenced(self, tx: Tx, query: Callable[[Tx], T], lock: bool) -> T:
        circles.held(tx, self.circle, self.id, lock=lock)
        return query(tx)
