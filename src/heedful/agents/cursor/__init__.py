"""Cursor, whose logs name no folder, and hold no tool's result."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from heedful.agents.base import Agent
from heedful.agents.hooks import Event, text
from heedful.agents.logs import files
from heedful.agents.logs.files import Source
from heedful.agents.logs.rows import Row, string
from heedful.errors import HeedfulError
from heedful.projects import Project


class Cursor(Agent):
    name, title, program = "cursor", "Cursor", "cursor-agent"
    variables = ("CURSOR_DATA_DIR",)
    mcp_client = "cursor-vscode"

    def folder(self) -> str:
        return os.path.expanduser(os.path.join("~", ".cursor"))

    def sessions(self, project: Project | None, problems: list[str]) -> Iterator[Source]:
        filed = files.entries(os.path.join(files.folder_in("CURSOR_DATA_DIR", self.folder()), "projects"), problems)
        checkouts = {_slug(path): path for path in project.places} if project and filed else {}
        for folder in filed:
            if project and not folder.name.lower().startswith(tuple(checkouts)):
                continue
            logs = {entry.name: entry for entry in files.entries(f"{folder.path}/agent-transcripts", problems)}
            if logs and (cwd := _workspace(folder, checkouts)):
                # The same log may turn out to be another folder's, and must then be read again.
                yield from (source._replace(revision=crc32(ascii(cwd).encode())) for source in self._sources(logs, cwd))

    def _sources(self, logs: dict[str, os.DirEntry[str]], cwd: str) -> Iterator[Source]:
        for name, entry in logs.items():
            if not name.endswith(".jsonl"):
                yield from files.source_if_there(self.name, f"{entry.path}{os.sep}{name}.jsonl", name, cwd)
            elif name[:-6] not in logs:
                yield files.source(self.name, entry.path, name[:-6], cwd)

    def last_moved(self, source: Source) -> float:
        """Opening an old chat rewrites its log, so the file's date says little. Only prompts have times."""
        with open(source.path, "rb") as file:
            file.seek(max(source.size - (1 << 20), 0))
            stamp = file.read().rpartition(b'"<timestamp>')[2][:60].decode(errors="replace")
        from heedful.agents.cursor.times import seconds_at

        return min(seconds_at(stamp) or source.modified, source.modified)

    def wrote(self, row: Row) -> bool:
        return row.get("type") == "turn_ended" or ("type" not in row and "role" in row and "message" in row)

    def source_at(self, path: Path) -> Source:
        return files.source(self.name, str(path), path.name.partition(".")[0])

    def borrowed_hook(self, fields: Row) -> bool:
        """It runs Claude Code's hooks beside its own."""
        return "cursor_version" in fields

    def hook_event(self, fields: Row) -> Event:
        """It runs the user's hooks in its own folder, and a chat need not have a workspace."""
        roots = fields.get("workspace_roots", [""])
        if not (isinstance(roots, list) and all(isinstance(root, str) for root in roots)):
            raise HeedfulError("in the hook's input, workspace_roots is not a list of strings")
        if not roots:
            return Event("other", "", "")
        folder = roots[0].removeprefix("/") if roots[0][2:3] == ":" else roots[0]  # On Windows, /c:/code.
        name, session = text(fields, "hook_event_name"), text(fields, "conversation_id")
        return Event("idle" if name == "stop" else "end" if name == "sessionEnd" else "start", folder, session)

    def hook_output(self, fields: Row, block: str, line: str) -> str:
        return json.dumps({"additional_context": block})


def _slug(path: str) -> str:
    """Cursor's name for a folder: its runs of letters and digits, with dashes between."""
    return "-".join(filter(None, files.dashed(path).split("-")))


def _workspace(folder: os.DirEntry[str], checkouts: dict[str, str]) -> str:
    """The workspace that these logs belong to. Many paths share a slug, so this takes one that exists."""
    # Cursor's command line writes this file, and its editor does not.
    marked = string(files.object_in(os.path.join(folder.path, ".workspace-trusted")).get("workspacePath"))
    if os.path.isabs(marked):
        return marked.replace("\0", "")
    slug = folder.name.lower()
    # A folder whose own name has no ASCII letter shares its parent's slug.
    if slug in checkouts and _slug(os.path.basename(checkouts[slug])):
        return checkouts[slug]
    top, rest = (f"{slug[0]}:\\", slug[2:]) if os.name == "nt" else ("/", slug)
    return min(_folders_named(top, rest), key=lambda path: (path.count(os.sep), path), default="")


def _folders_named(parent: str, slug: str) -> Iterator[str]:
    for entry in files.entries(parent, []):
        if (own := _slug(entry.name)) and f"{slug}-".startswith(f"{own}-") and os.path.isdir(entry.path):
            yield from [entry.path] if own == slug else _folders_named(entry.path, slug[len(own) + 1 :])
