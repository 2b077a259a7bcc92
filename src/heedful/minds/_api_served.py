"""A model on the user's own Chat Completions server."""

import os
from dataclasses import replace
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2
from openai import AsyncOpenAI, omit
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.tools import ToolDefinition

from heedful.errors import HeedfulError

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}


def served_model(name: str, base_url: str) -> OpenAIChatModel:
    try:
        address = urlsplit(base_url)
        usable = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise HeedfulError('The model\'s base_url must be a URL such as "http://127.0.0.1:11434/v1".')
    if address.username or address.password:
        raise HeedfulError("The model's base_url cannot hold a password. Put the key in HEEDFUL_MODEL_API_KEY.")
    key = os.environ.get("HEEDFUL_MODEL_API_KEY", "").strip()

    async def own_headers_only(request: httpx2.Request) -> None:
        """OpenAI's client adds a key, ids and headers from OPENAI_* variables, which were meant for another server."""
        for header in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[header]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    http = httpx2.AsyncClient(event_hooks={"request": [own_headers_only]})
    client = _Client(base_url=base_url, api_key="unused", http_client=http, max_retries=0)
    return _Model(name, provider=OpenAICompatibleProvider("local", openai_client=client))


class _Model(OpenAIChatModel):
    """Fits the tools' schemas to the model when they change, and not at every call."""

    _given: list[ToolDefinition] | None = None
    _fitted: list[ToolDefinition]

    def customize_request_parameters(self, parameters: ModelRequestParameters) -> ModelRequestParameters:
        if parameters.function_tools != self._given:
            self._fitted = super().customize_request_parameters(parameters).function_tools
            self._given = parameters.function_tools
        return replace(parameters, function_tools=self._fitted)


class _Client(AsyncOpenAI):
    """Sends messages and tools as they are. Walking them against the client's types is most of a call's time."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        create = self.chat.completions.create

        async def create_as_given(*, messages: Any, tools: Any = omit, extra_body: Any = None, **rest: Any) -> Any:
            body = {"messages": messages, "tools": tools, **(extra_body or {})}
            return await create(messages=[], extra_body=body, **rest)

        self.chat.completions.create = create_as_given  # type: ignore[method-assign]

    def with_options(self, **_: Any) -> Self:
        """Pydantic AI asks for a copy with no retries at every call, and this one has none."""
        return self
