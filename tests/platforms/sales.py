"""What a shop really sold and refunded. Both platforms' stand-ins describe these, each in its own way."""

import itertools
import threading
import time
from bisect import insort
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

from tests.loopback import Server

BUYER = "buyer@example.com"
_ids = itertools.count(5_000_000)


def iso(second):
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}"


def seconds(written):
    return datetime.fromisoformat(written.removesuffix("Z")).replace(tzinfo=UTC).timestamp()


@dataclass
class Line:
    sku: str
    quantity: int
    listed: Decimal
    """For all its units, before the discount and the tax."""
    discount: Decimal = Decimal(0)
    tax: Decimal = Decimal(0)
    removed: int = 0
    is_gift_card: bool = False
    id: int = field(default_factory=_ids.__next__)

    def __post_init__(self):
        self.listed, self.discount, self.tax = map(Decimal, (self.listed, self.discount, self.tax))


@dataclass
class Refund:
    amount: Decimal
    note: str = ""
    units: dict = field(default_factory=dict)
    request: dict = field(default_factory=dict)
    statuses: list = field(default_factory=lambda: ["SUCCESS"])
    """Of its payments. On WooCommerce, none means that it was only recorded."""
    is_finished: bool = True
    id: int = field(default_factory=_ids.__next__)
    at: float = field(default_factory=time.time)


@dataclass
class Sale:
    id: int
    number: str
    lines: list
    email: str = BUYER
    currency: str = "CNY"
    shipping: Decimal = Decimal(0)
    shipping_tax: Decimal = Decimal(0)
    by_transfer: bool = False
    gift_card: Decimal = Decimal(0)
    """How much of it one paid."""
    more: dict = field(default_factory=dict)
    """Replaces fields of the platform's description."""
    refunds: list = field(default_factory=list)
    at: int = field(default_factory=lambda: int(time.time()) - 86_400)
    changed_at: int = 0

    @property
    def total(self):
        goods = sum((x.listed - x.discount + x.tax) * (x.quantity - x.removed) / x.quantity for x in self.lines)
        return goods + Decimal(self.shipping) + Decimal(self.shipping_tax)

    def left(self, line):
        return line.quantity - line.removed - sum(refund.units.get(line.id, 0) for refund in self.refunds)


def mugs_and_a_lamp():
    """With a coupon and tax on the mugs alone. With SHIPPING, it comes to 123.37."""
    return [Line("MUG", 3, "38.97", "3.90", "2.89"), Line("LAMP", 1, "80.00")]


SHIPPING = {"shipping": Decimal("5.00"), "shipping_tax": Decimal("0.41")}


class Platform(Server):
    def __init__(self):
        super().__init__()
        self.sales, self.by_change, self.turn = {}, [], threading.RLock()
        self.payments, self.restocked, self.requests = [], Counter(), []
        self.rejecting, self.throttled, self.processor = False, 0, "pays"
        self.before_answering = lambda: None

    def sell(self, number, lines, **how):
        with self.turn:
            sale = Sale(how.pop("id", None) or next(_ids), number, lines, **how)
            self.sales[sale.id], sale.changed_at = sale, sale.changed_at or sale.at
            insort(self.by_change, (sale.changed_at, sale.id))
        return sale

    def touch(self, sale):
        with self.turn:
            self.by_change.remove((sale.changed_at, sale.id))
            sale.changed_at = int(time.time())
            insort(self.by_change, (sale.changed_at, sale.id))

    def refund_there(self, sale, amount, **how):
        sale.refunds.append(Refund(Decimal(amount), **how))
        self.touch(sale)

    def named(self, number):
        return next(sale for sale in self.sales.values() if sale.number == number)

    def paid(self, sale=None):
        """What the payment service behind it has paid out."""
        return [f"{amount:.2f}" for sale_id, amount in self.payments if sale is None or sale.id == sale_id]
