"""Tokens and servers' addresses, as people paste them."""

from contextlib import suppress
from urllib.parse import urlsplit

from heedful.errors import HeedfulError


def bare_token(given: str) -> str:
    """Remove the quotes and the byte order mark that a file of environment variables can leave around a token."""
    return given.strip("\ufeff \t\r\n\"'")


def base_url(given: str, setting: str, example: str) -> str:
    """A server's address, with no slash at its end."""
    url = given.strip().rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise HeedfulError(f"{setting} is not a web address: write it like {example}")
