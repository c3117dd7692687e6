"""Makes one tool-calling request to any LangChain chat model."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from graph.agent.llm import failures
from graph.agent.llm.responses import ModelResponse, read_response
from graph.deadlines import Overdue, on_callers_thread, within

_PROBE_TOOL = {
    "name": "report_status",
    "description": "Report your status.",
    "parameters": {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]},
}

# Models that reject `tool_choice`, by identity, since a chat model is not hashable.
_models_without_tool_choice: WeakValueDictionary[int, BaseChatModel] = WeakValueDictionary()


def invoke_model(
    model: BaseChatModel,
    messages: list[BaseMessage],
    tools: list[dict[str, Any]],
    on_text: Callable[[str], None],
    timeout_seconds: float,
) -> ModelResponse:
    """Return the model's complete response. `on_text` receives its text as it arrives, on the calling thread.

    Raises `Unavailable` for an outage or an incomplete response, and after `timeout_seconds` at the latest.
    """

    def send_request(**options: Any) -> ModelResponse:
        # "nostream" keeps the raw tokens out of LangGraph's own message stream.
        chunks = model.bind_tools(tools, **options).stream(messages, {"tags": ["nostream"]})
        is_strict = failures.is_openai_compatible(model)
        try:
            return read_response(chunks, partial(on_callers_thread, on_text), requires_finish_reason=is_strict)
        finally:
            if isinstance(chunks, Generator):  # release an abandoned stream's connection now, within the timeout
                chunks.close()

    def send_with_tool_choice() -> ModelResponse:
        if id(model) not in _models_without_tool_choice:
            try:
                return send_request(tool_choice="any")
            except Exception as error:
                if not failures.may_reject_tool_choice(error):
                    raise
        response = send_request()
        _models_without_tool_choice[id(model)] = model
        return response

    def get_response() -> ModelResponse:
        try:
            return send_with_tool_choice()
        except Exception as error:  # each model's library has its own exception types
            if failures.is_content_filter(error):
                return ModelResponse("", [], (0, 0))
            raise failures.translate_error(model, error) from None

    try:
        return within(timeout_seconds, get_response)
    except Overdue as error:
        raise failures.translate_error(model, error) from None


def probe_model(model: BaseChatModel, timeout_seconds: float) -> None:
    """Raise `Unavailable` unless `model` calls a tool when told to."""
    messages = [SystemMessage("Answer only by calling a tool."), HumanMessage("Report your status as ready.")]
    tools = [{"type": "function", "function": _PROBE_TOOL}]
    response = invoke_model(model, messages, tools, lambda text: None, timeout_seconds)
    if not any(call["name"] == _PROBE_TOOL["name"] for call in response.calls):
        raise failures.create_no_tool_call_error(model)
