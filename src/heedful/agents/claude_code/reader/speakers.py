"""Telling a person's words from all else that Claude Code logs as the user's."""

from heedful.agents.logs.rows import Row, string, table

NOT_TYPED = (
    *("<local-command-", "<bash-", "<task-notification", "<session-start-hook", "<tick", "<goal", "<teammate-message"),
    *("<channel ", "<cross-session", "<scheduled-task", "<user-memory-input", "Caveat: The messages below"),
    *("Stop hook feedback:", "Base directory for this skill:", "Unknown skill:", "[Image: ", "Unknown slash command:"),
)
BUILT_IN = frozenset(
    """add-dir agents branch btw bug chrome clear color compact config context copy cost diff doctor effort exit export
    extra-usage fast feedback fork help hooks ide install-github-app keybindings login logout mcp memory model
    output-style permissions plugin plugins quit release-notes reload-plugins remote-control rename resume rewind
    sandbox skills stats status tasks terminal-setup theme todos upgrade usage usage-credits vim voice""".split()  # noqa: SIM905
)
"""The slash commands that ask nothing of the model."""
INTERRUPTED = "[Request interrupted"
STARTS_A_TURN = ("<task-notification", "<teammate-message", "<tick", "<channel ", "<cross-session", "<scheduled-task")


def is_human(row: Row) -> bool:
    return not (row.get("isMeta") or row.get("teamName") or is_injected(row))


def is_injected(row: Row) -> bool:
    """Whether the row says that a program sent it. Claude Code's SDK asks that an unknown origin count as one."""
    return table(row.get("origin")).get("kind") not in (None, "human", "cli") or row.get("promptSource") == "system"


def reports_a_job(row: Row, text: str) -> bool:
    """Whether a turn that no person started carries on the agent's own work."""
    origin = table(row.get("origin"))
    own = text.startswith(("<task-notification", "<teammate-message", "Stop hook feedback:"))
    return not origin.get("subkind") and (own or origin.get("kind") in ("task-notification", "auto-continuation"))


def key_of(row: Row) -> str:
    """What identifies a row in every fork of its session."""
    return string(table(row.get("forkedFrom")).get("messageUuid") or row.get("uuid"))


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
