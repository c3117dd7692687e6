"""Keeps a platform's books right: which lines a refund is for, and refunds that a person paid."""

from collections import Counter

from graph.books import Books
from graph.domain import transitions
from graph.domain.balance import Balance
from graph.domain.errors import RefundGraphError
from graph.domain.refund import Refund
from graph.domain.shares import units_left
from graph.domain.text import Text
from graph.gateways.base import Entry, Goods, Transfer
from graph.ledger import corrections
from graph.orders import lookup, merging
from graph.refunds import outcomes, rechecking

MAX_TRIES = 10
_NOT_RECORDED = Text("It was paid, but could not be entered in the platform's books, so enter it there. {why}")


def goods_for(refund: Refund, held: Balance) -> Goods:
    """Of the order as it has just been stored. Units that it no longer has are left as a bare amount."""
    left = units_left(rechecking.before(refund, held))
    was_the_rest = not refund.items and refund.earlier_minor + refund.requested_minor >= refund.order_total_minor
    # One that a reviewer lowered may be for any part of the order, unless all of it has come back.
    is_the_rest = was_the_rest and (refund.amount_minor == refund.requested_minor or refund.returned_at is not None)
    wanted, units = left.copy() if is_the_rest else Counter(refund.items), {}
    takes_the_last = is_the_rest or (bool(wanted) and wanted >= left)
    for item in held.order.items:
        if (taken := min(wanted[item.key], item.quantity - item.refunded)) > 0:
            units[item.source_id] = taken
            wanted[item.key] -= taken
    return Goods(units, takes_the_last, is_the_rest, refund.restock)


def record(books: Books, refund: Refund) -> Refund:
    """For a refund that is `unrecorded`. The caller holds its lock."""
    try:
        change = transitions.end_recording(refund, is_there=_tell_the_platform(books, refund))
    except RefundGraphError as error:
        if refund.checks < MAX_TRIES:
            change = transitions.await_recording(
                refund, books.now() + outcomes.backoff_seconds(refund), refund.checks + 1
            )
        else:
            change = transitions.end_recording(refund, is_there=True, problem=_NOT_RECORDED.fill(why=error.text))
    with books.database.write() as connection:
        return books.apply(connection, change)


def _tell_the_platform(books: Books, refund: Refund) -> bool:
    """Whether its books now have it."""
    with books.database.read() as connection:
        order = lookup.stored_order(connection, refund.order_key)
    transfer = Transfer.of(refund)._replace(source_id=order.source_id)
    payment = books.gateway(order.gateway).payment(transfer) if order.source_id else None
    if not (payment and payment.order and payment.live):
        return False
    entries = payment.live.entries()
    with books.database.write() as connection:
        held = lookup.balance(connection, merging.store_fetched(connection, payment.order._replace(as_of=books.now())))
        if any(entry.our_id == refund.id for entry in entries) or corrections.counted_minor(connection, refund.id):
            return True
        for entry in entries:
            if _may_be(entry, refund) and not corrections.is_counted(connection, order.gateway, entry.id):
                counted = corrections.OutsideRefund(order.gateway, entry.id, refund.id, entry.amount_minor)
                corrections.add_outside(connection, counted)
                return True
    return payment.live.record(transfer, goods_for(refund, held))


def _may_be(entry: Entry, refund: Refund) -> bool:
    """Whether staff entered it there themselves."""
    is_later = entry.at >= int(refund.decided_at or refund.created_at)
    return entry.our_id is None and entry.amount_minor == refund.amount_minor and is_later
