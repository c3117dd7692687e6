"""Orders and refunds as WooCommerce sends them."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from html import unescape
from typing import Annotated, Any

from pydantic import AfterValidator, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

from graph.domain.order import Item, Order, customer_key, order_key
from graph.domain.pricing import squared, with_refund
from graph.domain.text import one_line
from graph.gateways.platforms import id_in, minor_of
from graph.gateways.registry import WOOCOMMERCE

OUR_ID, OUR_ORDER, OUR_CURRENCY = "refund_graph_id", "refund_graph_order", "refund_graph_currency"
PAID_BY_HAND = "refund_graph_paid_by_hand"
"""The keys that we give a refund's `meta_data`."""
LONGEST_REQUEST_SECONDS = 900

Amount = Annotated[Decimal, Field(ge=-(10**12), le=10**12)]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC))]
_UNPAID = ("pending", "on-hold", "failed", "checkout-draft")
_ONCE_PAID = {"processing": "paid", "cancelled": "cancelled", "shipped": "shipped", "delivered": "delivered"}
"""The last two are what plugins commonly add."""


class _Sent(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Meta(_Sent):
    key: str
    value: Any = None


class _WithMeta(_Sent):
    meta_data: list[_Meta] = []

    def meta(self, key: str) -> str | None:
        return next((str(each.value) for each in self.meta_data if each.key == key), None)


class Tax(_Sent):
    id: int
    total: Annotated[Amount, BeforeValidator(lambda total: total or 0)]
    """Blank for a rate that does not apply to the line."""


class Line(_WithMeta):
    """Of goods, shipping or a fee. Its `total` is after discounts and before tax. In a refund, all is negative."""

    id: int
    name: str = ""
    sku: str | None = None
    quantity: Amount = Decimal(0)
    total: Amount
    total_tax: Amount
    taxes: list[Tax] = []


class _WithLines(_WithMeta):
    id: int
    line_items: list[Line]
    shipping_lines: list[Line] = []
    fee_lines: list[Line] = []


class SentRefund(_WithLines):
    amount: Amount
    reason: str | None = None
    refunded_payment: bool
    date_created_gmt: Moment

    @property
    def our_id(self) -> str | None:
        """The reason has it from the start, and `meta_data` only once the payment service has said yes."""
        return self.meta(OUR_ID) or id_in(self.reason)

    @property
    def is_under_way(self) -> bool:
        """Whether it is ours, and will vanish if the payment service declines it."""
        is_unfinished = self.our_id is not None and not self.meta(OUR_ID) and not self.refunded_payment
        return is_unfinished and time.time() - self.date_created_gmt.timestamp() < LONGEST_REQUEST_SECONDS


class _RefundTotal(_Sent):
    id: int
    total: Amount


class SentOrder(_WithLines):
    number: Annotated[str, Field(min_length=1)]
    status: str
    currency: str
    total: Annotated[Amount, Field(ge=0)]
    refunds: list[_RefundTotal]
    email: str | None = Field(None, validation_alias=AliasPath("billing", "email"))
    first_name: str | None = Field(None, validation_alias=AliasPath("billing", "first_name"))
    last_name: str | None = Field(None, validation_alias=AliasPath("billing", "last_name"))
    payment_method: str = ""
    transaction_id: str | None = None
    customer_note: str | None = None
    date_created_gmt: Moment | None = None
    date_paid_gmt: Moment | None = None
    date_completed_gmt: Moment | None = None


def refunded_lines(refunds: Sequence[SentRefund], line: Line) -> list[Line]:
    """What each refund took of this line."""
    every = (each for refund in refunds for each in (*refund.line_items, *refund.shipping_lines, *refund.fee_lines))
    return [each for each in every if each.meta("_refunded_item_id") == str(line.id)]


def order_of(sent: SentOrder, refunds: Sequence[SentRefund]) -> Order:
    """`refunds` were read after the order, so they may include a newer one."""
    currency = sent.currency.upper()

    def gross(line: Line) -> int:
        return minor_of(line.total, currency) + minor_of(line.total_tax, currency)

    def item(line: Line) -> Item:
        # A plugin may sell by weight or length. Such a line goes back whole.
        quantity = int(line.quantity) if line.quantity % 1 == 0 else 1
        name, back = one_line(unescape(line.name)) or f"#{line.id}", refunded_lines(standing, line)
        whole = Item(one_line(line.sku or ""), name, quantity, gross(line), source_id=str(line.id))
        by_amount = with_refund(whole, -sum(map(gross, back)), gross(line)).refunded
        return whole._replace(refunded=min(quantity, max(by_amount, int(-sum(each.quantity for each in back)))))

    standing = [refund for refund in refunds if not refund.is_under_way]
    amounts = {refund.id: abs(refund.total) for refund in sent.refunds}
    amounts |= {refund.id: Decimal(0) if refund.is_under_way else refund.amount for refund in refunds}
    total, refunded = minor_of(sent.total, currency), sum(minor_of(amount, currency) for amount in amounts.values())
    order = Order(
        key=order_key(sent.number, WOOCOMMERCE.name),
        order_id=one_line(sent.number),
        customer=customer_key(sent.email or "") or None,
        currency=currency,
        total_minor=total,
        shipping_minor=max(0, sum(map(gross, sent.shipping_lines))),
        fees_minor=sum(max(0, gross(line)) for line in sent.fee_lines),
        refunded_minor=max(refunded, total) if sent.status == "refunded" else refunded,
        status=_status(sent),
        ordered_at=sent.date_created_gmt.timestamp() if sent.date_created_gmt else None,
        delivered_at=sent.date_completed_gmt.timestamp() if sent.date_completed_gmt else None,
        payment_reference=one_line(sent.transaction_id or "") or None,
        note=one_line(sent.customer_note or "", 2000) or None,
        items=tuple(item(line) for line in sent.line_items if line.quantity > 0 and gross(line) >= 0),
        gateway=WOOCOMMERCE.name,
        source_id=str(sent.id),
        buyer=one_line(f"{sent.first_name or ''} {sent.last_name or ''}") or None,
    )
    return squared(order)


def _status(sent: SentOrder) -> str:
    if sent.status in _ONCE_PAID:  # cash on delivery is `processing` before it is paid
        return _ONCE_PAID[sent.status] if sent.date_paid_gmt else "unpaid"
    if sent.status == "refunded":
        return "delivered" if sent.date_completed_gmt else "paid"
    return "unpaid" if sent.status in _UNPAID else "delivered" if sent.status == "completed" else "unknown"
