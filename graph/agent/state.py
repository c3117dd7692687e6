"""The graph's state. It is plain data, so that a later release can read it, and has no authority over money."""

import json
from typing import Annotated, Any, TypedDict, cast

from langchain_core.messages import AnyMessage, convert_to_messages
from langgraph.channels import UntrackedValue
from langgraph.graph import add_messages

from graph.domain.case import Metadata, Question, Reply
from graph.domain.errors import RefundGraphError
from graph.domain.text import restored

MAX_MESSAGES = 100
REPLY_AUTHOR = "refund-graph"
"""The `name` of each reply to the customer."""
_POSITIONAL_ID = "sent-{}"
FIRST_POSITIONAL_ID = _POSITIONAL_ID.format(0)


def add_recent_messages(current: list[AnyMessage], new: Any) -> list[AnyMessage]:
    """In a first input, a message without an id gets one from its index, so that it has the same id on a retry."""
    if not current and isinstance(new, list):
        indexed = enumerate(convert_to_messages(new))
        new = [m if m.id else m.model_copy(update={"id": _POSITIONAL_ID.format(index)}) for index, m in indexed]
    return cast(list[AnyMessage], add_messages(cast(Any, current), new))[-MAX_MESSAGES:]


class ActiveTurn(TypedDict, total=False):
    """The message that is being answered."""

    number: int
    is_form: bool
    """Whether it needs no interpretation by `agent`."""
    lookup_order_id: str
    """The order that the model asked to look up. It may ask once."""
    interpretation: dict[str, Any]
    """The fields of an `Interpretation`, except its calls, which are in the last message."""
    reply: list[Any]
    """A serialized `Reply`."""


class PendingCall(TypedDict):
    """A tool call that has been through `validate` and has no `ToolMessage` yet."""

    id: str
    name: str
    args: dict[str, Any]
    is_valid: bool
    refund_ids: list[str]
    """The ledger rows that were reserved for it."""


class _Conversation(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], add_recent_messages]
    """The customer's messages, the tool calls, their results and the replies."""


class RequestFields(TypedDict, total=False):
    """Each is set to None once it is recorded, so that it is not requested again."""

    order_id: str | None
    message: str | None
    amount: str | None
    items: dict[str, int] | None
    lines: list[dict[str, Any]] | None
    reason_code: str | None


class Input(_Conversation, RequestFields, total=False):
    """What a LangGraph client or a parent graph sends: the fields of `POST /api/cases`, or messages."""

    customer: str | None


class Output(_Conversation, total=False):
    """The case, as the API returns it."""

    thread: str
    status: str
    reply: str
    refunds: list[dict[str, Any]]
    error: str | None


class SubgraphOutput(Output, RequestFields, total=False):
    """It also clears the request in the parent's state."""


class State(Input, Output, total=False):
    turn: int
    """The number of the latest message that has its reply."""
    active_turn: ActiveTurn
    pending_calls: list[PendingCall]
    waiting: list[dict[str, str]]
    """The refunds that the interrupt asks about, in its order."""
    has_runnable_calls: bool
    has_queued_turn: Annotated[bool, UntrackedValue]
    """Whether this run must go on to another message that is already recorded."""
    failure: Annotated[RefundGraphError | None, UntrackedValue]
    """Why this run's input or decision changed nothing. Raising it would replay that input at every later resume."""
    is_input_refused: Annotated[bool, UntrackedValue]
    paid: Annotated[list[str], UntrackedValue]
    """The refunds that succeeded in this run."""
    metadata: Annotated[Metadata, UntrackedValue]
    """The case's. It is not in the output, where it would overwrite a parent graph's own key."""


def serialize_reply(reply: Reply) -> list[Any]:
    return list(json.loads(json.dumps(reply, default=lambda text: text.stored())))


def deserialize_reply(fields: list[Any] | None) -> Reply:
    notices, about, question, *rest = fields or Reply()
    return Reply([restored(notice) for notice in notices], about, question and Question.from_json(question), *rest)
