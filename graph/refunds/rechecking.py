"""Runs the rules again on a refund that is on record, against its order as that now stands."""

from collections.abc import Collection

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import rules, transitions
from graph.domain.balance import Balance, balance_of
from graph.domain.facts import Facts
from graph.domain.policy import Policy
from graph.domain.refund import MAYBE_PAID, RELEASED, Refund, Status
from graph.domain.rules import Stage
from graph.domain.text import Text, joined

DECIDED = MAYBE_PAID | {Status.APPROVED}
NOT_PAYABLE = Text("It cannot be approved as things stand. {why}").coded("not_payable")


def stop(refund: Refund, held: Balance, beside: Collection[Status] = MAYBE_PAID) -> Text | None:
    """Why it cannot be paid, whoever says so, `beside` the order's other refunds in these states."""
    others = _without(refund, held)
    others = others._replace(held_minor=sum(r.amount_minor for r in others.refunds if r.status in beside))
    return next(iter(rules.reasons(Stage.PAYMENT, _facts(refund, others, Policy()))), None)


def news(refund: Refund, held: Balance) -> list[Text]:
    """What has changed that its reviewer was not told of."""
    found = rules.reasons(Stage.NEWS, _facts(refund, before(refund, held), Policy()))
    return [each for each in found if each not in (*refund.doubts, *refund.reasons)]


def against_automatic(refund: Refund, held: Balance, policy: Policy) -> Text | None:
    """Why it would no longer be automatic. The budgets have counted it already."""
    found = rules.reasons(Stage.JUDGEMENT, _facts(refund, before(refund, held), policy))
    return joined(found) if found else None


def bring_up_to_date(books: Books, connection: Connection, refund: Refund, held: Balance) -> Refund:
    """For one that waits. Any change gives it a new version, and an offer that can no longer be paid expires."""
    why = stop(refund, held, DECIDED)
    if why and refund.status == Status.AWAITING_CUSTOMER:
        return books.apply(connection, transitions.expire(refund, books.now()))
    if found := news(refund, held):
        refund = books.apply(connection, transitions.learn(refund, before(refund, held), found))
    problem = NOT_PAYABLE.fill(why=why) if why else None
    if problem != refund.problem and (problem or (refund.problem and refund.problem.code == NOT_PAYABLE.code)):
        refund = books.apply(connection, transitions.note_problem(refund, problem))
    return refund


def _without(refund: Refund, held: Balance) -> Balance:
    """One that bounced holds nothing, and stays to explain a figure that was reported before it did."""
    return balance_of(held.order, [other for other in held.refunds if other.id != refund.id or other.bounced_at])


def before(refund: Refund, held: Balance) -> Balance:
    """The order without it, and without later requests, which were judged with it already counted.

    A failed refund that staff paid by hand was not judged again, so it counts whenever that was.
    """
    others = _without(refund, held)
    place = (refund.created_at, refund.earlier_minor)
    earlier = [
        r for r in others.refunds if (r.created_at, r.earlier_minor) < place or r.status in RELEASED or r.is_reissue
    ]
    return others._replace(refunds=earlier, held_minor=sum(other.held_minor for other in earlier))


def _facts(refund: Refund, others: Balance, policy: Policy) -> Facts:
    is_free_amount = any(doubt.code == "free_amount" for doubt in refund.doubts)
    return Facts(policy, others, refund.amount_minor, refund.created_at, refund.items, is_free_amount, refund=refund)
