"""Gathering a page's working set, by the rules of `focus.working_set`."""

from collections.abc import Iterable
from dataclasses import replace

from heedful.focus import notes as note_rules
from heedful.focus import times
from heedful.focus import working_set as rules
from heedful.focus.budget import unless_paused
from heedful.focus.chats import Chat
from heedful.focus.lines import Item, words_of
from heedful.focus.pages import Entry, Page, Said
from heedful.focus.paging import Lease
from heedful.focus.schedules import worth_showing
from heedful.focus.working_set import Exchange, Talk, WorkingSet
from heedful.inbox import parking
from heedful.store import bot_state, chats, circles, notes, reactions, schedules, tool_runs
from heedful.store.database import Tx
from heedful.store.schema import END
from heedful.store.views import earlier
from heedful.store.views.earlier import Heard, Sent


def gather(tx: Tx, turn: Lease, page: Page, *, talk: bool, shared: bool, pages: int) -> WorkingSet:
    """Read a page's working set.

    Without `talk`, it has no earlier messages. `shared` adds what the mind has lately done in its other chats.
    """
    if rules.goes_bare(page) or not (chat := chats.get(tx, page.chat, lock=False)):
        return WorkingSet(has_more=True)
    asks, kept = rules.asks_of(page), notes.of(tx, turn.circle)
    words = " ".join(map(words_of, asks or page.entries))
    askers = {chat.author(entry.message) for entry in asks}
    size = rules.room(tx.policy) // pages
    bearing = note_rules.bearing_on(kept, chat.id, askers, words, max(size // 6, 700))
    found = WorkingSet(notes=bearing, more_notes=len(kept) - len(bearing))
    if rules.is_called_for(page):
        planned = schedules.in_chat(tx, chat.id)
        shown = worth_showing(planned, askers)
        found = replace(found, schedules=shown, more_schedules=len(planned) - len(shown))
        zones = sorted({zone for asker in askers if (zone := times.noted_zone(kept, asker, chat.id))})
        local_times = [times.in_words(tx.now, zone) for zone in zones]
        found = replace(found, parked=parking.in_chat(tx, chat.id), local_times=local_times)
    return _Reading(tx, turn, chat, page).add_to(found, size, shared=shared) if talk else found


class _Reading:
    def __init__(self, tx: Tx, turn: Lease, chat: Chat, page: Page) -> None:
        self._tx, self._circle, self._chat, self._page = tx, turn.circle, chat.id, page
        circle = circles.get(tx, turn.circle, lock=False)
        self._since = circle.talk_since
        self._paused = bot_state.standing(tx)[0]
        turn = replace(turn, limit=unless_paused(turn.limit, self._paused))
        self._unread_too = rules.takes_unread(page, chat, turn, circle.focus, tx.now, tx.policy)
        self._asks = rules.asks_of(page)
        self._on_page = {entry.seq for entry in [*page.entries, *(e for ask in page.asks for e in ask.entries)]}
        self._turns: dict[int, int] = {}
        self._by_id: dict[str, Entry] = {}

    def add_to(self, found: WorkingSet, size: int, *, shared: bool) -> WorkingSet:
        tx, page = self._tx, self._page
        needed, spare, since, has_more = self._lines()
        exchanges, targets = self._exchanges(), self._targets()
        replies = self._replies([*needed, *spare], [*exchanges, *(t for t in targets if isinstance(t, Entry))])
        asked_in = {(self._turns.get(ask.seq), to) for ask in exchanges for to in (ask.message.sender, None)}
        talk = Talk(
            needed,
            spare,
            since,
            targets,
            exchanges,
            answers=[said for said, turn in replies if (turn, said.to) in asked_in],
            replies=[said for said, _ in replies],
            runs=tool_runs.latest(tx, self._circle, self._chat, rules.TOOL_RUNS, self._since) if self._asks else [],
        )
        shown = self._with_reactions(rules.chosen(talk, size))
        recent = needed[: rules.FILES_WITHIN] if page.kind == "dm" else exchanges
        return replace(
            found,
            earlier=list(shown),
            cuts={item: most for item, most in shown.items() if most < len(words_of(item))},
            has_more=has_more or any(entry not in shown for entry in spare),
            files=rules.files_again(page, recent, targets, tx.now) if self._asks else (),
            elsewhere=self._elsewhere() if shared and self._asks else (),
        )

    def _with_reactions(self, shown: dict[Item, int]) -> dict[Item, int]:
        own = {item: item.id for item in shown if isinstance(item, Said) and item.id}
        if not (found := reactions.on(self._tx, self._chat, own.values())):
            return shown
        marked: dict[Item, Item] = {
            said: replace(said, reactions=tuple(found[id_])) for said, id_ in own.items() if id_ in found
        }
        return {marked.get(item, item): most for item, most in shown.items()}

    def _kept(self, heard: Iterable[Heard]) -> list[Entry]:
        kept = []
        for entry, turn, read_at in heard:
            if rules.is_recalled(entry, read_at, self._since, unread_too=self._unread_too):
                kept.append(entry)
                self._by_id.setdefault(entry.message.id, entry)
                self._turns |= {entry.seq: turn} if turn else {}
        return kept

    def _off_page(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in dict.fromkeys(entries) if entry.seq not in self._on_page]

    def _lines(self) -> tuple[list[Entry], list[Entry], float, bool]:
        """The lines that must be shown, those that may be, when the former begin, and whether there are more."""
        must, may = rules.lines_before(self._page, self._tx.policy)
        seqs = (
            [END, *(ask.seq for ask in reversed(rules.surrounded(self._asks)))]
            if rules.is_called_for(self._page)
            else []
        )
        needed, spare, fetched, count = list[Entry](), list[Entry](), list[Heard](), 2 * must + may + len(self._on_page)
        for seq in seqs or [self._page.entries[0].seq]:
            lines = [entry for entry in self._kept(fetched) if entry.seq < seq]
            if not fetched or (len(lines) < may and len(fetched) == count):
                lines = self._kept(fetched := earlier.before(self._tx, self._chat, seq, count))
            needed += lines[:must]
            since = lines[must - 1].arrived_at if len(lines) >= must else 0
            spare += lines[must:may]
        chosen = {entry.seq for entry in [*needed, *spare]} | self._on_page
        left_out = any(entry.seq not in chosen and not entry.notice for entry, _, _ in fetched)
        return self._off_page(needed), self._off_page(spare), since, len(fetched) == count or left_out

    def _exchanges(self) -> list[Entry]:
        firsts = {ask.message.sender: ask.seq for ask in reversed(self._asks)}
        count = rules.EXCHANGES if len(firsts) <= rules.ASKS_FOLLOWED else 1
        asked = (earlier.asked_by(self._tx, self._chat, *first, count) for first in firsts.items())
        return self._off_page(entry for heard in asked for entry in self._kept(heard))

    def _targets(self) -> list[Item]:
        """What the asks reply to, and what that replies to in turn."""
        found: list[Item] = []
        for ask in reversed(self._asks):
            entry = ask
            for _ in range(rules.REPLY_DEPTH):
                if not (wanted := entry.message.reply_to):
                    break
                heard = [] if wanted in self._by_id else earlier.named(self._tx, self._chat, wanted)
                pointed_at = [e for e, _, _ in heard if entry is ask and rules.can_be_pointed_at(e, self._paused)]
                self._kept(heard)
                if not (target := self._by_id.get(wanted) or next(iter(pointed_at), None)):
                    found += [said for said, _ in earlier.reply_named(self._tx, self._chat, wanted, self._since)]
                    break
                found += self._off_page([entry := target])
        return found

    def _replies(self, lines: list[Entry], apart: list[Entry]) -> list[Sent]:
        """The bot's replies among these lines, and its replies to the older messages in `apart`, the latest first."""
        tx = self._tx
        latest = earlier.latest_replies(tx, self._chat, len(lines) + len(self._on_page) + 5, self._since)
        if not rules.is_called_for(self._page):
            latest = latest[: rules.LINES_BEFORE_CHATTER]
        turns = {self._turns.get(entry.seq) for entry in [*lines, *apart]} - {turn for _, turn in latest[:-1]}
        older = earlier.replies_in(tx, self._chat, [turn for turn in turns if turn], self._since)
        repeated = {(said.text, said.at) for said in self._page.already_sent}
        return [sent for sent in dict.fromkeys([*latest, *older[::-1]]) if (sent[0].text, sent[0].at) not in repeated]

    def _elsewhere(self) -> list[Exchange]:
        tx, found = self._tx, []
        since = max(self._since, tx.now - rules.LATELY_S)
        for said, _ in earlier.replies_elsewhere(tx, self._circle, self._chat, rules.ELSEWHERE, since)[::-1]:
            if (chat := chats.get(tx, said.chat, lock=False)) and chat.circle == self._circle:
                found.append(Exchange(chat, self._ask_before(said), said))
        return found

    def _ask_before(self, said: Said) -> Entry | None:
        heard = earlier.asked_by(self._tx, said.chat, said.to, END, rules.ELSEWHERE) if said.to else []
        return next((e for e, _, _ in heard if e.outcome == "answered" and e.arrived_at <= said.at), None)
