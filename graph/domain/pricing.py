"""Squares an order's lines with what was charged for it."""

from collections.abc import Sequence

from graph.domain.order import Item, Order


def squared(order: Order, loose_tax_minor: int = 0) -> Order:
    """What was charged above the lines is fees, and what fell short of them is a discount that the shop did not place.

    `loose_tax_minor` is tax on the goods that their prices lack.
    """
    shipping = min(order.shipping_minor, order.total_minor)
    fees = min(order.fees_minor, order.total_minor - shipping)
    goods, items, unplaced = order.total_minor - shipping - fees, order.items, 0
    prices = [item.price_minor for item in items if item.price_minor is not None]
    if items and len(prices) == len(items):
        gap, rounding = goods - sum(prices), len(items)
        if gap - loose_tax_minor > rounding:
            fees += gap - loose_tax_minor
        elif gap < -rounding:
            if goods and sum(price > 0 for price in prices) > 1:
                unplaced = -gap
            else:  # it can have come off in only one way
                items = tuple(item._replace(price_minor=item.price_minor and goods) for item in items)
    return order._replace(shipping_minor=shipping, fees_minor=fees, unplaced_minor=unplaced, items=items)


def with_refund(item: Item, refunded_minor: int, price_minor: int) -> Item:
    """Marks the units that a refund on the line covers. Any other amount may be a compensation, and marks none."""
    if not (refunded_minor and price_minor):
        return item
    units = min(item.quantity, round(refunded_minor * item.quantity / price_minor))
    is_whole = refunded_minor >= price_minor or abs(price_minor * units // item.quantity - refunded_minor) <= units
    return item._replace(refunded=units) if is_whole else item


def spread(minor: int, weights: Sequence[int]) -> list[int]:
    """Parts in proportion to the weights, which add up exactly."""
    whole, running, parts = sum(weights) or 1, 0, []
    for weight in weights:
        parts.append(minor * (running + weight) // whole - minor * running // whole)
        running += weight
    return parts
