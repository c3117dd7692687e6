"""`desk.payouts`: refunds that a person pays or settles."""

from collections import Counter
from collections.abc import Sequence

from graph.books import Books
from graph.domain.money import Money
from graph.domain.refund import CHECK_FIRST, DO_NOT_PAY, Refund
from graph.ledger import search
from graph.refunds import pauses, payments, payouts
from graph.service.actors import Who, actor_for


class Payouts:
    def __init__(self, books: Books) -> None:
        self._books = books

    def to_do(self) -> list[Refund]:
        """Those to pay by hand and those that are stuck, oldest first. Their gateways are asked about them first."""
        payouts.refresh_orders(self._books)
        return payouts.to_do(self._books)

    def total(self, shown: Sequence[Refund] = ()) -> tuple[int, list[Money]]:
        """How many are owed by hand, and what they come to. `shown` are some that have just been `checked`."""
        with self._books.database.read() as connection:
            found = search.payouts(connection)
        problems, totals, count = {refund.id: refund.problem for refund in shown}, Counter[str](), 0
        for refund_id, currency, minor, stored in found:
            problem = problems.get(refund_id, stored)
            if not (problem and problem.code in (DO_NOT_PAY, CHECK_FIRST)):
                totals[currency] += minor
                count += 1
        return count, [Money(minor, currency) for currency, minor in sorted(totals.items())]

    def checked(self, refunds: Sequence[Refund]) -> list[Refund]:
        """Each with the `problem` that it has as its order now stands."""
        return payouts.checked(self._books, refunds)

    def record_paid(
        self, refund_id: str, reference: str, *, by: Who = None, already_paid: bool = False, off_platform: bool = False
    ) -> Refund:
        """Refuses one that is no longer owed, unless you had `already_paid` it.

        `off_platform` says that the shop's figures will never show it, so that none of theirs is taken for it.
        """
        return payouts.record_paid(
            self._books, refund_id, reference, actor_for(by), already_paid=already_paid, off_platform=off_platform
        )

    def send(self, refund_id: str, *, by: Who = None) -> Refund:
        """Sends a paused refund, on your word that it is due and has not been paid another way."""
        refund = pauses.clear(self._books, refund_id, actor_for(by))
        return payments.advance(self._books, refund.id, wait_seconds=30) or refund

    def record_unpaid(self, refund_id: str, reason: str, *, by: Who = None) -> Refund:
        """It was not paid and will not be, which frees its money."""
        return payouts.record_unpaid(self._books, refund_id, reason, actor_for(by))
