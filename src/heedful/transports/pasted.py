"""Tokens and servers' addresses, as people paste them."""

from heedful.errors import HeedfulError
from heedful.proxies import is_web_address


def bare_token(given: str) -> str:
    """Remove the quotes and the byte order mark that a file of environment variables can leave around a token."""
    return given.strip("\ufeff \t\r\n\"'")


def base_url(given: str, setting: str, example: str) -> str:
    """A server's address, with no slash at its end."""
    if is_web_address(url := given.strip().rstrip("/")):
        return url
    raise HeedfulError(f"{setting} is not a web address: write it like {example}")
