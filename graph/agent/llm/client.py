"""The OpenAI clients that `ChatOpenAI` is given. Their connections are reused, and can be closed on a timeout."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, cast

import httpx2
import openai
from openai.types.responses import Response, ResponseStreamEvent

from graph.deadlines import Clients, Line, on_callers_thread, seconds_left

RETRIES = 2
MAX_BYTES = 64_000_000
LINGER_SECONDS = 0.25
_Chunks = openai.Stream[object]
_Events = openai.Stream[ResponseStreamEvent]


class OpenAIClients:
    """The two APIs, by `post`: their typed methods are slow to import and walk every request."""

    def __init__(self, base_url: str, query: dict[str, str], key: str, timeout_seconds: float) -> None:
        certificates = httpx2.create_ssl_context()
        azure = "api-version" in query

        def build(line: Line) -> openai.OpenAI:
            http = httpx2.Client(
                verify=certificates,
                limits=httpx2.Limits(max_connections=1),
                follow_redirects=not azure,  # a redirect to another host is stripped of `Authorization` alone
                event_hooks={
                    "request": [line.watch, _set_azure_key] if azure else [line.watch],
                    "response": [partial(_prepare_response, line)],
                },
            )
            return openai.OpenAI(
                api_key=key,
                base_url=base_url,
                default_query=query,
                timeout=timeout_seconds,
                max_retries=RETRIES,
                http_client=http,
            )

        clients = Clients(build)
        self.completions, self.responses = _Completions(clients), _Responses(clients)


class _Completions(NamedTuple):
    clients: Clients[openai.OpenAI]

    @contextmanager
    def create(self, **body: Any) -> Iterator[Iterable[object]]:
        with (
            self.clients.borrow() as client,
            client.post(
                "/chat/completions", content=_encode_body(body), cast_to=object, stream=True, stream_cls=_Chunks
            ) as chunks,
        ):
            yield _normalize_chunks(chunks)


class _Responses(NamedTuple):
    clients: Clients[openai.OpenAI]

    @contextmanager
    def create(self, **body: Any) -> Iterator[Iterable[object]]:
        with (
            self.clients.borrow() as client,
            client.post("/responses", body=body, cast_to=Response, stream=True, stream_cls=_Events) as events,
        ):
            yield events


def _encode_body(body: dict[str, Any]) -> bytes:
    """The client's own encoder walks the whole request in Python first."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def _normalize_chunks(chunks: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Chunks as OpenAI writes them. `ChatOpenAI` drops a call that has no index, and fails on a missing delta."""
    usage = None
    for chunk in chunks:
        usage = chunk.get("usage") or usage  # some services repeat a running total, which LangChain would add up
        for choice in (chunk.get("choices") or ())[:1]:
            raw_delta, finish = choice.get("delta") or {}, choice.get("finish_reason")
            delta = {name: raw_delta[name] for name in ("content", "refusal") if raw_delta.get(name)}
            if calls := [_normalize_call(call) for call in raw_delta.get("tool_calls") or () if call.get("function")]:
                delta["tool_calls"] = calls
            if delta or finish:
                yield {"choices": [{"delta": delta, "finish_reason": finish}]}
    yield {"choices": [], "usage": usage}


def _normalize_call(call: dict[str, Any]) -> dict[str, Any]:
    if isinstance(arguments := call["function"].get("arguments"), dict):
        call["function"]["arguments"] = json.dumps(arguments)
    return {"index": None, **call}


def _set_azure_key(request: httpx2.Request) -> None:
    """Azure's dated API keeps `Authorization` for sign-in tokens, and wants a key in a header of its own."""
    request.headers["api-key"] = request.headers.pop("Authorization").removeprefix("Bearer ")


def _prepare_response(line: Line, response: httpx2.Response) -> None:
    response.stream = _DrainingStream(cast(httpx2.SyncByteStream, response.stream), line)
    with suppress(ValueError):
        if float(response.headers.get("retry-after", "")) >= seconds_left():
            response.headers["x-should-retry"] = "false"  # the refusal now says more than a time-out later


class _DrainingStream(httpx2.SyncByteStream):
    """Reads on past `[DONE]`. Stopping there drops the connection, and the next call pays for a new handshake."""

    def __init__(self, stream: httpx2.SyncByteStream, line: Line) -> None:
        self._stream, self._pieces, self._line = stream, iter(stream), line

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for piece in self._pieces:
            if (size := size + len(piece)) > MAX_BYTES:
                raise ValueError("the answer has no end")
            yield piece

    def close(self) -> None:
        on_callers_thread(self._close_unless, ended := threading.Event())
        with suppress(httpx2.HTTPError):
            next(self._pieces, None)
        ended.set()
        self._stream.close()

    def _close_unless(self, ended: threading.Event) -> None:
        if not ended.wait(LINGER_SECONDS):
            self._line.cut()
