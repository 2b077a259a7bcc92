"""Slack's part of `heedful init`."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from heedful.errors import HeedfulError
from heedful.transports.setup import Interview, SetUp
from heedful.transports.slack import wire
from heedful.transports.slack.api import Api, SlackError
from heedful.transports.slack.manifest import MANIFEST, lacks
from heedful.transports.slack.transport import check_tokens

STEPS = """\
1. Open this link, pick your workspace and create the app:

https://api.slack.com/apps?new_app=1&manifest_json={linked}

   Or choose Create New App > From a manifest at https://api.slack.com/apps, and paste this:

{manifest}

2. Under Install App, install it to the workspace. That shows the Bot User OAuth Token.
3. Under Basic Information > App-Level Tokens, generate a token with the scope connections:write."""


def set_up(ask: Interview, table: Mapping[str, Any]) -> SetUp:
    compact = json.dumps(MANIFEST, separators=(",", ":"))
    ask.say(STEPS.format(linked=quote(compact, safe=""), manifest=json.dumps(MANIFEST)))
    bot_token = ask.token("SLACK_BOT_TOKEN", "The Bot User OAuth Token (xoxb-…)")
    app_token = ask.token("SLACK_APP_TOKEN", "The app-level token (xapp-…)")
    api = Api(bot_token, app_token, table.get("api_url"))
    me = asyncio.run(_check(api))
    name = f"@{me.user or 'heedful'}"
    return SetUp(
        name,
        {"SLACK_BOT_TOKEN": api.bot_token, "SLACK_APP_TOKEN": api.app_token},
        next_steps=f"In Slack, find {name} under Apps to write to it. `/invite {name}` adds it to a channel.",
    )


async def _check(api: Api) -> wire.Me:
    try:
        await check_tokens(api)
    except SlackError as error:
        raise HeedfulError(f"Cannot reach Slack: {error}") from None
    finally:
        await api.close()
    if api.missing_scopes:
        raise HeedfulError(lacks(api.missing_scopes))
    return api.me
