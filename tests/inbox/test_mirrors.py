"""Where SQL stands in for a rule, it gives what the rule gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from heedful.focus.admission import sees
from heedful.focus.next_turn import in_line, pick
from heedful.focus.queue import Queue, Rank
from heedful.store import chats, circles, shortlist
from tests.support.inbox import NOON

# No two times are equal, since the rules leave the order of a tie open.
ages = st.lists(st.integers(0, 1200), min_size=10, max_size=10, unique=True)
queues = st.lists(
    st.tuples(st.none() | st.sampled_from(Rank), st.sampled_from(["", "", "fresh", "draining", "failed", "summoned"])),
    min_size=5,
    max_size=5,
)


async def test_the_shortlist_gives_the_choice_that_all_the_chats_would(inbox):
    @settings(max_examples=150)
    @given(ages, queues, st.sets(st.sampled_from(["team", "private/other"])), st.sampled_from(Rank), st.booleans())
    def check(tx, ages, queues, busy, room, impatient):
        everyone = chats.admitted_groups(tx)
        for chat, age, served, (rank, state) in zip(everyone, ages[:5], ages[5:], queues, strict=True):
            chat.queue = Queue(served_at=NOON - served - 1, draining=state == "draining")
            if rank is not None:
                chat.queue.put(rank, NOON - (age / 10_000 if state == "fresh" else age + 1))
            if state == "failed":
                chat.queue.failed(NOON, outage=True)
            if state == "summoned":
                chat.queue.summon(NOON - age)
        chats.save(tx, *everyone)
        for name in "team", "private/other":
            circles.update(tx, name, turn=1 if name in busy else None)

        free, since = [chat for chat in everyone if chat.circle not in busy], NOON - 500 if impatient else None
        assert pick(shortlist.read(tx).chats, room, since, NOON, tx.policy) == pick(free, room, since, NOON, tx.policy)
        team = in_line([chat for chat in everyone if chat.circle == "team"], room, NOON, tx.policy)
        assert shortlist.in_line(tx, "team", room, NOON, 5) == [each.chat for each in team]
        asks = [chat for slot, chat in in_line(everyone, Rank.ADDRESSED, NOON, tx.policy) if slot.rank]
        assert shortlist.asks_wait(tx, "team", "a") == (
            any(chat.circle == "team" and chat.id != "a" for chat in asks),
            any(chat.circle not in busy for chat in asks),
        )

    await inbox.database.write(check)


async def test_lists_hold_the_chats_that_a_circle_may_see(inbox):
    inbox.database.owners |= {"1002"}
    await inbox.admit("1002")
    await inbox.deny("shut out")

    def check(tx):
        everyone = chats.find(tx, chats.SELECT)
        for name in {chat.circle for chat in everyone} - {None}:
            listed = chats.find(tx, chats.SELECT.where(circles.in_sight(tx, name)))
            seen = [chat for chat in everyone if sees(name, chat, overseer=circles.oversees(tx, name))]
            assert {chat.id for chat in listed} == {chat.id for chat in seen}

    await inbox.database.read(check)
