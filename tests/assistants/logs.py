"""Small Claude Code transcripts, for tests that need threads but no agent."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from heedful import transcripts

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
INTERRUPT = "[Request interrupted by user]"


class Logs:
    def __init__(self, project):
        self.project = project
        self.folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
        self.clock = time.time() - 86_400

    def add(self, session, *texts, model="claude-sonnet-5"):
        """Append to a session. A text in a list is the agent's; any other is the person's."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{session}.jsonl"
        with path.open("a") as file:
            for text in texts:
                self.clock += 20
                role, content = ("user", text) if isinstance(text, str) else ("assistant", [_said(*text)])
                row = {
                    "type": role,
                    "message": {"role": role, "content": content, "stop_reason": "end_turn"}
                    | ({"model": model} if role == "assistant" else {}),
                    "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session}{file.tell()}")),
                    "sessionId": session,
                    "cwd": str(self.project),
                    "timestamp": datetime.fromtimestamp(self.clock, UTC).isoformat(),
                }
                print(json.dumps(row), file=file)
        return path

    def interrupted(self, ask, session=None):
        """A session that was stopped, and its thread."""
        session = session or f"session-{self.clock:.0f}"
        self.add(session, ask, INTERRUPT)
        return next(thread for thread in self.threads() if thread.session == session)

    def threads(self):
        return transcripts.list_threads(self.project, everything=True).threads


def _said(text):
    return {"type": "text", "text": text}
