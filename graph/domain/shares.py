"""Each item's share of what was really charged."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from graph.domain.balance import Balance
from graph.domain.errors import Invalid
from graph.domain.order import Item, Order
from graph.domain.pricing import spread
from graph.domain.text import one_line

MAX_NAMED = 8


class Share(NamedTuple):
    """The two are equal unless a discount may have come off these lines or off others."""

    least_minor: int
    most_minor: int


def bought(order: Order) -> Counter[str]:
    counts: Counter[str] = Counter()
    for item in order.items:
        counts[item.key] += item.quantity
    return counts


def returned(balance: Balance) -> Counter[str]:
    """By us or, where the shop marks more, by anyone."""
    ours, marked = Counter[str](), Counter[str]()
    for refund in balance.refunds:
        if refund.held_minor:
            ours.update(refund.items)
    for item in balance.order.items:
        marked[item.key] += item.refunded
    return ours | marked


def units_left(balance: Balance) -> Counter[str]:
    return bought(balance.order) - returned(balance)


def goods_of(order: Order, units: Mapping[str, int] | None = None) -> str:
    """These units, or all that were bought, as a customer would know them."""
    names, counts = {item.key: item.name or item.sku for item in order.items}, bought(order)
    listed = [
        one_line(names[key], 100) + (f" × {count}" if counts[key] > 1 else "")
        for key, count in (counts if units is None else units).items()
    ]
    return ", ".join(listed[:MAX_NAMED]) + ("…" if listed[MAX_NAMED:] else "")


def share_of(balance: Balance, items: Mapping[str, int]) -> Share:
    """What these units cost, discounts and tax included. The last unit also carries shipping, and none carries fees."""
    order, everything = balance.order, bought(balance.order)
    before = returned(balance) & everything
    _check_left(order, items, everything - before)
    after, charged = before + Counter(items), max(0, order.total_minor - order.fees_minor)
    # An earlier refund may have carried the shipping already, or been for more than its share.
    rest = max(0, charged - sum(r.amount_minor for r in balance.refunds if r.held_minor and r.items))
    if after == everything and not before:
        return Share(rest, rest)
    if not has_item_prices(order):
        raise Invalid(
            "no_item_prices", "Order {order_id} has no item prices, so name an amount instead.", order_id=order.order_id
        )
    goods, unplaced = _get_goods_and_discount(order)
    cost = sum(price_items(balance, items).values())
    least, most = max(0, cost - unplaced), min(cost, goods)
    if after == everything:
        return Share(min(rest, least + charged - goods), min(rest, most + charged - goods))
    return Share(least, most)


def has_item_prices(order: Order) -> bool:
    prices = [item.price_minor for item in order.items]
    return len(prices) == 1 or (None not in prices and any(prices))


def price_items(balance: Balance, items: Mapping[str, int]) -> dict[str, int]:
    """Return what `items` cost by item key, without shipping and before any discount that is on no particular line.

    The result is empty if the order has no item prices.
    """
    order = balance.order
    if not has_item_prices(order):
        return {}
    before, goods_minor = returned(balance) & bought(order), sum(_get_goods_and_discount(order))
    cost_before, cost_after = (_price_units(order, units, goods_minor) for units in (before, before + Counter(items)))
    return {key: cost_after[key] - cost_before[key] for key in items if key in cost_after}


def _get_goods_and_discount(order: Order) -> tuple[int, int]:
    """Return what the goods were charged at, and the discount that may have come off any of several lines."""
    goods_minor = max(0, order.total_minor - order.fees_minor - order.shipping_minor)
    return goods_minor, order.unplaced_minor if len(bought(order)) > 1 else 0


def _check_left(order: Order, items: Mapping[str, int], left: Counter[str]) -> None:
    for key, quantity in items.items():
        if quantity > left[key]:
            raise Invalid(
                "item_already_returned",
                "Order {order_id} has {left} of '{name}' left to refund, not {quantity}.",
                order_id=order.order_id,
                left=left[key],
                name=one_line(next((item.name or item.sku for item in order.items if item.key == key), key)),
                quantity=quantity,
            )


def _price_units(order: Order, units: Counter[str], goods_minor: int) -> Counter[str]:
    """Return the cost of `units` by item key. `goods_minor` is spread over lines by price, and over units evenly."""
    weights = [1] if len(order.items) == 1 else [item.price_minor or 0 for item in order.items]
    costs, remaining = Counter[str](), units.copy()
    for item, line_minor in zip(order.items, spread(goods_minor, weights), strict=True):
        taken = min(remaining[item.key], item.quantity)
        remaining[item.key] -= taken
        costs[item.key] += _by_the_platform(item, taken) if item.next_minor else line_minor * taken // item.quantity
    return costs


def _by_the_platform(item: Item, units: int) -> int:
    """Those that it shows as refunded come first."""
    *some, rest = item.next_minor
    gone, more = (item.price_minor or 0) * min(units, item.refunded) // item.quantity, units - item.refunded
    if more <= 0:
        return gone
    return gone + (some[more - 1] if more <= len(some) else rest * more // (item.quantity - item.refunded))
