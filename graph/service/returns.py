"""`desk.returns`: refunds that wait for their goods."""

from graph.books import Books
from graph.domain.order import keys_named
from graph.domain.refund import Refund, Status
from graph.domain.refund_lines import ItemQuantities
from graph.domain.text import printable
from graph.domain.tracking import tracking_key
from graph.ledger import refunds, shops
from graph.refunds import returns
from graph.refunds.returns import Receipt
from graph.service.actors import Who, actor_for
from graph.service.cases import Amount, as_text


class Returns:
    def __init__(self, books: Books) -> None:
        self._books = books

    def find(self, words: str) -> list[Refund]:
        """By tracking number, order or refund id. It also finds those that are over, as a late parcel's may be."""
        words = printable(words).strip()
        with self._books.database.read() as connection:
            found = refunds.with_tracking(connection, tracking_key(words))
            found += refunds.of_orders(connection, keys_named(words, shops.names(connection)))
            found += filter(None, [refunds.get(connection, words.lower())])
        asked_back = {refund.id: refund for refund in found if refund.return_by is not None}
        return sorted(asked_back.values(), key=lambda refund: (refund.status != Status.AWAITING_RETURN, refund.id))

    def track(self, refund_id: str, number: str, *, by: Who = None) -> Refund:
        with self._books.database.write() as connection:
            return returns.track(self._books, connection, refund_id, number, actor_for(by))

    def receive(
        self,
        refund_id: str,
        *,
        by: Who = None,
        amount: Amount | None = None,
        items: ItemQuantities | None = None,
        restock: bool | None = None,
        message: str | None = None,
        reason: str | None = None,
        version: int | None = None,
        read: str | None = None,
    ) -> Refund:
        """The goods are here, so it is paid, once. `amount` can only lower it, and the customer reads `message`.

        With `items`, only those are accepted. `restock` says whether what is accepted goes back in stock.
        """
        receipt = Receipt(as_text(amount), message, reason, version, read, items, restock)
        return returns.receive(self._books, refund_id, receipt, actor_for(by))

    def refuse(
        self,
        refund_id: str,
        *,
        by: Who = None,
        message: str | None = None,
        reason: str | None = None,
        version: int | None = None,
    ) -> Refund:
        """What came back earns nothing."""
        return returns.refuse(self._books, refund_id, Receipt(None, message, reason, version), actor_for(by))
