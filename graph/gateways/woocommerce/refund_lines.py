"""Books a refund's amount to the order's lines and their tax rates, as WooCommerce's reports need it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from graph.domain.money import Money
from graph.domain.pricing import spread
from graph.gateways.base import Goods
from graph.gateways.platforms import minor_of
from graph.gateways.woocommerce.orders import Line, SentOrder, SentRefund, refunded_lines


class _Part(NamedTuple):
    line_id: int
    tax_id: int | None
    """None for the line's own total."""
    minor: int
    left_minor: int


def refund_lines(order: SentOrder, refunds: Sequence[SentRefund], goods: Goods, amount: Money) -> list[dict[str, Any]]:
    """They come to the amount, unless that is more than the goods and the shipping that it takes."""
    left = {line.id: _units_left(line, refunds) for line in order.line_items}
    units = {int(line_id): count for line_id, count in goods.units.items()}
    parts = [
        part._replace(minor=part.left_minor * units[line.id] // max(left[line.id], units[line.id]))
        for line in order.line_items
        if line.id in units
        for part in _what_is_left(line, refunds, amount.currency)
    ]
    beside = [*(order.shipping_lines if goods.with_shipping else ()), *(order.fee_lines if goods.with_fees else ())]
    if (excess := amount.minor - _sum(parts)) > len(parts):
        more = _fitted([part for line in beside for part in _what_is_left(line, refunds, amount.currency)], excess)
        parts = [*_fitted(parts, amount.minor - _sum(more)), *more]
    return _as_sent(_fitted(parts, amount.minor), units, amount.currency)


def _units_left(line: Line, refunds: Sequence[SentRefund]) -> int:
    return max(0, int(line.quantity + sum(each.quantity for each in refunded_lines(refunds, line))))


def _what_is_left(line: Line, refunds: Sequence[SentRefund], currency: str) -> list[_Part]:
    left = Counter[int | None]()
    for each in (line, *refunded_lines(refunds, line)):
        left.update({None: minor_of(each.total, currency)})
        left.update({tax.id: minor_of(tax.total, currency) for tax in each.taxes})
    return [_Part(line.id, tax_id, max(0, minor), max(0, minor)) for tax_id, minor in left.items()]


def _sum(parts: Sequence[_Part]) -> int:
    return sum(part.minor for part in parts)


def _fitted(parts: Sequence[_Part], minor: int) -> list[_Part]:
    """Less is spread over them. More goes to them only if it is what rounding down left over."""
    odd = minor - _sum(parts)
    if odd < 0:
        shares = spread(minor, [part.minor for part in parts])
        return [part._replace(minor=share) for part, share in zip(parts, shares, strict=True)]
    with_room = [part for part in reversed(parts) if part.minor < part.left_minor]
    raised = with_room[:odd] if odd <= len(parts) else []
    return [part._replace(minor=part.minor + 1) if part in raised else part for part in parts]


def _as_sent(parts: Sequence[_Part], units: dict[int, int], currency: str) -> list[dict[str, Any]]:
    lines: dict[int, dict[str, Any]] = {}
    for line_id, tax_id, minor, _ in parts:
        amount = Money(minor, currency).plain
        if tax_id is None:
            lines[line_id] = {"id": line_id, "refund_total": amount, "refund_tax": []}
            lines[line_id] |= {"quantity": units[line_id]} if line_id in units else {}
        elif minor:
            lines[line_id]["refund_tax"].append({"id": tax_id, "refund_total": amount})
    paid = {part.line_id for part in parts if part.minor}
    return [line for line_id, line in lines.items() if line_id in paid or units.get(line_id)]
