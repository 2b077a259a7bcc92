"""The parts of Slack's JSON that heedful reads. Slack leaves out or nulls almost any field."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import msgspec

from heedful.transports.wire import each_readable

T = TypeVar("T")
Ts = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,12}(\.[0-9]{1,9})?$")]


class Me(msgspec.Struct):
    user_id: str
    user: str | None = None
    bot_id: str | None = None


class Profile(msgspec.Struct):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None


class User(msgspec.Struct):
    name: str | None = None
    real_name: str | None = None
    profile: Profile | None = None


class Conversation(msgspec.Struct):
    id: str
    name: str | None = None
    is_mpim: bool | None = None
    is_private: bool | None = None
    is_member: bool | None = None


class File(msgspec.Struct):
    id: str = ""
    name: str | None = None
    title: str | None = None
    mimetype: str | None = None
    size: int | None = None
    subtype: str | None = None
    mode: str | None = None
    duration_ms: float | None = None
    url_private: str | None = None
    url_private_download: str | None = None
    file_access: str | None = None
    shares: dict[str, Any] | None = None


class Edited(msgspec.Struct):
    ts: Ts


class Metadata(msgspec.Struct):
    event_payload: Any = None


class Message(msgspec.Struct):
    """A message in a history, or any event."""

    ts: Ts = "0"
    type: str = "message"
    subtype: str | None = None
    channel: str | None = None
    user: str | None = None
    text: str | None = None
    thread_ts: Ts | None = None
    parent_user_id: str | None = None
    reply_count: int | None = None
    latest_reply: Ts | None = None
    edited: Edited | None = None
    bot_id: str | None = None
    bot_profile: Profile | None = None
    username: str | None = None
    files: list[File] | None = None
    attachments: list[dict[str, Any]] | None = None
    blocks: list[Any] | None = None
    metadata: Metadata | None = None

    event_ts: Ts | None = None
    message: "Message | None" = None
    previous_message: "Message | None" = None
    deleted_ts: Ts | None = None
    item: "Message | None" = None
    reaction: str | None = None

    @property
    def root(self) -> str | None:
        """The message that it is a reply under. A root names itself as its thread."""
        return self.thread_ts if self.thread_ts != self.ts else None

    def note(self, name: str) -> Any:
        """What heedful wrote in its own message's metadata."""
        payload = self.metadata and self.metadata.event_payload
        return payload.get(name) if isinstance(payload, dict) else None

    def is_by(self, me: Me) -> bool:
        return self.user == me.user_id or (self.bot_id is not None and self.bot_id == me.bot_id)


class Id(msgspec.Struct):
    id: str


class Action(msgspec.Struct):
    value: str | None = None


class Press(msgspec.Struct):
    user: Id
    channel: Id
    actions: list[Action]
    message: Message | None = None


def each(items: Iterable[Any] | None, kind: type[T]) -> list[T]:
    return each_readable(items or (), kind, "something from Slack")
