"""The order of service, and how a turn opens, with no database under them."""

from hypothesis import given
from hypothesis import strategies as st

from heedful import Policy
from heedful.focus.chats import Chat, Circle
from heedful.focus.next_turn import give_way, in_line, pick
from heedful.focus.paging import Show, opening
from heedful.focus.queue import Rank
from tests.support.inbox import NOON

POLICY = Policy(chatter_wait_s=0)
LATER = NOON + 100


def waiting(name, rank, since_s=0):
    chat = Chat(name, circle="team")
    chat.queue.put(rank, NOON + since_s)
    return chat


@given(st.permutations(range(6)))
def test_the_lower_rank_goes_first_and_then_the_longer_wait(shuffled):
    line = [waiting(f"{rank} {n}", rank, 10 * n - 20 * rank) for rank in Rank for n in (0, 1)]
    chats, served = [line[n] for n in shuffled], []
    while first := pick(chats, Rank.CHATTER, None, LATER, POLICY).first:
        served.append(first.chat)
        chats.remove(first.chat)
    assert served == line


def test_the_latest_summons_goes_after_owners_and_before_chatter_that_ran_out_of_patience():
    chats = [waiting("owner", Rank.OWNER, 9), waiting("b", Rank.CHATTER, 9), waiting("a", Rank.ADDRESSED, 9)]
    chats += [waiting("ask", Rank.ADDRESSED), waiting("chatter", Rank.CHATTER)]
    chats[2].queue.summon(NOON + 10)
    chats[1].queue.summon(NOON + 11)
    assert [each.chat for each in in_line(chats[::-1], Rank.CHATTER, LATER, POLICY)] == chats
    assert pick(chats[1:], Rank.CHATTER, NOON - 999, LATER, POLICY).first.chat.id == "b"


def test_an_ask_gives_way_once_its_circles_chatter_has_yielded_for_long_enough():
    circle, chatter = Circle("team"), [waiting("chatter", Rank.CHATTER)]
    [ask] = in_line([waiting("ask", Rank.ADDRESSED)], Rank.CHATTER, LATER, POLICY)
    served = [give_way(circle, ask, chatter, Rank.CHATTER, LATER + s, POLICY).chat.id for s in (0, 119, 120, 121)]
    assert served == ["ask", "ask", "chatter", "ask"]


def test_a_mind_that_steers_keeps_its_focus_until_it_has_ignored_a_notice():
    policy, circle, chat = Policy(steering="model"), Circle("team", focus="here"), waiting("there", Rank.ADDRESSED)
    assert (opening(circle, chat, Rank.CHATTER, policy), circle.focus) == (Show(chat, bypass=True), "here")
    chat.queue.told(NOON)
    assert (opening(circle, chat, Rank.CHATTER, policy), circle.focus) == (Show(chat), "there")
