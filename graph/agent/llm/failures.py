"""Translates a model library's exception into an error that names the cause and the fix."""

import re

from langchain_core.exceptions import IncompleteStreamError, ModelTimeoutError
from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from graph.agent.llm.responses import IncompleteResponseError
from graph.deadlines import Overdue
from graph.domain.errors import Unavailable
from graph.domain.text import Text, one_line

# As Azure, OpenAI, Qwen and DeepSeek word it.
_FILTERED = re.compile(
    r"\bcontent_filter\b|\bcontent_policy_violation\b|\binvalid_prompt\b|data_inspection_failed|Content Exists Risk"
)
# OpenAI says it with a 429, and Qwen with a 400.
_NO_BALANCE = re.compile(r"insufficient_quota|Arrearage")


def get_model_name(model: BaseChatModel) -> str:
    """Return the name that errors show and that `trusted_models` lists."""
    return str(getattr(model, "model_name", None) or getattr(model, "model", None) or model.get_name())


def is_openai_compatible(model: BaseChatModel) -> bool:
    """Our settings and the OpenAI protocol's rules do not apply to any other `model`."""
    return hasattr(model, "openai_api_base")


def is_content_filter(error: Exception) -> bool:
    return _get_status_code(error) in (400, None) and bool(_FILTERED.search(_format_error(error)))


def may_reject_tool_choice(error: Exception) -> bool:
    """Not every service says which part of a request it refuses."""
    return not is_content_filter(error) and (
        _get_status_code(error) in (400, 422) or "tool_choice" in _format_error(error)
    )


def translate_error(model: BaseChatModel, error: Exception) -> Unavailable:
    detail = str(error) or type(error).__name__
    for key in [value.get_secret_value() for _, value in model if isinstance(value, SecretStr)]:
        if len(key) > 3:
            detail = detail.replace(key, "***")
    if is_openai_compatible(model) or isinstance(error, Overdue):
        return _create_error(model, _describe_cause(error, one_line(detail)))
    if isinstance(error, IncompleteResponseError):
        return _create_error(model, Text("did not finish its answer ({detail})", detail=one_line(detail)))
    return _create_error(model, Text("failed ({name}: {detail})", name=type(error).__name__, detail=one_line(detail)))


def create_no_tool_call_error(model: BaseChatModel) -> Unavailable:
    cause = Text("answers, but did not call a tool when told to. Choose a model that calls tools")
    return _create_error(model, cause)


def _create_error(model: BaseChatModel, cause: Text) -> Unavailable:
    return Unavailable("model_failed", "The model {name} {cause}.", name=get_model_name(model), cause=cause)


def _get_status_code(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


def _format_error(error: Exception) -> str:
    return f"{getattr(error, 'code', '')} {error}"


def _describe_cause(error: Exception, detail: str) -> Text:
    status = _get_status_code(error)
    if isinstance(error, Overdue | TimeoutError | ModelTimeoutError):
        return Text("timed out. Raise REFUND_GRAPH_MODEL_TIMEOUT if it is just slow")
    if isinstance(error, IncompleteResponseError | IncompleteStreamError):
        return Text(
            "did not finish its answer ({detail}). If that happens again, check OPENAI_BASE_URL, give the model "
            "a longer context, or choose another",
            detail=detail,
        )
    if status == 402 or _NO_BALANCE.search(_format_error(error)):
        return Text("was refused because the account's balance or quota is used up. Top it up")
    if status in (401, 403):
        return Text("refused the key (HTTP {status}). Check OPENAI_API_KEY", status=status)
    if status == 404:
        return Text("was not found. Check REFUND_GRAPH_MODEL and OPENAI_BASE_URL")
    if status == 429:
        return Text("is over its rate limit or quota. Wait, or top up")
    if status and 400 <= status < 500:
        return Text(
            "refused the request ({detail}). Check OPENAI_API_KEY, and that the model calls tools", detail=detail
        )
    return Text("is unavailable ({detail}). Check that OPENAI_BASE_URL is up", detail=detail)
