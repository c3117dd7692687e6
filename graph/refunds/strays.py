"""Refunds that a gateway made and the ledger never sent. Each counts against its order, once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from graph.domain.balance import Balance
from graph.domain.order import MANUAL, Order, Report, keys_named
from graph.domain.refund import Refund, Status, time_of_id
from graph.domain.updates import reported
from graph.ledger import corrections, orders, shops
from graph.orders import lookup


class Stray(NamedTuple):
    id: str
    order_id: str
    amount_minor: int
    currency: str
    at: float | None = None
    payment_reference: str | None = None

    @property
    def made_at(self) -> float:
        """An id of ours, which a restore has lost, tells the time. If nothing does, it may be news to any file."""
        return self.at or time_of_id(self.id) or math.inf


def orders_for(connection: Connection, gateway: str, stray: Stray) -> list[Order]:
    """A gateway knows no shop's name, so of several orders with that id, those that were paid as it was."""
    found = orders.among(connection, keys_named(stray.order_id, shops.names(connection)))
    found = [order for order in found if order.currency == stray.currency]
    same_payment = [
        order for order in found if stray.payment_reference and order.payment_reference == stray.payment_reference
    ]
    return same_payment or [order for order in found if order.gateway == gateway] or found


def count(connection: Connection, gateway: str, order: Order, strays: Sequence[Stray], now: float) -> list[Stray]:
    """Returns those that the order's figure lacked. If it cannot be told whether it had one, a person must check."""
    held = lookup.balance(connection, order)
    unnamed_minor = held.elsewhere_minor - corrections.counted_minor(connection, order.key)
    lacking, supposed_minor = [], 0
    for stray in sorted(strays, key=lambda stray: -stray.amount_minor):
        payout = _payout_for(connection, held, stray)
        if payout is None and (stray.made_at > order.as_of or stray.amount_minor > unnamed_minor):
            lacking.append(stray)
        elif payout is None:
            unnamed_minor -= stray.amount_minor
            supposed_minor += stray.amount_minor
        counted_as = payout.id if payout else order.key
        corrections.add_outside(
            connection, corrections.OutsideRefund(gateway, stray.id, counted_as, stray.amount_minor)
        )
    if lacking:
        figure = held.refunded_minor + sum(stray.amount_minor for stray in lacking)
        order = reported(order, Report(figure, now), held.refunds)
    orders.replace(connection, doubted(order, supposed_minor if unnamed_minor > 0 else 0))
    return lacking


def _payout_for(connection: Connection, held: Balance, stray: Stray) -> Refund | None:
    """Staff pay by hand in the gateway's dashboard, so a refund there for the same amount is taken to be that one."""
    by_hand = (r for r in held.refunds if r.gateway == MANUAL and r.status == Status.SUCCEEDED and not r.off_platform)
    alike = (refund for refund in by_hand if refund.amount_minor == stray.amount_minor)
    return next((refund for refund in alike if not corrections.counted_minor(connection, refund.id)), None)


def doubted(order: Order, minor: int) -> Order:
    return order._replace(unsure_minor=max(order.unsure_minor, minor))
