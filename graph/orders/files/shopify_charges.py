"""Splits a Shopify order's `Total` among its lines, shipping and fees.

`Subtotal` is after the discounts on goods. `Shipping` is before its own discount, which is part of `Discount Amount`.
`Taxes` is for goods and shipping together, and is already in the prices of some shops.
"""

import re
from decimal import Decimal

from graph.domain.order import Order
from graph.domain.pricing import spread
from graph.orders.files.formats import Row, RowReader

TAX_NAMES = {f"tax_name_{number}": f"Tax {number} Name" for number in range(1, 6)}

_RATE = re.compile(r"(?<![\d.])(\d{1,2}(?:\.\d{1,6})?) ?%")


def itemised(read: RowReader, rows: list[Row], lines: list[Row], order: Order, tips_minor: int) -> Order:
    """Takes each line's own discount off it and puts its tax on. `lines` are the rows of the order's items."""
    currency, listed = order.currency, [item.price_minor for item in order.items if item.price_minor is not None]
    fees = tips_minor + read.amount(rows, "duties", currency)
    if not len(listed) == len(lines) == len(order.items):
        return order._replace(fees_minor=fees)
    prices = [
        max(0, price - read.amount([row], "discount", currency)) for price, row in zip(listed, lines, strict=True)
    ]
    discounts = read.amount(rows, "discounts", currency)
    subtotal = read.amount(rows, "subtotal", currency) if read.text(rows, "subtotal") else sum(listed) - discounts
    subtotal = max(0, min(subtotal, sum(prices)))
    shipping, tax = _shipping_and_tax(
        order.total_minor - subtotal - fees,
        order.shipping_minor,
        discounts - (sum(listed) - subtotal),
        read.amount(rows, "taxes", currency),
    )
    taxable = [0 if read.word([row], "taxable") == "false" else price for price, row in zip(prices, lines, strict=True)]
    on_shipping = _tax_on_shipping(read, rows, tax, sum(taxable) * subtotal // (sum(prices) or 1), shipping)
    taxes = spread(tax - on_shipping, taxable if any(taxable) else prices)
    items = (
        item._replace(price_minor=price + part) for item, price, part in zip(order.items, prices, taxes, strict=True)
    )
    return order._replace(shipping_minor=shipping + on_shipping, fees_minor=fees, items=tuple(items))


def _shipping_and_tax(charged: int, shipping: int, spare_discount: int, taxes: int) -> tuple[int, int]:
    """What was really charged for shipping, and the tax added to prices, out of all that was charged for the two."""
    likeliest = shipping - spare_discount if 0 < spare_discount <= shipping else shipping
    for paid in (likeliest, shipping, 0):
        if charged - paid in (taxes, 0):
            return paid, charged - paid
    return likeliest, taxes if charged - likeliest >= taxes else 0


def _tax_on_shipping(read: RowReader, rows: list[Row], tax: int, taxable: int, shipping: int) -> int:
    """The rates in the taxes' names, such as `VAT 20%`, show whether shipping was taxed too."""
    if not (tax and shipping):
        return 0
    if not taxable:
        return tax
    rates = [Decimal(rate) / 100 for field in TAX_NAMES for rate in _RATE.findall(read.text(rows, field))]
    left_over = tax - round(taxable * sum(rates))
    return min(left_over, round(shipping * sum(rates))) if left_over > len(rates) else 0
