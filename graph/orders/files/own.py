"""Our own format, which `--map` also reads any other table as."""

from graph.domain.errors import Invalid
from graph.domain.order import Item, Order
from graph.domain.pricing import squared, with_refund
from graph.orders.files.formats import AT, FIELDS, SUMS, Format, Row, RowReader, meanings, rewritten
from graph.orders.files.repeats import disagreement
from graph.orders.files.sub_orders import each_once

OWN_AMOUNTS = ("fees", *(f"line_{field}" for field in SUMS))
"""The fields that no platform's format reads."""


def with_own_amounts(read: RowReader, rows: list[Row]) -> Order:
    """The rule for a file that has any of OWN_AMOUNTS."""
    currency, is_by_line = read.currency(rows), read.is_by_line()
    if is_by_line:
        rows = [
            rewritten(row, currency=read.text([row], "currency") or currency, total="0")
            for row in each_once(read, rows)
        ]
    if len(rows) > 1:  # a line with no name still has its share
        rows = [_named(read, row, place) for place, row in enumerate(rows, 1)]
    lines = [row for row in rows if _is_named(row)]
    order = read.as_written(rows)
    total, shipping, fees, refunded = (
        sum(read.amount([row], f"line_{field}", currency) for row in rows) for field in SUMS
    )
    # An order's own figure takes in those of its lines.
    shipping, fees = max(shipping, order.shipping_minor), max(fees, _fees(read, rows, currency))
    blank = [row for row in lines or rows if not read.text([row], "line_total")]
    if is_by_line and blank:
        raise read.fault(Invalid("missing_total", "the line has no amount."), blank, "line_total")
    order = order._replace(
        total_minor=total + shipping + fees if is_by_line else order.total_minor,
        shipping_minor=shipping,
        fees_minor=fees,
        refunded_minor=max(refunded, order.refunded_minor),
        items=tuple(_priced(read, row, item, currency) for row, item in zip(lines, order.items, strict=True)),
    )
    return order if blank else squared(order)


def _is_named(row: Row) -> bool:
    return bool(row[1][AT["sku"]] or row[1][AT["item"]])


def _named(read: RowReader, row: Row, place: int) -> Row:
    is_line = read.text([row], "line_total") or read.text([row], "unit_price")
    return rewritten(row, item=f"#{place}") if is_line and not _is_named(row) else row


def _priced(read: RowReader, row: Row, item: Item, currency: str) -> Item:
    if read.text([row], "line_total"):
        item = item._replace(price_minor=read.amount([row], "line_total", currency))
    return with_refund(item, read.amount([row], "line_refunded", currency), item.price_minor or 0)


def _fees(read: RowReader, rows: list[Row], currency: str) -> int:
    first, *others = [row for row in rows if read.text([row], "fees")] or rows[:1]
    fees = read.amount([first], "fees", currency)
    for row in others:
        if read.amount([row], "fees", currency) != fees:
            error = disagreement(read.text([row], "fees"), read.text([first], "fees"), first[0])
            raise read.fault(error, [row], "fees")
    return fees


OWN = Format(
    name="refund-graph",
    headers={field: (field,) for field in (*FIELDS, "payment_method", "risk", *OWN_AMOUNTS)},
    required=("order_id", "total"),
    statuses=meanings(
        unpaid="unpaid|未付款",
        paid="paid|已付款",
        shipped="shipped|已发货",
        delivered="delivered|已签收",
        cancelled="cancelled|canceled|已取消",
        disputed="disputed|争议中",
    ),
)
MAPPED = OWN._replace(
    name="--map",
    statuses=meanings(
        unpaid="pending|failed|待付款|待支付|等待买家付款",
        paid="processing|待发货|已支付|等待商家发货",
        delivered="completed|complete|fulfilled|交易成功|交易完成|已完成",
    )
    | dict(OWN.statuses),
)
