"""Forgetting old conversations, or one customer. Each returns the threads that it removed."""

from collections.abc import Callable, Sequence

from graph.books import Books
from graph.domain.errors import Conflict, NotFound
from graph.domain.order import customer_key
from graph.domain.policy import DAY
from graph.ledger import aliases, erasing
from graph.ledger.locks import hold

BATCH = 500


class Pruning:
    def __init__(self, books: Books, drop_checkpoints: Callable[[Sequence[str]], None]) -> None:
        self._books, self._drop_checkpoints = books, drop_checkpoints

    def old_conversations(self, days: int) -> list[str]:
        with self._books.database.read() as connection:
            threads = erasing.finished_before(connection, self._books.now() - days * DAY)
        for start in range(0, len(threads), BATCH):
            with self._books.database.write() as connection:
                erasing.erase_words(connection, threads[start : start + BATCH])
        self._scrub(threads)
        return threads

    def one_customer(self, customer: str) -> list[str]:
        customer = customer_key(customer)
        with hold(self._books.locks, "import"), self._books.database.write() as connection:
            stored = aliases.stored_id(connection, customer)
            alias = stored if stored.startswith(aliases.PREFIX) else aliases.add(connection, customer)
            threads = sorted(erasing.threads_about(connection, stored))
            if thread := erasing.first_open(connection, threads):
                raise Conflict(
                    "case_open",
                    "This customer's case {thread} is still open or unpaid. Finish it first.",
                    thread=thread,
                )
            erasing.erase_words(connection, threads)
            if not (erasing.rename_customer(connection, stored, alias) or threads):
                raise NotFound("unknown_customer", "Nothing is stored about that customer.")
        self._scrub(threads)
        return threads

    def _scrub(self, threads: Sequence[str]) -> None:
        """The words are also in the checkpoints, and in the database's free pages."""
        self._drop_checkpoints(threads)
        self._books.database.scrub()
