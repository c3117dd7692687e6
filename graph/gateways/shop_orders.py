"""An order as the shop's back end sends it. A figure that an amount depends on is never guessed."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from graph.domain.errors import Invalid
from graph.domain.money import decimals, parse_amount
from graph.domain.order import HIGH_RISK, STATUS_NAMES, Item, Order, customer_key, order_key
from graph.domain.pricing import squared
from graph.domain.text import Text, one_line, verbatim
from graph.gateways.registry import SHOP

_MISSING = Text("it is missing or blank.")


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    sku: str = ""
    name: str = Field("", validation_alias=AliasChoices("item", "name"))
    quantity: int = Field(1, ge=0, le=10**6)
    unit_price: Decimal | None = Field(None, ge=0, le=10**12)
    line_total: str | None = None
    refunded: int = Field(0, ge=0)


class _Sent(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    order_id: str
    currency: str
    total: str
    refunded: str
    status: str
    customer: str = ""
    shipping: str | None = None
    fees: str = "0"
    ordered_at: datetime | None = None
    delivered_at: datetime | None = None
    payment_reference: str = ""
    note: str = ""
    risk: str = ""
    items: list[_Line] = Field([], max_length=10_000)


def read_order(fields: dict[str, Any]) -> Order:
    given = _filled(fields)
    if isinstance(given.get("items"), list):
        given["items"] = [_filled(line) if isinstance(line, dict) else line for line in given["items"]]
    try:
        sent = _Sent.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        fault = _MISSING if first["type"] == "missing" else verbatim(one_line(f"{first['msg']}."))
        raise _unreadable(".".join(map(str, first["loc"])), fault) from None
    return _order(sent)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and str(value).strip()}


def _order(sent: _Sent) -> Order:
    currency, status = sent.currency.strip().upper(), sent.status.strip().lower()
    order = Order(
        key=order_key(sent.order_id),
        order_id=one_line(sent.order_id),
        customer=customer_key(sent.customer) or None,
        currency=currency,
        total_minor=_minor("total", sent.total, currency),
        shipping_minor=_minor("shipping", sent.shipping or "0", currency),
        fees_minor=_minor("fees", sent.fees, currency),
        refunded_minor=_minor("refunded", sent.refunded, currency),
        status=status if status in STATUS_NAMES else "unknown",
        ordered_at=_epoch(sent.ordered_at),
        delivered_at=_epoch(sent.delivered_at),
        payment_reference=one_line(sent.payment_reference) or None,
        note=one_line(sent.note, 2000) or None,
        items=tuple(_item(f"items.{place}", line, currency) for place, line in enumerate(sent.items) if line.quantity),
        gateway=SHOP.name,
        high_risk=sent.risk.strip().lower() in HIGH_RISK,
    )
    listed = sum(item.price_minor or 0 for item in order.items)
    goods = max(0, order.total_minor - order.shipping_minor - order.fees_minor)
    if listed < goods and any(item.price_minor is not None for item in order.items):
        _refuse_defaults(sent)
    # Unit prices may lack the tax, which is then spread over them. A line's total has it already.
    is_exact = all(line.line_total is not None for line in sent.items)
    return squared(order, 0 if is_exact else order.total_minor)


def _refuse_defaults(sent: _Sent) -> None:
    """More was charged than the lines come to, so a figure that was left out may be the difference."""
    for place, line in enumerate(sent.items):
        if "quantity" not in line.model_fields_set:
            raise _unreadable(f"items.{place}.quantity", _MISSING)
    if sent.shipping is None and sum(line.quantity for line in sent.items) > 1:
        raise _unreadable("shipping", _MISSING)


def _item(field: str, line: _Line, currency: str) -> Item:
    if not (line.sku or line.name):
        raise _unreadable(f"{field}.sku", _MISSING)
    if line.refunded > line.quantity:
        raise _unreadable(f"{field}.refunded", Text("it counts units, and is more than the quantity."))
    price_minor = None
    if line.line_total is not None:
        price_minor = _minor(f"{field}.line_total", line.line_total, currency)
    elif line.unit_price is not None:
        price_minor = round(line.unit_price * line.quantity * 10 ** decimals(currency))
    return Item(one_line(line.sku), one_line(line.name), line.quantity, price_minor, line.refunded)


def _minor(field: str, amount: str, currency: str) -> int:
    try:
        return parse_amount(amount, currency, zero=True)
    except Invalid as error:
        raise _unreadable("currency" if error.code == "unknown_currency" else field, error.text) from None


def _unreadable(field: str, fault: Text) -> Invalid:
    return Invalid(
        "bad_shop_order", "The shop sent an order whose `{field}` cannot be read: {fault}", field=field, fault=fault
    )


def _epoch(moment: datetime | None) -> float | None:
    return None if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
