"""Test doubles for programs that use `RefundDesk`, and for `eval`."""

from collections.abc import Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """A chat model that answers every request with `calls`. Set them again before the next message."""

    model_name: str = "scripted"
    calls: list[dict[str, Any]] = []  # noqa: RUF012  (pydantic copies the default)
    """Each has a tool's `name` and its `args`."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *arguments: Any, **options: Any) -> ChatResult:
        tool_calls = [{**call, "id": str(index)} for index, call in enumerate(self.calls)]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=tool_calls))])
