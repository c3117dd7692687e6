"""The priced lines of a refund, and the acceptance of only some of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil

from graph.domain.balance import Balance, balance_of
from graph.domain.errors import Invalid
from graph.domain.lines import get_item_references, resolve_items
from graph.domain.money import parse_amount
from graph.domain.order import Order
from graph.domain.refund import Refund, RefundLine
from graph.domain.shares import MAX_NAMED, bought, price_items, share_of
from graph.domain.text import Text, one_line

type ItemQuantities = Mapping[str, int | None]
"""Quantities by SKU, name or position. None means all of the refund's units of that item."""


def build_lines(balance: Balance, units: Mapping[str, int]) -> tuple[RefundLine, ...]:
    """Return a priced line for each item key in `units`."""
    names = {item.key: one_line(item.name or item.sku, 100) for item in balance.order.items}
    references, prices = get_item_references(balance.order), price_items(balance, units)
    return tuple(
        RefundLine(key, references.get(key, key), names.get(key, key), quantity, quantity, prices.get(key))
        for key, quantity in units.items()
    )


def get_lines(refund: Refund, order: Order | None) -> Sequence[RefundLine]:
    """Return the refund's lines. Formats 0001 and 0002 stored none, so those are rebuilt from `order`."""
    if refund.lines or order is None:
        return refund.lines
    is_whole_order = refund.requested_minor == refund.order_total_minor == order.total_minor
    return build_lines(balance_of(order, ()), refund.items or (bought(order) if is_whole_order else {}))


def get_extra_minor(refund: Refund, lines: Sequence[RefundLine]) -> int:
    """Return the part of the refund beyond the price of `lines`, such as shipping, or 0 if they have no prices."""
    prices = [line.accepted_minor for line in lines]
    return 0 if not prices or None in prices else max(0, refund.amount_minor - sum(filter(None, prices)))


def format_accepted(lines: Sequence[RefundLine]) -> str:
    return _format_units([(line, line.accepted) for line in lines])


def restore_amount(refund: Refund, amount_minor: int) -> Refund:
    """Return `refund` as it stood at the earlier `amount_minor`, before staff refused any more of its units."""
    if amount_minor == refund.amount_minor or not refund.refused_lines:
        return refund._replace(amount_minor=amount_minor)
    # The units of an intermediate acceptance are not stored.
    lines = refund.lines if amount_minor == refund.requested_minor else ()
    lines = tuple(line._replace(accepted=line.quantity) for line in lines)
    return refund._replace(amount_minor=amount_minor, lines=lines, goods=format_accepted(lines))


def describe_refused(refund: Refund) -> Text:
    goods = _format_units([(line, line.quantity - line.accepted) for line in refund.lines])
    return Text("Not accepted: {goods}.", goods=goods)


def _format_units(counts: Sequence[tuple[RefundLine, int]]) -> str:
    names = [line.name + (f" × {count}" if line.quantity > 1 else "") for line, count in counts if count]
    return ", ".join(names[:MAX_NAMED]) + ("…" if names[MAX_NAMED:] else "")


def accept_items(refund: Refund, balance: Balance, items: ItemQuantities) -> Refund:
    """Return `refund` reduced to `items`, at their price. `balance` is the order without it and later refunds.

    Raises `Invalid` if `items` is empty or is not a subset of the refund's units.
    """
    lines = get_lines(refund, balance.order)
    if not lines:
        raise Invalid("no_lines", "This refund is for an amount and lists no items. Lower the amount instead.")
    requested = Counter({line.key: line.accepted for line in lines})
    accepted = _resolve_quantities(lines, balance.order, items)
    if not accepted:
        raise Invalid("no_items", "No item was accepted. Accept at least one, or reject the refund.")
    if accepted == requested:
        return refund
    if excess := accepted - requested:
        key = next(iter(excess))
        raise Invalid(
            "item_not_requested",
            "The refund has {requested} of '{name}', so {accepted} cannot be accepted.",
            name=build_lines(balance, {key: 1})[0].name,
            requested=requested[key],
            accepted=accepted[key],
        )
    # The order may have been repriced since, and staff decide on the stored prices.
    stored_prices = [
        refund.amount_minor
        if line.amount_minor is None
        else ceil(line.amount_minor * accepted[line.key] / line.quantity)
        for line in lines
    ]
    amount_minor = min(share_of(balance, accepted).most_minor, sum(stored_prices), refund.amount_minor)
    if amount_minor <= 0:
        raise Invalid("no_items", "Nothing was charged for those items.")
    reduced_lines = tuple(line._replace(accepted=accepted[line.key]) for line in lines)
    return refund._replace(amount_minor=amount_minor, items=dict(accepted), lines=reduced_lines)


def matches_acceptance(refund: Refund, shown_minor: int, amount: str | None, items: ItemQuantities | None) -> bool:
    """Return whether `refund` stands as an acceptance of `amount` and `items` would have left it."""
    if items is not None and items != {line.item: line.accepted for line in refund.lines if line.accepted}:
        return False
    if amount is not None:
        return refund.amount_minor == parse_amount(amount, refund.currency)
    return items is not None or refund.amount_minor == shown_minor


def _resolve_quantities(lines: Sequence[RefundLine], order: Order, items: ItemQuantities) -> Counter[str]:
    """Return `items` by item key. A line's stored reference has priority, since the order may have changed since."""
    keys = {line.item.casefold(): line.key for line in lines}
    requested, accepted = {line.key: line.accepted for line in lines}, Counter[str]()
    for name, quantity in items.items():
        if quantity is not None and (type(quantity) is not int or quantity < 1):
            raise Invalid("bad_quantity", "A quantity must be 1 or more.")
        key = keys.get(name.strip().casefold()) or next(iter(resolve_items(order, {name: 1}, requested)))
        accepted[key] += quantity or requested.get(key) or 1
    return accepted
