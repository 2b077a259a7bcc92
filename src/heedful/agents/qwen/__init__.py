"""Qwen Code, which files its logs by folder."""

import os
from collections.abc import Iterator

from heedful.agents.base import Agent
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row
from heedful.agents.processes import session_in_process_files
from heedful.projects import Project


class Qwen(Agent):
    name, title, program = "qwen", "Qwen Code", "qwen"
    variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")
    mcp_client = "qwen-cli-mcp-client-heedful"
    seekable = True
    shows_a_line = False

    def folder(self) -> str:
        return files.folder_in("QWEN_HOME", "~/.qwen")

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        base = files.folder_in("QWEN_RUNTIME_DIR", self.folder())
        starts = tuple(map(files.dashed, project.places)) if project else ("",)
        for folder in files.entries(os.path.join(base, "projects"), problems):
            if folder.name.lower().startswith(starts):
                for entry in files.entries(os.path.join(folder.path, "chats"), problems):
                    if entry.name.endswith(".jsonl") and entry.name.count(".") == 1:
                        yield files.source(self.name, entry.path, entry.name[:-6])

    def peek(self, source: Source) -> tuple[str, bool]:
        return files.first_cwd(source.path)[0], False

    def wrote(self, row: Row) -> bool:
        has_parts = isinstance(message := row.get("message"), dict) and "parts" in message
        return "uuid" in row and (has_parts or "systemPayload" in row)

    def is_running(self, session: str) -> bool | None:
        """It keeps a file for each process that has a terminal, but none for a headless one."""
        return session_in_process_files(os.path.join(self.folder(), "sessions"), session) or None

    def start(self, prompt: str) -> list[str]:
        return [self.program, f"--prompt-interactive={prompt}"]
