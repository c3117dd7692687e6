"""The only code that moves money. It acts on the ledger row alone, so it is safe to call at any time."""

import time
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import transitions
from graph.domain.balance import Balance
from graph.domain.errors import RefundGraphError, Unavailable
from graph.domain.order import MANUAL, Order, Report
from graph.domain.policy import Policy
from graph.domain.refund import Refund, Status
from graph.domain.text import Text
from graph.domain.updates import reported
from graph.gateways import registry
from graph.gateways.base import Gateway, Outcome, Payment, Result, Transfer
from graph.ledger import orders, refunds
from graph.ledger.refunds import Overtaken
from graph.orders import lookup, merging
from graph.refunds import bookkeeping, outcomes, owing, pauses, rechecking
from graph.refunds.decisions import get_refund

UNFINISHED = (Status.APPROVED, Status.SENDING)
UNSURE = (Status.SENDING, Status.UNKNOWN)
AT_THE_GATEWAY = (*UNSURE, Status.PENDING, Status.SUCCEEDED)
MAX_SENDS = 5
STALL_SECONDS = 5
_STOPPED = Text("The payment was stopped. {why}")


class Claim(NamedTuple):
    refund: Refund
    gateway: Gateway | None = None
    """None if it is not to be sent: it was stopped, had been sent before, or goes to staff."""
    made_at: float = 0


def advance(books: Books, refund_id: str, wait_seconds: float = 0, *, may_send: bool = True) -> Refund | None:
    """Takes a refund as far as it can go now. Returns None if there was no news, or another process has it."""
    with books.locks.attempt(refund_id, wait_seconds) as held, suppress(Overtaken):
        if held:
            with books.database.read() as connection:
                before = refund = get_refund(connection, refund_id)
            send = refund.status == Status.APPROVED
            if refund.unrecorded:
                refund = bookkeeping.record(books, refund)
            elif refund.status in AT_THE_GATEWAY and refund.gateway != MANUAL:
                refund, send = _ask(books, refund)
            if send and may_send:
                claim = ask_and_claim(books, refund)
                outcome = transmit(claim)
                refund = outcomes.record(books, claim.refund, outcome) if outcome else claim.refund
            if refund.version != before.version and not before.status == refund.status == Status.SUCCEEDED:
                return refund
    return None


def mark_stuck(books: Books, refund_id: str, problem: Text) -> Refund | None:
    """Puts a refund that could not be advanced on the staff's list, and backs it off. None if it is busy or over."""
    with books.locks.attempt(refund_id) as held:
        if not held:
            return None
        with books.database.write() as connection:
            refund = get_refund(connection, refund_id)
            if refund.status not in (Status.APPROVED, *AT_THE_GATEWAY):
                return None
            result = Result.NOT_TAKEN if refund.status == Status.APPROVED else Result.UNKNOWN
            return books.apply(connection, outcomes.change_for(books, refund, Outcome(result, None, problem, True)))


def note_payment(books: Books, connection: Connection, key: str, payment: Payment) -> Order:
    """Keeps what the gateway knows and the stored order did not."""
    if payment.order and payment.order.key == key:
        return merging.store_fetched(connection, payment.order._replace(as_of=books.now()))
    stored = lookup.stored_order(connection, key)
    order = reported(stored, Report(payment.refunded_minor, books.now()), refunds.of_order(connection, key))
    if payment.disputed:
        order = order._replace(status="disputed")
    if payment.charged_minor is not None:
        order = order._replace(total_minor=min(order.total_minor, payment.charged_minor))
    if order != stored:
        orders.replace(connection, order)
    return order


def _ask(books: Books, refund: Refund) -> tuple[Refund, bool]:
    """Records what the gateway says, or else finds that the refund never arrived and may be sent again."""
    asked_at = books.now()  # a slow answer says nothing of what arrived after the question
    try:
        outcome = books.gateway(refund.gateway).find(Transfer.of(refund))
    except RefundGraphError as error:
        outcome = _setback(refund, error)
    if outcome.result == Result.ABSENT:
        is_over = asked_at >= (refund.resend_after or 0)
        if not registry.declared(refund.gateway).proves_absence:
            told = refund.problem if refund.problem and refund.problem.code == outcomes.MAY_BE_PAID.code else None
            outcome = Outcome(Result.UNKNOWN, problem=told or outcomes.MAY_BE_PAID, needs_person=is_over)
        elif refund.status in UNSURE and refund.sends < MAX_SENDS and is_over:
            return refund, True
        else:
            outcome = Outcome(Result.UNKNOWN, problem=outcomes.NOT_ARRIVED, needs_person=refund.sends >= MAX_SENDS)
    return outcomes.record(books, refund, outcome), False


def ask_and_claim(books: Books, refund: Refund) -> Claim:
    """Asks the gateway what it must be asked first, then claims the refund. The caller holds the refund's lock."""
    try:
        gateway = None if refund.gateway == MANUAL else books.gateway(refund.gateway)
        ask_first = refund.restored and refund.status == Status.APPROVED
        earlier = gateway.find(Transfer.of(refund)) if gateway and ask_first else Outcome(Result.ABSENT)
        payment = gateway.payment(Transfer.of(refund)) if gateway else None
        policy = books.policy() if gateway and refund.automatic and earlier.result == Result.ABSENT else None
        if gateway and payment and payment.live and earlier.result == Result.ABSENT:
            return _claim_on_a_platform(books, refund, gateway, payment, policy)
    except Overtaken:
        raise
    except RefundGraphError as error:
        return Claim(outcomes.record(books, refund, _setback(refund, error)))
    if gateway and earlier.result != Result.ABSENT:  # sent between the backup and the restore
        with books.database.write() as connection:
            refund = books.apply(connection, transitions.claim_as_found(refund, books.now()))
        return Claim(outcomes.record(books, refund, earlier))
    with books.database.write() as connection:
        if payment:
            note_payment(books, connection, refund.order_key, payment)
        held = lookup.balance_for(connection, refund)
        pause = pauses.reason_to_pause(connection, refund, held, policy) if gateway else None
        return _claim(books, connection, refund, held, gateway, pause)


def _claim_on_a_platform(
    books: Books, refund: Refund, gateway: Gateway, payment: Payment, policy: Policy | None
) -> Claim:
    """Its request is worked out from the order as just read, and stored with the claim."""
    with books.database.write() as connection:
        held = lookup.balance(connection, note_payment(books, connection, refund.order_key, payment))
        if stopped := _stopped(books, connection, refund, held):
            return stopped
    goods = bookkeeping.goods_for(refund, held)
    instruction = refund.instruction
    if payment.live and not instruction:
        instruction = payment.live.instruction(Transfer.of(refund), goods)
    with books.database.write() as connection:
        held = lookup.balance_for(connection, refund)
        if instruction is None:  # staff must pay it
            return _claim(books, connection, refund, held, None)
        pause = pauses.reason_to_pause(connection, refund, held, policy)
        return _claim(books, connection, refund, held, gateway, pause, instruction)


def transmit(claim: Claim) -> Outcome | None:
    """Sends a refund whose claim is committed. None if there is nothing to send."""
    # A process that stalled here may have lost its lock, so it leaves the sending to whoever asks next.
    if claim.gateway is None or time.monotonic() - claim.made_at > STALL_SECONDS:
        return None
    outcome = claim.gateway.send(Transfer.of(claim.refund))
    if claim.refund.sends > 1 and outcome.result in (Result.NOT_TAKEN, Result.BY_HAND, Result.FAILED):
        # Turning this request away says nothing of the earlier one.
        needs_person = outcome.needs_person or outcome.result != Result.NOT_TAKEN
        return outcome._replace(result=Result.UNKNOWN, needs_person=needs_person)
    return outcome


def _claim(
    books: Books,
    connection: Connection,
    refund: Refund,
    held: Balance,
    gateway: Gateway | None,
    pause: Text | None = None,
    instruction: str | None = None,
) -> Claim:
    if stopped := _stopped(books, connection, refund, held):
        return stopped
    if pause:
        return Claim(books.apply(connection, transitions.pause(refund, pause, books.now() + pauses.LOOK_AGAIN_SECONDS)))
    _close_those_it_replaces(books, connection, refund, held)
    if gateway is None:
        return Claim(books.apply(connection, transitions.give_to_staff(refund, books.now())))
    made_at, change = time.monotonic(), transitions.claim(refund, books.now(), gateway.quiet_seconds, instruction)
    return Claim(books.apply(connection, change), gateway, made_at)


def _stopped(books: Books, connection: Connection, refund: Refund, held: Balance) -> Claim | None:
    if not (why := rechecking.stop(refund, held) or next(iter(rechecking.news(refund, held)), None)):
        return None
    # After an unanswered send, the refund "made elsewhere" may be this very one.
    result = Result.FAILED if refund.status == Status.APPROVED else Result.UNKNOWN
    stopped = Outcome(result, None, _STOPPED.fill(why=why), True)
    return Claim(books.apply(connection, outcomes.change_for(books, refund, stopped)))


def _setback(refund: Refund, error: RefundGraphError) -> Outcome:
    result = Result.NOT_TAKEN if refund.status == Status.APPROVED else Result.UNKNOWN
    return Outcome(result, problem=error.text, needs_person=not isinstance(error, Unavailable))


def _close_those_it_replaces(books: Books, connection: Connection, refund: Refund, held: Balance) -> None:
    """A failed refund leaves the staff's list once a later request pays for the same thing."""
    for failed in held.refunds:
        if failed.status == Status.FAILED and failed.needs_person and failed.created_at < refund.created_at:
            others_minor = sum(other.held_minor for other in held.refunds if other.id != refund.id)
            left_minor = held.order.total_minor - held.elsewhere_minor - others_minor - refund.amount_minor
            if owing.replaces(refund, failed, left_minor):
                books.apply(connection, transitions.supersede(failed, refund.id))
