"""Identifies what is running the graph: `RefundDesk`, a LangGraph client such as Studio, or a parent graph."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessageChunk
from langgraph.graph.message import push_message
from langgraph.runtime import Runtime

from graph.domain.case import Opened, case_id
from graph.domain.listener import Listener
from graph.domain.refund import Actor
from graph.domain.text import Lang
from graph.domain.wording import MODEL_SAID
from graph.settings import shell_user

STUDIO, PARENT = "studio", "graph"
"""The `via` of each in the audit trail. Neither takes the thread's lock."""


@dataclass(frozen=True)
class Caller:
    """The runtime context of one invocation. It is never checkpointed."""

    actor: Actor
    lang: Lang
    listener: Listener = field(default_factory=Listener)
    answers_messages: bool = False
    """Whether to answer the queued messages. A run that only takes a decision needs no model."""
    opened: Opened | None = None
    """A case that was just recorded, which need not be read back."""


def get_caller(runtime: Runtime[Any], lang: Lang) -> Caller:
    """Any context other than a `Caller` is ignored, so a LangGraph client cannot choose the name on a decision."""
    if isinstance(runtime.context, Caller):
        return runtime.context
    if get_parent_step(runtime):
        return Caller(Actor(shell_user(), PARENT), lang)
    return Caller(Actor(shell_user(), STUDIO), lang, Listener(model_text=_create_stream_writer(MODEL_SAID.say(lang))))


def get_parent_step(runtime: Runtime[Any]) -> str:
    """Return the id of the parent graph's step, or "" if there is no parent. A retry's counter is omitted."""
    path = runtime.execution_info.checkpoint_ns.split("|")[:-1] if runtime.execution_info else []
    return "|".join(step for step in path if not step.isdigit())


def get_thread(runtime: Runtime[Any]) -> str | None:
    thread_id = runtime.execution_info and runtime.execution_info.thread_id
    return None if thread_id is None else case_id(str(thread_id))


def _create_stream_writer(label: str) -> Callable[[str], None]:
    """Return a function that streams the model's text as a separate message, which never enters the state."""
    message_id = str(uuid.uuid4())

    def write_text(text: str) -> None:
        nonlocal label
        push_message(AIMessageChunk(content=label + text, id=message_id, name="model"), state_key=None)
        label = ""

    return write_text
