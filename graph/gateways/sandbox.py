"""Pretend money. The sandbox keeps its own record, apart from the ledger, as a real service would."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy import BigInteger, Column, Connection, Double, MetaData, Table, bindparam, select
from sqlalchemy import Text as String

from graph.domain.money import Money
from graph.domain.text import Text
from graph.gateways.base import Listed, Outcome, Payment, Result, Transfer
from graph.ledger.database import Database
from graph.ledger.locks import Locks, hold

payments = Table(
    "sandbox_payments",
    MetaData(),
    Column("refund_id", String, primary_key=True),
    Column("order_id", String, nullable=False),
    Column("amount_minor", BigInteger, nullable=False),
    Column("currency", String, nullable=False),
    Column("paid_at", Double, nullable=False),
)
_FIND = select(payments.c.amount_minor).where(payments.c.refund_id == bindparam("id"))
_PAY = payments.insert()


def _paid(refund_id: str, minor: int) -> Outcome:
    return Outcome(Result.SUCCEEDED, f"sandbox:{refund_id}", amount_minor=minor)


class Sandbox:
    """Honours idempotency keys and checks nothing else, so that its record shows any fault of ours."""

    quiet_seconds = 0.0
    watch_days = 0
    checks_payment = False

    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]], delay_seconds: float = 0) -> None:
        self._transaction = transaction
        self._delay_seconds = delay_seconds

    @classmethod
    def on(cls, database: Database, locks: Locks, delay_seconds: float = 0) -> Sandbox:
        with hold(locks, "set-up"):
            database.prepare()
            with database.write() as connection:
                payments.create(connection, checkfirst=True)
        return cls(database.write, delay_seconds)

    def send(self, transfer: Transfer) -> Outcome:
        with self._transaction() as connection:
            paid = connection.scalar(_FIND, {"id": transfer.id})
            if paid is None:
                row = (transfer.id, transfer.order_id, transfer.amount_minor, transfer.currency, time.time())
                connection.execute(_PAY, dict(zip(payments.c.keys(), row, strict=True)))
            elif paid != transfer.amount_minor:
                raise RuntimeError(f"refund {transfer.id} was sent again with another amount")
        if self._delay_seconds:
            time.sleep(self._delay_seconds)
        return _paid(transfer.id, transfer.amount_minor)

    def find(self, transfer: Transfer) -> Outcome:
        with self._transaction() as connection:
            paid = connection.scalar(_FIND, {"id": transfer.id})
        return Outcome(Result.ABSENT) if paid is None else _paid(transfer.id, paid)

    def payment(self, transfer: Transfer) -> Payment | None:
        return None

    def listed(self, since: float) -> list[Listed]:
        with self._transaction() as connection:
            rows = connection.execute(select(payments).where(payments.c.paid_at >= since).order_by(payments.c.paid_at))
            return [
                Listed(row.refund_id, row.order_id, row.currency, _paid(row.refund_id, row.amount_minor))
                for row in rows
            ]

    def check(self) -> Text:
        return Text("pretend money")

    def record(self) -> list[dict[str, str]]:
        return [
            {
                "refund_id": refund_id,
                "order_id": order_id,
                "amount": Money(paid.amount_minor or 0, currency).plain,
                "currency": currency,
            }
            for refund_id, order_id, currency, paid in self.listed(0)
        ]

    def take_record_of(self, other: Sandbox) -> None:
        """Adds the payments that this record lacks."""
        with other._transaction() as connection:
            theirs = connection.execute(select(payments)).mappings().all()
        with self._transaction() as connection:
            known = set(connection.scalars(select(payments.c.refund_id)))
            if new := [dict(row) for row in theirs if row["refund_id"] not in known]:
                connection.execute(_PAY, new)

    def clear(self) -> None:
        with self._transaction() as connection:
            connection.execute(payments.delete())
