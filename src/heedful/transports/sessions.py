"""aiohttp behind the same proxies as every other client. Only a platform whose extra brings aiohttp imports this."""

import re
from typing import Any

import aiohttp
from aiohttp_socks import ProxyConnector

from heedful.proxies import proxy_for


def proxy_to(url: str) -> str | None:
    """The proxy for an HTTP or WebSocket URL, if it has one."""
    return proxy_for(re.sub("^ws", "http", url))


def new_session(url: str, **options: Any) -> aiohttp.ClientSession:
    """A session for this URL, which also serves any other URL that has the same proxy."""
    if (proxy := proxy_to(url)) and proxy.startswith("socks"):
        connector = ProxyConnector.from_url(proxy.replace("socks5h", "socks5", 1), rdns=True)
        return aiohttp.ClientSession(connector=connector, **options)
    return aiohttp.ClientSession(proxy=proxy, **options)


class Sessions:
    """One session for each proxy, made when it is first needed."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._by_proxy: dict[str | None, aiohttp.ClientSession] = {}

    def to(self, url: str) -> aiohttp.ClientSession:
        if (proxy := proxy_to(url)) not in self._by_proxy:
            self._by_proxy[proxy] = new_session(url, **self._options)
        return self._by_proxy[proxy]

    async def close(self) -> None:
        while self._by_proxy:
            await self._by_proxy.popitem()[1].close()
