"""What both minds know about stored history: whose it is, and when a copy of it can be trusted."""

from collections.abc import Sequence

from heedful.minds import Brief


def own(entries: Sequence[str], mark: str) -> list[str]:
    """The entries without their mark, which names a kind of mind and a version. None of them, if any is foreign."""
    return [entry.removeprefix(mark) for entry in entries] if all(e.startswith(mark) for e in entries) else []


def is_current(ends_with: int | None, brief: Brief) -> bool:
    """Is a copy that ends with this turn the stored history? Not after a reset, a probe, or a turn on another host."""
    return brief.last_turn is not None and ends_with == brief.last_turn
