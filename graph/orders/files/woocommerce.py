"""WooCommerce orders from the WebToffee plugin: one row per order, with items and refunds packed into cells."""

import re
from decimal import Decimal
from typing import NamedTuple

from graph.domain.money import decimals
from graph.domain.order import Item, Order
from graph.domain.pricing import squared, with_refund
from graph.domain.text import Text, one_line
from graph.orders.files.formats import Format, Row, RowReader, meanings, names
from graph.orders.files.limits import MAX_QUANTITY
from graph.orders.files.problems import bad_value
from graph.orders.files.routing import ON_DELIVERY

_LINE = "lineitem"
_REFUND = re.compile(r"(?:^|[;|])\s*amount:\s*-?([^|;]*)")
_NUMBER = re.compile(r"-?\d{1,12}(?:\.\d{1,20})?")
_FEE = re.compile(rf"\|total:({_NUMBER.pattern})(?:\|tax:({_NUMBER.pattern}))?")
_STATUSES = meanings(
    unpaid="pending|on-hold|failed|checkout-draft",
    paid="processing|refunded",
    delivered="completed",
    cancelled="cancelled",
)


class _Line(NamedTuple):
    item: Item
    """Its price is below zero for a discount that is written as a line."""
    tax_minor: int
    refunded_minor: int


def _order(read: RowReader, rows: list[Row]) -> Order:
    order = read.as_written(rows)
    word, status, currency = read.word(rows, "status").removeprefix("wc"), order.status, order.currency
    lines = [_line(read, rows, field, currency) for field in read.fields(_LINE) if read.text(rows, field)]
    refunded = _refunded(read, rows, currency) or sum(line.refunded_minor for line in lines)
    is_owed = word == "processing" and ON_DELIVERY.search(read.word(rows, "payment_method"))
    if is_owed or (word == "cancelled" and read.has("paid_at") and not read.text(rows, "paid_at")):
        status = "unpaid"
    shipping_tax = read.amount(rows, "shipping_tax", currency)
    placed_tax = shipping_tax + _rounded(read, rows, "fee_tax", currency) + sum(line.tax_minor for line in lines)
    order = order._replace(
        status=status,
        buyer=one_line(f"{read.text(rows, 'first_name')} {read.text(rows, 'last_name')}") or None,
        shipping_minor=order.shipping_minor + shipping_tax,
        fees_minor=_fees(read, rows, currency),
        refunded_minor=max(refunded, order.refunded_minor, order.total_minor if word == "refunded" else 0),
        items=tuple(line.item for line in lines if line.item.quantity and (line.item.price_minor or 0) >= 0),
    )
    return squared(order, max(0, _rounded(read, rows, "tax", currency) - placed_tax))


def _refunded(read: RowReader, rows: list[Row], currency: str) -> int:
    text = read.text(rows, "refunds")
    amounts = _REFUND.findall(text)
    if text and not (amounts and all(amounts)):
        fault = bad_value("bad_refunds", text, Text("does not give each refund's amount."))
        raise read.fault(fault, rows, "refunds")
    return sum(read.amount(rows, "refunds", currency, amount) for amount in amounts)


def _fees(read: RowReader, rows: list[Row], currency: str) -> int:
    """A fee below zero is a discount, which `fee_total` would set against the real fees."""
    fees = [
        _minor(total, currency) + _minor(tax, currency) for total, tax in _FEE.findall(read.text(rows, "fee_items"))
    ]
    fees = fees or [_rounded(read, rows, "fee", currency) + _rounded(read, rows, "fee_tax", currency)]
    return sum(fee for fee in fees if fee > 0)


def _rounded(read: RowReader, rows: list[Row], field: str, currency: str) -> int:
    text = read.text(rows, field)
    return _minor(text, currency) if _NUMBER.fullmatch(text) else read.signed(rows, field, currency)


def _minor(number: str, currency: str) -> int:
    """WooCommerce works out the parts of an order to more decimals than the currency has."""
    return round(Decimal(number or 0).scaleb(decimals(currency)))


def _line(read: RowReader, rows: list[Row], field: str, currency: str) -> _Line:
    """A line's `total` and `refunded` are after its discounts and before its tax."""
    text = read.text(rows, field)
    parts = {key.strip(): value.strip() for key, _, value in (part.partition(":") for part in text.split("|")[::-1])}
    sku, name, quantity = parts.get("sku", ""), parts.get("name", ""), parts.get("quantity", "1")
    numbers = [parts.get(key, "") for key in ("total", "tax", "refunded")]
    is_count = len(quantity) < 9 and quantity.isdecimal() and int(quantity) <= MAX_QUANTITY
    if not (is_count and (sku or name) and all(_NUMBER.fullmatch(number) for number in numbers if number)):
        fault = Text("is not an item like name:Mug|quantity:1|total:9.50.")
        raise read.fault(bad_value("bad_item", text, fault), rows, field)
    total, tax, refunded = (_minor(number, currency) for number in numbers)
    item = Item(sku, name, int(quantity), total + tax if numbers[0] else None)
    if total <= 0 or not item.quantity:
        return _Line(item, tax, abs(refunded))
    return _Line(with_refund(item, abs(refunded), total), tax, abs(refunded) * (total + tax) // total)


WOOCOMMERCE = Format(
    name="WooCommerce",
    headers=names(
        order_id="order_number|order_id",
        customer="billing_email|customer_email",
        first_name="billing_first_name",
        last_name="billing_last_name",
        currency="order_currency",
        total="order_total",
        shipping="shipping_total",
        status="status",
        ordered_at="order_date",
        payment_reference="transaction_id",
        payment_method="payment_method",
        note="customer_note",
        shipping_tax="shipping_tax_total",
        fee="fee_total",
        fee_tax="fee_tax_total",
        fee_items="fee_items",
        tax="tax_total",
        refunds="refund_items",
        paid_at="paid_date",
    ),
    required=("order_id", "total", "status", "currency"),
    statuses=_STATUSES | {f"wc{word}": status for word, status in _STATUSES.items()},
    rule=_order,
    numbered=_LINE,
    is_written_by_php=True,
)
