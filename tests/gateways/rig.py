"""What a gateway's test rig gives the contract suite."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.gateways.faults import FaultProxy

ORDERS = {"A-1001": "80.00", "A-1002": "300.00"}
"""Delivered orders in CNY that every rig has charged. The first is automatic, and the second waits."""


@dataclass
class Rig:
    proxy: FaultProxy
    paid: Callable[[], list[str]]
    """The amounts of the refunds that the service itself has made, such as ["80.00"]."""
    reject_key: Callable[[bool], None]
    """Makes the service reject our credentials, or accept them again."""
    secret: str
    """Text that must never be stored or shown."""
    refund_elsewhere: Callable[[str, str], None] | None = None
    """Refunds an order, by an amount, behind our back. None if the service cannot tell us of that."""


def import_orders(store, gateway, references):
    rows = "".join(f"{order},CNY,{total},delivered,{references[order]}\n" for order, total in ORDERS.items())
    store.load("order_id,currency,total,status,payment_reference\n" + rows, gateway)
