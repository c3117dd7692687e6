"""Reports with an amount on each line, where an order is the sum of its rows."""

from collections.abc import Sequence

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.pricing import with_refund
from graph.domain.text import Text
from graph.orders.files.formats import Row, RowReader

_WORST_FIRST = ("unknown", "disputed", "unpaid", "cancelled", "paid", "shipped", "delivered")


def each_once(read: RowReader, rows: list[Row]) -> list[Row]:
    """Where joined reports list a line twice, the later row counts.

    Without an id for the line, equal rows that stand together are separate lines, and those that do not may be either.
    """
    found: dict[str | int, Row] = {}
    first_seen: dict[tuple[str, ...], tuple[int, int]] = {}
    for place, row in enumerate(rows):
        number, line_id = row[0], read.identifier([row], "sub_order")
        found[line_id or number] = row
        if not line_id:
            line = tuple(read.text([row], field) for field in ("sku", "item", "quantity", "total"))
            source, its_place = first_seen.setdefault(line, (number, place))
            if number - source != place - its_place and any(line[:2]):
                fault = Text(
                    "it repeats row {source}, and may be a second line or the same one again. Remove it, or move it "
                    "next to that row.",
                    source=source,
                )
                raise read.fault(Invalid("repeated_line", fault), [row], "total")
    return list(found.values())


def as_one_line(part: Order) -> Order:
    """Gives a row's item what was paid for the row's goods, and marks what was refunded of it."""
    goods = max(0, part.total_minor - part.shipping_minor - part.fees_minor)
    items = (with_refund(item._replace(price_minor=goods), part.refunded_minor, goods) for item in part.items)
    return part._replace(items=tuple(items))


def summed(parts: Sequence[Order]) -> Order:
    """Lines that were never paid are left out. The order is as far along as the least advanced of the others."""
    paid = [part for part in parts if part.status != "unpaid"] or parts
    live = [part for part in paid if part.refunded_minor < part.total_minor] or paid
    return live[0]._replace(
        status=min((part.status for part in live), key=_WORST_FIRST.index),
        total_minor=sum(part.total_minor for part in paid),
        shipping_minor=sum(part.shipping_minor for part in paid),
        fees_minor=sum(part.fees_minor for part in paid),
        refunded_minor=sum(part.refunded_minor for part in paid),
        unsure_minor=sum(part.unsure_minor for part in paid),
        items=tuple(item for part in paid for item in part.items) if all(part.items for part in paid) else (),
    )
