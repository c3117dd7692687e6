"""A customer's second thoughts about a request that waits."""

from sqlalchemy import Connection

from graph.books import Books
from graph.conversations import staff
from graph.domain import transitions
from graph.domain.case import Turn
from graph.domain.refund import OPEN, Actor, Refund
from graph.queries import views
from graph.refunds import decisions


def withdraw(books: Books, connection: Connection, refund_id: str, actor: Actor) -> Refund:
    """Withdraws this request and no other, unless a reviewer came first."""
    refund = decisions.get_refund(connection, refund_id)
    if refund.status not in OPEN:
        raise decisions.not_waiting(refund)
    refund = books.apply(connection, transitions.withdraw(refund, actor, books.now()))
    staff.leave_if_done(connection, views.get_case(connection, refund.thread), has_read_all=False)
    return refund


def keep(books: Books, connection: Connection, refund_id: str, turn: Turn) -> None:
    """This turn says no to withdrawing, so the message before, which suggested it, holds up no approval."""
    refund, doubt = decisions.get_refund(connection, refund_id), (turn.thread, turn.number - 1)
    if refund.status in OPEN and doubt in refund.later:
        books.apply(connection, transitions.require_reading(refund, [each for each in refund.later if each != doubt]))
