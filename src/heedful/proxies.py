"""Which proxy, if any, a request goes through. Every HTTP client asks here, and reads no proxy variable itself.

Give the answer to the client's transport, as in `AsyncClient(transport=AsyncHTTPTransport(proxy=proxy_for(url)))`.
`trust_env=False` would do too, but it also turns off SSL_CERT_FILE.
"""

import ipaddress
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from heedful.errors import HeedfulError

_SCHEMES = {"http": "http", "https": "https", "socks5": "socks5", "socks5h": "socks5h", "socks": "socks5"}
_SOCKS_PORT = 1080


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    """Does this URL name this machine?"""
    host = _host(_split(url))
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def proxy_for(url: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """The proxy for this URL, spelt as HTTP clients take it. Raises `HeedfulError` if it is one that cannot be used."""
    # A proxy cannot reach this machine's loopback, and would see chats and keys in the clear.
    if is_loopback(url):
        return None
    target, variables = _split(url), _variables(environ)
    if any(_covers(entry, target) for entry in variables.get("no", "").replace(",", " ").split()):
        return None
    kind = target.scheme if target.scheme in variables else "all"
    return _usable(kind, variables[kind]) if kind in variables else None


def _variables(environ: Mapping[str, str]) -> dict[str, str]:
    """What is set, by the first word of its name. As in curl, the lower-case name wins."""
    found = {}
    for kind in ("http", "https", "all", "no"):
        if value := environ.get(f"{kind}_proxy", environ.get(f"{kind.upper()}_PROXY", "")).strip():
            found[kind] = value
    if not found and environ is os.environ:
        from urllib.request import getproxies  # It knows the system settings of macOS and Windows.

        return getproxies()
    return found


def _usable(kind: str, value: str) -> str:
    proxy = _split(value if "://" in value else f"http://{value}")
    # A path or a query is what an unescaped `/`, `?` or `#` in the password looks like.
    plain = value.isprintable() and " " not in value and not (proxy.path.strip("/") or proxy.query or proxy.fragment)
    if not (plain and proxy.hostname and proxy.scheme in _SCHEMES):
        raise HeedfulError(
            f"{kind.upper()}_PROXY is not a proxy that heedful can use. "
            "Write it as http://HOST:PORT or socks5://HOST:PORT, and percent-encode any password in it."
        )
    scheme = _SCHEMES[proxy.scheme]
    port = f":{_SOCKS_PORT}" if proxy.port is None and scheme.startswith("socks") else ""
    return f"{scheme}://{proxy.netloc.rstrip(':')}{port}"


def _covers(entry: str, target: SplitResult) -> bool:
    """Does one entry of NO_PROXY cover this URL? It is `*`, an address, a network, or a domain with its subdomains."""
    host = _host(target)
    with suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return (address := _address(host)) is not None and address in network
    named = _split(entry if "://" in entry else f"//{entry}")
    domain = _host(named).lstrip("*.")
    port = target.port or (443 if target.scheme == "https" else 80)
    return entry == "*" or (bool(domain) and f".{host}".endswith(f".{domain}") and named.port in (None, port))


def _split(url: str) -> SplitResult:
    """The URL's parts, which are all empty if it is malformed."""
    try:
        parts = urlsplit(url)
        return parts if parts.port != 0 else urlsplit("")
    except ValueError:
        return urlsplit("")


def _host(url: SplitResult) -> str:
    return (url.hostname or "").rstrip(".")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        six = ipaddress.IPv6Address(host)
        return six.ipv4_mapped or six
    with suppress(OSError, ValueError):
        return ipaddress.IPv4Address(socket.inet_aton(host))  # It takes short forms such as 127.1, as a socket does.
    return None
