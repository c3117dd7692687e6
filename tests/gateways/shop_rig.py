"""A shop's back end that checks signatures and nothing else: it ignores idempotency keys, and pays whatever comes."""

import json
from contextlib import contextmanager
from decimal import Decimal
from urllib.parse import unquote

from standardwebhooks import Webhook, WebhookVerificationError

from tests.gateways.faults import FaultProxy
from tests.gateways.rig import ORDERS, Rig
from tests.loopback import Reply, Server

SECRET = "whsec_c2hvcC1zZWNyZXQtZm9yLXRlc3Rz"
OMITTED = object()
"""In `changes`, leaves a field out."""


class CarelessShop(Server):
    def __init__(self, totals=ORDERS):
        super().__init__()
        self.totals, self.payments, self.changes = dict(totals), [], {}
        self.status, self.rejecting, self.reports_refunds = "succeeded", False, True

    def pay(self, order_id, amount, refund_id=None):
        self.payments.append({"id": refund_id, "order_id": order_id, "amount": amount})

    def answer(self, request):
        try:
            Webhook("whsec_b3RoZXI=" if self.rejecting else SECRET).verify(
                request.body, dict(request.headers), json_parse=False
            )
        except WebhookVerificationError:
            return Reply(401)
        kind, _, key = map(unquote, request.path[1:].partition("/"))
        if request.method == "POST":
            sent = json.loads(request.body)
            self.pay(sent["order_id"], sent["amount"], key := sent["id"])
        if kind == "refunds" and any(payment["id"] == key for payment in self.payments):
            return Reply(200, {"status": self.status, "reference": f"shop-{key}"})
        if kind == "orders" and key in self.totals:
            refunded = sum(Decimal(p["amount"]) for p in self.payments if p["order_id"] == key and self.reports_refunds)
            order = {"order_id": key, "currency": "CNY", "total": self.totals[key], "refunded": str(refunded)}
            order |= {"status": "delivered", "shipping": "0", **self.changes}
            return Reply(200, {name: value for name, value in order.items() if value is not OMITTED})
        return Reply(404)


@contextmanager
def shop_behind_a_proxy(store, totals=ORDERS):
    with CarelessShop(totals) as shop, FaultProxy(shop.url, lambda request: request.method == "POST") as proxy:
        store.set(REFUND_GRAPH_SHOP_URL=proxy.url, REFUND_GRAPH_SHOP_SECRET=SECRET)
        yield shop, proxy


@contextmanager
def rig(store):
    with shop_behind_a_proxy(store) as (shop, proxy):
        shop.reports_refunds = False  # so that only asking before sending again stands between us and a double

        def refund_elsewhere(order_id, amount):
            shop.changes["refunded"] = amount

        paid = lambda: [payment["amount"] for payment in shop.payments]  # noqa: E731
        yield Rig(proxy, paid, lambda on: setattr(shop, "rejecting", on), SECRET, refund_elsewhere)
