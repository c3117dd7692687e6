"""Cases in the order that they were opened, all or those in one status."""

from typing import Literal, get_args

from graph.books import Books
from graph.domain.errors import Invalid
from graph.domain.text import one_line
from graph.ledger import cases, search
from graph.queries import views

CaseStatus = Literal["working", "awaiting_customer", "awaiting_approval", "awaiting_staff", "done", "failed"]
STATUSES = get_args(CaseStatus)


def page(books: Books, status: str | None, after: str, limit: int) -> tuple[list[views.CaseView], str | None]:
    """With the thread to ask after for more. A page can be short, since a status is worked out as each case is read."""
    if status not in (None, *STATUSES):
        shown, known = one_line(status or "", 40), ", ".join(STATUSES)
        raise Invalid("unknown_status", "There is no status '{shown}'. Choose from: {known}.", shown=shown, known=known)
    with books.database.read() as connection:
        start = views.get_case(connection, after) if after else None
        likely = search.cases_that_may_be(connection, status, start, limit + 1)
        found = [
            views.view_of(connection, case, *cases.turns_up_to(connection, case.thread, case.turn, 1))
            for case in likely[:limit]
        ]
    return [view for view in found if status in (None, view.status)], found[-1].case.thread if likely[limit:] else None
