"""Compares the ledger with each gateway, or with a gateway's bill. It never sends money."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from graph.admin import backups
from graph.books import Books
from graph.domain.errors import RefundGraphError
from graph.domain.money import Money
from graph.domain.order import MANUAL
from graph.domain.refund import Actor, Refund, Status
from graph.domain.text import Text, verbatim
from graph.domain.wording import STATUS_LABELS
from graph.gateways import registry
from graph.gateways.base import Gateway, Outcome, Result, Transfer
from graph.ledger import corrections, orders, refunds
from graph.ledger.locks import hold
from graph.orders import lookup
from graph.orders.files.bills import Bill, BillRefund
from graph.refunds import order_changes, payments, strays
from graph.refunds.strays import Stray

AT_ONCE = 4
BILL_MARGIN_SECONDS = 60
_AGREES = {
    Result.SUCCEEDED: {Status.SUCCEEDED},
    Result.PENDING: {Status.PENDING},
    Result.FAILED: {Status.FAILED},
    Result.ABSENT: set(Status) - set(payments.AT_THE_GATEWAY),
}
_THEIR_WORD = {
    Result.SUCCEEDED: Text("paid"),
    Result.PENDING: Text("pending"),
    Result.FAILED: Text("failed"),
    Result.ABSENT: Text("no such refund"),
}
_WHICH_SHOP = Text(" More than one shop has that order, so a person must check the next request on each.")


class Difference(NamedTuple):
    kind: str
    gateway: str
    order_id: str | None
    refund_id: str | None
    detail: Text


@dataclass
class Report:
    checked: int = 0
    differences: list[Difference] = field(default_factory=list)
    released: bool = False
    """Whether this ended the hold on automatic refunds that follows a restore."""


def with_gateways(books: Books, names: Sequence[str], since: float, actor: Actor) -> Report:
    """News found on the way is recorded, so a late failure reopens its case and a refund made elsewhere counts."""
    held_since = backups.held_since(books)
    since = since if held_since is None else min(since, held_since)
    report, ours = Report(), _sent_refunds(books, since)
    for name in sorted({*names, *(refund.gateway for refund in ours)}):
        mine = [refund for refund in ours if refund.gateway == name]
        try:
            _compare_gateway(books, name, books.gateway(name), mine, since, report)
        except RefundGraphError as error:
            report.differences.append(Difference("unreachable", name, None, None, error.text))
    order_changes.recheck_open_refunds(books)
    if held_since is not None and not report.differences:
        proven = {name for name in names if registry.declared(name).knows_every_refund}
        with books.database.read() as connection:
            report.released = orders.gateways(connection) <= proven and not backups.unchecked(connection)
        if report.released:
            backups.release(books, actor)
    return report


def with_bill(books: Books, bill: Bill) -> Report:
    theirs = {
        row.refund_id or f"{row.order_id} {row.at} {row.amount_minor}": row for row in bill.refunds
    }  # a refund made in the gateway's dashboard may have no number
    report = Report()
    for refund in _sent_refunds(books, 0):
        outcome = _outcome(theirs.pop(refund.id)) if refund.id in theirs else None
        covered = bill.first_at <= (refund.sent_at or 0) <= bill.last_at - BILL_MARGIN_SECONDS
        if outcome or (refund.gateway == bill.gateway and covered):
            if outcome and outcome.result == Result.PENDING and refund.status == Status.SUCCEEDED:
                outcome = outcome._replace(result=Result.SUCCEEDED)  # a bill shows a refund as it stood that day
            report.checked += 1
            report.differences += _compare(refund, outcome or Outcome(Result.ABSENT))
    unknown = [
        (Stray(name, row.order_id, row.amount_minor, row.currency, row.at, row.payment_reference), _outcome(row))
        for name, row in theirs.items()
    ]
    report.differences += _strays(books, bill.gateway, unknown)
    order_changes.recheck_open_refunds(books)
    return report


def _outcome(row: BillRefund) -> Outcome:
    return Outcome(Result[row.status.upper()], amount_minor=row.amount_minor)


def _sent_refunds(books: Books, since: float) -> list[Refund]:
    with books.database.read() as connection:
        return [
            r
            for r in refunds.created_between(connection, since)
            if r.gateway != MANUAL and (r.sent_at or (r.restored and r.held_minor))
        ]


def _compare_gateway(
    books: Books, name: str, gateway: Gateway, mine: Sequence[Refund], since: float, report: Report
) -> None:
    theirs = {listed.refund_id: listed for listed in gateway.listed(since) or ()}
    outcomes = {refund.id: theirs.pop(refund.id).outcome for refund in mine if refund.id in theirs}
    missing = [Transfer.of(refund) for refund in mine if refund.id not in outcomes]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes.update(zip((transfer.id for transfer in missing), pool.map(gateway.find, missing), strict=True))
    for refund in mine:
        report.checked += 1
        if found := list(_compare(refund, outcomes[refund.id])):
            report.differences += found
            payments.advance(books, refund.id, may_send=False)
    unknown = [
        (Stray(refund_id, order_id, outcome.amount_minor or 0, currency), outcome)
        for refund_id, order_id, currency, outcome in theirs.values()
    ]
    report.differences += _strays(books, name, unknown)
    for refund in {refund.order_key: refund for refund in mine}.values():
        report.differences += _refunded_elsewhere(books, gateway, refund)


def _compare(refund: Refund, outcome: Outcome) -> Iterator[Difference]:
    def difference(kind: str, detail: Text) -> Difference:
        return Difference(kind, refund.gateway, refund.order_id, refund.id, detail)

    if outcome.result not in _AGREES:
        yield difference("unreachable", outcome.problem or STATUS_LABELS[Status.UNKNOWN])
    elif refund.status not in _AGREES[outcome.result]:
        mine, theirs = STATUS_LABELS[refund.status], _THEIR_WORD[outcome.result]
        yield difference(
            "status",
            Text("{amount}. Ledger: {mine:lower}. Gateway: {theirs}.", amount=refund.amount, mine=mine, theirs=theirs),
        )
    if outcome.amount_minor not in (None, refund.amount_minor):
        paid = Money(outcome.amount_minor or 0, refund.currency)
        yield difference("amount", Text("Ledger: {amount}. Gateway: {paid}.", amount=refund.amount, paid=paid))


def _strays(books: Books, gateway: str, listed: Sequence[tuple[Stray, Outcome]]) -> list[Difference]:
    """Refunds at the gateway that are not among those which the ledger sent."""
    if not listed:
        return []
    found: list[Difference] = []
    by_order: defaultdict[str, list[Stray]] = defaultdict(list)

    def lacks(stray: Stray, outcome: Text) -> None:
        amount = Money(stray.amount_minor, stray.currency)
        detail = Text("The gateway refunded {amount}, which the ledger lacks.{counted}", amount=amount, counted=outcome)
        found.append(Difference("missing_from_ledger", gateway, stray.order_id, stray.id, detail))

    with hold(books.locks, "import"), books.database.write() as connection:
        for stray, outcome in listed:
            if outcome.result == Result.FAILED or corrections.is_counted(connection, gateway, stray.id):
                continue
            # One that holds nothing was paid after a backup, and then closed unpaid after the restore.
            if (refund := refunds.get(connection, stray.id)) and (refund.held_minor or refund.sent_at):
                found += _compare(refund, outcome)
            elif len(possible := strays.orders_for(connection, gateway, stray)) == 1:
                by_order[possible[0].key].append(stray)
            else:
                lacks(stray, _WHICH_SHOP if possible else verbatim(""))
                for order in possible:
                    orders.replace(connection, strays.doubted(order, stray.amount_minor))
        for key, theirs in by_order.items():
            for stray in strays.count(connection, gateway, lookup.stored_order(connection, key), theirs, books.now()):
                lacks(stray, Text(" It now counts against the order."))
    return found


def _refunded_elsewhere(books: Books, gateway: Gateway, refund: Refund) -> Iterator[Difference]:
    if (payment := gateway.payment(Transfer.of(refund))) is None:
        return
    with books.database.write() as connection:
        order = lookup.stored_order(connection, refund.order_key)
        before = lookup.balance(connection, order)
        after = lookup.balance(connection, payments.note_payment(books, connection, order.key, payment))
    if after.elsewhere_minor > before.elsewhere_minor:
        more = order.money(after.elsewhere_minor - before.elsewhere_minor)
        detail = Text("{more} was refunded elsewhere. It now counts against the order.", more=more)
        yield Difference("refunded_elsewhere", refund.gateway, refund.order_id, None, detail)
