"""Finding orders, and deciding which of them a case may reach."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Connection

from graph.admin.demo import ALIASES
from graph.books import Books
from graph.domain.balance import Balance, balance_of
from graph.domain.case import Case
from graph.domain.errors import Invalid, NotFound, RefundGraphError
from graph.domain.order import Order, keys_named, mentioned_ids, order_key, shop_of
from graph.domain.refund import Refund, Status
from graph.domain.shares import returned
from graph.domain.text import one_line
from graph.ledger import flags, orders, refunds, shops
from graph.orders import merging
from graph.orders.sources import OrderSource

MAX_FETCHES = 5


def no_such_order(order_id: str) -> NotFound:
    """Also the answer for someone else's order, so that the two cannot be told apart."""
    shown = one_line(order_id, 60)
    return NotFound("unknown_order", "No order '{shown}' was found. Check the number.", shown=shown)


def find_orders(books: Books, names: Callable[[Sequence[str]], Sequence[str]], customer: str | None) -> list[Order]:
    """`names` gives the orders to look for, from the shops that there are. A bare id finds every shop's."""
    with books.database.read() as connection:
        known = shops.names(connection)
        wanted = {key: name for name in names(known) for key in keys_named(name, known)}
        found = orders.among(connection, list(wanted))
    outage = None
    for source in books.order_sources:
        ids = {key: _without_shop(name, key) for key, name in wanted.items() if shop_of(key) == source.shop}
        try:
            found = _fetched(books, source, ids, found)
        except RefundGraphError as error:
            if not source.is_platform or error.code == "other_order":
                raise
            outage = error  # a platform's stored orders are current enough: nothing is sent without asking again
    found = [order for order in found if customer in (None, order.customer)]
    if outage and not found:
        raise outage
    return found


def _without_shop(name: str, key: str) -> str:
    return name if order_key(name) == key else re.split("[:：]", name, maxsplit=1)[-1]


def _fetched(books: Books, source: OrderSource, ids: Mapping[str, str], stored: list[Order]) -> list[Order]:
    """The source's word replaces ours. A back end is not asked about orders that were imported for another gateway."""
    own = {order_key(order.order_id, source.shop): order for order in stored if order.gateway == source.name}
    # One that a platform no longer shows may only be too old for it. That is for a person, when it is to be paid.
    found = {order.key: order for order in stored if source.is_platform or order.gateway != source.name}
    asked = [(order.order_id, order.source_id) for order in own.values()]
    for key in sorted(ids, key=len, reverse=True):  # a long one is likelier to be an id
        if key not in own and (source.is_platform or key not in found):
            asked.append((ids[key], None))
    for order_id, source_id in asked[:MAX_FETCHES]:
        if order := source.order(order_id, source_id):
            with books.database.write() as connection:
                order = merging.store_fetched(connection, order._replace(as_of=books.now()))
            found[order.key] = order
    return list(found.values())


def refresh(books: Books, key: str) -> None:
    """Asks the order's source for it again. If that is down, the stored one serves: nothing is sent without asking."""
    for source in books.order_sources:
        with books.database.read() as connection:
            stored = stored_order(connection, key)
        with suppress(RefundGraphError):
            _fetched(books, source, {}, [stored])


def mentioned_in(books: Books, message: str, customer: str | None) -> list[Order]:
    return find_orders(books, partial(mentioned_ids, message), customer) if message else []


def find_order(books: Books, order_id: str, customer: str | None = None) -> Order:
    found = find_orders(books, lambda shops: [order_id], customer)
    if not found and (alias := ALIASES.get(order_key(order_id))):
        with books.database.read() as connection:
            is_sandbox = flags.is_sandbox(connection)
        found = find_orders(books, lambda shops: [alias] if is_sandbox else [], customer)
    if not found:
        raise no_such_order(order_id)
    if len(found) > 1:
        raise Invalid(
            "ambiguous_order",
            "More than one shop has an order {shown}. Say which: {names}.",
            shown=one_line(order_id, 60),
            names=", ".join(order.full_ref for order in found),
        )
    return found[0]


def stored_order(connection: Connection, key: str) -> Order:
    if order := orders.get(connection, key):
        return order
    raise no_such_order(key)


def reach(connection: Connection, case: Case, key: str) -> Order | None:
    """An order that a person named in the case or, in a customer's conversation, one that this customer owns."""
    order = orders.get(connection, key)
    may_see = order and (key in case.named if case.customer is None else order.customer == case.customer)
    return order if may_see else None


def balance(connection: Connection, order: Order) -> Balance:
    return balance_of(order, refunds.of_order(connection, order.key))


def balances(connection: Connection, found: Sequence[Order]) -> list[Balance]:
    known = refunds.of_orders(connection, [order.key for order in found])
    return [balance_of(order, [refund for refund in known if refund.order_key == order.key]) for order in found]


def balance_for(connection: Connection, refund: Refund) -> Balance:
    return balance(connection, stored_order(connection, refund.order_key))


def order_balance(books: Books, order_id: str, customer: str | None = None) -> Balance:
    order = find_order(books, order_id, customer)
    with books.database.read() as connection:
        return balance(connection, order)


def for_a_new_request(held: Balance, thread: str | None = None, turn: int = 0) -> Balance:
    """Without what a new request replaces: any unconfirmed offer, and a guess made earlier in the same conversation."""

    def stands(refund: Refund) -> bool:
        if refund.thread == thread:
            return refund.turn == turn or not refund.tentative
        return refund.status != Status.AWAITING_CUSTOMER

    return balance_of(held.order, list(filter(stands, held.refunds)))


def order_facts(held: Balance) -> dict[str, Any]:
    order, back = held.order, returned(held)
    items = []
    for item in order.items:
        taken = min(back[item.key], item.quantity)
        back[item.key] -= taken
        price = None if item.price_minor is None else order.money(item.price_minor // item.quantity).plain
        items.append(
            {"sku": item.sku, "name": item.name, "quantity": item.quantity, "unit_price": price, "returned": taken}
        )
    return {
        "order_id": order.order_id,
        "shop": order.shop,
        "currency": order.currency,
        "total": order.money(order.total_minor).plain,
        "refunded": order.money(held.refunded_minor).plain,
        "refundable": order.money(held.refundable_minor).plain,
        "status": order.status,
        "items": items,
    }
