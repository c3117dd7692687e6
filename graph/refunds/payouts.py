"""What a person records: a refund paid by hand, or the outcome of one that got stuck."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import transitions
from graph.domain.balance import Balance
from graph.domain.case import checked_text
from graph.domain.errors import Conflict, Invalid, RefundGraphError, Unavailable
from graph.domain.order import MANUAL, SANDBOX
from graph.domain.refund import DO_NOT_PAY, Actor, Refund, Status, new_refund_id
from graph.domain.text import Text, one_line
from graph.domain.wording import STATUS_LABELS
from graph.gateways.base import UNDER_WAY, Transfer
from graph.ledger import flags, orders, refunds
from graph.ledger.locks import hold
from graph.orders import lookup
from graph.refunds import owing, payments
from graph.refunds.decisions import get_refund

BATCH = 200


def to_do(books: Books) -> list[Refund]:
    with books.database.read() as connection:
        found = refunds.page(connection, Status.AWAITING_PAYOUT) + refunds.needing_a_person(connection)
    return checked(books, sorted({refund.id: refund for refund in found}.values(), key=lambda refund: refund.id))


def refresh_orders(books: Books, listed: Sequence[Refund] | None = None) -> None:
    """Asks each order's gateway how it stands. If one is down, the stored order serves: staff may pay for that reason.

    With no list, it does so for all that staff may pay in place of a gateway.
    """
    with books.database.read() as connection:
        listed = refunds.needing_a_person(connection, BATCH) if listed is None else listed
        payable = {refund.order_key: refund for refund in listed if refund.status in owing.PAYABLE_BY_HAND}
        found = orders.among(connection, list(payable))
    silent = {MANUAL, SANDBOX}
    for order in (order for order in found if order.gateway not in silent):
        transfer = Transfer.of(payable[order.key])._replace(source_id=order.source_id)
        try:
            if payment := books.gateway(order.gateway).payment(transfer):
                with books.database.write() as connection:
                    payments.note_payment(books, connection, order.key, payment)
        except RefundGraphError as error:
            silent.update([order.gateway] if isinstance(error, Unavailable) else [])


def checked(books: Books, listed: Sequence[Refund]) -> list[Refund]:
    """Each with the problem that it has as its order now stands, so that nobody is told to pay what is not owed."""
    keys, balances = list({refund.order_key for refund in listed}), dict[str, Balance]()
    with books.database.read() as connection:
        just_restored = flags.get(connection, flags.HELD) is not None
        for start in range(0, len(keys), BATCH):
            found = lookup.balances(connection, orders.among(connection, keys[start : start + BATCH]))
            balances |= {held.order.key: held for held in found}

    def problem(refund: Refund) -> Text | None:
        why = owing.objection(refund, balances[refund.order_key], just_restored=just_restored)
        return why or (None if refund.not_owed else refund.problem)

    return [refund._replace(problem=problem(refund)) for refund in listed]


def record_paid(
    books: Books,
    refund_id: str,
    reference: str,
    actor: Actor,
    *,
    already_paid: bool = False,
    off_platform: bool = False,
) -> Refund:
    """Refuses one that is no longer owed, unless the person says that they had `already_paid` it."""
    if not (reference := one_line(checked_text(reference))):
        raise Invalid("no_reference", "Give the payment's reference.")
    with books.database.read() as connection:
        refund = get_refund(connection, refund_id)
    refresh_orders(books, [refund])
    with _open(books, refund_id) as (connection, refund):
        held = lookup.balance_for(connection, refund)
        if (why := owing.objection(refund, held)) and why.code == DO_NOT_PAY and not already_paid:
            raise Conflict(
                "not_owed",
                "{why} Take it off the list with `payouts failed`. If the money has left all the same, add "
                "--already-paid.",
                why=why,
            )
        # If the shop's figure already holds it, it was paid before that was reported, and must not count twice.
        is_shown = not off_platform and owing.may_be_shown(refund, held)
        paid_at = min(r.at for r in (held.order.report, held.order.earlier_report) if r) if is_shown else books.now()
        if refund.status == Status.FAILED:
            held = held._replace(elsewhere_minor=refund.elsewhere_minor) if is_shown else held
            refund = _reissue(books, connection, refund, held, paid_at, actor)
        elif refund.status == Status.APPROVED:
            refund = books.apply(connection, transitions.give_to_staff(refund, paid_at, actor))
        is_for_the_books = held.order.source_id and not off_platform and refund.status != Status.SUCCEEDED
        refund = books.apply(connection, transitions.record_paid(refund, actor, reference, off_platform))
        if not is_for_the_books:
            return refund
        refund = books.apply(connection, transitions.await_recording(refund, books.now()))
    payments.advance(books, refund.id)
    with books.database.read() as connection:
        return get_refund(connection, refund.id)


def record_unpaid(books: Books, refund_id: str, reason: str, actor: Actor) -> Refund:
    """Releases the money. For a refund that has already failed, it only takes it off the list."""
    if not (reason := one_line(checked_text(reason), 1000)):
        raise Invalid("no_reason", "Say why it was not paid.")
    with books.database.read() as connection:
        refund = get_refund(connection, refund_id)
    if refund.status == Status.UNKNOWN and refund.source_id:  # the platform may have paid it since it was last asked
        payments.advance(books, refund.id, wait_seconds=30, may_send=False)
    with _open(books, refund_id) as (connection, refund):
        if refund.problem and refund.problem.code == UNDER_WAY:
            raise Conflict("under_way", "{why} Try again in a few minutes.", why=refund.problem)
        return books.apply(connection, transitions.record_unpaid(refund, actor, reason, books.now()))


@contextmanager
def _open(books: Books, refund_id: str) -> Iterator[tuple[Connection, Refund]]:
    # The lock keeps a person's record and a send from crossing.
    with hold(books.locks, one_line(refund_id), 30), books.database.write() as connection:
        refund = get_refund(connection, refund_id)
        stuck = refund.status == Status.UNKNOWN or (refund.needs_person and refund.status != Status.SENDING)
        if not (stuck or refund.status == Status.AWAITING_PAYOUT):
            label = STATUS_LABELS[refund.status]
            raise Conflict(
                "not_a_payout",
                "Refund {id} has nothing for a person to record (now: {label:lower}).",
                id=refund.id,
                label=label,
            )
        yield connection, refund


def _reissue(
    books: Books, connection: Connection, failed: Refund, held: Balance, paid_at: float, actor: Actor
) -> Refund:
    """A failure released the money, so paying by hand afterwards is a new refund, under the same approval."""
    if held.order.total_minor - held.used_minor < failed.amount_minor:
        raise Conflict(
            "above_balance",
            "Order {order_id} no longer has {amount} left to refund. If more has gone back than it came to, record "
            "that with `payouts failed` and say so in the reason. `orders correct` closes what is left of the order.",
            order_id=failed.order_id,
            amount=failed.amount,
        )
    now = books.now()
    again = failed._replace(id=new_refund_id(now), created_at=now, sent_at=paid_at, gateway=MANUAL, version=0, sends=0)
    again = again._replace(status=Status.AWAITING_PAYOUT, elsewhere_minor=held.elsewhere_minor, requested_by=actor.name)
    again = again._replace(order_total_minor=held.order.total_minor, bounced_at=None, instruction=None, model_name=None)
    books.apply(connection, transitions.reissue(failed, actor, again.id))
    books.add(connection, again, actor)
    return again
