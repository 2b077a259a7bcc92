"""Which project a folder belongs to. This reads git's own files, since starting git for each session is too slow."""

# Paths are strings here: with thousands of logs, pathlib would cost more than the rest of a start.
# ruff: noqa: PTH110, PTH111, PTH112, PTH117, PTH118, PTH119, PTH120, PTH123, PTH208
import os
from functools import cache
from typing import NamedTuple
from zlib import crc32

from heedful.home import home

Folder = str | os.PathLike[str]
_resolved = cache(os.path.realpath)
_MARKERS = (".git", ".jj", ".hg", ".memcode")


class Project(NamedTuple):
    root: str
    checkouts: tuple[str, ...]
    """The root, and each of its worktrees."""
    former: tuple[str, ...] = ()
    """Where the root was before it was renamed."""

    @property
    def key(self) -> str:
        """The name of its folder in heedful's data."""
        name = "".join(c if c.isalnum() else "-" for c in os.path.basename(self.root)[:40])
        return f"{name}-{crc32(os.fsencode(os.path.normcase(self.root))):08x}"

    @property
    def places(self) -> tuple[str, ...]:
        """Every folder that its sessions can have run under. The present ones come last."""
        return *self.former, *self.checkouts

    def here(self, path: str) -> str:
        """Where a path from before a renaming is now."""
        return next((self.root + path[len(root) :] for root in self.former if inside(path, root)), path)

    def holds(self, cwd: str) -> bool:
        return (
            os.path.isabs(cwd)
            and "\0" not in cwd
            and self._covers(os.path.realpath(self.here(cwd)))
            and not is_a_minds(cwd)
        )

    def _covers(self, cwd: str) -> bool:
        if checkout := checkout_of(cwd):
            return _main_checkout(checkout) == self.root
        return cwd == self.root if _too_wide(self.root) else any(inside(cwd, known) for known in self.checkouts)


def project_at(folder: Folder) -> Project:
    folder = os.path.realpath(folder)
    root = _main_checkout(checkout_of(folder) or folder)
    records = os.path.join(root, ".git", "worktrees")
    records = records if os.path.isdir(records) else os.path.join(root, "worktrees")  # A bare repository.
    names = os.listdir(records) if os.path.isdir(records) else []
    worktrees = [os.path.dirname(path) for name in names if (path := _pointer(os.path.join(records, name), "gitdir"))]
    return Project(root, tuple(dict.fromkeys([root, checkout_of(folder) or root, *worktrees])))


def checkout_of(folder: str) -> str:
    """The nearest folder at or above this one that is under version control. Dotfiles in the home do not count."""
    while not _too_wide(folder):
        if any(os.path.exists(os.path.join(folder, marker)) for marker in _MARKERS):
            return folder
        folder = os.path.dirname(folder)
    return ""


def inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder.rstrip(os.sep) + os.sep))


def is_a_minds(cwd: str) -> bool:
    """Whether a bot ran this session. Its messages come from strangers, and must not reach an agent with a shell.

    Minds work in `minds/work` under their bot's home, which need not be this process's, nor even on this machine.
    """
    cwd = cwd.replace("\0", "")
    if cwd.replace("\\", "/").rstrip("/").endswith("/minds/work"):
        return not os.path.exists(os.path.join(cwd, ".git"))  # Then it is only a repository of that name.
    return os.path.isabs(cwd) and inside(os.path.realpath(cwd), os.path.realpath(home() / "minds"))


def _too_wide(folder: str) -> bool:
    return folder in (os.path.dirname(folder), _resolved(os.path.expanduser("~")))


def _main_checkout(checkout: str) -> str:
    private = _pointer(checkout, ".git")
    common = private and _pointer(private, "commondir")
    if not common:
        return checkout
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _pointer(folder: str, name: str) -> str:
    """The path that one of git's one-line files points to."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            target = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
        return os.path.realpath(os.path.join(folder, target)) if target else ""
    except (OSError, ValueError):
        return ""
