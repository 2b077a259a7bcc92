"""What the Slack app must be allowed to do."""

from collections.abc import Iterable

KINDS = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
"""Each kind of conversation, and the word for it in scopes and events."""

SCOPES = (
    "app_mentions:read",
    *(f"{kind}:{right}" for kind in KINDS.values() for right in ("history", "read")),
    "chat:write",
    "files:read",
    "files:write",
    "im:write",
    "reactions:read",
    "reactions:write",
    "users:read",
)
EVENTS = (
    "app_mention",
    "member_joined_channel",
    *(f"message.{kind}" for kind in KINDS.values()),
    "reaction_added",
    "reaction_removed",
)


MANIFEST = {
    "display_information": {"name": "heedful"},
    "features": {
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        "bot_user": {"display_name": "heedful", "always_online": True},
    },
    "oauth_config": {"scopes": {"bot": SCOPES}},
    "settings": {
        "event_subscriptions": {"bot_events": EVENTS},
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
        "token_rotation_enabled": False,
    },
}


def lacks(scopes: Iterable[str]) -> str:
    return (
        f"The Slack app lacks {', '.join(scopes)}: add that under OAuth & Permissions > Bot Token Scopes, "
        "and reinstall the app"
    )
