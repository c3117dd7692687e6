"""Shopify's orders_export.csv: one row per line item, with the totals on the first."""

from graph.domain.order import Order
from graph.domain.pricing import squared
from graph.domain.text import Text, one_line
from graph.orders.files.formats import Format, Row, RowReader, meanings, names, rewritten
from graph.orders.files.shopify_charges import TAX_NAMES, itemised

_FULFILMENT = {"fulfilled": "delivered", "partial": "shipped"}
_TIPS = ("tip", "小费")
_NO_FIGURE = Text("Some orders were partly paid, but the file does not say how much, so they cannot be refunded.")


def _order(read: RowReader, rows: list[Row]) -> Order:
    currency = read.currency(rows)
    tips = [row for row in rows if not read.text([row], "sku") and read.word([row], "item") in _TIPS]
    rows = [
        rewritten(row, sku="", item="", unit_price="") if row in tips or read.text([row], "quantity") == "0" else row
        for row in rows
    ]
    lines = [row for row in rows if any(read.text([row], field) for field in ("sku", "item", "unit_price"))]
    order = read.as_written(rows)._replace(buyer=one_line(read.text(rows, "buyer")) or None)
    order = itemised(read, rows, lines, order, sum(read.amount([row], "unit_price", currency) for row in tips))
    outstanding, financial = read.signed(rows, "outstanding", currency), read.word(rows, "status")
    paid = min(order.total_minor, max(order.total_minor - outstanding, order.refunded_minor))
    if order.status == "unpaid":
        return order._replace(total_minor=paid)
    order = squared(_as_edited(read, rows, lines, order, outstanding)._replace(total_minor=paid))
    if financial == "refunded":
        order = order._replace(refunded_minor=max(order.refunded_minor, paid))
    elif financial == "partiallyrefunded" and not order.refunded_minor:
        order = order._replace(unsure_minor=paid)
    return order._replace(status=_status(read, rows, order.status, outstanding))


def _status(read: RowReader, rows: list[Row], status: str, outstanding_minor: int) -> str:
    is_partly_paid = read.word(rows, "status") == "partiallypaid"
    if is_partly_paid and outstanding_minor <= 0:
        read.tally(_NO_FIGURE, rows)
        return "unknown"
    if status == "paid" and read.text(rows, "cancelled_at"):
        return "cancelled"
    if status == "paid" and not is_partly_paid:
        return _FULFILMENT.get(read.word(rows, "fulfilment"), status)
    return status


def _as_edited(read: RowReader, rows: list[Row], lines: list[Row], order: Order, outstanding_minor: int) -> Order:
    """A line taken off an order stays in the export and its `Total`, unfulfilled. Only its price gives it away."""
    if not (outstanding_minor or order.refunded_minor) or len(lines) != len(order.items):
        return order
    unsent = {
        place: item.price_minor
        for place, (row, item) in enumerate(zip(lines, order.items, strict=True))
        if item.price_minor and read.word([row], "line_status") in ("pending", "unfulfilled", "restocked")
    }
    if outstanding_minor:
        owed = abs(outstanding_minor)
        gone = _costing(unsent, owed) or _costing(unsent, owed + order.refunded_minor)
        kept = tuple(item for place, item in enumerate(order.items) if place not in gone)
        return order._replace(items=kept or order.items)
    if read.word(rows, "fulfilment") != "fulfilled":
        return order  # its unsent lines may be still to come
    gone = _costing(unsent, order.refunded_minor)
    marked = (item._replace(refunded=item.quantity) if at in gone else item for at, item in enumerate(order.items))
    return order._replace(items=tuple(marked))


def _costing(prices: dict[int, int], minor: int) -> list[int]:
    """The lines that cost this much, to within rounding: all of them, or else the only one that does."""
    if abs(sum(prices.values()) - minor) <= len(prices):
        return list(prices)
    alone = [place for place, price in prices.items() if abs(price - minor) <= 1]
    return alone if len(alone) == 1 else []


SHOPIFY = Format(
    name="Shopify",
    headers=names(
        order_id="Name",
        customer="Email",
        buyer="Billing Name",
        currency="Currency",
        total="Total",
        shipping="Shipping",
        refunded="Refunded Amount",
        status="Financial Status",
        ordered_at="Created at",
        payment_reference="Payment Reference",
        payment_method="Payment Method",
        note="Notes",
        sku="Lineitem sku",
        item="Lineitem name",
        quantity="Lineitem quantity",
        unit_price="Lineitem price",
        discount="Lineitem discount",
        taxable="Lineitem taxable",
        line_status="Lineitem fulfillment status",
        subtotal="Subtotal",
        discounts="Discount Amount",
        duties="Duties",
        taxes="Taxes",
        outstanding="Outstanding Balance",
        fulfilment="Fulfillment Status",
        cancelled_at="Cancelled at",
        risk="Risk Level",
        **TAX_NAMES,
    ),
    required=("order_id", "total", "item"),
    statuses=meanings(
        paid="paid|partially_paid|partially_refunded|refunded", unpaid="pending|authorized|voided|expired|unpaid|due"
    ),
    rule=_order,
)
