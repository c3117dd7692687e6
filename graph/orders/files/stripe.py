"""Stripe's payments export: one row per charge, in major units."""

from graph.domain.order import Order
from graph.gateways import registry
from graph.orders.files.formats import Format, Row, RowReader, meanings, names

_STATUSES = meanings(
    paid="paid|succeeded|refunded|partially refunded|partial refund|refund pending",
    unpaid="failed|canceled|pending|uncaptured|incomplete|blocked|expired|requires_payment_method|requires_capture",
    disputed="disputed|dispute lost",
)
_DISPUTE_IS_OVER = {"won", "warningclosed"}


def _order(read: RowReader, rows: list[Row]) -> Order:
    # Where --map takes the order id from metadata, failed attempts share it with the charge that went through.
    rows = [row for row in rows if _STATUSES.get(read.word([row], "status")) != "unpaid"] or rows[:1]
    order = read.as_written(rows)
    dispute = read.word(rows, "dispute")
    if dispute not in _DISPUTE_IS_OVER and (dispute or read.amount(rows, "disputed", order.currency)):
        return order._replace(status="disputed")
    if read.word(rows, "captured") == "false":
        return order._replace(status="unpaid")
    if read.word(rows, "status") == "refunded" and not order.refunded_minor:
        return order._replace(refunded_minor=order.total_minor)
    if "refund" in read.word(rows, "status") and not order.refunded_minor:
        return order._replace(unsure_minor=order.total_minor)
    return order


STRIPE = Format(
    name="Stripe",
    headers=names(
        order_id="id",
        customer="Customer Email",
        currency="Currency",
        total="Amount",
        refunded="Amount Refunded",
        status="Status",
        ordered_at="Created date (UTC)|Created (UTC)",
        payment_reference="id",
        note="Description",
        captured="Captured",
        dispute="Dispute Status",
        disputed="Disputed Amount",
    ),
    required=("order_id", "total", "refunded", "ordered_at"),
    statuses=_STATUSES,
    rule=_order,
    paid_through=registry.STRIPE.name,
    has_rows_without_id=True,
)
