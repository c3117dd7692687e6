"""Records the input of a parent graph.

A parent sends its whole state on every run, and again on a retry or a fork. So each turn stores a digest of every
message and field that it was made from, and input with a stored digest is not new.
"""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from itertools import dropwhile, takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from graph.agent.callers import Caller
from graph.agent.inputs import add_message_text
from graph.agent.state import FIRST_POSITIONAL_ID, REPLY_AUTHOR
from graph.books import Books
from graph.conversations import cases
from graph.domain.case import Ask
from graph.queries import views

_RESTRICTING_FIELDS = ("amount", "items", "lines", "customer")
"""A request that lacks one of these is wider."""


def find_misspelt_fields(state: Mapping[str, Any], unknown: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields in `unknown` that resemble an absent restricting field. A parent has its own fields too."""
    absent = [name for name in _RESTRICTING_FIELDS if state.get(name) is None]
    return {
        name: value
        for name, value in unknown.items()
        if value is not None
        and any(match != "lines" or _is_line_list(value) for match in get_close_matches(name, absent, cutoff=0.8))
    }


def record_input(
    ledger: Books, thread: str, ask: Ask, messages: Sequence[AnyMessage], step: str, caller: Caller
) -> None:
    origins = cases.origins(ledger, thread)
    recorded, previous = {digest for origin in origins or () for digest in origin}, origins[-1] if origins else ()
    latest = {_hash_message(message, messages, step): message for message in _list_latest_messages(messages)}
    new_messages = [message for digest, message in latest.items() if digest not in recorded]
    digests = {name: _hash_values(name, value) for name, value in _get_fields(ask, step).items()}
    stale = {name for name, digest in digests.items() if digest in previous}

    if ask.order_id and digests["form"] not in recorded and not (new_messages or ask.has_selection):
        new_messages = list(latest.values())  # without its message, a new order would be a request for all of it
    elif digests["message in this step"] in recorded or (new_messages and "message" in stale):
        ask = ask._replace(message=None)
    ask = add_message_text(ask, new_messages)
    is_form = ask.has_selection or not ask.message
    if "form" in stale or (is_form and digests["form"] in recorded):
        ask = ask._replace(order_id=None, amount=None, items=None, lines=None)
    is_stale = (ask.amount and "amount" in stale) or (ask.request_lines and "items" in stale)

    origin = [*latest, *digests.values()]
    earlier = list(takewhile(lambda message: message not in new_messages[:1], messages))
    if origins is None:
        history = [message.text for message in earlier if isinstance(message, HumanMessage)]
        cases.open_case(ledger, thread, ask, caller.actor, caller.lang, history=history, origin=origin)
    elif ask.message or ask.order_id or ask.has_selection:
        seen_turn = _get_seen_turn(ledger, thread, earlier)
        cases.add_turn(ledger, thread, ask, caller.actor, seen_turn, origin, ["left_over"] if is_stale else [])
    else:
        cases.check_customer(ledger, thread, ask.customer)


def _is_line_list(value: object) -> bool:
    """Distinguish a misspelt `lines` from a parent's own `links` or `line`."""
    return isinstance(value, list) and any(isinstance(entry, Mapping) and "item" in entry for entry in value)


def _get_seen_turn(ledger: Books, thread: str, earlier: Sequence[AnyMessage]) -> int:
    """If the parent has sent its own message since our last reply, a yes answers that message and not ours."""
    view, last = views.case_view(ledger, thread), earlier[-1] if earlier else None
    parent_text = last.text if isinstance(last, AIMessage) and last.name != REPLY_AUTHOR else ""
    return view.case.answered - bool(parent_text and view.reply not in parent_text)


def _list_latest_messages(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Return the last consecutive human messages after our last reply. The parent's nodes may have written since."""
    since_reply = takewhile(lambda message: message.name != REPLY_AUTHOR, reversed(messages))
    from_last_human = dropwhile(lambda message: not isinstance(message, HumanMessage), since_reply)
    return list(takewhile(lambda message: isinstance(message, HumanMessage), from_last_human))[::-1]


def _hash_message(message: AnyMessage, messages: Collection[AnyMessage], step: str) -> str:
    """A single message without an id may be a second "yes", so it is a duplicate only within the same `step`."""
    return _hash_values(step if len(messages) == 1 and message.id == FIRST_POSITIONAL_ID else message.id, message.text)


def _get_fields(ask: Ask, step: str) -> dict[str, object]:
    """The keys and the values' shapes are part of the stored digests."""
    items = ask.items or ask.lines
    return {
        "form": [ask.order_id, ask.amount, items],
        "amount": ask.amount,
        "items": items,
        "message": ask.message,
        "message in this step": [step, ask.message],
    }


def _hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
