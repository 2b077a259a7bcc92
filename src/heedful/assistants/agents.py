"""Where each coding agent keeps its settings, and what goes into them."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heedful.assistants import shell
from heedful.assistants.files import Settings
from heedful.assistants.gemini import PUT_OFF
from heedful.assistants.jsonc import Keys
from heedful.assistants.parts import NAME, Hook, Part, Plugin, PluginSwitch, Server
from heedful.transcripts.projects import project_at
from heedful.transcripts.sources import claude_home, codex_home, gemini_home, opencode_config

TIMEOUT_S = 10
_CODEX_END_S = 3
"""The most that Codex allows at the end of a session."""
_FOLDER_VARIABLES = ["HEEDFUL_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"]


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    program: str
    folder: Callable[[], Path]
    parts: Callable[[Path, Path | None], list[Part[Any]]]
    """From its folder, and a checkout or None for the user."""
    reads: tuple[str, ...] = ()
    """What it accepts in a file beyond strict JSON. With anything else in it, it reads none of the file."""
    switches: tuple[tuple[str, Keys, bool], ...] = ()
    """A file in its folder, a setting, and the value that turns every hook off."""

    def is_here(self) -> bool:
        return bool(shutil.which(self.program)) or self.folder().is_dir()

    def parts_for(self, checkout: Path | None) -> list[Part[Any]]:
        return self.parts(self.folder(), checkout)

    def objections(self, file: Settings) -> list[str]:
        return [
            f"{self.title} cannot read {file.path} until you remove the {extra} on line {line}"
            for extra, line in file.extras().items()
            if extra not in self.reads
        ]


def _for_judge(
    path: Path, agent: str, options: dict[str, Any], idle: str, trusted_by_place: bool = False
) -> list[Hook]:
    events = {idle: "idle hook", "SessionEnd": "end hook"}
    return [Hook(path, agent, options, event, name, trusted_by_place, for_judge=True) for event, name in events.items()]


def _claude_code(folder: Path, checkout: Path | None) -> list[Part[Any]]:
    state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    # A project's shared files would give the whole team the path of one person's heedful, so these are the local ones.
    settings = checkout / ".claude/settings.local.json" if checkout else folder / "settings.json"
    scope = ("projects", Path(project_at(checkout).root).as_posix()) if checkout else ()
    # On Windows it would take Git Bash if that is there. The other agents always take PowerShell.
    options: dict[str, Any] = {"shell": "powershell"} if shell.POWERSHELL else {}
    return [
        Hook(settings, "claude-code", options | {"timeout": TIMEOUT_S}),
        *_for_judge(settings, "claude-code", options | {"timeout": TIMEOUT_S}, "Stop"),
        Server(state, (*scope, "mcpServers"), {"type": "stdio"}),
    ]


def _codex(folder: Path, checkout: Path | None) -> list[Part[Any]]:
    folder = checkout / ".codex" if checkout else folder
    return [
        Hook(folder / "hooks.json", "codex", {"timeout": TIMEOUT_S}, trusted_by_place=True),
        *_for_judge(folder / "hooks.json", "codex", {"timeout": _CODEX_END_S}, "Stop", trusted_by_place=True),
        # Codex starts a server with no variables but those that are named.
        Server(folder / "config.toml", ("mcp_servers",), {"env_vars": _FOLDER_VARIABLES}),
    ]


def _gemini(folder: Path, checkout: Path | None) -> list[Part[Any]]:
    settings = (checkout / ".gemini" if checkout else folder) / "settings.json"
    options = {"name": NAME, "timeout": TIMEOUT_S * 1000}
    return [
        Hook(settings, "gemini", options | {"env": {PUT_OFF: "1"}}),
        Hook(settings, "gemini", options, "BeforeAgent", "prompt hook"),
        *_for_judge(settings, "gemini", options, "AfterAgent"),
        Server(settings, ("mcpServers",)),
    ]


def _opencode(folder: Path, checkout: Path | None) -> list[Part[Any]]:
    # It merges both files. The one that names heedful already is the one to keep using.
    both = [(checkout or folder) / name for name in ("opencode.json", "opencode.jsonc")]
    settings = max(both, key=lambda path: (Settings(path).get("mcp", NAME) is not None, path.exists()))
    plugin = (checkout / ".opencode" if checkout else folder) / "plugins/heedful.js"
    return [
        Plugin(plugin),
        PluginSwitch(plugin),
        Server(settings, ("mcp",), {"type": "local"}, one_list=True),
    ]


AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude-code",
            "Claude Code",
            "claude",
            lambda: Path(claude_home()).absolute(),
            _claude_code,
            reads=("byte order mark",),
            switches=(("settings.json", ("disableAllHooks",), True),),
        ),
        Agent(
            "codex",
            "Codex",
            "codex",
            lambda: Path(codex_home()).absolute(),
            _codex,
            switches=(("config.toml", ("features", "hooks"), False),),
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            "gemini",
            lambda: Path(gemini_home()).absolute(),
            _gemini,
            reads=("comment",),
            switches=(("settings.json", ("hooksConfig", "enabled"), False),),
        ),
        Agent(
            "opencode",
            "opencode",
            "opencode",
            lambda: Path(opencode_config()).absolute(),
            _opencode,
            reads=("byte order mark", "comment", "trailing comma"),
        ),
    )
}
