"""A fresh account at the Stripe stand-in, behind the fault proxy."""

import secrets
from contextlib import contextmanager
from decimal import Decimal

import httpx

from tests.gateways import stripe_stand_in
from tests.gateways.faults import FaultProxy
from tests.gateways.rig import ORDERS, Rig, import_orders
from tests.loopback import Reply

SECRET = "StandInOnly"
KEY = f"sk_test_{SECRET}"


class Account(FaultProxy):
    """`get` and `post` reach the stand-in directly, as its Dashboard would."""

    def __init__(self):
        world = f"{stripe_stand_in.url()}/worlds/{secrets.token_hex(8)}"
        super().__init__(world, lambda request: request.method == "POST")
        self.rejecting, self.sent = False, []
        self.canned = None  # the answer to every send, which then goes no further
        self.direct = httpx.Client(base_url=f"{world}/v1", headers={"Authorization": f"Bearer {KEY}"}, timeout=60)

    def answer(self, request):
        if self.rejecting:  # the stand-in takes any key
            return error(401, message=f"Invalid API Key provided: {KEY}")
        if self.is_send(request):
            self.sent.append(request)
        return super().answer(request)

    def forward(self, request):
        return self.canned if self.canned and self.is_send(request) else super().forward(request)

    def get(self, path, **params):
        return self.direct.get(path, params=params).raise_for_status().json()

    def post(self, path, **fields):
        response = self.direct.post(path, data=fields)
        assert response.is_success, response.text
        return response.json()

    def charge(self, units, currency="cny", card="4242424242424242"):
        """Returns the PaymentIntent."""
        details = {"card[number]": card, "card[exp_month]": 1, "card[exp_year]": 2060}
        method = self.post("/payment_methods", type="card", **details)["id"]
        return self.post("/payment_intents", amount=units, currency=currency, payment_method=method, confirm="true")

    def refunded(self):
        """The newest hundred amounts, in Stripe's units."""
        return [refund["amount"] for refund in self.get("/refunds", limit=100)["data"]]

    def __exit__(self, *error):
        self.direct.close()
        super().__exit__(*error)


def error(status, headers=None, **fields):
    return Reply(status, {"error": {"type": "invalid_request_error", "message": "No.", **fields}}, headers)


@contextmanager
def account(store):
    with Account() as proxy:
        store.set(STRIPE_API_KEY=KEY, REFUND_GRAPH_STRIPE_API_BASE=proxy.url)
        yield proxy


@contextmanager
def rig(store):
    with account(store) as stripe:
        intents = {order: stripe.charge(int(Decimal(total) * 100))["id"] for order, total in ORDERS.items()}
        import_orders(store, "stripe", intents)

        def paid():
            return [str(Decimal(units).scaleb(-2)) for units in stripe.refunded()]

        def refund_elsewhere(order_id, amount):
            stripe.post("/refunds", payment_intent=intents[order_id], amount=int(Decimal(amount) * 100))

        yield Rig(stripe, paid, lambda on: setattr(stripe, "rejecting", on), SECRET, refund_elsewhere)
