"""Orders as Shopify sends them."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TypeVar

from pydantic import AliasPath, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from graph.domain.order import Item, Order, customer_key, order_key
from graph.domain.pricing import squared
from graph.domain.text import one_line
from graph.gateways.platforms import minor_of
from graph.gateways.registry import SHOPIFY

MAX_PRICED = 40
"""How many counts of units Shopify is asked to price for one order. Any others are priced in proportion."""
Node = TypeVar("Node")
_PAID = ("PAID", "PARTIALLY_PAID", "PARTIALLY_REFUNDED", "REFUNDED")


class Sent(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Bag(Sent):
    amount: Decimal = Field(ge=-(10**12), le=10**12, validation_alias=AliasPath("presentmentMoney", "amount"))

    def minor(self, currency: str) -> int:
        return minor_of(self.amount, currency)


class Page[Node](Sent):
    nodes: list[Node]
    has_more: bool = Field(False, validation_alias=AliasPath("pageInfo", "hasNextPage"))
    end: str | None = Field(None, validation_alias=AliasPath("pageInfo", "endCursor"))


class _Tax(Sent):
    price_set: Bag


class _Discount(Sent):
    allocated_amount_set: Bag


class Line(Sent):
    """Its amounts are for all of `quantity`, refunded and removed units included."""

    id: str
    name: str
    sku: str | None
    quantity: int
    refundable_quantity: int
    is_gift_card: bool
    restockable: bool
    original_total_set: Bag
    discount_allocations: list[_Discount]
    tax_lines: list[_Tax]


class _Shipping(Sent):
    discounted_price_set: Bag
    tax_lines: list[_Tax]


class Transaction(Sent):
    id: str
    kind: str
    status: str
    gateway: str | None
    manual_payment_gateway: bool
    amount_set: Bag


class _Fulfillment(Sent):
    status: str
    display_status: str | None
    delivered_at: AwareDatetime | None
    requires_shipping: bool

    @property
    def has_arrived(self) -> bool:
        return (
            bool(self.delivered_at) or self.display_status in ("DELIVERED", "PICKED_UP") or not self.requires_shipping
        )


class _Dispute(Sent):
    status: str


class _Assessment(Sent):
    risk_level: str


class _Risk(Sent):
    recommendation: str
    assessments: list[_Assessment]


class SentOrder(Sent):
    id: str
    name: str = Field(min_length=1)
    email: str | None
    buyer: str | None = Field(None, validation_alias=AliasPath("billingAddress", "name"))
    note: str | None
    test: bool
    processed_at: AwareDatetime
    cancelled_at: AwareDatetime | None
    currency: str = Field(validation_alias="presentmentCurrencyCode")
    taxes_included: bool
    display_financial_status: str | None
    display_fulfillment_status: str
    total_received_set: Bag
    total_refunded_set: Bag
    total_tip_received_set: Bag
    disputes: list[_Dispute]
    risk: _Risk
    fulfillments: list[_Fulfillment]
    transactions: list[Transaction]
    shipping_lines: Page[_Shipping]
    line_items: Page[Line]

    def with_tax(self, minor: int, taxes: list[_Tax]) -> int:
        return minor if self.taxes_included else minor + sum(tax.price_set.minor(self.currency) for tax in taxes)

    def cost_minor(self, line: Line) -> int:
        off = sum(each.allocated_amount_set.minor(self.currency) for each in line.discount_allocations)
        return max(0, self.with_tax(line.original_total_set.minor(self.currency) - off, line.tax_lines))

    def is_tip(self, line: Line) -> bool:
        tip = self.total_tip_received_set.amount
        return (
            tip > 0 and line.original_total_set.amount == tip and not line.sku and line.name.lower() in ("tip", "小费")
        )


def counts_to_price(sent: SentOrder) -> list[tuple[str, int]]:
    """Each line and count of units whose price depends on where Shopify puts the odd cents, likeliest first."""
    lines = [
        line
        for line in sent.line_items.nodes
        if line.quantity > 1 and line.refundable_quantity and (line.discount_allocations or line.tax_lines)
    ]
    rests = [(line.id, line.refundable_quantity) for line in lines if line.refundable_quantity < line.quantity]
    some = [(line.id, count) for count in range(1, MAX_PRICED) for line in lines if count < line.refundable_quantity]
    return [*rests, *some][:MAX_PRICED]


def order_of(sent: SentOrder, prices: Mapping[tuple[str, int], int]) -> Order:
    """`prices` are Shopify's own for some of the `counts_to_price`."""
    currency, status = sent.currency, _status(sent)
    goods = [line for line in sent.line_items.nodes if line.quantity > 0 and not sent.is_tip(line)]
    # One that is still pending may yet be paid, so it counts.
    refunds = [each for each in sent.transactions if each.kind == "REFUND" and each.status not in ("FAILURE", "ERROR")]
    arrivals = [each.delivered_at.timestamp() for each in sent.fulfillments if each.delivered_at]
    order = Order(
        key=order_key(sent.name, SHOPIFY.name),
        order_id=one_line(sent.name),
        customer=customer_key(sent.email or "") or None,
        currency=currency,
        total_minor=max(0, sent.total_received_set.minor(currency)),
        shipping_minor=sum(
            sent.with_tax(line.discounted_price_set.minor(currency), line.tax_lines)
            for line in sent.shipping_lines.nodes
        ),
        fees_minor=sent.total_tip_received_set.minor(currency),
        refunded_minor=max(
            sent.total_refunded_set.minor(currency), sum(each.amount_set.minor(currency) for each in refunds)
        ),
        status=status,
        ordered_at=sent.processed_at.timestamp(),
        delivered_at=max(arrivals) if arrivals and status == "delivered" else None,
        note=one_line(sent.note or "", 2000) or None,
        items=tuple(_item(sent, line, prices) for line in goods),
        gateway=SHOPIFY.name,
        high_risk=sent.risk.recommendation == "CANCEL" or any(a.risk_level == "HIGH" for a in sent.risk.assessments),
        source_id=sent.id,
        is_test=sent.test,
        buyer=one_line(sent.buyer or "") or None,
    )
    return order if status == "unpaid" else _squared(order)


def _item(sent: SentOrder, line: Line, prices: Mapping[tuple[str, int], int]) -> Item:
    cost, left = sent.cost_minor(line), max(0, min(line.refundable_quantity, line.quantity))
    some = [prices[line.id, count] for count in range(1, min(left, MAX_PRICED)) if (line.id, count) in prices]
    return Item(
        one_line(line.sku or ""),
        one_line(line.name) or line.id,
        line.quantity,
        cost,
        line.quantity - left,
        source_id=line.id,
        next_minor=(*some, prices.get((line.id, left), cost * left // line.quantity)),
        marked_gift_card=line.is_gift_card,
    )


def _squared(order: Order) -> Order:
    """Units that an edit removed stay in the lines, paid for or not. Any other shortfall leaves the shares unsure."""
    listed = sum(item.price_minor or 0 for item in order.items)
    short = listed + order.shipping_minor + order.fees_minor - order.total_minor
    if short > listed - sum(item.next_minor[-1] for item in order.items) + len(order.items):
        return squared(order._replace(items=tuple(item._replace(next_minor=()) for item in order.items)))
    whole = squared(order._replace(total_minor=order.total_minor + max(0, short)))
    return whole._replace(total_minor=order.total_minor)


def _status(sent: SentOrder) -> str:
    if any(dispute.status != "WON" for dispute in sent.disputes):
        return "disputed"
    if sent.display_financial_status not in _PAID:
        return "unpaid" if sent.display_financial_status else "unknown"
    if sent.cancelled_at:
        return "cancelled"
    sent_out = [each for each in sent.fulfillments if each.status == "SUCCESS"]
    if sent_out and sent.display_fulfillment_status == "FULFILLED" and all(each.has_arrived for each in sent_out):
        return "delivered"
    return "shipped" if sent_out or sent.display_fulfillment_status == "FULFILLED" else "paid"
