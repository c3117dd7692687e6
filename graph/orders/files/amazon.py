"""Amazon's order reports: one row per line, whose amounts are for its whole quantity."""

from graph.domain.order import Order
from graph.domain.text import Text
from graph.orders.files.formats import Format, Row, RowReader, meanings, names, rewritten
from graph.orders.files.routing import MARKETPLACE
from graph.orders.files.sub_orders import as_one_line, each_once, summed

_TAX_IS_ADDED = ("USD", "CAD")
"""In Amazon's other stores a price includes its tax."""
_NO_CURRENCY = Text("Some orders have no amount and no currency, as cancelled ones do. They were left out.")


def _order(read: RowReader, rows: list[Row]) -> Order | None:
    if not (read.text(rows, "total") or read.text(rows, "currency")):
        # The order may have been imported while it was paid, so it is kept if the rest of the file gives a currency.
        if len(currencies := read.everywhere("currency")) != 1:
            read.tally(_NO_CURRENCY, rows)
            return None
        rows = [rewritten(row, currency=min(currencies)) for row in rows]
    currency, is_priced = read.currency(rows), bool(read.text(rows, "total"))
    return summed([_line(read, rewritten(row, currency=currency), is_priced) for row in each_once(read, rows)])


def _line(read: RowReader, row: Row, is_priced: bool) -> Order:
    is_cancelled = read.word([row], "line_status") in ("cancelled", "canceled") or read.text([row], "quantity") == "0"
    if is_cancelled or not is_priced:
        return read.as_written([rewritten(row, total="0", shipping="", sku="", item="")])._replace(status="unpaid")
    part = read.as_written([row])

    def tax(field: str) -> int:
        return read.amount([row], field, part.currency) if part.currency in _TAX_IS_ADDED else 0

    def discount(field: str) -> int:
        return abs(read.signed([row], field, part.currency))  # reports differ in its sign

    goods = max(0, part.total_minor + tax("tax") - discount("discount"))
    shipping = max(0, part.shipping_minor + tax("shipping_tax") - discount("shipping_discount"))
    fees = read.amount([row], "gift_wrap", part.currency) + tax("gift_wrap_tax")
    return as_one_line(part._replace(total_minor=goods + shipping + fees, shipping_minor=shipping, fees_minor=fees))


AMAZON = Format(
    name="Amazon",
    headers=names(
        order_id="amazon-order-id|order-id",
        customer="buyer-email",
        currency="currency",
        total="item-price",
        shipping="shipping-price",
        status="order-status",
        ordered_at="purchase-date",
        payment_method="payment-method",
        sku="sku",
        item="product-name",
        quantity="quantity-purchased|quantity",
        sub_order="order-item-id",
        line_status="item-status",
        tax="item-tax",
        shipping_tax="shipping-tax",
        gift_wrap="gift-wrap-price",
        gift_wrap_tax="gift-wrap-tax",
        discount="item-promotion-discount",
        shipping_discount="ship-promotion-discount",
    ),
    required=("order_id", "total", "ordered_at", "item", "quantity", "tax"),
    statuses=meanings(
        unpaid="Pending|PendingAvailability|Cancelled|Canceled|Unfulfillable",
        paid="Unshipped|Shipping|InvoiceUnconfirmed",
        shipped="Shipped|PartiallyShipped",
        delivered="Shipped - Delivered to Buyer",
    ),
    rule=_order,
    paid_through=MARKETPLACE,
)
