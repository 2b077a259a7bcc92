"""One turn as a mind sees it: what it is told at each step, and when it may stop."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from heedful.bot import prompts, tools
from heedful.bot.health import Watch
from heedful.bot.jobs import Jobs
from heedful.bot.prompts.working_set import Seen, deliver
from heedful.bot.record import Record
from heedful.bot.routing import Handover, only_chatter
from heedful.bot.streaming import Stream
from heedful.bot.tool_runs import ToolRuns
from heedful.chat import markup
from heedful.errors import HeedfulError, TurnLost, Unavailable
from heedful.focus.jobs import PATIENCE_S
from heedful.focus.pages import Page
from heedful.focus.steering import PROSE_STREAK, Guard, Stop, Wake
from heedful.inbox.inbox import Inbox
from heedful.inbox.replies import REPLY_CHARACTERS
from heedful.inbox.turn import Turn
from heedful.minds import McpServer, Piece, Prompt, Run, Step, Tool, ToolResult
from heedful.transports import Transport
from heedful.waiting import wait


@dataclass(slots=True)
class Stage:
    """What all turns share."""

    inbox: Inbox
    system: str
    transports: Sequence[Transport] = ()
    servers: Mapping[str, Mapping[str, McpServer]] = field(default_factory=dict)
    """By circle."""
    instructions: Mapping[str, str] = field(default_factory=dict)
    """Each circle's instructions. They go after the system prompt, so that its start is the same for all."""
    oriented: set[str] = field(default_factory=set)
    """The circles that have been told where things stand since the start."""
    prose_streaks: Counter[str] = field(default_factory=Counter)
    """For each circle, how many answers in a row have come as prose."""
    jobs: Jobs = field(init=False)

    def __post_init__(self) -> None:
        self.jobs = Jobs(self.inbox)


class TurnBrief:
    def __init__(
        self,
        turn: Turn,
        stage: Stage,
        watch: Watch | None = None,
        follow_up_s: float = 0,
        seen: Seen | None = None,
    ) -> None:
        self.circle, self.turn = turn.circle, turn.id
        self.system = f"{stage.system}\n\n{stage.instructions.get(turn.circle, '')}".strip()
        self.tools: Sequence[Tool] = tools.TOOLS
        self.all_tools: Sequence[Tool] = tools.TOOLS
        self.servers = stage.servers.get(turn.circle, {})
        self.now = stage.inbox.clock
        self.held = turn
        self._stage, self._watch = stage, watch or Watch()
        self._progress = self._watch.progress
        self.stream = Stream(turn, stage.transports)
        self._record = Record()
        turn.given = self._record.parts
        self._opened = self._acted = False
        self._policy = stage.inbox.policy
        self._guard = Guard(self._policy)
        self._conduct, self._runs = turn.give_to_model(follow_up_s), ToolRuns(turn, stage.jobs)
        self._seen, self._outside, self._shared = seen or Seen(self.now()), seen is not None, False
        self._oversees = True
        """Whether the circle oversees the others. That is assumed until `choose_tools` has checked."""
        self.chatter_only = False
        """Whether the chatter model is taking this turn."""
        self.finished = False
        """The mind was allowed to stop, so all that it was shown is dealt with."""
        self._prose: list[str] = []
        """The model's first prose after each page.

        Prose after a reminder is not kept, since it is about the reminder.
        """
        self._prose_due = True
        # These describe the model's latest answer.
        self._closing_calls = self._quiet_calls = self._wasted_calls = 0
        self._unread = self._broken_promise = False
        self._over = False

    @property
    def only_thinks(self) -> bool:
        """Whether the turn is still in its first model call, and has shown nobody anything."""
        return self._opened and not (self._acted or self.stream.began)

    async def choose_tools(self) -> None:
        """Offer only the tools that this circle needs. Until this is called, all are offered."""
        self._shared, self._oversees = await self.held.company()
        self.stream.only_chat = None if self._shared else self.held.chat
        self.tools = tools.offered(steers=self._policy.model_steers, shared=self._shared, oversees=self._oversees)

    async def opening(self) -> Prompt:
        turn, where = self.held, ""
        oriented = self._seen.chats if self._outside else turn.last_turn and self.circle in self._stage.oriented
        self._stage.oriented.add(self.circle)
        if not oriented:
            with_asks = all(page.chat != turn.focus for page in turn.pages)
            where = await self._where(with_asks=with_asks, always=self._outside or self._guard.minds_the_queue)
        elif self._guard.minds_the_queue:
            where = prompts.focus(turn.focus)
        prompt = await self._tell(turn.pages, prompts.clock(self.now()), where)
        if not self._outside:
            self._record.stands(self.system, self.tools)
        self._record.give("Opening", prompt)
        self._opened = True
        self._stage.inbox.wake("messages")  # More may have come while the files were fetched.
        self._watch.asked()
        return prompt

    def answering(self, piece: Piece | None = None) -> None:
        self._watch.heard()
        if piece:
            self.stream.hear(piece)

    async def _answered(self) -> None:
        self._acted = True
        await self.stream.pause()

    async def call(self, name: str, arguments: Mapping[str, Any], run: Run | None = None) -> ToolResult:
        result = await self._call(name, arguments, run)
        self._record.result(name, arguments, result.prompt)
        if self._outside:
            self._record.give()
        return result

    async def _call(self, name: str, arguments: Mapping[str, Any], run: Run | None) -> ToolResult:
        await self._answered()
        self._progress(PATIENCE_S if run else 0)
        try:
            if run:
                return await self._runs.attached(name, arguments, run)
            if tools.runs_once(name) and (recorded := self._runs.recorded(name, arguments)):
                self.quiet()
                return recorded
            if self._broken_promise and name in ("send_message", "react"):
                raise HeedfulError("not sent, since the call before it failed; mend that, or say what went wrong")
            answer = await tools.call(self, name, arguments)
        except (TurnLost, Unavailable):
            raise
        except HeedfulError as error:
            self.wasted()
            self._broken_promise |= tools.promises(name) and not self._outside
            return ToolResult(Prompt(f"Error: {markup.text(str(error))}"), failed=True)
        # An overseer's peeks are not recorded, since they must not outlast a chat that is later shut out.
        if isinstance(answer, str) and tools.is_recorded(name) and not (self._oversees and name == "peek_chat"):
            await self._runs.note_own(name, arguments, answer)
        return ToolResult(Prompt(answer) if isinstance(answer, str) else answer)

    async def after_tools(self, calls: int) -> Step:
        await self._answered()
        self._progress(0)
        closing = bool(self._closing_calls) and self._guard.may_end_on(calls, self._closing_calls + self._quiet_calls)
        unread, self._unread, self._broken_promise = self._unread, False, False
        self._guard.stepped(wasted=self._wasted_calls == calls)
        self._closing_calls = self._quiet_calls = self._wasted_calls = 0
        unanswered = await self.held.unanswered() if closing else {}
        self.finished = (closing and not unanswered) or (not unread and (self._over or self._out_of_steps))
        if self.finished:
            return Step(done=True)
        await self.held.save_cost()
        await self.held.end_preview()
        reminder = await self.remind() if unanswered and self._guard.remind() else ""
        news = await self._tell(await self.held.news(), reminder)
        self._record.give("Between steps", news)
        self._watch.asked()
        return Step(news=news if news.text else None)

    async def at_stop(self, prose: str) -> Prompt | None:
        await self._answered()
        self._progress(0)
        turn = self.held
        if prose.strip() and self._prose_due:
            self._prose.append(prose.strip())
            self._prose_due = False
        unanswered = await self.unanswered()
        if (
            unanswered
            and self._stage.prose_streaks[self.circle] >= PROSE_STREAK
            and await self._deliver_prose(unanswered)
        ):
            unanswered = await self.unanswered()
        waiting, owed = [], []
        if self._guard.minds_the_queue:
            waiting = await turn.notices(insist=True)
            owed = [listed for listed in (await turn.queued(sight=False)).chats if listed.open_asks]
        stop = self._guard.at_stop(unanswered=bool(unanswered), queued=bool(waiting), owed=bool(owed))
        if stop is not Stop.ALLOW and not self._out_of_steps:
            await turn.save_cost()
            objection = await self.remind() if stop is Stop.REMIND else ""
            if waiting or stop is Stop.REJECT:
                objection += prompts.stop_rejected(waiting, owed)
            self._prose = self._prose if unanswered else []
            prompt = await self._tell(await turn.news(), objection, notices=False)
            self._record.give("When it meant to stop", prompt)
            self._watch.asked()
            return prompt
        await self._deliver_prose(unanswered)
        self.finished = True
        return None

    async def _deliver_prose(self, unanswered: Iterable[str]) -> bool:
        """Send the model's prose as its reply, but only if the circle has one chat.

        Otherwise it might be private reasoning about another.
        """
        for chat in unanswered if self._prose else ():
            if await self.held.is_alone(chat):
                streak = self._stage.prose_streaks[self.circle]
                await self.call("send_message", {"chat_id": chat, "text": "\n\n".join(self._prose)[:REPLY_CHARACTERS]})
                self._stage.prose_streaks[self.circle] = streak + 1
                return True
        return False

    async def unanswered(self) -> dict[str, int]:
        """The chats that are still owed an answer when the mind wants to stop, each with its number of asks."""
        if (found := await self.held.unanswered()) and self._conduct.reminded:
            await self.held.close_covered(found)
            return await self.held.unanswered()
        return found

    async def remind(self) -> str:
        self._conduct.reminded = True
        return prompts.reminder(await self.held.open_asks())

    def spent(self, tokens: int, usd: float | None = None) -> None:
        self._watch.ended()
        self.held.cost.add(tokens, usd)

    # For the tools.

    def closing(self) -> None:
        """Note that this tool call may end the turn, with no further model call."""
        self._closing_calls += 1

    def quiet(self) -> None:
        """Note that this tool call may end the turn too, if a reply goes with it."""
        self._quiet_calls += 1

    def sent(self, *, answered: bool) -> None:
        """Note that a reply was sent. Earlier prose was only a draft, and prose after an answer is only a remark."""
        self._prose, self._prose_due = [], not answered
        self._stage.prose_streaks.pop(self.circle, None)

    def wasted(self) -> None:
        self._wasted_calls += 1

    async def switch(self, chat: str | None) -> Prompt:
        if self._out_of_steps:
            raise HeedfulError("this turn is out of steps; the queue will come to you in the next")
        pages = await self.held.switch(chat)
        self._unread = self._unread or bool(pages)
        if pages:
            return await self._tell(pages, notices=False)
        return Prompt(f"There is nothing new to show you.\n{await self._where()}")

    async def sleep(self, seconds: float) -> str:
        self._progress(seconds)
        inbox, left_s = self._stage.inbox, seconds
        while True:
            changed, began = inbox.watch("messages"), self.now()
            news, needed = await self.held.stirring()
            if self._over or (needed and not news):
                self._over = True
                return "Others may be waiting, so this turn ends here."
            if news or left_s <= 0:
                break
            # An ask in another chat can fall due without any new message, so check every second.
            await wait(changed, min(left_s, 1))
            left_s -= max(self.now() - began, 0.01)
        queued = [listed.chat for listed in (await self.held.queued(sight=False)).chats if listed.chat.queue.pending]
        wake = self._guard.slept(idle=not news, queued=bool(queued))
        self._over = self._over or wake is Wake.END
        if wake is Wake.ALERT:
            return prompts.idle_alert(queued, self._policy.idle_sleeps)
        return "Woken by a message." if news else "Nothing came."

    @property
    def _out_of_steps(self) -> bool:
        cost = self.held.cost
        return cost.model_calls >= self._policy.steps or cost.is_over(self._policy) or self._guard.loops

    async def _where(self, *, with_asks: bool = True, always: bool = True) -> str:
        return prompts.orientation(await self.held.overview(sight=False), with_asks=with_asks, always=always)

    async def _tell(self, pages: Sequence[Page], *first: str, notices: bool = True) -> Prompt:
        if self.chatter_only and not only_chatter(pages):
            raise Handover
        self._runs.saw(pages)
        self._prose_due = self._prose_due or bool(pages)
        shown = await deliver(self.held, pages, self._stage.transports, self._seen, self._shared, self._progress)
        notice = prompts.queue_notice(await self.held.notices()) if notices and self._guard.minds_the_queue else ""
        self._progress(0)
        return Prompt("\n".join(filter(None, [*first, shown.text, notice])), shown.images)
