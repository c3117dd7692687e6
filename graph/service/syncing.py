"""Runs a platform's sync, and brings the refunds that wait up to date with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from graph.books import Books
from graph.domain.errors import RefundGraphError
from graph.domain.text import Text
from graph.ledger import orders, syncs
from graph.ledger.locks import hold
from graph.orders import syncing
from graph.orders.files.problems import Warnings
from graph.orders.sources import OrderSource
from graph.refunds import order_changes

REST_SECONDS, TICK_SECONDS = 30, 20


@dataclass
class Synced:
    shop: str
    added: int = 0
    changed: int = 0
    warnings: list[Text] = field(default_factory=list)
    error: Text | None = None
    """Why it ended early. The next goes on from there."""


def to_the_end(books: Books, source: OrderSource, on_orders: Callable[[int], None]) -> Synced:
    with hold(books.locks, f"sync:{source.name}", 3 * TICK_SECONDS):
        return _run(books, source, math.inf, on_orders)


def tick(books: Books, source: OrderSource) -> Synced | None:
    """For a periodic job, which must end soon. It rests once it has caught up or failed."""
    with books.locks.attempt(f"sync:{source.name}") as held:
        with books.database.read() as connection:
            last = syncs.get(connection, source.name)
        is_due = (last.is_behind and not last.problem) or books.now() - last.at >= REST_SECONDS
        return _run(books, source, TICK_SECONDS, lambda count: None) if held and is_due else None


def _run(books: Books, source: OrderSource, seconds: float, on_orders: Callable[[int], None]) -> Synced:
    done, warnings = Synced(source.shop), Warnings()
    try:
        for page in syncing.pages(books, source, seconds):
            done.added, done.changed = done.added + page.added, done.changed + len(page.changed)
            with books.database.read() as connection:
                with_refunds = list(orders.refunds_of(connection, page.changed)) if page.changed else []
            for warning in (*page.warnings, *(order_changes.recheck(books, with_refunds) if with_refunds else ())):
                warnings.add(warning)
            on_orders(done.added + done.changed)
    except RefundGraphError as error:
        done.error = error.text
    done.warnings = warnings.texts
    return done
