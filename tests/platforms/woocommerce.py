"""A stand-in for WooCommerce that does what version 10.0.2 was seen to do, with a scripted payment service."""

import json
import math
import re
from base64 import b64encode
from bisect import bisect_left
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from tests.loopback import Reply
from tests.platforms.sales import Platform, Refund, iso, seconds

KEY, SECRET = "ck_stand_in", "cs_0123456789abcdef"
TAX_RATE, SHIPPING_LINE = 1, 3


def _error(status, code, message):
    return Reply(status, {"code": code, "message": message, "data": {"status": status}})


def _line(line_id, total, tax, **more):
    taxes = [{"id": TAX_RATE, "total": f"{tax:.2f}"}] if tax else []
    return {"id": line_id, "total": f"{total:.2f}", "total_tax": f"{tax:.2f}", "taxes": taxes, "meta_data": [], **more}


class WooCommerce(Platform):
    name = "woocommerce"
    may_write = True

    def settings(self, url=None):
        return {"WOOCOMMERCE_URL": url or self.url, "WOOCOMMERCE_KEY": KEY, "WOOCOMMERCE_SECRET": SECRET}

    @staticmethod
    def is_send(request):
        return request.method == "POST" and "/refunds" in request.path

    def answer(self, request):
        url = urlsplit(request.path)
        path, query = url.path.removeprefix("/wp-json/wc/v3/"), dict(parse_qsl(url.query))
        self.requests.append(f"{request.method} {path}")
        self.before_answering()
        is_ours = request.headers["Authorization"] == f"Basic {b64encode(f'{KEY}:{SECRET}'.encode()).decode()}"
        if self.rejecting or not is_ours or (request.method == "POST" and not self.may_write):
            return _error(401, "woocommerce_rest_authentication_error", "Consumer secret is invalid.")
        if self.throttled:
            self.throttled -= 1
            return Reply(429, "", {"Retry-After": "0"})
        with self.turn:
            return self._route(request, path, query)

    def _route(self, request, path, query):
        if path == "orders":
            return self._page(self._matching(query), query, lambda sale_id: self._order(self.sales[sale_id]))
        if path == "refunds":
            later = [r for sale in self.sales.values() for r in sale.refunds if iso(r.at) > query.get("after", "")]
            return self._page(later, query, self._refund)
        if path == "orders/batch":
            return Reply(200, [])
        if path == "payment_gateways":
            methods = {"bacs": ["products"], "card": ["products", "refunds"]}
            return Reply(200, [{"id": name, "method_supports": can} for name, can in methods.items()])
        if not (match := re.fullmatch(r"orders/(\d+)(/refunds)?", path)):
            return _error(404, "rest_no_route", "No route was found.")
        if not (sale := self.sales.get(int(match[1]))):
            return _error(404, "woocommerce_rest_shop_order_invalid_id", "Invalid ID.")
        if request.method == "POST":
            return self._create(sale, json.loads(request.body))
        return self._page(sale.refunds[::-1], query, self._refund) if match[2] else Reply(200, self._order(sale))

    def _matching(self, query):
        """Their ids, or a range of places in `by_change`, so that a page of a large shop stays quick."""
        if words := query.get("search", "").lower():
            return [s.id for s in reversed(self.sales.values()) if words in f"{s.number} {s.email}".lower()]
        first = bisect_left(self.by_change, (seconds(query.get("modified_after", iso(0))) + 1,))
        last = bisect_left(self.by_change, (seconds(query.get("modified_before", iso(2**33))),))
        return _Ids(self.by_change, first, last)

    def _page(self, found, query, describe):
        size, page = min(100, int(query.get("per_page", 10))), int(query.get("page", 1))
        headers = {"X-WP-Total": str(len(found)), "X-WP-TotalPages": str(math.ceil(len(found) / size))}
        return Reply(200, [describe(each) for each in found[(page - 1) * size : page * size]], headers)

    def _order(self, sale):
        shipping = _line(SHIPPING_LINE, Decimal(sale.shipping), Decimal(sale.shipping_tax))
        is_refunded = sum(refund.amount for refund in sale.refunds) >= sale.total
        return {
            "id": sale.id,
            "number": sale.number,
            "status": "refunded" if is_refunded else "completed",
            "currency": sale.currency,
            "total": f"{sale.total:.2f}",
            "billing": {"email": sale.email},
            "payment_method": "bacs" if sale.by_transfer else "card",
            "transaction_id": "",
            "customer_note": "",
            **dict.fromkeys(("date_created_gmt", "date_paid_gmt", "date_completed_gmt"), iso(sale.at)),
            "date_modified_gmt": iso(sale.changed_at),
            "line_items": [
                _line(x.id, x.listed - x.discount, x.tax, name=x.sku.title(), sku=x.sku, quantity=x.quantity)
                for x in sale.lines
            ],
            "shipping_lines": [shipping] if sale.shipping else [],
            "fee_lines": [],
            "refunds": [{"id": r.id, "reason": r.note, "total": f"-{r.amount:.2f}"} for r in sale.refunds[::-1]],
        } | sale.more

    def _refund(self, refund):
        def line(sent):
            tax = sum(Decimal(each["refund_total"]) for each in sent.get("refund_tax", ()))
            meta = [{"key": "_refunded_item_id", "value": str(sent["id"])}]
            return _line(
                0, -Decimal(sent.get("refund_total", 0)), -tax, quantity=-sent.get("quantity", 0), meta_data=meta
            )

        sent = refund.request.get("line_items") or [{"id": i, "quantity": n} for i, n in refund.units.items()]
        return {
            "id": refund.id,
            "date_created_gmt": iso(refund.at),
            "amount": f"{refund.amount:.2f}",
            "reason": refund.note,
            "refunded_payment": refund.is_finished and bool(refund.statuses),
            "meta_data": refund.request.get("meta_data", []) if refund.is_finished else [],
            "line_items": [line(each) for each in sent if each["id"] != SHIPPING_LINE],
            "shipping_lines": [line(each) for each in sent if each["id"] == SHIPPING_LINE],
            "fee_lines": [],
        }

    def _create(self, sale, sent):
        amount, pays = Decimal(sent.get("amount", 0)), sent.get("api_refund", True)
        units = {line["id"]: line["quantity"] for line in sent.get("line_items", ()) if line.get("quantity")}
        refusal = None
        if amount > sale.total - sum(refund.amount for refund in sale.refunds):
            refusal = "Invalid refund amount."
        elif pays and sale.by_transfer:
            refusal = "The payment gateway for this order does not support automatic refunds."
        elif pays and self.processor == "declines":
            refusal = "The processor declined."
        elif pays:
            self.payments.append((sale.id, amount))
            refusal = "cURL error 28: timed out" if self.processor == "loses its reply" else None
        if refusal:
            return _error(500, "woocommerce_rest_cannot_create_order_refund", refusal)
        sale.refunds.append(refund := Refund(amount, sent.get("reason", ""), units, sent, ["SUCCESS"] if pays else []))
        if sent.get("api_restock", True):
            self.restocked.update({line.sku: units[line.id] for line in sale.lines if line.id in units})
        self.touch(sale)
        return Reply(201, self._refund(refund))

    def booked(self, refund):
        """What the refund's lines come to."""
        lines = refund.request["line_items"]
        return sum(Decimal(part["refund_total"]) for line in lines for part in (line, *line["refund_tax"]))


class _Ids:
    def __init__(self, by_change, first, last):
        self._by_change, self._places = by_change, range(first, last)

    def __len__(self):
        return len(self._places)

    def __getitem__(self, part):
        return [self._by_change[place][1] for place in self._places[part]]
