"""Goods that come back before their refund is paid."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.conversations import staff
from graph.domain import transitions
from graph.domain.case import checked_text
from graph.domain.errors import Conflict, RefundGraphError
from graph.domain.refund import Actor, Refund, Status
from graph.domain.refund_lines import ItemQuantities
from graph.domain.tracking import checked_tracking
from graph.domain.wording import STATUS_LABELS
from graph.orders import lookup
from graph.queries import unread
from graph.refunds import decisions, payments
from graph.refunds.decisions import Decision, get_refund


class Receipt(NamedTuple):
    amount: str | None = None
    message: str | None = None
    """The customer reads it."""
    reason: str | None = None
    version: int | None = None
    read: str | None = None
    items: ItemQuantities | None = None
    """The only items that are accepted. The rest are refused."""
    restock: bool | None = None
    """Whether the accepted items go back in stock. None leaves it to `Refund.is_resalable`."""


def track(books: Books, connection: Connection, refund_id: str, number: str, actor: Actor) -> Refund:
    refund, number = _awaited(connection, refund_id), checked_tracking(number)
    return refund if number == refund.tracking else books.apply(connection, transitions.track(refund, actor, number))


def receive(books: Books, refund_id: str, receipt: Receipt, actor: Actor) -> Refund:
    """Staff have the goods. The refund is approved for payment in that commit, so a crash after it loses nothing."""
    message, reason = checked_text(receipt.message or ""), checked_text(receipt.reason or "") or None
    decision = Decision(refund_id, True, receipt.amount, version=receipt.version, items=receipt.items)
    with books.database.read() as connection:
        key = _awaited(connection, refund_id).order_key
    lookup.refresh(books, key)
    with _keeping_the_news(books) as connection:
        refund = _awaited(connection, refund_id)
        unread.check_read(connection, refund, receipt.read)
        refund, accepted = decisions.checked_approval(books, connection, refund, decision)
        accepted = accepted._replace(restock=accepted.is_resalable if receipt.restock is None else receipt.restock)
        refund = books.apply(connection, transitions.receive(refund, accepted, actor, books.now(), reason, message))
        staff.tell_of_decision(books, connection, refund, actor, message)
    if moved := payments.advance(books, refund.id, wait_seconds=30):
        return moved
    with books.database.read() as connection:
        return get_refund(connection, refund.id)


def refuse(books: Books, refund_id: str, receipt: Receipt, actor: Actor) -> Refund:
    """What came back earns no refund, which frees the money."""
    message, reason = checked_text(receipt.message or ""), checked_text(receipt.reason or "") or None
    with books.database.write() as connection:
        refund = _awaited(connection, refund_id)
        decisions.check_version(refund, receipt.version)
        refund = books.apply(connection, transitions.reject(refund, actor, books.now(), reason, message))
        staff.tell_of_decision(books, connection, refund, actor, message)
    return refund


def _awaited(connection: Connection, refund_id: str) -> Refund:
    refund = get_refund(connection, refund_id)
    if refund.status != Status.AWAITING_RETURN:
        label = STATUS_LABELS[refund.status]
        raise Conflict(
            "no_return", "Refund {id} is not waiting for goods (now: {label:lower}).", id=refund.id, label=label
        )
    return refund


@contextmanager
def _keeping_the_news(books: Books) -> Iterator[Connection]:
    """A refusal commits all the same, since it may have brought the refund up to date."""
    refusal = None
    with books.database.write() as connection:
        try:
            yield connection
        except RefundGraphError as error:
            refusal = error
    if refusal:
        raise refusal
