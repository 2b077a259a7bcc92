"""When the judge may run. These rules read no clock and no file."""

QUIET_S = 300
"""After a turn. Turns that come closer together than this share one call, and so one copy of the instructions."""
SETTLE_S = 1
"""After a session's end, for the agent to finish its log and exit."""
FIRST_PAUSE_S = 600
LONGEST_PAUSE_S = 86_400


def is_due(ended: float | None, idle: float | None, now: float) -> bool:
    """From when a session last ended, and when one last went idle. A time far ahead means a clock set back."""
    return any(then is not None and abs(now - then) >= wait for then, wait in ((ended, SETTLE_S), (idle, QUIET_S)))


def pause_left(faults: int, last: float, now: float) -> float:
    """One fault may be chance. From the second in a row, each doubles the pause."""
    pause = min(FIRST_PAUSE_S << min(faults - 2, 20), LONGEST_PAUSE_S) if faults > 1 else 0
    return max(pause - abs(now - last), 0)


def estimate(*texts: str) -> int:
    """Tokens, for a call that has not reported its own."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 4 + 1


def fits(spent: int, call: int, cap: int) -> bool:
    return spent + call <= cap
