"""Attention for LLM agents: one conversation at a time, and nothing forgotten."""

# Names load on first use: a hook that imports this package must not pay for the database.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from heedful.chat.messages import File as File
    from heedful.chat.messages import Message as Message
    from heedful.chat.messages import Reply as Reply
    from heedful.errors import HeedfulError as HeedfulError
    from heedful.focus.pages import Page as Page
    from heedful.focus.policy import Policy as Policy
    from heedful.inbox.inbox import Inbox as Inbox
    from heedful.inbox.turn import Turn as Turn
    from heedful.threads import BURST_GAP as BURST_GAP
    from heedful.threads import BURST_PER_SESSION as BURST_PER_SESSION
    from heedful.threads import BURST_SESSIONS as BURST_SESSIONS
    from heedful.transcripts import from_log as from_log

_MODULES = {
    "BURST_GAP": "threads",
    "BURST_PER_SESSION": "threads",
    "BURST_SESSIONS": "threads",
    "File": "chat.messages",
    "HeedfulError": "errors",
    "Inbox": "inbox.inbox",
    "Message": "chat.messages",
    "Page": "focus.pages",
    "Policy": "focus.policy",
    "Reply": "chat.messages",
    "Turn": "inbox.turn",
    "from_log": "transcripts",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'heedful' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"heedful.{_MODULES[name]}"), name)
