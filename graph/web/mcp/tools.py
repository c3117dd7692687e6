"""What another agent can do. None of it approves, whatever role its token has."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from mcp.types import ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from graph.conversations.new_case import Id, NewCase
from graph.queries.views import unknown_thread
from graph.web import schemas
from graph.web.api.callers import Caller


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")
    customer: Id | None = Field(None, description="Whom you act for. Anyone else's order or case is then not found.")


class _OrderId(_Arguments):
    order_id: Id


class _Thread(_Arguments):
    thread: Id


class _Answer(_Thread):
    confirm: StrictBool = Field(True, description="False declines the offer.")
    refund_id: Id | None = Field(None, description="The offer that the customer saw. Default: all that wait for them.")


class _Request(NewCase):
    key: Id | None = Field(None, description="Unique to this request. A repeat with it returns the same case.")


async def _get_order(caller: Caller, given: _OrderId) -> dict[str, Any]:
    orders = caller.site.desk.orders
    return await caller.site.settle(
        lambda: orders.describe(orders.balance(given.order_id, given.customer), caller.lang, given.customer)
    )


async def _request_refund(caller: Caller, given: _Request) -> dict[str, Any]:
    submit = partial(caller.site.desk.submit, given.ask(), key=given.key, by=caller.actor, lang=caller.lang)
    return (await caller.site.converse(submit, caller.lang)).as_json()


async def _get_case(caller: Caller, given: _Thread) -> dict[str, Any]:
    desk = caller.site.desk
    return (await caller.site.settle(lambda: desk.case(_thread(caller, given), lang=caller.lang))).as_json()


async def _confirm_refund(caller: Caller, given: _Answer) -> dict[str, Any]:
    confirm = partial(caller.site.desk.confirm, refund_id=given.refund_id, by=caller.actor, lang=caller.lang)
    return (await caller.site.settle(lambda: confirm(_thread(caller, given), given.confirm))).as_json()


def _thread(caller: Caller, given: _Thread) -> str:
    conversations = caller.site.desk.conversations
    case = conversations.view(given.thread).case
    if given.customer is not None and case.customer != conversations.customer_id(given.customer):
        raise unknown_thread()
    return case.thread


class Tool(NamedTuple):
    description: str
    arguments: type[BaseModel]
    result: type[BaseModel]
    """Only its fields are returned, so an order's note never reaches a model."""
    run: Callable[[Caller, Any], Awaitable[dict[str, Any]]]
    hints: ToolAnnotations


TOOLS = {
    "get_order": Tool(
        "An order, its lines, its refunds and what is left to refund.",
        _OrderId,
        schemas.OrderFacts,
        _get_order,
        ToolAnnotations(title="Look up an order", read_only_hint=True, open_world_hint=True),
    ),
    "request_refund": Tool(
        "Asks for a refund. With `customer`, nothing is paid until `confirm_refund`. Without, one within the shop's "
        "policy is paid at once, and cannot be undone. An `order_id` alone means the whole order. Give each item's "
        "own reason in `lines`, and never invent one. Anything outside the policy waits for a person. "
        "Tell the customer only what `reply` says.",
        _Request,
        schemas.Case,
        _request_refund,
        ToolAnnotations(
            title="Request a refund",
            read_only_hint=False,
            destructive_hint=True,
            idempotent_hint=False,
            open_world_hint=True,
        ),
    ),
    "get_case": Tool(
        "Where a case and its refunds now stand.",
        _Thread,
        schemas.Case,
        _get_case,
        ToolAnnotations(title="Read a case", read_only_hint=True, open_world_hint=False),
    ),
    "confirm_refund": Tool(
        "Gives the customer's own yes or no to an offer, once they have seen its amount. One within the shop's policy "
        "is then paid, and cannot be undone. It is not an approval: any other still waits for a person.",
        _Answer,
        schemas.Case,
        _confirm_refund,
        ToolAnnotations(
            title="Confirm an offer",
            read_only_hint=False,
            destructive_hint=True,
            idempotent_hint=False,
            open_world_hint=True,
        ),
    ),
}
