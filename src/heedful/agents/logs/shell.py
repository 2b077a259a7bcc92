"""What a shell command did: whether it really committed, and which files it wrote.

Commands are parsed, never run and never searched as text, so `echo "git commit"` and a here-document that mentions
a commit are nothing. Most commands cannot matter, and do not pay for the parser.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from posixpath import join, normpath
from typing import TYPE_CHECKING, Any, NamedTuple

from heedful.threads import Kind

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_COMMAND_CHARS = 200_000
_LONGEST_LINE = 1_000
_TAKES_VALUE = r"-[a-zA-Z]*[mFCct]|--(?:message|file|author|date|trailer|fixup)"
_SHELLS = ("bash", "sh", "zsh", "dash", "pwsh", "powershell")
_WRAPPERS = ("env", "sudo", "command", "time", "timeout", "nice", "nohup", "exec", "rtk", "uvx")
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_SEQUENCES = ("program", "pipeline", "subshell", "compound_statement", "redirected_statement")
_SHIPS = ("git push", "pr create", "pr merge", "git pull", "checkout main", "checkout master")
_FORGES = {"gh": "pr", "glab": "mr"}
_LOOKS = ("git status", "git log", "git show", "git diff")
_SCRATCH = ("/dev/", "/tmp/", "/private/tmp/", "/var/folders/")
_REDIRECT = re.compile(r">(?<![2=-]>)\s*(?!/dev/|&)[\w./\"']")
_COMMITTED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] ", re.MULTILINE)
_REFUSALS = ("denied", "rejected", "cancelled", "aborted")
_FAILURES = (
    "nothing to commit",
    "no changes added",
    "nothing added to commit",
    "fatal: ",
    "error: ",
    "aborting commit",
)


class Effects(NamedTuple):
    commits: bool = False
    decides_status: bool = False
    """The command as a whole cannot succeed unless the commit did."""
    ends: bool = False
    """Nothing runs after the commit, so the command's failure is the commit's or came before it."""
    folder: str = ""
    """The folder where it committed, relative to the one where it began."""
    staged: tuple[str, ...] = ()
    stages_more: bool = False
    """It staged files that it did not name, as `git add .` and `git commit -a` do."""
    written: tuple[str, ...] = ()
    proposes: bool = False
    """It tried to open a pull request."""
    resumed: str = ""
    """The id given to `heedful threads resume`."""


def script(command: Any) -> str:
    """A command as one string, whether it was logged so or as a list of words."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [word for word in command if isinstance(word, str)]
    if len(words) > 2 and _program(words[0]) in _SHELLS:
        return words[-1]
    import shlex

    return shlex.join(words)


def purpose(command: str) -> str:
    """Whether a command `ships` work or only `looks` at git. This is only a hint, so the command is not parsed."""
    if "git " not in command and "gh " not in command:
        return ""
    return "ships" if any(map(command.__contains__, _SHIPS)) else "looks" if command.startswith(_LOOKS) else ""


def may_matter(command: str) -> bool:
    return len(command) < MAX_COMMAND_CHARS and (
        ("commit" in command and "git" in command)
        or "git add " in command
        or (">" in command and bool(_REDIRECT.search(command)))
        or "sed -i" in command
        or "tee " in command
        or "*** Begin Patch" in command
        or "threads resume" in command
        or "r create" in command
    )


def commits(command: str) -> bool:
    return may_matter(command) and effects(command).commits


def pull_requests(text: str) -> list[str]:
    """The addresses of pull requests on GitHub, GitLab, Bitbucket and their like."""
    return re.findall(r"(?a)https?://[\w.:-]{1,100}/[\w./-]{1,200}?/(?:pull|merge_requests|pull-requests)/\d+\b", text)


def patched(patch: str) -> list[str]:
    return re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", patch)


@lru_cache(maxsize=64)
def effects(command: str, depth: int = 0) -> Effects:
    found, folder, resumed = Effects(), "", ""
    staged: list[str] = []
    stages_more, proposes, commit = False, False, None
    written = patched(command) if "apply_patch" in command else []
    for node in _walk(_parser().parse(_short_lines(command).encode(errors="replace")).root_node):
        if node.type == "file_redirect":
            target = node.child_by_field_name("destination")
            if target and node.children[0].type in (">", ">>", "&>"):
                written.append(join(folder, _word(target)))
            continue
        words = [_word(child) for child in node.named_children if child.type != "variable_assignment"]
        while words and _program(words[0]) in _WRAPPERS:
            words = words[next((at for at, w in enumerate(words) if at and w[:1].isalpha() and "=" not in w), 99) :]
        program, arguments = (_program(words[0]), words[1:]) if words else ("", [])
        plain = [argument for argument in arguments if not argument.startswith("-")]
        if program == "cd" and plain:
            folder = join(folder, plain[0])
        elif program in _SHELLS and len(arguments) > 1 and arguments[-2].endswith("c") and depth < 2:
            inner = effects(arguments[-1], depth + 1)
            written += [join(folder, path) for path in inner.written]
            staged += [join(folder, path) for path in inner.staged]
            stages_more |= inner.stages_more
            proposes |= inner.proposes
            resumed = inner.resumed or resumed
            if inner.commits:
                found, commit = inner._replace(folder=join(folder, inner.folder)), node
        elif program == "git":
            where, verb, rest = _git(arguments)
            if verb in ("add", "commit"):
                paths, more = _staging(verb, rest)
                staged += [join(folder, where, path) for path in paths]
                stages_more |= more
            if verb == "commit" and {"--dry-run", "--help", "-h"}.isdisjoint(rest):
                found, commit = Effects(commits=True, decides_status=True, ends=True, folder=join(folder, where)), node
        elif program in _FORGES:
            proposes |= (_FORGES[program], "create") in pairwise(plain[:3])
        elif program == "tee":
            written += [join(folder, path) for path in plain]
        elif program == "sed" and any(argument.startswith("-i") for argument in arguments):
            written += [join(folder, path) for path in plain[-1:]]
        elif program == "heedful" and plain[:2] == ["threads", "resume"] and plain[2:]:
            resumed = plain[2]
    if commit and not _decides(commit):
        found = found._replace(decides_status=False, ends=False)
    elif commit and _followed(commit):
        found = found._replace(ends=False)
    return found._replace(
        staged=_files(staged), stages_more=stages_more, written=_files(written), proposes=proposes, resumed=resumed
    )


def _short_lines(command: str) -> str:
    """The parser's time is quadratic in the length of a here-document's line. What matters is at a line's ends."""
    if "<<" not in command:
        return command
    half = _LONGEST_LINE // 2
    lines = command.split("\n")
    return "\n".join(line if len(line) <= _LONGEST_LINE else line[:half] + line[-half:] for line in lines)


def _staging(verb: str, arguments: list[str]) -> tuple[list[str], bool]:
    """The files that `git add` or `git commit` names, and whether it takes others too."""
    options = [word for word in arguments if word.startswith("-")]
    # The value of an option is no path.
    paths = [word for before, word in pairwise(["", *arguments]) if not re.fullmatch(_TAKES_VALUE, before)]
    paths = [word for word in paths if not word.startswith("-")]
    files = [path for path in _files(paths) if "." in path.rpartition("/")[2].strip(".")]
    takes_all = not paths if verb == "add" else any(re.fullmatch("--all|-[a-z]*a[a-z]*", word) for word in options)
    return files, takes_all or len(files) < len(paths)


def outcome(effects: Effects, output: str, failed: bool | None) -> tuple[Kind, str, str]:
    """The record's kind, text and `via` for a command that tried to commit."""
    if hashes := _COMMITTED.findall(output):
        return "commit", hashes[-1], ""
    lowered = output[-4000:].lower()
    if " changed, " in lowered and not failed and not effects.decides_status:
        return "commit", "", "unconfirmed"
    if failed is False and effects.decides_status:
        return "commit", "", ""
    refused = any(sign in lowered[:200] for sign in _REFUSALS)
    if (failed and (effects.ends or refused)) or any(sign in lowered for sign in _FAILURES):
        return "commit_failed", "", ""
    if failed:  # The commit may have been quiet and a later step have failed.
        return "commit_failed", "", "unconfirmed"
    return ("commit" if failed is None and effects.decides_status else "tool"), "", "unconfirmed"


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _walk(root: "Node") -> Iterator["Node"]:
    """The commands and redirections that run, in order."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in ("command", "file_redirect"):
            yield node
        elif node.type not in ("function_definition", "heredoc_body"):
            waiting += reversed(node.named_children)


def _word(node: "Node") -> str:
    text = (node.text or b"").decode(errors="replace")
    return text[1:-1].replace('\\"', '"') if text[:1] in ("'", '"') and text[-1] == text[0] else text


def _program(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _git(arguments: list[str]) -> tuple[str, str, list[str]]:
    """The folder, the verb and the verb's arguments."""
    at, folder = 0, ""
    while at < len(arguments) - 1 and arguments[at].startswith("-"):
        folder = join(folder, arguments[at + 1]) if arguments[at] == "-C" else folder
        at += 2 if arguments[at] in _GIT_OPTIONS_WITH_VALUE else 1
    return folder, "".join(arguments[at : at + 1]), arguments[at + 1 :]


def _lineage(node: "Node") -> Iterator[tuple["Node", "Node"]]:
    for _ in range(100):
        if not (parent := node.parent):
            return
        yield node, parent
        node = parent


def _after(node: "Node") -> "Node | None":
    sibling = node.next_named_sibling
    while sibling and (sibling.type == "comment" or sibling.type.endswith("_redirect")):
        sibling = sibling.next_named_sibling
    return sibling


def _decides(command: "Node") -> bool:
    for node, parent in _lineage(command):
        if parent.type == "list":
            if any(child.type == "||" for child in parent.children):
                return False
        elif parent.type not in _SEQUENCES or _after(node) or (node.next_sibling and node.next_sibling.type == "&"):
            return False
    return True


def _followed(command: "Node") -> bool:
    return any(_after(node) for node, _ in _lineage(command))


def _files(paths: list[str]) -> tuple[str, ...]:
    return tuple(
        normpath(path)
        for path in paths
        if path and not path.startswith(_SCRATCH) and not any(c in path for c in "$*`~&")
    )
