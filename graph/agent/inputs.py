"""Records the input of Studio or another LangGraph client. The graph's own state says which messages are new."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import AnyMessage, HumanMessage

from graph.agent.callers import Caller
from graph.books import Books
from graph.conversations import cases
from graph.domain.case import Ask, Turn
from graph.domain.errors import Invalid


def record_input(
    ledger: Books, thread: str, ask: Ask, messages: Sequence[AnyMessage], seen_turn: int | None, caller: Caller
) -> int | None:
    """Return the turn's number, or None if the input is empty. `seen_turn` is the state's latest answered turn."""
    new_messages = _list_unrecorded(messages)
    ask = add_message_text(ask, new_messages)
    if cases.origins(ledger, thread) is None:
        earlier = messages[: len(messages) - len(new_messages)] if seen_turn is None else ()
        history = [message.text for message in earlier if isinstance(message, HumanMessage)]
        cases.open_case(ledger, thread, ask, caller.actor, caller.lang, history=history)
        return cases.find_case(ledger, thread).turn
    if ask._replace(customer=None, reason_code=None) == Ask(message=""):
        return None
    # A fork repeats a message, which is then recorded once.
    return cases.add_turn(ledger, thread, ask, caller.actor, seen_turn or 0).number


def add_message_text(ask: Ask, messages: Sequence[AnyMessage]) -> Ask:
    if messages and not any(message.text.strip() for message in messages):
        raise Invalid("empty_message", "The message is empty.")
    return ask._replace(message="\n".join(filter(None, [*(message.text for message in messages), ask.message])))


def mark_recorded(messages: Sequence[AnyMessage], turn_number: int) -> list[AnyMessage]:
    """Return copies of the unrecorded messages with `turn_number`, so that no later run records them again."""
    metadata = {"response_metadata": {"turn": turn_number}}
    return [message.model_copy(update=metadata) for message in _list_unrecorded(messages)]


def create_missing_message(messages: Sequence[AnyMessage], turn: Turn) -> list[AnyMessage]:
    """Return `turn` as a message, if it reached the ledger as fields or through another interface."""
    if not turn.message or any(message.response_metadata.get("turn") == turn.number for message in messages):
        return []
    return [HumanMessage(turn.message, id=f"turn-{turn.number}", response_metadata={"turn": turn.number})]


def _list_unrecorded(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    new = takewhile(lambda m: isinstance(m, HumanMessage) and "turn" not in m.response_metadata, reversed(messages))
    return list(new)[::-1]
