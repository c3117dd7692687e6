"""What a customer can pick from in a guided request."""

from collections import Counter
from typing import NamedTuple

from graph.domain.balance import Balance
from graph.domain.errors import Invalid
from graph.domain.lines import get_item_references
from graph.domain.money import Money
from graph.domain.shares import goods_of, share_of, units_left
from graph.domain.text import one_line

MAX_PRICED = 100
"""Each share takes a pass over the lines, so a longer order is listed without them."""


class Line(NamedTuple):
    place: int
    """From 1. `#2` names the second in a request."""
    key: str
    item: str
    """The SKU, name or position that identifies it in a request."""
    name: str
    left: int
    each: Money | None
    """What one unit would bring now, if that is settled."""


class Pickable(NamedTuple):
    key: str
    ref: str
    """Names the order in a request."""
    order_id: str
    goods: str
    refundable: Money
    lines: list[Line]
    """Empty if it can only be refunded whole."""


def pickable(held: Balance) -> Pickable:
    order, left, lines = held.order, Counter(units_left(held)), []
    references = get_item_references(order)
    priced = len(order.items) == 1 or all(item.price_minor is not None for item in order.items)
    for place, item in enumerate(order.items if priced and held.refundable_minor else (), 1):
        if units := left.pop(item.key, 0):  # lines that look alike are one choice
            each = _each(held, item.key) if len(order.items) <= MAX_PRICED else None
            lines.append(Line(place, item.key, references[item.key], one_line(item.name or item.sku), units, each))
    return Pickable(
        order.key,
        order.full_ref,
        order.order_id,
        goods_of(order, units_left(held)),
        order.money(held.refundable_minor),
        lines,
    )


def _each(held: Balance, key: str) -> Money | None:
    try:
        least, most = share_of(held, {key: 1})
    except Invalid:
        return None
    return held.order.money(min(most, held.refundable_minor)) if least == most else None
