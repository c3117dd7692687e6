"""How a turn ends: with a reply, a failure that is tried again, or in the hands of staff."""

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import replies
from graph.domain.case import MAX_TRIES, Case, Question, Reply, Turn
from graph.domain.refund import Status
from graph.domain.text import Text
from graph.ledger import cases
from graph.queries import views

MAX_TAKEOVERS = 3
KEEPS_DYING = Text("The process died {limit} times while answering this case.", limit=MAX_TAKEOVERS + 1)


def end(books: Books, thread: str, number: int, reply: Reply, model_text: str) -> views.CaseView:
    """Record `reply` for turn `number`, unless that turn has already ended."""
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        if case.answered != number - 1:
            return views.view_in(connection, thread)
        return finish(books, connection, case, next_turn(connection, case)._replace(answer=model_text), reply)


def fail(books: Books, thread: str, why: Text) -> None:
    """Keeps the message for `recover`. When a server has tried it for the last time, staff are told."""
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        if case.state == "working":
            changes = {"state": "failed", "error": why, "failures": case.failures + 1, "updated_at": books.now()}
            case = cases.update(connection, case, **changes)
            if case.failures == MAX_TRIES:
                _hand_over(books, connection, case)


def try_again(books: Books, thread: str, *, taking_over: bool) -> None:
    """Counts each process that died on a message before the next one starts, since a crash records nothing."""
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        takeovers = case.takeovers + (taking_over and case.state == "working")
        if takeovers > MAX_TAKEOVERS:
            _set_aside(books, connection, case, KEEPS_DYING)
        elif case.state != "idle":
            cases.update(connection, case, state="working", takeovers=takeovers, updated_at=books.now())


def set_aside(books: Books, thread: str, why: Text, *, if_untouched_since: float | None = None) -> bool:
    """Gives the message that is being answered to staff. A run that wakes later can no longer act on it."""
    with books.database.write() as connection:
        case = views.get_case(connection, thread)
        if case.state != "working" or (if_untouched_since is not None and case.updated_at > if_untouched_since):
            return False
        _set_aside(books, connection, case, why)
    return True


def _set_aside(books: Books, connection: Connection, case: Case, why: Text) -> None:
    view = finish(books, connection, case, next_turn(connection, case), Reply([replies.SET_ASIDE], hands_over=True))
    cases.update(connection, view.case, error=why)


def _hand_over(books: Books, connection: Connection, case: Case) -> Case:
    if case.handed_over is None:
        case = cases.update(connection, case, handed_over=case.answered + 1, queued_at=books.now())
        books.call_staff(connection, case, books.now())
    return case


def next_turn(connection: Connection, case: Case) -> Turn:
    return cases.turns_up_to(connection, case.thread, case.answered + 1, 1)[0]


def finish(books: Books, connection: Connection, case: Case, turn: Turn, reply: Reply) -> views.CaseView:
    number = turn.number
    outage_is_over = (
        case.failures >= MAX_TRIES and case.handed_over == number and not (reply.hands_over or case.with_staff)
    )
    if reply.hands_over:
        case = _hand_over(books, connection, case)
    elif case.with_staff and case.handed_over == number and not turn.message:  # a bare choice asks nothing of them
        case = cases.update(connection, case, handed_over=number + 1)
    elif case.with_staff and case.handed_over == number:  # they had answered all before it
        case = cases.update(connection, case, queued_at=books.now())
        books.call_staff(connection, case, books.now())
    case = cases.update(
        connection,
        case,
        answered=number,
        state="idle" if number == case.turn else "working",
        focus=case.focus if reply.focus is None else list(reply.focus),
        handed_over=None if outage_is_over else case.handed_over,
        with_staff="asked" if reply.falls_silent else case.with_staff,
        stalls=case.stalls + 1 if reply.stalls else 0,
        error=None,
        failures=0,
        takeovers=0,
        updated_at=books.now(),
    )
    turn = turn._replace(notices=tuple(reply.notices), about=reply.about, question=reply.question)
    view = views.view_of(connection, case, turn)
    if offers := [r.id for r in view.refunds if r.turn == number and r.status == Status.AWAITING_CUSTOMER]:
        turn = turn._replace(question=Question("confirm", offers))
    turn = turn._replace(about=[refund.id for refund in view.told], reply=view.reply)
    changes = {name: getattr(turn, name) for name in ("answer", "notices", "about", "question", "reply")}
    cases.update_turn(connection, case.thread, number, **changes)
    return view._replace(turn=turn)
