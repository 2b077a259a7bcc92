"""When the judge may run. These rules read no clock and no file."""

QUIET_S = 300
"""How long to wait after a turn. Turns that come closer together share one call, and one copy of the instructions."""
SETTLE_S = 1
"""How long to wait after a session ends, so that the agent can finish its log and exit."""
FIRST_PAUSE_S = 600
LONGEST_PAUSE_S = 86_400


def is_due(ended: float | None, idle: float | None, now: float) -> bool:
    """Whether to judge now, given when a session last ended and last went idle.

    A time far in the future means that the clock was set back, and counts as due.
    """
    return any(then is not None and abs(now - then) >= wait for then, wait in ((ended, SETTLE_S), (idle, QUIET_S)))


def pause_left(faults: int, last: float, now: float) -> float:
    """How much of the pause is left. One fault causes none, and each from the second in a row doubles it."""
    pause = min(FIRST_PAUSE_S << min(faults - 2, 20), LONGEST_PAUSE_S) if faults > 1 else 0
    return max(pause - abs(now - last), 0)


def estimate(*texts: str) -> int:
    """An estimate of the tokens in these texts, for a call that has not reported its own count."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 4 + 1
