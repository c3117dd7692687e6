"""The queues that staff work through, and all that a reviewer needs beside each refund."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import rules
from graph.domain.case import Case, Photo, StaffReply, Turn
from graph.domain.order import Order
from graph.domain.people import name_key
from graph.domain.refund import Event, Refund, RefundLine, Status
from graph.domain.refund_lines import get_lines
from graph.domain.text import one_line, printable, verbatim
from graph.ledger import cases, orders, photos, refunds, replies, search, staff_queue
from graph.orders.lookup import stored_order
from graph.queries.unread import Unread, unread_for
from graph.queries.views import get_case

PAGE = 25
MAX_COUNTED = 999
MAX_HISTORY = 4
MAX_FOR_OTHERS = 5
MAX_PASSED_OVER = 1_000
MAX_EXCHANGED = 6
_READ_AT_ONCE = 50


class Card(NamedTuple):
    refund: Refund
    order: Order | None
    history: list[Refund]
    """The customer's other refunds, newest first; the order's, if it names no customer."""
    more_history: bool
    needs_two: bool
    authors: set[str]
    unread: Unread | None
    case: Case
    photos: list[Photo]
    exchange: list[Turn | StaffReply]
    """While it waits, what staff have asked since it was requested and what the customer answered, oldest first."""

    @property
    def mark(self) -> str:
        return _mark(self.case, self.unread) if self.refund.status == Status.AWAITING_APPROVAL else ""

    @property
    def unread_elsewhere(self) -> list[str]:
        """The unread messages that the exchange does not show."""
        shown = {step.message for step in self.exchange if isinstance(step, Turn)}
        return [message for message in self.unread.messages if message not in shown] if self.unread else []

    @property
    def lines(self) -> Sequence[RefundLine]:
        return get_lines(self.refund, self.order)

    def opened_by(self, name: str) -> bool:
        return name_key(name) in self.authors

    def approved_by(self, name: str) -> bool:
        return name_key(name) == name_key(self.refund.first_approver or "")


class Page(NamedTuple):
    refunds: list[Refund]
    next_after: str | None


class Conversations(NamedTuple):
    latest: list[tuple[Case, Turn | StaffReply]]
    """Each with the last thing that a person wrote in it."""
    next_after: str | None


class ReturnTerms(NamedTuple):
    required: bool
    """Whether the policy wants the goods back."""
    address: str | None
    """None if there is none, or the goods have not been sent."""
    is_partial: bool
    """Whether some of the items need no return."""


class Counts(NamedTuple):
    """Each stops just above MAX_COUNTED."""

    waiting: int
    to_settle: int
    returns: int
    conversations: int
    """Those that wait for staff, not for the customer."""


class Inbox:
    def __init__(self, books: Books) -> None:
        self._books = books

    def counts(self) -> Counts:
        limit = MAX_COUNTED + 1
        with self._books.database.read() as connection:
            to_settle = search.count_in(connection, Status.AWAITING_PAYOUT, limit) + search.count_stuck(
                connection, limit
            )
            return Counts(
                waiting=search.count_in(connection, Status.AWAITING_APPROVAL, limit),
                to_settle=to_settle,
                returns=search.count_in(connection, Status.AWAITING_RETURN, limit),
                conversations=staff_queue.count_for_us(connection, limit),
            )

    def queue(self, status: Status | None, after: str = "", limit: int | None = PAGE) -> Page:
        """The refunds in this state, or in any, oldest first."""
        with self._books.database.read() as connection:
            return _page(refunds.page(connection, status, after=printable(after), limit=limit and limit + 1), limit)

    def to_approve(self, name: str, after: str = "") -> tuple[Page, list[Refund]]:
        """A page of those that this person may approve, and the first few on the way that someone else must.

        After passing over MAX_PASSED_OVER it ends the page, however short.
        """
        mine: list[Refund] = []
        others: list[Refund] = []
        me, after = name_key(name), printable(after)
        with self._books.database.read() as connection:
            while len(others) < MAX_PASSED_OVER:
                found = refunds.page(connection, Status.AWAITING_APPROVAL, after=after, limit=_READ_AT_ONCE)
                authors = search.authors_of(connection, {refund.thread for refund in found})
                opened = {thread for thread, author in authors if name_key(author) == me}
                for refund in found:
                    barred = refund.thread in opened or name_key(refund.first_approver or "") == me
                    (others if barred else mine).append(refund)
                if len(mine) > PAGE or len(found) < _READ_AT_ONCE:
                    return _page(mine, PAGE), others[:MAX_FOR_OTHERS]
                after = found[-1].id
        return Page(mine, after), others[:MAX_FOR_OTHERS]

    def recorded(self, refund_id: str, status: Status, words: str, name: str) -> Refund | None:
        """The refund, or the one that replaced it, if this person brought it to this state with this note."""
        note = verbatim(one_line(words, 1000 if status == Status.FAILED else 200))
        with self._books.database.read() as connection:
            refund = refunds.get(connection, printable(refund_id))
            if refund is None or not _acts_of(connection, refund, name):
                return None
            same = [r for r in refunds.of_thread(connection, refund.thread) if r.turn == refund.turn]
            same = [r for r in same if (r.order_key, r.status) == (refund.order_key, status)]
            return next((r for r in same if any(act.note == note for act in _acts_of(connection, r, name))), None)

    def cleared(self, refund_id: str, name: str) -> Refund | None:
        """The refund, if it was paused and this person sent it on."""
        with self._books.database.read() as connection:
            refund = refunds.get(connection, printable(refund_id))
            acts = _acts_of(connection, refund, name) if refund and not refund.paused else []
            return refund if any(act.kind == "cleared" for act in acts) else None

    def ended_return(self, refund_id: str, status: Status, name: str) -> Refund | None:
        """The refund, if its goods were awaited and this person brought it to this state."""
        with self._books.database.read() as connection:
            refund = refunds.get(connection, printable(refund_id))
            acts = _acts_of(connection, refund, name) if refund and refund.return_by else []
            return refund if any(act.kind == status for act in acts) else None

    def return_terms(self, order: Order, reason_codes: Sequence[str | None]) -> ReturnTerms:
        """What the policy would ask of a new request with these reasons."""
        returns = self._books.policy().returns
        required = [code for code in reason_codes if code in returns.required_for]
        address = returns.address_for(order.status, min(filter(None, required), default=None))
        return ReturnTerms(bool(required), address, len(required) < len(reason_codes))

    def stuck(self, after: str = "") -> Page:
        with self._books.database.read() as connection:
            return _page(search.stuck(connection, printable(after), PAGE + 1), PAGE)

    def handed_over(self, limit: int | None = None) -> list[tuple[Case, Turn]]:
        """The conversations that wait for staff, longest untouched first, each with the message that sent it there."""
        with self._books.database.read() as connection:
            found = cases.handed_over(connection, limit)
            return [
                (case, cases.turns_up_to(connection, case.thread, case.handed_over or case.answered + 1, 1)[0])
                for case in found
            ]

    def conversations(self, *, answered: bool, after: str = "") -> Conversations:
        """A page of those that wait for staff or, once `answered`, for the customer. Longest waiting first."""
        with self._books.database.read() as connection:
            shown, next_after = staff_queue.page(connection, printable(after), PAGE, answered=answered)
            return Conversations([(case, _latest(connection, case)) for case in shown], next_after)

    def marks(self, shown: Sequence[Refund]) -> dict[str, str]:
        """The `Card.mark` of each that waits for approval."""
        with self._books.database.read() as connection:
            waiting = [refund for refund in shown if refund.status == Status.AWAITING_APPROVAL]
            return {r.id: _mark(get_case(connection, r.thread), unread_for(connection, r)) for r in waiting}

    def among(self, ids: Collection[str]) -> list[Refund]:
        with self._books.database.read() as connection:
            return search.refunds_among(connection, [printable(refund_id) for refund_id in ids]) if ids else []

    def order_and_unread(self, refund: Refund) -> tuple[Order, Unread | None]:
        """The part of a card that the terminal shows."""
        with self._books.database.read() as connection:
            return stored_order(connection, refund.order_key), unread_for(connection, refund)

    def cards(self, shown: Sequence[Refund]) -> list[Card]:
        policy = self._books.policy()
        with self._books.database.read() as connection:
            found = {order.key: order for order in orders.among(connection, [refund.order_key for refund in shown])}
            threads = {refund.thread for refund in shown}
            known, authors = search.cases_among(connection, threads), defaultdict[str, set[str]](set)
            for thread, author in search.authors_of(connection, threads):
                authors[thread].add(name_key(author))
            return [
                _card(
                    connection,
                    r,
                    found.get(r.order_key),
                    known[r.thread],
                    authors[r.thread],
                    rules.needs_two(policy, r),
                )
                for r in shown
            ]


def _card(
    connection: Connection, refund: Refund, order: Order | None, case: Case, authors: set[str], needs_two: bool
) -> Card:
    if refund.customer:
        related = refunds.of_customer(connection, refund.customer, MAX_HISTORY + 2)
    else:
        related = refunds.of_order(connection, refund.order_key)
    others = [other for other in reversed(related) if other.id != refund.id]
    waits = refund.status == Status.AWAITING_APPROVAL
    return Card(
        refund,
        order,
        history=others[:MAX_HISTORY],
        more_history=len(others) > MAX_HISTORY,
        needs_two=needs_two,
        authors=authors,
        unread=unread_for(connection, refund) if waits or refund.status == Status.AWAITING_RETURN else None,
        case=case,
        photos=photos.of_thread(connection, refund.thread) if refund.photos else [],
        exchange=_exchange(connection, case, refund) if waits and case.replies else [],
    )


def _mark(case: Case, unread: Unread | None) -> str:
    """Changes when anyone writes, which a refund's version does not."""
    return f"{case.turn}-{case.replies}-{unread.mark if unread else ''}"


def _exchange(connection: Connection, case: Case, refund: Refund) -> list[Turn | StaffReply]:
    written = replies.of_thread(connection, case.thread, MAX_EXCHANGED)
    asked = [reply for reply in written if reply.at >= refund.created_at and reply.refund_id is None]
    if not asked:
        return []
    answers = cases.turns_up_to(connection, case.thread, case.turn, min(case.turn - asked[0].turn, MAX_EXCHANGED))
    steps: list[Turn | StaffReply] = [*asked, *(turn for turn in answers if turn.message)]
    return sorted(steps, key=lambda step: step.at)


def _latest(connection: Connection, case: Case) -> Turn | StaffReply:
    written = replies.of_thread(connection, case.thread, 1) if case.staff_have_answered else []
    return written[0] if written else cases.turns_up_to(connection, case.thread, case.turn, 1)[0]


def _acts_of(connection: Connection, refund: Refund, name: str) -> list[Event]:
    return [event for event in refunds.trail(connection, [refund.id]) if name_key(event.actor) == name_key(name)]


def _page(found: list[Refund], limit: int | None) -> Page:
    shown = found[:limit]
    return Page(shown, shown[-1].id if len(found) > len(shown) else None)
