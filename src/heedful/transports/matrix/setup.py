"""Matrix's part of `heedful init`. It logs in, since a token that is copied from an app shares that app's device."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from typing import Any

from heedful.errors import HeedfulError
from heedful.transports.matrix import ids, signing
from heedful.transports.matrix.api import Api, MatrixError
from heedful.transports.matrix.encryption import published_keys
from heedful.transports.matrix.transport import who_am_i
from heedful.transports.matrix.wire import Me, text_at
from heedful.transports.setup import Interview, SetUp
from heedful.transports.wire import dig

VARIABLE = "MATRIX_ACCESS_TOKEN"
INTRODUCTION = """\
The bot needs a Matrix account of its own. Register one in any Matrix app, or ask your server's admin.
With its password I log in once, which gives the bot a device for encrypted rooms. The password is not kept."""
REPLACING = """\
This account has an identity for encryption already, which cannot vouch for the bot's new device. Some apps send
nothing to such a device. A new identity mends that, but leaves the account's other logins unverified."""


def set_up(ask: Interview, table: Mapping[str, Any]) -> SetUp:
    ask.say(INTRODUCTION)
    try:
        given = ask.line("Its homeserver", str(table.get("homeserver") or "matrix.org"))
        homeserver = asyncio.run(_find(given.strip()))
        if ask.line("Log in with a password, or give a token? (password/token)", "password").lower().startswith("t"):
            token = ask.token(VARIABLE, "Its access token")
            me = asyncio.run(_check(homeserver, token, ask))
        else:
            me, token = _with_password(ask, homeserver)
    except MatrixError as error:
        raise HeedfulError(f"The homeserver could not log the bot in: {error}") from None
    steps = f"Start a direct chat with {me.user_id}, or invite it to a room. It joins by itself."
    return SetUp(me.user_id, {VARIABLE: token}, {"homeserver": homeserver}, steps)


async def _find(given: str) -> str:
    """The name in people's ids is often a website, which says where its homeserver is."""
    given = ids.server_of(given) if given.startswith("@") else given
    async with aclosing(Api(given if "://" in given else f"https://{given}")) as api:
        if "://" not in given:
            with suppress(MatrixError):
                if (found := text_at(await api.well_known(), "m.homeserver", "base_url")).startswith("https://"):
                    return found.rstrip("/")
        return api.url


async def _check(homeserver: str, token: str, ask: Interview) -> Me:
    async with aclosing(Api(homeserver, token)) as api:
        me = await who_am_i(api)
        if (keys := await _keys(api, me)) is not None and not me.device_id:
            raise HeedfulError("That token belongs to no device, so it cannot encrypt. Log in with the password.")
        if dig(keys, "device_keys", me.user_id, me.device_id):
            ask.say("That token's device has keys already. It will work only if this bot's own database holds them.")
        return me


async def _keys(api: Api, me: Me) -> dict[str, Any] | None:
    """None if the server keeps none."""
    try:
        return await published_keys(api, me)
    except MatrixError as error:
        if error.absent:
            return None
        raise


def _with_password(ask: Interview, homeserver: str) -> tuple[Me, str]:
    user = {"type": "m.id.user", "user": ask.line("Its user name").strip()}
    login = {"type": "m.login.password", "identifier": user, "password": ask.secret("Its password")}
    me, token, has_identity = asyncio.run(_log_in(homeserver, login))
    if has_identity:
        ask.say(REPLACING)
        if ask.line("Is the account only the bot's, so that I may replace it? (yes/no)", "no").lower().startswith("y"):
            try:
                asyncio.run(_replace_identity(homeserver, token, me, login))
            except MatrixError as error:
                ask.say(f"The homeserver would not replace it ({error}). The bot works with most apps all the same.")
    return me, token


async def _log_in(homeserver: str, login: dict[str, Any]) -> tuple[Me, str, bool]:
    async with aclosing(Api(homeserver)) as api:
        token = text_at(await api.post("login", login | {"initial_device_display_name": "heedful"}), "access_token")
    async with aclosing(Api(homeserver, token)) as api:
        me = await who_am_i(api)
        return me, token, bool(dig(await _keys(api, me), "master_keys", me.user_id))


async def _replace_identity(homeserver: str, token: str, me: Me, login: dict[str, Any]) -> None:
    async with aclosing(Api(homeserver, token)) as api:
        await signing.set_identity(api, me, login)
