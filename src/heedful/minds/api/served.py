"""A model on the user's own Chat Completions server."""

import os
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from heedful.errors import HeedfulError
from heedful.proxies import is_web_address, proxy_for

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}


def served_model(
    name: str, base_url: str, key: str | None, profile: ModelProfile, clients: AsyncExitStack
) -> OpenAIChatModel:
    if not is_web_address(base_url):
        raise HeedfulError('The model\'s base_url must be a URL such as "http://127.0.0.1:11434/v1".')
    if (address := urlsplit(base_url)).username or address.password:
        raise HeedfulError("The model's base_url cannot hold a password. Put the key in HEEDFUL_MODEL_API_KEY.")
    key = (os.environ.get("HEEDFUL_MODEL_API_KEY", "") if key is None else key).strip()

    async def own_headers_only(request: httpx2.Request) -> None:
        """OpenAI's client adds a key, ids and headers from OPENAI_* variables, which were meant for another server."""
        for header in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[header]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    transport = httpx2.AsyncHTTPTransport(proxy=proxy_for(base_url))
    http = httpx2.AsyncClient(transport=transport, event_hooks={"request": [own_headers_only]})
    clients.push_async_callback(http.aclose)
    client = AsyncOpenAI(base_url=base_url, api_key="unused", http_client=http, max_retries=0)
    return OpenAIChatModel(name, provider=OpenAICompatibleProvider("local", openai_client=client), profile=profile)
