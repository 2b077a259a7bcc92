"""What a hook does when a session ends or goes idle: leave a note, and start a process that will act on it.

Each agent and project has its own notes and its own process. That process has the environment of the agent that had
the session, and so its provider, without any of it being written down.
"""

import os
import subprocess
import sys
from pathlib import Path
from zlib import crc32

from heedful.agents import VARIABLES
from heedful.assistants.judge import consent, stored
from heedful.home import home, private_folder
from heedful.projects import is_a_minds, project_at


def pull(agent: str, folder: str, *, ended: bool) -> None:
    root = project_at(folder).root
    if is_a_minds(folder) or not consent.load().covering(agent, root):
        return
    path = note(agent, root, "ended" if ended else "idle")
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f'{{"version": {stored.VERSION}}}')
    subprocess.Popen(
        [sys.executable, "-P", "-m", "heedful.assistants.judge.background", agent, root],
        cwd=path.parent,
        env=os.environ | {"HEEDFUL_HOME": str(home())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def note(agent: str, root: str, kind: str) -> Path:
    """The path of a note, which is a small file whose date says when the event happened."""
    where = "\0".join([root, *(os.environ.get(name, "") for name in VARIABLES)])
    return private_folder("judge", "due") / f"{agent}.{crc32(os.fsencode(where)):08x}.{kind}"
