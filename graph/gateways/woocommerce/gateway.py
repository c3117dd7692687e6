"""WooCommerce as a source of orders and a gateway.

It has no idempotency key, and deletes a refund whenever the payment service does not say yes, even if only the reply
was lost. So nothing but its success is certain, and its declaration forbids a second send.
"""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.order import MAX_ID_LENGTH, Order, order_key
from graph.domain.text import Text
from graph.gateways import platforms
from graph.gateways.base import MAY_BE_PAID, UNDER_WAY, Entry, Goods, Listed, Outcome, Payment, Result, Transfer
from graph.gateways.platforms import Changes, minor_of, parsed
from graph.gateways.registry import WOOCOMMERCE, WooCommerceSettings
from graph.gateways.transport import NoAnswer
from graph.gateways.woocommerce import api, changes, orders
from graph.gateways.woocommerce.orders import SentOrder, SentRefund
from graph.gateways.woocommerce.refund_lines import refund_lines
from graph.settings import Settings

MAX_SEARCHED = 300
"""Its search also finds a longer address or number, and words in any other field."""
_LABEL = WOOCOMMERCE.label
_UNDER_WAY = Text("WooCommerce is still asking the payment service.").coded(UNDER_WAY)
_NOT_PAID_THERE = Text(
    "WooCommerce has the refund, and does not say that it was paid. Look for it at the payment service, and record "
    "whether it was."
)
_MAY_BE_PAID = Text(
    "WooCommerce reported an error (“{detail}”) and keeps no record of the refund, even if the money left. Look for it "
    "in your card processor's own dashboard, and record whether it was paid."
).coded(MAY_BE_PAID)


class _Live(NamedTuple):
    shop: api.Api
    sent: SentOrder
    refunds: list[SentRefund]

    @property
    def order(self) -> Order:
        return orders.order_of(self.sent, self.refunds)

    def instruction(self, transfer: Transfer, goods: Goods) -> str | None:
        methods, _ = self.shop.page("payment_gateways")
        method = next((each for each in methods if each.get("id") == self.sent.payment_method), {})
        supports = method.get("method_supports") or []
        # PHP sends a list that has had an entry removed as an object.
        can_refund = "refunds" in (supports.values() if isinstance(supports, dict) else supports)
        return self._request(transfer, goods, pays=True) if can_refund else None

    def entries(self) -> list[Entry]:
        currency = self.sent.currency.upper()
        return [
            Entry(str(each.id), each.our_id, minor_of(each.amount, currency), each.date_created_gmt.timestamp())
            for each in self.refunds
        ]

    def record(self, transfer: Transfer, goods: Goods) -> bool:
        order = self.order
        if order.refunded_minor + transfer.amount_minor > order.total_minor:
            return False
        response = self.shop.ask("POST", f"orders/{self.sent.id}/refunds", self._request(transfer, goods, pays=False))
        if not response.is_success:
            raise api.refusal(response)
        return True

    def _request(self, transfer: Transfer, goods: Goods, *, pays: bool) -> str:
        meta = {orders.OUR_ID: transfer.id, orders.OUR_ORDER: transfer.order_id, orders.OUR_CURRENCY: transfer.currency}
        meta |= {} if pays else {orders.PAID_BY_HAND: "yes"}
        request = {
            "amount": transfer.amount.plain,
            "reason": platforms.note_for(transfer),
            "api_refund": pays,
            "api_restock": goods.restocks,
            "line_items": refund_lines(self.sent, self.refunds, goods, transfer.amount),
            "meta_data": [{"key": key, "value": value} for key, value in meta.items()],
        }
        return json.dumps(request)


class WooCommerce:
    watch_days = 0
    checks_payment = True

    def __init__(self, shop: api.Api, timeout_seconds: float) -> None:
        self._shop, self.quiet_seconds = shop, timeout_seconds

    def order(self, order_id: str, source_id: str | None = None) -> Order | None:
        live = self._read(order_id, source_id)
        return live.order if live else None

    def orders_of(self, customer: str, limit: int) -> list[Order]:
        rows = islice(self._shop.every("orders", search=customer), MAX_SEARCHED)
        theirs = (row for row in rows if str((row.get("billing") or {}).get("email")).strip().lower() == customer)
        return self._each(list(islice(theirs, limit)))[0]

    def changes(self, cursor: str, now: float) -> Changes:
        rows, place, has_more = changes.next_page(self._shop, changes.Place.of(cursor, self._shop.address), now)
        return Changes(*self._each(rows), json.dumps(place), has_more)

    def payment(self, transfer: Transfer) -> Payment:
        live = self._read(transfer.order_id, transfer.source_id)
        if live is None or (order := live.order).currency != transfer.currency:
            raise platforms.order_gone(transfer, _LABEL)
        return Payment(order.refunded_minor, order=order._replace(key=transfer.order_key), live=live)

    def send(self, transfer: Transfer) -> Outcome:
        try:
            response = self._shop.request("POST", f"orders/{transfer.source_id}/refunds", transfer.instruction)
        except NoAnswer as error:
            result = Result.UNKNOWN if error.may_have_arrived else Result.NOT_TAKEN
            return Outcome(result, problem=api.no_answer(error).text)
        code = response.status_code
        if response.is_success:
            try:
                return _outcome(SentRefund.model_validate_json(response.content), transfer.currency)
            except ValueError:  # a plugin may print a warning in front of it
                return Outcome(Result.UNKNOWN, problem=Text("WooCommerce's answer cannot be read."))
        if code in (401, 429) or (response.is_client_error and api.error_code(response)):
            return Outcome(Result.NOT_TAKEN, problem=api.refusal(response).text, needs_person=code != 429)
        is_over = code == 500 and bool(api.error_code(response))
        problem = _MAY_BE_PAID.fill(detail=api.error_message(response)) if is_over else api.refusal(response).text
        return Outcome(Result.UNKNOWN, problem=problem, needs_person=is_over, over=is_over)

    def find(self, transfer: Transfer) -> Outcome:
        try:
            ours = [refund for refund in self._refunds(transfer.source_id) if refund.our_id == transfer.id]
        except RefundGraphError as error:
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=isinstance(error, Invalid))
        return _outcome(ours[-1], transfer.currency) if ours else Outcome(Result.ABSENT)

    def listed(self, since: float) -> Iterator[Listed] | None:
        if self._shop.ask("GET", "refunds", per_page=1).status_code == 404:  # it came with WooCommerce 9.0
            return None
        rows = self._shop.every("refunds", after=changes.written(max(since - 1, 0)), dates_are_gmt="true")
        return (
            Listed(refund_id, order_id, currency, _outcome(refund, currency))
            for refund in (parsed(SentRefund, row, _LABEL) for row in rows)
            if (refund_id := refund.our_id)
            and (order_id := refund.meta(orders.OUR_ORDER))
            and (currency := refund.meta(orders.OUR_CURRENCY))
        )

    def check(self) -> Text:
        self._shop.page("orders", per_page=1)
        self._shop.page("payment_gateways")
        # An empty batch changes nothing, and only a key that may write gets as far as that.
        if (response := self._shop.ask("POST", "orders/batch", "{}")).status_code in (401, 403):
            raise api.refusal(response)
        return Text("the key can read and write; treated as live money")

    def _read(self, order_id: str, source_id: str | None) -> _Live | None:
        """An order's number is usually its id, but a plugin may number orders in its own way."""
        key = order_key(order_id)
        if source_id:
            row = self._shop.one(f"orders/{source_id}")
            return None if row is None else self._with_refunds(row)
        if not 0 < len(key) <= MAX_ID_LENGTH:
            return None
        row = self._shop.one(f"orders/{key}") if key.isascii() and key.isdecimal() and len(key) < 19 else None
        if not _has_number(row, key):
            row = next((row for row in self._shop.page("orders", search=key)[0] if _has_number(row, key)), None)
        return None if row is None else self._with_refunds(row)

    def _with_refunds(self, row: Any) -> _Live:
        sent = parsed(SentOrder, row, _LABEL)
        return _Live(self._shop, sent, self._refunds(str(sent.id)) if sent.refunds else [])

    def _refunds(self, source_id: str | None) -> list[SentRefund]:
        return [parsed(SentRefund, row, _LABEL) for row in self._shop.every(f"orders/{source_id}/refunds")]

    def _each(self, rows: list[dict[str, Any]]) -> tuple[list[Order], list[Text]]:
        return platforms.each_readable(rows, self._listed_order, lambda row: row.get("number"))

    def _listed_order(self, row: dict[str, Any]) -> Order:
        """If WooCommerce fails on one order's refunds, their amounts will do, which the order has."""
        try:
            return self._with_refunds(row).order
        except Unavailable as error:
            if error.code != "shop_error":
                raise
            return orders.order_of(parsed(SentOrder, row, _LABEL), [])


def _has_number(row: Any, key: str) -> bool:
    return isinstance(row, dict) and order_key(str(row.get("number"))) == key


def _outcome(refund: SentRefund, currency: str) -> Outcome:
    if refund.refunded_payment or refund.meta(orders.PAID_BY_HAND):
        return Outcome(Result.SUCCEEDED, str(refund.id), amount_minor=minor_of(refund.amount, currency))
    if refund.is_under_way:
        return Outcome(Result.UNKNOWN, problem=_UNDER_WAY)
    return Outcome(Result.UNKNOWN, str(refund.id), _NOT_PAID_THERE, needs_person=True)


def connect(settings: Settings) -> WooCommerce:
    own = settings.group(WooCommerceSettings)
    return WooCommerce(api.Api(own.address, own.key, own.secret, own.timeout_seconds), own.timeout_seconds)
