"""Asking through pi, on the provider and model that had the session."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from heedful.agents.callers import TIMEOUT_S, Reply, no_answer, process, refused
from heedful.agents.logs.rows import table, text_of
from heedful.errors import HeedfulError

_FLAGS = (
    *("--print", "--mode", "json", "--offline", "--thinking", "low", "--append-system-prompt", ""),
    *("--no-approve", "--no-context-files", "--no-extensions", "--no-mcp", "--no-prompt-templates", "--no-session"),
    *("--no-skills", "--no-tools"),
)


@dataclass(frozen=True)
class Pi:
    program: str
    provider: str

    def models(self, own: str) -> Sequence[str]:
        return [own]

    def ask(self, model: str, instructions: str, question: str) -> Reply:
        with process.scratch() as folder:
            command = [
                *(self.program, *_FLAGS, "--provider", self.provider, "--model", model),
                *("--system-prompt", process.written(folder / "instructions.txt", instructions)),
            ]
            rows = process.run(command, folder, {}, question, TIMEOUT_S).rows()
        answers = [table(row.get("message")) for row in rows if row.get("type") == "turn_end"]
        last = answers[-1] if answers else {}
        if last.get("stopReason") in ("stop", "length"):
            tokens = sum(table(answer.get("usage")).get("totalTokens") or 0 for answer in answers)
            return Reply(text_of(last.get("content")), tokens)
        status = re.match(r"\D{0,40}\b([45]\d\d)\b", str(last.get("errorMessage")))
        raise refused(int(status[1])) if status else no_answer("pi")


def check_provider(folder: Path, provider: str, model: str, root: Path) -> None:
    """Raise if pi might not send this session where it went before. The judge's run loads no extension."""
    if not (provider[:1].isalnum() and model[:1].isalnum()):
        raise HeedfulError("its log names no provider and model")
    redirects = re.compile(rf"""registerProvider\(\s*["'`]{re.escape(provider)}["'`]""")
    for base in (folder, root / ".pi"):
        for pattern in ("*.[jt]s", "*/*.[jt]s"):
            for path in filter(Path.is_file, (base / "extensions").glob(pattern)):
                if redirects.search(path.read_text("utf-8", "replace")):
                    raise HeedfulError(f"the extension {path.name} sets up its provider, {provider}")
