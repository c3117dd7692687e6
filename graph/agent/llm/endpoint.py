"""Any OpenAI-compatible endpoint. Importing this module is slow, so it is imported only to call a model."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from pydantic import Field, SecretStr

from graph.agent.llm.client import OpenAIClients
from graph.domain.errors import Unavailable
from graph.settings import Settings

OPENAI = "https://api.openai.com/v1"
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")

# Alternatives to plain chat completions, as fields of `ChatOpenAI`.
_WITHOUT_REASONING: dict[str, Any] = {"reasoning_effort": "none"}
_RESPONSES: dict[str, Any] = {"use_responses_api": True, "store": False}


class Endpoint(ChatOpenAI):
    """`ChatOpenAI`, which retries with the `overrides` that a provider's error calls for, and then keeps them."""

    overrides: dict[str, Any] = Field(default_factory=dict, exclude=True)

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any
    ) -> Iterator[AIMessageChunk]:
        overrides = self.overrides
        while True:
            model = self.model_copy(update=overrides) if overrides else self  # other threads are using this one
            chunks = ChatOpenAI.stream(model, input, config, **options)
            try:
                first = list(islice(chunks, 1))
                break
            except (openai.BadRequestError, openai.NotFoundError) as refusal:
                if not (overrides := _get_fallback_overrides(model, refusal.message)):
                    raise
        self.overrides = overrides
        yield from first
        yield from chunks


def _get_fallback_overrides(refused: ChatOpenAI, refusal: str) -> dict[str, Any]:
    """Return {} if there is no fallback. Chat completions are preferred, because many proxies have nothing else."""
    if refused.use_responses_api:
        return {}
    if "reasoning_effort" in refusal:
        return _RESPONSES if refused.reasoning_effort else _WITHOUT_REASONING
    return _RESPONSES if "/responses" in refusal else {}


def connect(settings: Settings) -> BaseChatModel:
    """Reads only what `Settings.for_the_model_only` keeps, and sends nothing yet."""
    url, key = urlsplit(settings.model_url or OPENAI), settings.model_key
    if not key and url.hostname not in _LOCAL_HOSTS:
        raise Unavailable(
            "model_key_missing",
            "The model {model} needs a key. Set OPENAI_API_KEY, or unset REFUND_GRAPH_MODEL to use the built-in rules.",
            model=settings.model,
        )
    key, address = key or "not-needed", f"{url.scheme}://{url.netloc}{url.path}".rstrip("/")
    # Said outright, or `ChatOpenAI` would choose by the model's name.
    api = _RESPONSES if address == OPENAI or address.endswith("/responses") else {"use_responses_api": False}
    base_url = address.removesuffix("/responses").removesuffix("/chat/completions")
    clients = OpenAIClients(base_url, dict(parse_qsl(url.query)), key, settings.model_seconds)
    return Endpoint(
        model=Settings.model.require(settings),
        base_url=base_url,
        api_key=SecretStr(key),
        root_client=clients,
        client=clients.completions,
        async_client=clients.completions,  # never called; without one, `ChatOpenAI` builds a second client
        streaming=True,
        stream_usage=True,
        **api,
    )
