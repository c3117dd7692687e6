"""The tools: the schemas that a model is offered, and the conversion between a tool call and a `Request`."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal, get_args

from langchain_core.messages import ToolCall
from pydantic import BaseModel, ConfigDict, StrictInt, StrictStr, ValidationError

from graph.domain.balance import Balance
from graph.domain.money import Money
from graph.domain.policy import Policy
from graph.domain.reasons import REASON_CODES
from graph.domain.request import Request, RequestLine
from graph.domain.shares import units_left

SMALL, LARGE, LOOKUP, REPLY = "execute_small_refund", "execute_large_refund", "lookup_order", "reply"
REFUND_TOOLS = (SMALL, LARGE)
CONFIRM, WITHDRAW, KEEP, TRACK = "confirm_refund", "withdraw_refund", "keep_refund", "add_tracking_number"
"""These act on a customer's literal answer, so only the parser may call them."""

ModelReplyKind = Literal["status", "which_order", "which_items", "terms", "withdraw", "person", "thanks", "other"]
MODEL_REPLY_KINDS: tuple[str, ...] = get_args(ModelReplyKind)

_STRING, _INTEGER, _BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
_REASON = {"type": "string", "enum": list(REASON_CODES)}
_ITEM = {
    "type": "object",
    "properties": {"sku": _STRING, "quantity": _INTEGER, "reason_code": _REASON, "will_return_goods": _BOOLEAN},
}


class _ItemArguments(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")
    sku: StrictStr | StrictInt
    quantity: int | None = None
    reason_code: str | None = None
    will_return_goods: bool | None = None


class _RefundArguments(BaseModel):
    # An unknown argument may be a misnamed amount, and ignoring it would refund the whole order.
    model_config = ConfigDict(defer_build=True, extra="forbid")
    order_id: StrictStr | StrictInt
    amount: StrictStr | StrictInt | None = None
    items: list[_ItemArguments | StrictStr] | None = None
    reason: str | None = None
    reason_code: str | None = None
    will_return_goods: bool | None = None


def build_schemas(policy: Policy, balances: Sequence[Balance], *, can_look_up: bool) -> list[dict[str, Any]]:
    """Return the tools for a model. `items` is offered only if an order in `balances` has several units left."""
    refund: dict[str, Any] = {"order_id": _STRING, "reason_code": _REASON}
    if (unit_count := max((units_left(balance).total() for balance in balances), default=0)) > 1:
        refund["items"] = {"type": "array", "items": _ITEM, "maxItems": min(unit_count, 100)}
    refund |= {"amount": _STRING, "will_return_goods": _BOOLEAN}
    reply = {"kind": {"type": "string", "enum": list(MODEL_REPLY_KINDS)}, "order_id": _STRING, "passage": _INTEGER}
    currencies = sorted({balance.order.currency for balance in balances} & policy.limits.keys())
    limits = [Money(policy.limits[currency].automatic_below_minor, currency) for currency in currencies]
    threshold = " or ".join(f"{limit.plain} {limit.currency}" for limit in limits) or "the shop's threshold"
    schemas = [
        _build_schema(SMALL, f"Refund less than {threshold}.", refund),
        _build_schema(LARGE, f"Refund {threshold} or more. A person approves it first.", refund),
        _build_schema(REPLY, "Answer a customer who is not asking for a refund.", reply),
    ]
    if can_look_up:
        schemas.append(_build_schema(LOOKUP, "Get an order that is not in the records.", {"order_id": _STRING}))
    return schemas


def select_refund_tool(policy: Policy, currency: str, running_total_minor: int) -> str:
    """Return the tool that fits an order's refunds in total. The policy applies whichever tool is called."""
    limits = policy.limits.get(currency)
    return SMALL if limits and running_total_minor < limits.automatic_below_minor else LARGE


def create_call(name: str, **arguments: object) -> ToolCall:
    """Return a call with a new id. Arguments that are None are omitted."""
    return ToolCall(name=name, args=_omit_none(**arguments), id=secrets.token_hex(5), type="tool_call")


def create_reply_call(kind: str, order_id: str | None = None, **arguments: object) -> ToolCall:
    return create_call(REPLY, kind=kind, order_id=order_id or None, **arguments)


def to_call(request: Request, name: str, order_id: str) -> ToolCall:
    """Return the call that `to_request` converts back to `request`."""
    common = {"reason_code": request.reason_code, "will_return_goods": request.sends_back or None}
    if request.lines == ():
        return create_reply_call("which_items" if order_id else "which_order", order_id, **common)
    items = [
        _omit_none(sku=item, quantity=quantity, reason_code=reason_code, will_return_goods=sends_back or None)
        for item, quantity, reason_code, sends_back in request.lines or ()
    ]
    return create_call(name, order_id=order_id, items=items or None, amount=request.amount, **common)


def to_request(call: ToolCall) -> Request | None:
    """Return the request in `call`, or None if it is another kind of call.

    A refund call with invalid arguments becomes a request with no lines chosen, so that the customer is asked.
    """
    arguments, kind = call["args"], call["args"].get("kind")
    reason_code = _to_reason_code(arguments.get("reason_code"))
    order_id = "" if kind == "which_order" else get_order_id(call)
    undecided = Request(
        order_id, lines=(), reason_code=reason_code, sends_back=arguments.get("will_return_goods") is True
    )
    if call["name"] not in REFUND_TOOLS:
        return undecided if call["name"] == REPLY and kind in ("which_order", "which_items") else None
    try:
        valid = _RefundArguments.model_validate(arguments)
    except ValidationError:
        return undecided._replace(reason_code=None) if arguments.get("items") else undecided
    amount = None if valid.amount in (None, "") else str(valid.amount)
    if valid.items == [] and amount is None:
        return undecided
    items = [_ItemArguments(sku=item) if isinstance(item, str) else item for item in valid.items or ()]
    lines = tuple(
        RequestLine(str(item.sku), item.quantity, _to_reason_code(item.reason_code), bool(item.will_return_goods))
        for item in items
    )
    if any(item.reason_code and item.reason_code not in REASON_CODES for item in items):
        reason_code = None  # that item has a reason of its own, which must be asked for and not inherited
    return Request(order_id, amount, lines or None, reason_code=reason_code, sends_back=bool(valid.will_return_goods))


def get_order_id(call: ToolCall) -> str:
    order_id = call["args"].get("order_id")
    return str(order_id)[:200] if isinstance(order_id, str | int) else ""


def _omit_none(**arguments: object) -> dict[str, object]:
    return {key: value for key, value in arguments.items() if value is not None}


def _to_reason_code(value: object) -> str | None:
    return str(value) if value in REASON_CODES else None


def _build_schema(name: str, description: str, properties: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": [next(iter(properties))]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
