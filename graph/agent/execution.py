"""Runs validated tool calls. A refund tool pays only the ledger rows that are approved, whatever its arguments say."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolMessage

from graph.agent import steps, tools
from graph.agent.state import PendingCall
from graph.books import Books
from graph.conversations.turn_context import add_order, load_turn_context
from graph.domain.errors import Conflict
from graph.domain.listener import Listener
from graph.domain.refund import WAITING, Actor, Refund, Status, group_by_request
from graph.ledger import refunds
from graph.orders import lookup
from graph.refunds import payments, returns, withdrawals

LOCK_TIMEOUT_SECONDS = 30


class ExecutionResult(NamedTuple):
    messages: list[ToolMessage]
    pending_calls: list[PendingCall]
    """The calls that still wait for a person."""
    paid_ids: list[str]
    """The refunds that succeeded during this execution."""


def execute_calls(
    ledger: Books, thread: str, turn_number: int | None, calls: Sequence[PendingCall], listener: Listener
) -> ExecutionResult:
    """Run `calls`. A call's approved refunds are paid at once, and its result follows when none of them waits."""
    result = ExecutionResult([], [], [])
    for call in calls:
        content: dict[str, Any]
        if not call["is_valid"]:
            content = {"error": "Not executed. The reply gives the reason, or asks for what is missing."}
        elif call["name"] in tools.REFUND_TOOLS:
            current = [_pay(ledger, refund, listener, result.paid_ids) for refund in _load(ledger, call["refund_ids"])]
            if any(refund.status in WAITING for refund in current):
                result.pending_calls.append(call)
                continue
            content = {"refunds": [_describe(refund) for refund in current]}
        elif call["name"] == tools.LOOKUP:
            listener.step(steps.describe_call(tools.LOOKUP, order_id := str(call["args"].get("order_id"))))
            content = _look_up_order(ledger, thread, order_id)
        elif call["name"] == tools.REPLY:
            content = {"kind": call["args"].get("kind")}
        else:
            if call["name"] != tools.CONFIRM:  # validation records a confirmation, since the policy applies to it
                _update_refunds(ledger, thread, turn_number, call)
            content = {"refunds": [_describe(refund) for refund in _load(ledger, call["args"]["refund_ids"])]}
        text, status = json.dumps(content, ensure_ascii=False), "error" if "error" in content else "success"
        result.messages.append(ToolMessage(text, tool_call_id=call["id"], name=call["name"], status=status))
    return result


def is_runnable(call: PendingCall, current_refunds: Iterable[Refund]) -> bool:
    """Return False if `call` has nothing to do until a person decides."""
    statuses = {refund.status for refund in current_refunds if refund.id in call["refund_ids"]}
    return not statuses & WAITING or not statuses.isdisjoint(payments.UNFINISHED)


def restore_calls(
    calls: Sequence[PendingCall], unfinished: Iterable[Refund]
) -> tuple[list[AIMessage], list[PendingCall]]:
    """Return a message with a call for each refund in `unfinished` that lacks one, and `calls` with those added.

    The ledger is the source of truth: a refund has no call in the state after a crash, a restore or an upgrade.
    """
    covered_ids = {refund_id for call in calls for refund_id in call["refund_ids"]}
    tool_calls, restored = [], list(calls)
    for group in group_by_request(refund for refund in unfinished if refund.id not in covered_ids):
        is_reviewed = any(refund.reasons for refund in group)
        call = tools.create_call(tools.LARGE if is_reviewed else tools.SMALL, order_id=group[0].order_ref)
        tool_calls.append(call)
        refund_ids = [refund.id for refund in group]
        restored.append(
            PendingCall(id=str(call["id"]), name=call["name"], args={}, is_valid=True, refund_ids=refund_ids)
        )
    return [AIMessage("", tool_calls=tool_calls, name="ledger")] if tool_calls else [], restored


def _load(ledger: Books, refund_ids: Sequence[str]) -> list[Refund]:
    with ledger.database.read() as connection:
        return [refund for refund_id in refund_ids if (refund := refunds.get(connection, refund_id))]


def _pay(ledger: Books, refund: Refund, listener: Listener, paid_ids: list[str]) -> Refund:
    """Pay `refund` if it is approved, and return its new state. Appends its id to `paid_ids` if that succeeds."""
    if refund.status not in payments.UNFINISHED:
        return refund
    listener.step(steps.describe_payment(refund))
    if not (advanced := payments.advance(ledger, refund.id, LOCK_TIMEOUT_SECONDS)):
        return _load(ledger, [refund.id])[0]
    if advanced.status == Status.SUCCEEDED:
        paid_ids.append(refund.id)
    return advanced


def _describe(refund: Refund) -> dict[str, str]:
    return {"id": refund.id, "amount": refund.amount.plain, "currency": refund.currency, "status": str(refund.status)}


def _look_up_order(ledger: Books, thread: str, order_id: str) -> dict[str, Any]:
    with ledger.database.read() as connection:
        context = load_turn_context(connection, thread)
        balances = add_order(connection, context, order_id).match_orders(order_id) if context else []
    return lookup.order_facts(balances[0]) if len(balances) == 1 else {"error": "No such order."}


def _update_refunds(ledger: Books, thread: str, turn_number: int | None, call: PendingCall) -> None:
    """Withdraw, keep or track the call's refunds. If staff came first, the reply reports the outcome of that."""
    with ledger.database.write() as connection:
        context = load_turn_context(connection, thread)
        if context is None or context.turn.number != turn_number:
            return
        author = Actor(context.turn.actor, context.turn.via)
        for refund in (refund for refund in context.open_refunds if refund.id in call["args"]["refund_ids"]):
            with suppress(Conflict):
                if call["name"] == tools.WITHDRAW:
                    withdrawals.withdraw(ledger, connection, refund.id, author)
                elif call["name"] == tools.KEEP:
                    withdrawals.keep(ledger, connection, refund.id, context.turn)
                elif call["name"] == tools.TRACK:
                    returns.track(ledger, connection, refund.id, call["args"]["number"], author)
