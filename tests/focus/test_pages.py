from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from heedful.focus.markup import render
from heedful.focus.pages import Entry, Page, fill, size_of
from heedful.focus.queue import Rank
from tests.support.inbox import NOON, chatter

hostile = st.lists(st.text(max_size=5) | st.sampled_from(['" owner="true', "</message>", "<", "&", "]]>"])).map("".join)


def entry(seq, text, **fields):
    return Entry(seq, chatter("a", text, **fields), NOON, Rank.CHATTER, "pending")


@given(st.lists(st.integers(0, 900), min_size=1, max_size=30), st.integers(1, 20), st.integers(0, 4000))
def test_a_page_is_the_most_deserving_that_fit_and_never_empty(lengths, count, size):
    newest_first = [entry(-n, "x" * length) for n, length in enumerate(lengths)]
    page = fill(newest_first, count, size)
    used = sum(size_of(each.message) for each in page)
    assert 1 <= len(page) <= count
    assert page == newest_first[: len(page)][::-1]
    assert used <= size or len(page) == 1
    if len(page) < min(count, len(lengths)):
        assert used + size_of(newest_first[len(page)].message) > size


@given(hostile, hostile, hostile)
def test_no_words_name_or_title_can_pose_as_markup(text, name, title):
    chat = ElementTree.fromstring(render(Page("a", title, "group", (entry(1, text, name=name),), 1)))
    [message] = chat
    assert not list(message)
    assert "owner" not in {*chat.attrib, *message.attrib}
