"""What the jobs need of the desk: the periodic work, and a place in the store for their queue."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import inspect

from graph import logs
from graph.ledger.locks import hold
from graph.refunds import decisions, payouts
from graph.service import syncing, upkeep
from graph.service.wiring import App


class Background:
    def __init__(self, app: App) -> None:
        self._app = app

    def finish_cases(self) -> None:
        upkeep.finish_cases(self._app)

    def advance_refunds(self, gateways: Collection[str] | None = None) -> None:
        upkeep.advance_refunds(self._app, gateways)

    def sync_orders(self, name: str) -> None:
        for source in self._app.books.order_sources:
            if source.name == name and (done := syncing.tick(self._app.books, source)):
                for trouble in filter(None, [done.error, *done.warnings]):
                    logs.event("sync_trouble", shop=name, what=trouble.say("en"))

    def refresh_payouts(self) -> None:
        payouts.refresh_orders(self._app.books)

    def expire_requests(self) -> None:
        decisions.expire_overdue(self._app.books)

    def postgres_conninfo(self) -> str | None:
        """How a queue reaches the store's Postgres, or None on SQLite."""
        if not (url := self._app.settings.database_url):
            return None
        from graph.ledger.postgres import conninfo

        return conninfo(url)

    @contextmanager
    def setting_up(self, table: str) -> Iterator[bool]:
        """Yields whether the table is still to be made. No other process sets anything up meanwhile."""
        books = self._app.books
        with hold(books.locks, "set-up"), books.database.read() as connection:
            yield not inspect(connection).has_table(table)
