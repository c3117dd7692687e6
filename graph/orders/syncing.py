"""Keeps the stored orders of a platform current: all that have changed, or one customer's."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.domain.case import MAX_ORDERS
from graph.domain.errors import Conflict, RefundGraphError
from graph.domain.order import Order, is_address
from graph.domain.text import Text
from graph.ledger import aliases, orders, syncs
from graph.orders import merging, twins
from graph.orders.sources import OrderSource


class Stored(NamedTuple):
    """What one page did."""

    added: int
    changed: list[str]
    """The keys of the orders that were stored before, and now differ."""
    warnings: list[Text]


def pages(books: Books, source: OrderSource, seconds: float = math.inf) -> Iterator[Stored]:
    """Until none is left, or the time is up. Each page commits with its cursor, so a sync can stop anywhere.

    The caller holds the source's lock.
    """
    with books.database.read() as connection:
        progress = syncs.get(connection, source.name)
    deadline, has_more = time.monotonic() + seconds, True
    while has_more and time.monotonic() < deadline:
        asked_at = books.now()
        try:
            found, unreadable, cursor, has_more = source.platform.changes(progress.cursor, asked_at)
        except RefundGraphError as error:
            with books.database.write() as connection:
                syncs.put(connection, progress._replace(at=books.now(), problem=error.text))
            raise
        progress = syncs.Progress(source.name, cursor, has_more, books.now())
        with books.database.write() as connection:
            stored = _store(connection, found, asked_at, progress.at)
            syncs.put(connection, progress)
        yield stored._replace(warnings=[*unreadable, *stored.warnings])


def list_for(books: Books, customer: str) -> None:
    """Fetches the customer's latest orders. If a platform is down, those that are stored serve."""
    for source in books.order_sources:
        if source.is_platform and is_address(customer) and source.is_due_to_list(customer):
            with suppress(RefundGraphError):
                asked_at, found = books.now(), source.platform.orders_of(customer, MAX_ORDERS)
                with books.database.write() as connection:
                    _store(connection, found, asked_at, books.now())


def _store(connection: Connection, found: Sequence[Order], asked_at: float, now: float) -> Stored:
    stored_id, latest = aliases.stored_ids(connection) or str, {order.source_id: order for order in found}
    found = [merging.under_its_alias(order, stored_id)._replace(as_of=now) for order in latest.values()]
    added, changed, warnings, seen = [], [], [], set()
    for order, stored in twins.of_live(connection, found):
        if order.key in seen:
            warnings.append(Text("Two orders have the number {order_id}. Only one is kept.", order_id=order.ref))
            continue
        seen.add(order.key)
        if stored and stored.source_id and stored.as_of > asked_at:  # it was read again while this page was on its way
            continue
        try:
            order = merging.fetched(connection, stored, order)
        except Conflict as error:
            warnings.append(error.text)
            continue
        if stored is None:
            added.append(order)
        elif _gist(order) != _gist(stored):
            orders.replace(connection, order)
            changed.append(order.key)
    if added:
        orders.stage(connection, orders.LIVE, added)
    return Stored(len(added), changed, warnings)


def _gist(order: Order) -> Order:
    """Without what only says when and how closely it was read."""
    return order._replace(as_of=0, items=tuple(item._replace(next_minor=(), line=item.key) for item in order.items))
