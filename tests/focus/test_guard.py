from hypothesis import given
from hypothesis import strategies as st

from heedful import Policy
from heedful.focus.steering import Guard, Stop, Wake

flags = st.booleans()


@given(st.sampled_from(["engine", "model"]), st.lists(st.tuples(flags, flags, flags), max_size=20))
def test_a_mind_is_kept_from_stopping_three_times_at_most_and_only_for_a_reason(steering, stops):
    guard = Guard(Policy(steering=steering))
    verdicts = [guard.at_stop(unanswered=unanswered, queued=queued, owed=owed) for unanswered, queued, owed in stops]
    assert len(verdicts) - verdicts.count(Stop.ALLOW) <= 3
    assert verdicts.count(Stop.REMIND) <= 1
    assert steering == "model" or Stop.REJECT not in verdicts
    assert all(verdict is Stop.ALLOW or any(reasons) for verdict, reasons in zip(verdicts, stops, strict=True))


@given(st.lists(st.tuples(flags, flags), max_size=20))
def test_five_idle_sleeps_with_a_queue_bring_an_alert_whatever_came_before(earlier):
    guard = Guard(Policy())
    for idle, queued in [*earlier, (False, False)]:
        guard.slept(idle=idle, queued=queued)
    wakes = [guard.slept(idle=True, queued=True) for _ in range(10)]
    assert wakes == [*[Wake.QUIETLY] * 4, Wake.ALERT, *[Wake.QUIETLY] * 4, Wake.END]
