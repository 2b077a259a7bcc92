"""Asking through Gemini CLI. It records every session, so it gets a home of its own that holds only the login."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heedful.agents.callers import TIMEOUT_S, Reply, no_answer, process, refused
from heedful.agents.setup.files import File, Settings
from heedful.errors import HeedfulError

_SMALL = "flash"
_LOGIN = (".env", "gemini-credentials.json", "google_accounts.json", "installation_id", "oauth_creds.json")
_KEPT = ("privacy", "billing")
_REQUEST = {
    "thinkingConfig": {"includeThoughts": False},
    # With no tools it still sends one empty entry, which Google's servers may refuse.
    "httpOptions": {"extraBody": {"tools": []}},
}
_SETTINGS: dict[str, Any] = {
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "experimental": {"enableAgents": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
    "hooksConfig": {"enabled": False},
    "model": {"maxSessionTurns": 1, "skipNextSpeakerCheck": True},
    "modelConfigs": {
        "customOverrides": [
            {"match": {"model": "chat-base"}, "modelConfig": {"generateContentConfig": _REQUEST}},
            {
                "match": {"model": "chat-base-3"},
                "modelConfig": {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}},
            },
        ]
    },
    "skills": {"enabled": False},
    "tools": {"core": [], "useRipgrep": False},
}
_PROVIDER = re.compile(
    r"^\s*(?:export\s+)?(GOOGLE_\w+_BASE_URL|GOOGLE_GENAI_USE_VERTEXAI)\s*=\s*[\"']?([^\s\"']*)", re.M
)


@dataclass(frozen=True)
class Gemini:
    program: str
    home: Path

    def models(self, own: str) -> Sequence[str]:
        return [_SMALL, own] if not own or own.startswith("gemini") else [own]

    def ask(self, model: str, instructions: str, question: str) -> Reply:
        command = [self.program, "--skip-trust", "--output-format", "json", "--extensions", "none"]
        command += ["--allowed-mcp-server-names", "none", *([f"--model={model}"] if model else [])]
        # No switch stops an @ from reading a file. The question is JSON, which has another way to write it.
        text = question.replace("@", r"\u0040")
        with process.scratch() as folder:
            _furnish(folder / ".gemini", self.home)
            variables = {
                "GEMINI_CLI_HOME": str(folder),
                "GEMINI_CLI_NO_RELAUNCH": "true",
                "GEMINI_SANDBOX": "false",
                "GEMINI_SYSTEM_MD": process.written(folder / "instructions.txt", instructions),
                "GEMINI_WRITE_SYSTEM_MD": "false",
                "NO_BROWSER": "true",
                "TMPDIR": str(folder),  # A failure leaves a report there, which quotes the question.
            }
            output = process.run(command, folder, variables, text, TIMEOUT_S)
        with suppress(ValueError, LookupError):
            result = json.loads(output.out)
            counts = [used["tokens"] for used in result["stats"]["models"].values()]
            return Reply(result["response"], sum(c["prompt"] + c["candidates"] + c["thoughts"] for c in counts))
        status = re.search(r"\b(?:code|status)\W+([45]\d\d)\b", output.errors)
        raise refused(int(status[1])) if status else no_answer("gemini")


def check_provider(root: Path) -> None:
    """Raise if Gemini CLI might not send this project's sessions where they went before."""
    for path in filter(Path.is_file, (root / ".gemini/.env", root / ".env")):
        for name, value in _PROVIDER.findall(File(path).text or ""):
            if value and name not in os.environ:
                raise HeedfulError(f"the project's {path.name} picks a provider with {name}")


def _furnish(home: Path, real: Path) -> None:
    theirs = Settings(real / "settings.json")
    kept = {name: theirs.get(name) or {} for name in _KEPT}
    settings = _SETTINGS | kept | {"security": {"auth": theirs.get("security", "auth") or {}}}
    process.written(home / "settings.json", json.dumps(settings))
    # It reads the nearest .env alone, and the one in its own folder outranks the one beside that folder.
    found = filter(Path.is_file, [real.parent / ".env", *(real / name for name in _LOGIN)])
    for name, source in {path.name: path for path in found}.items():
        try:
            (home / name).symlink_to(source)
        except OSError:  # Windows lets few users make links.
            shutil.copy(source, home / name)
