"""A reviewer's decision, or a customer's confirmation."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.conversations import staff
from graph.domain import rules, transitions
from graph.domain.balance import Balance
from graph.domain.case import checked_text
from graph.domain.errors import Conflict, Forbidden, Invalid, NotFound
from graph.domain.facts import Facts
from graph.domain.money import Money, parse_amount
from graph.domain.people import name_key
from graph.domain.policy import DAY, Policy
from graph.domain.refund import OPEN, WAITING, Actor, Refund, Status
from graph.domain.refund_lines import ItemQuantities, accept_items
from graph.domain.text import Text, joined, one_line, printable
from graph.domain.wording import STATUS_LABELS, moment
from graph.ledger import cases, refunds
from graph.orders import lookup
from graph.queries import unread
from graph.refunds import gate, rechecking

SERVER_INTERFACES = ("api", "web")


class Decision(NamedTuple):
    refund_id: str
    approve: bool
    amount: str | None = None
    reason: str | None = None
    by_customer: bool = False
    read: str | None = None
    """The mark of the unread messages that the reviewer was shown."""
    version: int | None = None
    """The version of the refund that was shown."""
    message: str | None = None
    """The customer reads it. `reason` is for staff."""
    items: ItemQuantities | None = None
    """The only items that an approval accepts. The rest are refused."""

    @property
    def answers(self) -> Status:
        return Status.AWAITING_CUSTOMER if self.by_customer else Status.AWAITING_APPROVAL


def get_refund(connection: Connection, refund_id: str, thread: str | None = None) -> Refund:
    refund = refunds.get(connection, printable(refund_id).strip())
    if refund and thread in (None, refund.thread):
        return refund
    raise _no_such_refund(refund_id)


def in_reach(connection: Connection, refund_id: str, customer: str | None, thread: str | None = None) -> Refund:
    """A refund of this conversation or this customer. Anyone else's looks like one that does not exist."""
    refund = get_refund(connection, refund_id)
    if refund.thread == thread or (customer is not None and refund.customer == customer):
        return refund
    raise _no_such_refund(refund_id)


def _no_such_refund(refund_id: str) -> NotFound:
    shown = one_line(refund_id, 60)
    return NotFound("unknown_refund", "There is no refund '{shown}'.", shown=shown)


def decide(
    books: Books, connection: Connection, policy: Policy, refund: Refund, decision: Decision, actor: Actor
) -> list[Refund]:
    """Record `decision`, and return the refunds that it decided. A customer's answer covers their whole request.

    Raises if it is late or not allowed. The caller commits all the same.
    """
    reason = checked_text(decision.reason or "") or None
    if is_overdue(refund, policy, books.now()):
        refund = books.apply(connection, transitions.expire(refund, books.now()))
    check_open(refund, decision)
    if decision.by_customer:
        offers = list_offers(connection, refund)
        return [_confirm(books, connection, policy, offer, decision.approve, actor) for offer in offers]
    return [_review(books, connection, policy, refund, decision._replace(reason=reason), actor)]


def refresh_orders(books: Books, refund_ids: Iterable[str]) -> None:
    """Fetch each refund's order from its source, so that a yes is checked against the current order."""
    if books.order_sources:
        with books.database.read() as connection:
            order_keys = {refund.order_key for each in refund_ids if (refund := refunds.get(connection, each))}
        for order_key in order_keys:
            lookup.refresh(books, order_key)


def list_offers(connection: Connection, offer: Refund) -> list[Refund]:
    """Return the unconfirmed refunds of the request that `offer` belongs to, in the order they were reserved."""
    siblings = [r for r in refunds.of_order(connection, offer.order_key) if r.request_key == offer.request_key]
    return [refund for refund in siblings if refund.status == Status.AWAITING_CUSTOMER]


def check_amount(decision: Decision) -> None:
    if (decision.amount is not None or decision.items is not None) and (decision.by_customer or not decision.approve):
        raise Invalid("needless_amount", "Only a reviewer's approval takes an amount or items.")


def check_open(refund: Refund, decision: Decision) -> None:
    check_amount(decision)
    if refund.status != decision.answers:
        raise not_waiting(refund)


def is_overdue(refund: Refund, policy: Policy, now: float) -> bool:
    waited, hours = now - refund.created_at, policy.approval_expires_hours
    if refund.status == Status.AWAITING_CUSTOMER:
        return waited > DAY
    return refund.status == Status.AWAITING_APPROVAL and hours is not None and waited > hours * 3600


def not_waiting(refund: Refund) -> Conflict:
    label = STATUS_LABELS[refund.status]
    if refund.status in OPEN:
        return Conflict(
            "not_your_turn",
            "The refund of {amount} on {order_id} is {label:lower}.",
            amount=refund.amount,
            order_id=refund.order_id,
            label=label,
        )
    when = moment(refund.decided_at)
    if refund.status in (Status.APPROVED, Status.SENDING):
        label = Text("{label}; if that has stalled, run `refund-graph recover`", label=label)
    return Conflict(
        "already_decided",
        "The refund of {amount} on {order_id} was already decided by {decided_by} at {when} (now: {label:lower}).",
        amount=refund.amount,
        order_id=refund.order_id,
        decided_by=refund.decided_by,
        when=when,
        label=label,
    )


def _confirm(books: Books, connection: Connection, policy: Policy, refund: Refund, yes: bool, actor: Actor) -> Refund:
    if not yes:
        return books.apply(connection, transitions.withdraw(refund, actor, books.now()))
    held = lookup.balance_for(connection, refund)
    refund = rechecking.bring_up_to_date(books, connection, refund, held)
    if refund.status == Status.EXPIRED:
        return refund
    refund, held = books.apply(connection, transitions.confirm(refund, actor)), lookup.for_a_new_request(held)
    facts = Facts(policy, held, refund.amount_minor, refund.created_at, refund.items, refund=refund)
    return books.apply(connection, gate.judge(connection, refund, facts, books.now()))


def _review(
    books: Books, connection: Connection, policy: Policy, refund: Refund, decision: Decision, actor: Actor
) -> Refund:
    message, now = checked_text(decision.message or ""), books.now()
    if decision.approve:
        _check_approver(connection, refund, actor)
        unread.check_read(connection, refund, decision.read)
        refund, accepted = checked_approval(books, connection, refund, decision)
        if refund.first_approver is None and rules.needs_two(policy, refund):
            return books.apply(connection, transitions.approve_first(refund, accepted, actor, decision.reason, message))
        message = message or (refund.message if accepted == refund else "")  # the first approver's
        change = transitions.approve(refund, accepted, actor, policy, now, decision.reason, message)
    else:
        check_version(refund, decision.version)
        change = transitions.reject(refund, actor, now, decision.reason, message)
    refund = books.apply(connection, change)
    staff.tell_of_decision(books, connection, refund, actor, refund.message)
    return refund


def _check_approver(connection: Connection, refund: Refund, actor: Actor) -> None:
    name = name_key(actor.name)
    if actor.via in SERVER_INTERFACES and name in map(name_key, cases.authors(connection, refund.thread)):
        raise Forbidden("own_request", "You opened this request or made its link, so someone else must approve it.")
    if name == name_key(refund.first_approver or ""):
        raise Forbidden("same_approver", "You have already approved this refund; it needs a second person.")


def checked_approval(books: Books, connection: Connection, shown: Refund, decision: Decision) -> tuple[Refund, Refund]:
    """Return the refund as it now stands, and a copy of it with the items and the amount that `decision` accepts.

    Raises unless the reviewer was shown the order's current state and the order can pay that amount.
    """
    check_version(shown, decision.version)
    balance = lookup.balance_for(connection, shown)
    refund = rechecking.bring_up_to_date(books, connection, shown, balance)
    accepted = _apply_amount(_apply_items(refund, balance, decision), decision.amount)
    if why := rechecking.stop(accepted, balance, rechecking.DECIDED):
        raise Conflict("not_payable", "Nothing was approved. {why}", why=why)
    if refund.reasons != shown.reasons or (refund.has_news and decision.version is None):
        raise Conflict(
            "facts_changed",
            "Nothing was approved, because the order has changed since the request. {news} To approve all the same, "
            'look at it again in the inbox, add `--version {version}`, or send "version": {version}.',
            news=joined(filter(rules.is_news, refund.reasons)),
            version=refund.version,
        )
    return refund, accepted


def _apply_items(refund: Refund, balance: Balance, decision: Decision) -> Refund:
    """The accepted items may have an uncertain price that the whole refund did not have. That needs an amount."""
    if decision.items is None:
        return refund
    accepted = accept_items(refund, rechecking.before(refund, balance), decision.items)
    warnings = rechecking.news(accepted, balance)
    if warnings and decision.amount is None:
        raise Invalid("amount_needed", "Nothing was approved. {why}", why=joined(warnings))
    return accepted._replace(reasons=(*accepted.reasons, *warnings))


def _apply_amount(refund: Refund, amount: str | None) -> Refund:
    minor = refund.amount_minor if amount is None else parse_amount(amount, refund.currency)
    if minor > refund.amount_minor:
        raise Invalid(
            "amount_raised",
            "{minor} is more than the {amount} that can be approved; an amount can only be lowered.",
            minor=Money(minor, refund.currency),
            amount=refund.amount,
        )
    return refund._replace(amount_minor=minor)


def check_version(refund: Refund, version: int | None) -> None:
    if version not in (None, refund.version):
        raise Conflict(
            "stale_version",
            "Nothing was decided, because the refund has changed since it was shown. It is now for {amount}, in "
            "version {version}. Look at it again. {news}",
            news=joined(
                [*filter(rules.is_news, refund.reasons if refund.has_news else ()), *filter(None, [refund.problem])]
            ),
            amount=refund.amount,
            version=refund.version,
        )


def expire_overdue(books: Books) -> list[Refund]:
    policy, now, expired = books.policy(), books.now(), []
    for status in WAITING:
        while True:
            with books.database.read() as connection:
                overdue = [r for r in refunds.page(connection, status, limit=100) if is_overdue(r, policy, now)]
            if not overdue:
                break
            for refund in overdue:
                with suppress(refunds.Overtaken), books.database.write() as connection:
                    expired.append(books.apply(connection, transitions.expire(refund, now)))
    with books.database.read() as connection:
        unreturned = refunds.returns_due_before(connection, now)
    for refund in unreturned:
        # A parcel that is on its way gets as long again.
        if not refund.tracking or now - (refund.return_by or 0) > policy.returns.days * DAY:
            with suppress(refunds.Overtaken), books.database.write() as connection:
                expired.append(books.apply(connection, transitions.expire(refund, now)))
    return expired
