"""The part of `RefundDesk` that opens, continues and decides cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from graph.domain.case import Ask, Metadata
from graph.domain.errors import Conflict, Invalid
from graph.domain.listener import Listener
from graph.domain.refund import group_by_request
from graph.domain.refund_lines import ItemQuantities
from graph.domain.text import Lang
from graph.queries import views
from graph.queries.results import CaseResult
from graph.refunds import decisions, returns, withdrawals
from graph.refunds.decisions import Decision
from graph.service.actors import Who, actor_for
from graph.service.wiring import App

if TYPE_CHECKING:
    from graph.agent.callers import Caller
    from graph.agent.graph import Graph

Amount = str | int | Decimal
Button = Literal["confirm", "decline", "withdraw"]


class Cases:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def graph(self) -> Graph:
        """The compiled graph with no checkpointer, to add as a node of your own."""
        from graph.agent.graph import build_graph

        return build_graph(self._app.nodes, is_subgraph=True)

    @property
    def served_graph(self) -> Graph:
        """The same, for a LangGraph server: its output is the case alone."""
        from graph.agent.graph import build_graph

        return build_graph(self._app.nodes)

    def open(
        self,
        order_id: str | None = None,
        message: str | None = None,
        *,
        customer: str | None = None,
        amount: Amount | None = None,
        items: Mapping[str, int] | None = None,
        lines: Sequence[Mapping[str, Any]] | None = None,
        reason_code: str | None = None,
        metadata: Metadata | None = None,
        key: str | None = None,
        by: Who = None,
        lang: Lang | None = None,
        listener: Listener | None = None,
    ) -> CaseResult:
        """Opens a case, and runs it until it ends or pauses. A `key` seen before returns that case."""
        from graph.conversations.new_case import checked_ask

        fields = {"order_id": order_id, "message": message, "customer": customer, "reason_code": reason_code}
        ask = checked_ask({**fields, "amount": as_text(amount), "items": items, "lines": lines, "metadata": metadata})
        return self.submit(ask, key=key, by=by, lang=lang, listener=listener)

    def submit(
        self,
        ask: Ask,
        *,
        key: str | None = None,
        by: Who = None,
        lang: Lang | None = None,
        listener: Listener | None = None,
    ) -> CaseResult:
        """As `open`, with all that an `Ask` can say."""
        return self._app.runner.open(ask, self._caller(by, lang, listener), key)

    def say(
        self,
        thread: str,
        message: str,
        *,
        by: Who = None,
        seen: int | None = None,
        lang: Lang | None = None,
        listener: Listener | None = None,
    ) -> CaseResult:
        """Continues a conversation. `seen` is the number of the latest reply that its writer was shown."""
        return self.add(thread, Ask(message=message), by=by, seen=seen, lang=lang, listener=listener)

    def add(
        self,
        thread: str,
        ask: Ask,
        *,
        by: Who = None,
        seen: int | None = None,
        lang: Lang | None = None,
        listener: Listener | None = None,
    ) -> CaseResult:
        """As `say`, with all that an `Ask` can say, such as the choices of a guided request."""
        return self._app.runner.add_turn(thread, ask, self._caller(by, lang, listener), seen)

    def confirm(
        self, thread: str, yes: bool, *, refund_id: str | None = None, by: Who = None, lang: Lang | None = None
    ) -> CaseResult:
        """The customer's answer to the request that `refund_id` belongs to, or to all that the case shows."""
        _check_yes_or_no(yes)
        with self._app.books.database.read() as connection:
            view = views.view_in(connection, thread)
            thread = view.case.thread
            offers = view.to_confirm
            if refund_id is not None:
                refund = decisions.in_reach(connection, refund_id, view.case.customer, thread)
                offers = decisions.list_offers(connection, refund) or [refund]
        if not offers:
            raise Conflict("nothing_to_confirm", "There is nothing to confirm.")
        caller, paid = self._caller(by, lang), frozenset[str]()
        for offer, *_ in group_by_request(offers):
            result = self._app.runner.decide(offer.thread, Decision(offer.id, yes, by_customer=True), caller)
            paid |= result.paid
        return replace(result if result.thread == thread else self.case(thread, lang=lang), paid=paid)

    def decide(
        self,
        refund_id: str,
        *,
        approve: bool,
        by: Who = None,
        amount: Amount | None = None,
        items: ItemQuantities | None = None,
        reason: str | None = None,
        message: str | None = None,
        read: str | None = None,
        version: int | None = None,
        lang: Lang | None = None,
        listener: Listener | None = None,
    ) -> CaseResult:
        """A reviewer's decision. The first wins. A later one raises `Conflict`, as does an older `version`.

        With `items`, only those are accepted, at their price.
        """
        _check_yes_or_no(approve)
        with self._app.books.database.read() as connection:
            refund = decisions.get_refund(connection, refund_id)
        decision = Decision(
            refund.id, approve, as_text(amount), reason, read=read, version=version, message=message, items=items
        )
        return self._app.runner.decide(refund.thread, decision, self._caller(by, lang, listener))

    def withdraw(self, thread: str, refund_id: str, *, by: Who = None, lang: Lang | None = None) -> CaseResult:
        """The customer takes back a request of this case's, or any of their own."""
        books = self._app.books
        with books.database.write() as connection:
            case = views.get_case(connection, thread)
            refund = decisions.in_reach(connection, refund_id, case.customer, case.thread)
            withdrawals.withdraw(books, connection, refund.id, actor_for(by))
        return self.case(thread, lang=lang)

    def answer_as_customer(self, customer: str, refund_id: str, answer: Button, *, by: Who = None) -> None:
        """A button on the customer's page, on a refund of their own."""
        with self._app.books.database.read() as connection:
            refund = decisions.in_reach(connection, refund_id, customer)
        if answer == "withdraw":
            self.withdraw(refund.thread, refund.id, by=by)
        else:
            self.confirm(refund.thread, answer == "confirm", refund_id=refund.id, by=by)

    def track_as_customer(self, customer: str, refund_id: str, number: str, *, by: Who = None) -> None:
        books = self._app.books
        with books.database.write() as connection:
            refund = decisions.in_reach(connection, refund_id, customer)
            returns.track(books, connection, refund.id, number, actor_for(by))

    def case(self, thread: str, *, lang: Lang | None = None) -> CaseResult:
        """The case as it now stands."""
        return CaseResult.of(views.case_view(self._app.books, thread).as_json(lang or self._app.settings.lang))

    def _caller(self, by: Who, lang: Lang | None, listener: Listener | None = None) -> Caller:
        from graph.agent.callers import Caller

        return Caller(actor_for(by), lang or self._app.settings.lang, listener or Listener())


def _check_yes_or_no(answer: object) -> None:
    if not isinstance(answer, bool):  # "no" is truthy
        raise Invalid("bad_decision", "A decision is True or False.")


def as_text(amount: Amount | None) -> str | None:
    return None if amount is None else str(amount)
