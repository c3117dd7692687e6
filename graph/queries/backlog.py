"""How much work is open, for monitoring."""

from typing import NamedTuple

from graph.books import Books
from graph.domain.refund import Status
from graph.ledger import cases, outbox, refunds

_OPEN = (
    Status.AWAITING_CUSTOMER,
    Status.AWAITING_APPROVAL,
    Status.AWAITING_RETURN,
    Status.APPROVED,
    Status.AWAITING_PAYOUT,
    Status.PENDING,
    Status.UNKNOWN,
)


class Backlog(NamedTuple):
    open_refunds: dict[Status, int]
    stuck_refunds: int
    failing_messages: int
    oldest_wait_seconds: float
    """Of the refunds that wait for approval."""
    cases_with_staff: int


def backlog(books: Books) -> Backlog:
    with books.database.read() as connection:
        open_refunds = {status: refunds.count(connection, status) for status in _OPEN}
        stuck, failing = len(refunds.needing_a_person(connection)), outbox.failing(connection)
        oldest = refunds.page(connection, Status.AWAITING_APPROVAL, limit=1)
        with_staff = cases.count_handed_over(connection)
    return Backlog(open_refunds, stuck, failing, books.now() - oldest[0].created_at if oldest else 0, with_staff)
