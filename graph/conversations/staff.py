"""What staff do in a conversation: they answer the customer, and give it back to the agent."""

from collections.abc import Iterable

from sqlalchemy import Connection

from graph.books import Books
from graph.conversations import turns
from graph.domain import transitions
from graph.domain.case import MAX_REFUNDS, Case, Reply, StaffReply, Turn, checked_text
from graph.domain.errors import Conflict, Invalid
from graph.domain.refund import BEFORE_STAFF, WAITING, Actor, Refund, Status
from graph.ledger import cases, refunds, replies
from graph.queries import views

REPEAT_SECONDS = 60
MAX_LATER = 20


def reply(
    books: Books, thread: str, message: str, actor: Actor, *, then_close: bool = False, seen: int | None = None
) -> views.CaseView:
    """The agent is silent from here until staff close the case. `seen` is the latest message that they had read."""
    if not (message := checked_text(message.replace("\r\n", "\n"))):
        raise Invalid("empty_message", "The message is empty.")
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        if then_close:
            _check_read(case, seen)
        is_a_repeat = _repeats(connection, case, message, actor, books.now())
        case = _take_over(books, connection, case, seen) if then_close or not is_a_repeat else case
        if not is_a_repeat:
            case = _add(books, connection, case, message, actor)
        if then_close:
            _hand_back(connection, case)
    return views.case_view(books, thread)


def close(books: Books, thread: str, seen: int | None = None) -> views.CaseView:
    """Staff have dealt with the case, as far as message `seen`. No model will answer what they have read."""
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        _check_read(case, seen)
        if case.handed_over is None and case.state != "failed":
            raise Conflict("not_handed_over", "This case is not waiting for staff.")
        _hand_back(connection, _take_over(books, connection, case, seen))
    return views.case_view(books, thread)


def tell_of_decision(books: Books, connection: Connection, refund: Refund, actor: Actor, message: str) -> None:
    case = views.get_case(connection, refund.thread)
    if message:
        case = _add(books, connection, case, message, actor, refund.id)
    # An approval is refused until every message has been read.
    leave_if_done(connection, case, has_read_all=refund.status != Status.REJECTED)


def leave_if_done(connection: Connection, case: Case, *, has_read_all: bool) -> None:
    """Staff who joined a conversation unasked leave it once no request in it waits for a decision."""
    may_leave = case.with_staff == "joined" and case.state == "idle" and (has_read_all or case.staff_have_answered)
    if may_leave and not any(refund.status in WAITING for refund in refunds.of_thread(connection, case.thread)):
        _hand_back(connection, case)


def keep_for_reviewers(books: Books, connection: Connection, case: Case, turn: Turn) -> None:
    """A message that the agent leaves to staff may bear on any request, and whoever answers it may not decide that."""
    theirs = refunds.of_customer(connection, case.customer, MAX_REFUNDS) if case.customer else []
    found = {refund.id: refund for refund in (*theirs, *refunds.of_thread(connection, case.thread))}
    require_reading(books, connection, found.values(), turn)


def require_reading(books: Books, connection: Connection, found: Iterable[Refund], turn: Turn) -> None:
    message = (turn.thread, turn.number)
    for refund in found:
        if refund.status in BEFORE_STAFF and message not in refund.later:
            books.apply(connection, transitions.require_reading(refund, (*refund.later, message)[-MAX_LATER:]))


def _check_read(case: Case, seen: int | None) -> None:
    if seen is not None and seen != case.turn:
        raise Conflict("wrote_again", "The customer has written again. Read that first.")


def _repeats(connection: Connection, case: Case, message: str, actor: Actor, now: float) -> bool:
    last = next(iter(replies.of_thread(connection, case.thread, 1) if case.replies else ()), None)
    return (
        last is not None
        and (last.actor, last.text, last.turn) == (actor.name, message, case.turn)
        and now - last.at < REPEAT_SECONDS
    )


def _take_over(books: Books, connection: Connection, case: Case, seen: int | None) -> Case:
    """The messages that the model has not answered are theirs to answer."""
    read = case.turn if seen is None else min(seen, case.turn)
    while case.answered < read and not (turn := turns.next_turn(connection, case)).request:
        keep_for_reviewers(books, connection, case, turn)
        case = turns.finish(books, connection, case, turn, Reply()).case
    with_staff = case.with_staff or ("asked" if case.handed_over else "joined")
    now = books.now()
    return cases.update(connection, case, handed_over=read + 1, with_staff=with_staff, queued_at=now, updated_at=now)


def _hand_back(connection: Connection, case: Case) -> None:
    cases.update(connection, case, handed_over=None, with_staff="", queued_at=None, error=None, stalls=0)


def _add(
    books: Books, connection: Connection, case: Case, message: str, actor: Actor, refund_id: str | None = None
) -> Case:
    said = StaffReply(case.thread, case.replies + 1, case.turn, books.now(), *actor, message, case.customer, refund_id)
    replies.add(connection, said)
    books.announce_reply(connection, said)
    return cases.update(connection, case, replies=said.number)
