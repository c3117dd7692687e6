"""What the shop really charged, and every cent that went back. None of it is read from the product."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

BY_THE_SHOP, BY_THE_BACK_END, BY_HAND = "by the shop itself", "by the back end", "by hand"
COLUMNS = "order_id,customer,currency,total,shipping,refunded,status,sku,item,quantity,unit_price"


class Line(NamedTuple):
    name: str
    """Never changes, so it is the line's identity here."""
    sku: str
    price: int
    """Paid for one unit."""
    quantity: int = 1


class Sale(NamedTuple):
    """An order's facts at one moment."""

    owner: str
    lines: tuple[Line, ...]
    shipping: int = 0
    status: str = "delivered"

    @property
    def total(self):
        return self.shipping + sum(line.price * line.quantity for line in self.lines)

    @property
    def units(self):
        return Counter({line.name: line.quantity for line in self.lines})

    def price(self, name):
        return sum(line.price for line in self.lines if line.name == name)

    def edited(self, line, **changes):
        return self._replace(lines=tuple(each._replace(**changes) if each == line else each for each in self.lines))

    def without(self, line):
        return self._replace(lines=tuple(each for each in self.lines if each != line))


class Export(NamedTuple):
    """True when it was taken. Nothing in it says when that was."""

    order_id: str
    sale: Sale
    refunded: Decimal

    def as_csv(self):
        sale = self.sale
        head = f"{self.order_id},{sale.owner},CNY,{sale.total},{sale.shipping},{self.refunded},{sale.status}"
        return "\n".join([COLUMNS, *(f"{head},{x.sku},{x.name},{x.quantity},{x.price}" for x in sale.lines)])

    def as_json(self):
        sale = self.sale
        items = [{"sku": x.sku, "item": x.name, "quantity": x.quantity, "unit_price": x.price} for x in sale.lines]
        figures = {"total": str(sale.total), "shipping": str(sale.shipping), "refunded": str(self.refunded)}
        known = {"order_id": self.order_id, "customer": sale.owner, "currency": "CNY", "status": sale.status}
        return {**known, **figures, "items": items}


@dataclass(eq=False)
class Repayment:
    order: Order
    amount: Decimal
    route: str
    refund_id: str | None = None
    line: str | None = None
    """One unit of this line. None for an amount, or for the rest of the order."""
    automatic_for: str | None = None
    """The customer, if no reviewer approved it."""
    warned: bool = False
    """Whether the list of payouts put a warning beside it."""
    bounced: bool = False
    lost: bool = False
    """Made after the backup that the store was restored from, and not recorded again."""

    @property
    def elsewhere(self):
        return self.route == BY_THE_SHOP or self.lost

    def __str__(self):
        what = f" for the {self.line}" if self.line else ""
        return f"{self.amount} {self.route} on {self.order}{what}" + (", despite a warning" if self.warned else "")


@dataclass(eq=False)
class Order:
    shop: str
    id: str
    sale: Sale
    live: bool = False
    """Whether the back end serves and refunds it. Otherwise it comes in files, and staff pay."""
    repayments: list[Repayment] = field(default_factory=list)
    exports: list[Export] = field(default_factory=list)

    def __str__(self):
        return f"{self.shop}'s {self.id}"

    @property
    def standing(self):
        return [repayment for repayment in self.repayments if not repayment.bounced]

    @property
    def refunded(self):
        return total_of(self.standing)

    @property
    def lines_left(self):
        left = self.sale.units - units_of(self.standing)
        return [line for line in self.sale.lines if left[line.name]]

    def export(self):
        return Export(self.id, self.sale, self.refunded)

    def keep_an_export(self):
        if self.export() not in self.exports:
            self.exports.append(self.export())


def total_of(things):
    return sum((thing.amount for thing in things), Decimal(0))


def units_of(things):
    return Counter(thing.line for thing in things if thing.line)


def draw_sale(chance, owner):
    names = chance.sample(["Mug", "Lamp", "Kettle", "Scarf"], chance.choice([2, 3, 3, 4]))
    prices = chance.sample([20, 30, 45, 55, 70], len(names))
    skus = [chance.choice([f"SKU-{name[0]}", f"SKU-{name[0]}", "SKU-SET", ""]) for name in names]
    quantities = [chance.choice([1, 1, 1, 2]) for _ in names]
    return Sale(owner, tuple(map(Line, names, skus, prices, quantities, strict=True)), chance.choice([0, 8]))
