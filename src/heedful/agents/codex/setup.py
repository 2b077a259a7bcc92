"""What goes into Codex's settings, and whether the person has approved it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from heedful.agents.setup import TIMEOUT_S, Setup
from heedful.agents.setup.files import File, Settings
from heedful.agents.setup.findings import Finding
from heedful.agents.setup.parts import Hook, Part, Server, judge_hooks

_END_S = 3
"""The most that Codex allows at the end of a session."""
_APPROVAL = "Codex skips a new or changed hook until you approve it: start codex, type /hooks, and trust heedful's."
_TRUST = "Codex reads a project's settings only once you have trusted the folder."


def setup(folder: Path, checkout: Path | None, variables: Sequence[str]) -> Setup:
    here = checkout / ".codex" if checkout else folder
    hook = Hook(here / "hooks.json", "codex", {"timeout": TIMEOUT_S}, trusted_by_place=True)
    return Setup(
        [
            hook,
            *judge_hooks(hook, options={"timeout": _END_S}),
            # Codex starts a server with no variables but those that are named.
            Server(here / "config.toml", ("mcp_servers",), {"env_vars": list(variables)}, growing="env_vars"),
        ],
        switches=((folder / "config.toml", ("features", "hooks"), False),),
        advice=[_APPROVAL, _TRUST] if checkout else [_APPROVAL],
        check=partial(_approval, folder),
    )


def _approval(folder: Path, hook: Part[Any], file: File, last_run: float | None) -> Iterator[Finding]:
    """Codex files each approval under the hook's file and position, and silently skips a hook that has none."""
    if not (isinstance(hook, Hook) and isinstance(file, Settings)):
        return
    config = Settings(folder / "config.toml")
    paths = {file.path, file.target, file.path.parent.resolve() / file.path.name}
    event = re.sub(r"\B(?=[A-Z])", "_", hook.event).lower()
    keys = [f"{path}:{event}:{place[2]}:{place[4]}" for place in hook.places(file) for path in paths]
    states = [("hooks", "state", key) for key in keys if config.get("hooks", "state", key, "trusted_hash")]
    if not states:
        yield Finding(
            "problem", f"the {hook.name} is not approved yet", "Start codex, type /hooks, and trust heedful's."
        )
    elif all(config.get(*state, "enabled") is False for state in states):
        yield Finding(
            "problem", f"the {hook.name} is switched off", "Start codex, type /hooks, and switch heedful's on."
        )
    elif not hook.for_judge and (last_run or float("inf")) < file.target.stat().st_mtime:
        yield Finding(
            "note", "the hook has not run since that file changed", "Check in /hooks that it is still trusted."
        )
