"""Reads a streamed response. It forwards text as it arrives, and parses tool calls strictly once the stream ends."""

import json
import secrets
from collections.abc import Callable, Iterable
from typing import NamedTuple

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCall, ToolCallChunk

from graph.domain.text import printable

MAX_CALLS = 10
MAX_CHARACTERS = 200_000
MAX_TEXT_LENGTH = 4_000

# LangChain's own words for how an answer ended, then those of services and integrations that it does not translate.
_REASON_FIELDS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
_FINISHED = {"stop", "tool_call", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos"}
_REFUSED = (
    *("content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii"),
    *("function_call_filter", "malformed_function_call"),
)
# A float cannot hold an amount exactly, nor a checkpoint a huge integer, so those stay text.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=lambda text: int(text) if len(text) < 16 else text, parse_constant=str
)


class ModelResponse(NamedTuple):
    text: str
    """The text that was passed to `on_text`."""
    calls: list[ToolCall]
    """With new ids. Empty if any call is malformed, or the service's filter refused."""
    token_counts: tuple[int, int]
    """Input and output tokens, as the provider reported them."""


class IncompleteResponseError(Exception):
    """The response ended early. The message is the finish reason."""


def read_response(
    chunks: Iterable[AIMessage], on_text: Callable[[str], None], *, requires_finish_reason: bool
) -> ModelResponse:
    full_text, size, token_counts = "", 0, (0, 0)
    calls: list[ToolCallChunk] = []
    reasons: set[str] = set()
    for chunk in chunks:
        text, parts = chunk.text, _get_call_chunks(chunk)
        size += 1 + len(text) + sum(1 + len(part["args"] or "") for part in parts)
        if size > MAX_CHARACTERS:
            raise IncompleteResponseError("it has no end")
        piece = printable(text)[: MAX_TEXT_LENGTH - len(full_text)]
        if piece := piece if full_text else piece.lstrip():
            full_text += piece
            on_text(piece)
        for part in parts:
            if len(calls) <= MAX_CALLS:
                _merge_call_chunk(calls, part)
        if reason := _get_finish_reason(chunk):
            reasons.add(reason)
        if usage := chunk.usage_metadata:
            token_counts = (token_counts[0] + usage["input_tokens"], token_counts[1] + usage["output_tokens"])
    # Azure's filter may give its verdict after the model has said "stop".
    if any(reason.startswith(_REFUSED) for reason in reasons):
        return ModelResponse(full_text.rstrip(), [], token_counts)
    parsed = _parse_calls(calls)
    if not reasons <= _FINISHED or (not reasons and (requires_finish_reason or (calls and not parsed))):
        raise IncompleteResponseError(min(reasons - _FINISHED, default="no finish reason"))
    return ModelResponse(full_text.rstrip(), parsed, token_counts)


def _get_finish_reason(chunk: AIMessage) -> str | None:
    for field in _REASON_FIELDS:
        if (reason := chunk.response_metadata.get(field)) and reason != "other":
            return str(reason).lower()
    # A model that cannot stream gives one whole message.
    return None if isinstance(chunk, AIMessageChunk) else "stop"


def _get_call_chunks(chunk: AIMessage) -> list[ToolCallChunk]:
    if isinstance(chunk, AIMessageChunk):
        return chunk.tool_call_chunks
    whole = [(call["name"], json.dumps(call["args"])) for call in chunk.tool_calls]
    nameless = [("", "") for _ in chunk.invalid_tool_calls]
    return [ToolCallChunk(name=name, args=args, id=None, index=i) for i, (name, args) in enumerate(whole + nameless)]


def _merge_call_chunk(calls: list[ToolCallChunk], part: ToolCallChunk) -> None:
    call = next((call for call in reversed(calls) if call["index"] == part["index"]), None)
    if call is None or _is_new_call(call, part):
        calls.append(part.copy())
    else:
        call["name"], call["id"] = call["name"] or part["name"], call["id"] or part["id"]
        call["args"] = (call["args"] or "") + (part["args"] or "")


def _is_new_call(call: ToolCallChunk, part: ToolCallChunk) -> bool:
    """Some services give every call the same index, or none. Gemini may give no id either."""
    if not (call["name"] and part["name"]):
        return False
    return part["id"] != call["id"] if part["id"] else part["index"] is None


def _parse_calls(calls: list[ToolCallChunk]) -> list[ToolCall]:
    if len(calls) > MAX_CALLS or not all(call["name"] for call in calls):
        return []
    try:
        named = [(call["name"] or "", _DECODER.decode(call["args"] or "{}")) for call in calls]
        json.dumps(named, ensure_ascii=False).encode()  # half a surrogate pair cannot be stored
    except ValueError, RecursionError:
        return []
    if not all(isinstance(args, dict) for _, args in named):
        return []
    return [ToolCall(name=name, args=args, id=secrets.token_hex(5)) for name, args in named]
