"""What a gateway's answer means for a refund, and when to ask again."""

from graph.books import Books
from graph.domain import transitions
from graph.domain.errors import RefundGraphError
from graph.domain.money import Money
from graph.domain.policy import DAY
from graph.domain.refund import Refund, Status
from graph.domain.text import Text, joined
from graph.domain.transitions import Answer, Change
from graph.gateways import base
from graph.gateways.base import OTHER_AMOUNT, Outcome, Result

CHECKS_BEFORE_A_PERSON = 5
PENDING_DAYS_BEFORE_A_PERSON = 10
LONGEST_WATCH_DAYS = 30

NOT_ARRIVED = Text("The gateway has no record of it so far.").coded("not_arrived")
MAY_BE_PAID = Text(
    "The platform has no record of it, which does not show that it was not paid. Look for it in your card "
    "processor's own dashboard, and record whether it was."
).coded(base.MAY_BE_PAID)
_LONG_PENDING = Text("The gateway has had it for a long time. Ask the gateway why.")
_FAILED = Text("The gateway says that it failed. Pay it another way.")


def record(books: Books, refund: Refund, outcome: Outcome) -> Refund:
    change = change_for(books, refund, outcome)
    with books.database.write() as connection:
        return books.apply(connection, change)


def change_for(books: Books, refund: Refund, outcome: Outcome) -> Change:
    if outcome.result == Result.SUCCEEDED and outcome.amount_minor not in (None, refund.amount_minor):
        theirs = Money(outcome.amount_minor or 0, refund.currency)
        mismatch = joined([OTHER_AMOUNT, Text("It has {theirs}.", theirs=theirs)])
        outcome = Outcome(Result.UNKNOWN, outcome.reference, mismatch, needs_person=True)
    now, result, problem = books.now(), outcome.result, outcome.problem
    reference, age = outcome.reference or refund.reference, now - (refund.sent_at or now)
    if result == Result.FAILED:
        return transitions.fail(refund, Answer(reference, problem or _FAILED, True, None), now)
    if result == Result.SUCCEEDED or refund.status == Status.SUCCEEDED:
        watched = age < _watch_days(books, refund) * DAY
        look_again = now + min(max(age, 3600), 3 * DAY) if watched else None
        if refund.status == Status.SUCCEEDED:
            return transitions.watch(refund, look_again)
        return transitions.succeed(refund, Answer(reference, problem, outcome.needs_person, look_again))
    if result == Result.BY_HAND:
        return transitions.fall_to_staff(refund, Answer(reference, problem, True, None))
    due_at = now + backoff_seconds(refund)
    if result == Result.PENDING:
        overdue = age > PENDING_DAYS_BEFORE_A_PERSON * DAY
        problem = problem or (_LONG_PENDING if overdue else None)
        return transitions.pend(refund, Answer(reference, problem, outcome.needs_person or overdue, due_at))
    needs_person = outcome.needs_person or refund.needs_person or refund.checks + 1 >= CHECKS_BEFORE_A_PERSON
    answer = Answer(
        reference, refund.problem if refund.paused and not outcome.needs_person else problem, needs_person, due_at
    )
    if refund.status == Status.PENDING:
        return transitions.pend(refund, answer)
    if result == Result.NOT_TAKEN:
        return transitions.turn_away(refund, answer)
    if refund.resend_after and refund.resend_after > now:
        answer = answer._replace(due_at=min(due_at, refund.resend_after))
    return transitions.lose_track(refund, answer, now if outcome.over else refund.resend_after)


def backoff_seconds(refund: Refund) -> int:
    return min(10 << min(refund.checks, 12), 3600)


def _watch_days(books: Books, refund: Refund) -> int:
    try:
        return books.gateway(refund.gateway).watch_days
    except RefundGraphError:  # it is no longer set up, and may be again
        return LONGEST_WATCH_DAYS
