"""The fields that heedful reads of the gateway's events, other than messages, which hikari reads."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field

TEXT, DM, VOICE, NEWS, STAGE, FORUM, MEDIA = 0, 1, 2, 5, 13, 15, 16
NEWS_THREAD, PUBLIC_THREAD, PRIVATE_THREAD = 10, 11, 12
OBFUSCATED = 1 << 17


class User(Struct):
    id: int
    username: str = ""
    global_name: str | None = None


class Member(Struct):
    user: User | None = None
    nick: str | None = None
    roles: list[int] = []


class RoleTags(Struct):
    bot_id: int | None = None


class Role(Struct):
    id: int
    name: str = ""
    permissions: int = 0
    tags: RoleTags | None = None


class Overwrite(Struct):
    id: int
    allow: int = 0
    deny: int = 0


class Channel(Struct):
    id: int
    type: int = TEXT
    guild_id: int | None = None
    name: str | None = None
    parent_id: int | None = None
    """A thread's channel, or a channel's category."""
    last_message_id: int | None = None
    flags: int | None = None
    permission_overwrites: list[Overwrite] | None = None

    @property
    def is_thread(self) -> bool:
        return self.type in (NEWS_THREAD, PUBLIC_THREAD, PRIVATE_THREAD)

    @property
    def has_messages(self) -> bool:
        return self.is_thread or self.type in (TEXT, VOICE, NEWS, STAGE)

    @property
    def has_threads(self) -> bool:
        return self.type in (TEXT, NEWS, FORUM, MEDIA)

    @property
    def is_hidden(self) -> bool:
        return bool((self.flags or 0) & OBFUSCATED)


class Guild(Struct):
    id: int
    name: str = ""
    unavailable: bool | None = None
    joined_at: datetime | None = None
    roles: list[Role] = []
    members: list[Member] = []
    channels: list[Channel] = []
    threads: list[Channel] = []


class Ready(Struct):
    guilds: list[Guild] = []


class RoleChange(Struct):
    guild_id: int
    role: Role


class MemberChange(Member, kw_only=True):
    guild_id: int


class ThreadList(Struct):
    threads: list[Channel]


class InChannel(Struct):
    channel_id: int
    guild_id: int | None = None


class Deletion(Struct):
    id: int = 0
    ids: list[int] = []


class Emoji(Struct):
    id: int | None = None
    name: str | None = None


class Reaction(Struct):
    user_id: int
    message_id: int
    emoji: Emoji
    member: Member | None = None


class Pressing(Struct):
    custom_id: str | None = None


class Interaction(Struct):
    id: int
    token: str
    channel_id: int
    type: int
    data: Pressing = field(default_factory=Pressing)
    user: User | None = None
    member: Member | None = None


class Payload(Struct):
    op: int
    d: Any = None
    s: int | None = None
    t: str | None = None
