"""`desk.conversations`: a case in full, as staff or its customer see it."""

from graph.books import Books
from graph.conversations import cases, staff
from graph.domain.case import MAX_ORDERS, MAX_REFUNDS
from graph.domain.errors import Conflict
from graph.domain.refund import OPEN, Refund, Status
from graph.domain.text import one_line
from graph.ledger import orders
from graph.ledger.refunds import of_customer
from graph.orders import lookup, syncing
from graph.queries import case_list, choices, customer_chat, messages, views
from graph.refunds import decisions
from graph.service.actors import Who, actor_for


class Conversations:
    def __init__(self, books: Books) -> None:
        self._books = books

    def find(self, prefix: str, customer: str | None = None) -> str:
        """The one thread that starts so. Another customer's looks like one that does not exist."""
        case = cases.find_case(self._books, prefix)
        if customer is not None and case.customer != self.customer_id(customer):
            raise cases.no_such_thread(prefix)
        return case.thread

    def view(self, thread: str) -> views.CaseView:
        return views.case_view(self._books, thread)

    def timeline(self, view: views.CaseView) -> views.Timeline:
        return views.timeline(self._books, view)

    def to_decide(self, thread: str, refund_id: str | None = None) -> list[Refund]:
        """The case's refunds that wait for a reviewer, or just this one. If none does, the error says why."""
        chosen = [refund for refund in self.view(thread).refunds if refund_id in (None, refund.id)]
        if not chosen:
            which = f" {one_line(refund_id, 60)}" if refund_id else ""
            raise Conflict("nothing_waiting", "This thread has no refund{which} to decide.", which=which)
        if waiting := [refund for refund in chosen if refund.status == Status.AWAITING_APPROVAL]:
            return waiting
        raise decisions.not_waiting(chosen[-1])

    def page(
        self, status: str | None = None, after: str = "", limit: int = 50
    ) -> tuple[list[views.CaseView], str | None]:
        """Cases, oldest first, and the thread to ask `after` for more."""
        return case_list.page(self._books, status, after, limit)

    def messages(self, thread: str, after: str = "", limit: int = 100) -> tuple[list[messages.Message], str | None]:
        """Oldest first, and the id to ask `after` for more."""
        return messages.page(self._books, thread, after, limit)

    def reply(
        self, thread: str, message: str, *, by: Who = None, close: bool = False, seen: int | None = None
    ) -> views.CaseView:
        """A person answers the customer. The agent is then silent until the case is closed."""
        return staff.reply(self._books, thread, message, actor_for(by), then_close=close, seen=seen)

    def pickable(self, order_id: str, customer: str | None) -> choices.Pickable:
        """What a new request on this order can be for. Anyone else's order looks like one that does not exist."""
        order = lookup.find_order(self._books, order_id, customer)
        with self._books.database.read() as connection:
            return choices.pickable(lookup.for_a_new_request(lookup.balance(connection, order)))

    def pickables(self, customer: str) -> list[choices.Pickable]:
        """Those of the customer's latest orders that have something left to refund."""
        self.fetch_orders(customer)
        with self._books.database.read() as connection:
            found = lookup.balances(connection, orders.of_customer(connection, customer, MAX_ORDERS))
        return [choices.pickable(held) for held in map(lookup.for_a_new_request, found) if held.refundable_minor]

    def fetch_orders(self, customer: str) -> None:
        """Asks each platform for the customer's latest, unless it has just been asked."""
        syncing.list_for(self._books, customer)

    def close(self, thread: str, seen: int | None = None) -> views.CaseView:
        """Staff have dealt with a conversation that was passed to them, as far as message `seen`."""
        return staff.close(self._books, thread, seen)

    def customer_id(self, customer: str) -> str:
        """The id as the store spells it. Raises if it cannot be one."""
        return cases.checked_customer(self._books, customer)

    def customer_thread(self, customer: str, key: str) -> str | None:
        """The thread that this customer opened with this key, if they have."""
        case = customer_chat.find(self._books, customer, key)
        return case.thread if case else None

    def thread_to_write_in(self, customer: str, key: str) -> str | None:
        """As `customer_thread`, or else one of theirs that staff have."""
        case = customer_chat.to_write_in(self._books, customer, key)
        return case.thread if case else None

    def open_requests(self, customer: str) -> list[Refund]:
        with self._books.database.read() as connection:
            return [refund for refund in of_customer(connection, customer, MAX_REFUNDS) if refund.status in OPEN]

    def customer_view(self, customer: str, key: str) -> customer_chat.Conversation:
        """Holds nothing that is for staff."""
        return customer_chat.read(self._books, customer, key)
