"""What people have said was refunded elsewhere, and the single refunds that a bill or gateway has shown."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from graph.ledger.tables import corrections, outside_refunds


class Correction(NamedTuple):
    order_key: str
    at: float
    actor: str
    via: str
    refunded_minor: int


class OutsideRefund(NamedTuple):
    gateway: str
    id: str
    counted_as: str
    """The key of its order, or the id of the payout by hand that it is."""
    amount_minor: int


def add(connection: Connection, correction: Correction) -> None:
    connection.execute(corrections.insert(), correction._asdict())


def of_order(connection: Connection, key: str) -> list[Correction]:
    query = select(corrections).where(corrections.c.order_key == key).order_by(corrections.c.at)
    return [Correction._make(row) for row in connection.execute(query)]


def add_outside(connection: Connection, refund: OutsideRefund) -> None:
    connection.execute(outside_refunds.insert(), refund._asdict())


def is_counted(connection: Connection, gateway: str, refund_id: str) -> bool:
    query = select(outside_refunds).where(outside_refunds.c.gateway == gateway, outside_refunds.c.id == refund_id)
    return connection.execute(query).first() is not None


def counted_minor(connection: Connection, key: str) -> int:
    return sum(connection.scalars(select(outside_refunds.c.amount_minor).where(outside_refunds.c.counted_as == key)))
