"""Turns a request into an exact amount, or a refusal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.errors import Conflict, Invalid
from graph.domain.facts import Facts
from graph.domain.lines import resolve_items
from graph.domain.money import parse_amount
from graph.domain.policy import Policy
from graph.domain.request import Request
from graph.domain.shares import Share, share_of, units_left
from graph.domain.text import Text


class Quote(NamedTuple):
    amount_minor: int
    items: dict[str, int]
    is_free_amount: bool
    """Whether it is neither the whole balance nor the items' share."""
    units: Mapping[str, int]
    """`items`, or every remaining unit if the amount is the whole balance. Empty for a bare amount."""


class Refusal(NamedTuple):
    why: Text
    about: Sequence[str] = ()
    """The ids of the refunds that explain it."""


def quote(balance: Balance, request: Request) -> Quote | Refusal:
    """Raises `Invalid` for an amount or item that makes no sense, and returns a refusal for an order that is closed."""
    order, left = balance.order, balance.refundable_minor
    asked = None if request.amount is None else parse_amount(request.amount, order.currency)
    if request.lines is not None and not request.lines:
        raise Invalid("no_items", "No item was chosen. Choose at least one, or ask for the whole order.")
    if any(line.quantity is not None and line.quantity < 1 for line in request.lines or ()):
        raise Invalid("bad_quantity", "A quantity must be 1 or more.")
    parts = request.split()
    if asked is not None and len(parts) > 1:
        raise Invalid("amount_with_reasons", "One amount cannot cover items with different reasons. Leave it out.")
    items = resolve_items(order, request.quantities, units_left(balance)) if request.lines else {}
    if refusals := rules.reasons(rules.Stage.REQUEST, Facts(Policy(), balance, left, order.as_of, items)):
        return Refusal(refusals[0])
    for part in parts if len(parts) > 1 else ():  # each becomes a refund, so each must have a price
        quote(balance, part)
    share = share_of(balance, items) if items else Share(left, left)
    # A reviewer can only lower an amount, so a share that is not settled starts at its top.
    amount = min(share.most_minor, left) if asked is None else asked
    if amount > left:
        raise Invalid(
            "above_balance",
            "{amount} is more than the {left} left to refund on order {order_id}.",
            amount=order.money(amount),
            left=order.money(left),
            order_id=order.order_id,
        )
    if amount <= 0:
        return Refusal(Text("Nothing was charged for those items."))
    if request.shown is not None and parse_amount(request.shown, order.currency) != amount:
        raise Conflict(
            "amount_changed", "The order has changed, and the amount is now {amount}.", amount=order.money(amount)
        )
    units = items or (units_left(balance) if amount == left else {})
    return Quote(amount, items, not share.least_minor <= amount <= share.most_minor, units)
