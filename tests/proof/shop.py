"""The orders, and a careless back end whose own record is what every proof is judged by."""

import json
import threading
import time
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

from tests.loopback import Reply, Server

PRICES = [(30, 69), (60, 90), (100, 199), (20, 25), (150, 50)]
FAULTS = ("lose-reply", "lose-request", "500-before", "500-after", "502-after", "429")
COLUMNS = "order_id,customer,currency,total,refunded,status,sku,item,unit_price"


class Order(NamedTuple):
    """Everything about an order follows from its number, so that no process has to be told."""

    number: int

    @classmethod
    def named(cls, order_id):
        return cls(int(order_id.removeprefix("ORD-")))

    @property
    def id(self):
        return f"ORD-{self.number:06}"

    @property
    def customer(self):
        return f"customer-{self.number // 2}"

    @property
    def status(self):
        return "shipped" if self.number % 7 == 6 else "delivered"

    @property
    def prices(self):
        return dict(zip(("MUG", "TEA"), PRICES[self.number % len(PRICES)], strict=True))

    @property
    def total(self):
        return sum(self.prices.values())

    def rows(self, refunded=0):
        head = f"{self.id},{self.customer},CNY,{self.total},{refunded},{self.status}"
        return [f"{head},{sku},{sku} of {self.customer},{price}" for sku, price in self.prices.items()]

    def as_json(self, refunded):
        items = [{"sku": sku, "item": f"{sku} of {self.customer}", "unit_price": p} for sku, p in self.prices.items()]
        known = {"customer": self.customer, "status": self.status, "refunded": str(refunded), "items": items}
        return {"order_id": self.id, "currency": "CNY", "total": str(self.total), **known}


class Payment(NamedTuple):
    refund_id: str | None
    """None for a refund that the shop made by itself."""
    order_id: str
    amount: Decimal
    currency: str = "CNY"
    at: float = float("inf")


class Shop(Server):
    """Ignores idempotency keys and pays whatever comes, so any fault of ours shows in `payments`.

    Unless `reports_refunds` is set, its orders never show a refund either, and only our ledger knows what is left.
    """

    def __init__(self):
        super().__init__()
        self._turn = threading.Lock()
        self.reset()

    def reset(self):
        self.payments, self.statuses, self.refunded = [], {}, defaultdict(Decimal)
        self.reports_refunds, self.down, self.new_status = False, False, "succeeded"
        self.next_fault, self.struck = lambda: None, Counter()

    def pay(self, refund_id, order_id, amount, currency="CNY"):
        with self._turn:
            self.payments.append(Payment(refund_id, order_id, Decimal(amount), currency, time.time()))
            self.statuses[refund_id] = self.new_status
            self.refunded[order_id] += Decimal(amount)

    def bounce(self, payment):
        """The bank sends the money back."""
        self.statuses[payment.refund_id] = "failed"
        self.refunded[payment.order_id] -= payment.amount

    def answer(self, request):
        if self.down:
            return Reply(503)
        if request.method == "POST":
            return self._take(json.loads(request.body))
        kind, _, key = request.path[1:].partition("/")
        if kind == "refunds":
            return self._status(key)
        return Reply(200, order) if (order := self.order(key)) else Reply(404)

    def order(self, order_id):
        if order_id.startswith("ORD-") and len(order_id) == 10 and order_id[4:].isdigit():
            return Order.named(order_id).as_json(self.refunded[order_id] if self.reports_refunds else 0)
        return None

    def _take(self, sent):
        if fault := self.next_fault():
            self.struck[fault] += 1
        if fault not in ("lose-request", "500-before", "429"):
            self.pay(sent["id"], sent["order_id"], sent["amount"], sent["currency"])
        if not fault:
            return self._status(sent["id"])
        return None if fault.startswith("lose") else Reply(int(fault[:3]))

    def _status(self, refund_id):
        status = self.statuses.get(refund_id)
        return Reply(200, {"status": status, "reference": f"shop-{refund_id}"}) if status else Reply(404)
