"""Fits orders as a shop describes them to what the store already knows."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from sqlalchemy import Connection

from graph.admin import demo
from graph.domain import transitions
from graph.domain.errors import Conflict
from graph.domain.lines import keyed
from graph.domain.order import DEFAULT_SHOP, Order, key_in
from graph.domain.refund import Refund, Status
from graph.domain.text import Text, one_line
from graph.domain.updates import updated
from graph.ledger import aliases, orders, refunds
from graph.orders import twins


def store_fetched(connection: Connection, order: Order) -> Order:
    """Its source is believed about whose order it is."""
    order = under_its_alias(order, partial(aliases.stored_id, connection))
    order, stored = (
        twins.of_live(connection, [order])[0] if order.source_id else (order, orders.get(connection, order.key))
    )
    order = fetched(connection, stored, order)
    orders.replace(connection, order)
    return order


def under_its_alias(order: Order, stored_id: Callable[[str], str]) -> Order:
    """An erased customer stays erased."""
    if order.customer and (customer := stored_id(order.customer)) != order.customer:
        return order._replace(customer=customer, note=None, buyer=None)
    return order


def fetched(connection: Connection, stored: Order | None, order: Order) -> Order:
    """What is to be stored of an order that its source has just described."""
    if stored:
        own, order = refunds.of_order(connection, stored.key), order._replace(key=stored.key)
        if not order.source_id or (
            stored.source_id in (None, order.source_id) and not _looks_like_another(stored, order)
        ):
            if order.source_id and not stored.source_id:
                own = _taken_over(connection, order, own)
            order = updated(stored, _still_erased(connection, stored, order), own)
        elif own:
            raise Conflict(
                "other_order",
                "Order {order_id} is not the stored one of that number, which has refunds. If the settings now "
                "point at another shop, give that one a store of its own.",
                order_id=order.ref,
            )
    return order._replace(items=keyed(order.items))


def _taken_over(connection: Connection, order: Order, own: Sequence[Refund]) -> list[Refund]:
    """One that the platform's figure is too small to hold is not there, so no later refund there is taken for it."""
    return [
        refunds.apply(connection, transitions.leave_off_the_platform(refund), order.as_of)
        if refund.status == Status.SUCCEEDED and order.refunded_minor < refund.elsewhere_minor + refund.amount_minor
        else refund
        for refund in own
    ]


class Merger:
    """For the batches of one file."""

    def __init__(self, connection: Connection, shop: str, *, replace: bool) -> None:
        self._shop, self._replace, self._stored_id = shop, replace, aliases.stored_ids(connection)

    def named(self, batch: list[Order]) -> list[Order]:
        """With the keys and customers that they have in the store."""
        if self._shop != DEFAULT_SHOP:
            batch = [self._in_the_shop(order) for order in batch]
        if stored_id := self._stored_id:
            return [under_its_alias(order, stored_id) for order in batch]
        return batch

    def merged(self, connection: Connection, batch: Sequence[Order], with_refunds: Collection[str]) -> list[Order]:
        """Few orders differ from their stored version in any way that matters, so only those are read whole."""
        known, differing = orders.summaries(connection, [order.key for order in batch]), set(with_refunds)
        for order in batch if known else ():
            if (row := known.get(order.key)) and (
                row.remembers
                or (row.has_items and not order.items)
                or (row.customer and row.customer != order.customer)
                or (row.currency, row.total_minor, row.ordered_at)
                != (order.currency, order.total_minor, order.ordered_at)
                or row.refunded_minor > order.refunded_minor
            ):
                differing.add(order.key)
        stored = {order.key: order for order in orders.among(connection, sorted(differing))}
        return [
            self.merge(connection, stored[o.key], o, o.key in with_refunds) if o.key in stored else o for o in batch
        ]

    def merge(self, connection: Connection, stored: Order, new: Order, has_refunds: bool = True) -> Order:
        if demo.is_demo(stored):
            return new
        is_another = _looks_like_another(stored, new)
        new = _still_erased(
            connection, stored, new if is_another else new._replace(customer=new.customer or stored.customer)
        )
        differences = [
            (stored.currency != new.currency, Text("currency")),
            (new.customer is not None and stored.customer not in (None, new.customer), Text("customer")),
            (is_another, Text("date, total or goods")),
        ]
        what = next((name for differs, name in differences if differs), None)
        if what and not self._replace:
            raise Conflict(
                "other_order",
                "Nothing was imported: order {order_id} is stored with another {what}. If this is another shop's "
                "file, add --shop NAME. If the stored order is wrong, add --replace.",
                order_id=one_line(new.order_id),
                what=what,
            )
        if not what:
            new = new._replace(lowest_total_minor=_lowest_total(stored, new))
        return updated(stored, new, refunds.of_order(connection, new.key) if has_refunds else ())

    def _in_the_shop(self, order: Order) -> Order:
        """Every shop has a customer 42, so a plain number means nothing without its shop."""
        customer = f"{self._shop}:{order.customer}" if (order.customer or "").isdecimal() else order.customer
        return order._replace(key=key_in(self._shop, order.key), customer=customer)


def _looks_like_another(stored: Order, new: Order) -> bool:
    """An edit changes one of these, or two if the customer shows that it is the same order."""
    return twins.differences(stored, new) > (2 if new.customer and new.customer == stored.customer else 1)


def _lowest_total(stored: Order, new: Order) -> int | None:
    was_paid = [] if stored.status == "unpaid" else [stored.total_minor]
    lowest = min((total for total in (stored.lowest_total_minor, *was_paid) if total is not None), default=None)
    return lowest if lowest is not None and lowest < new.total_minor else None


def _still_erased(connection: Connection, stored: Order, new: Order) -> Order:
    """Format 0001 gave an erased customer a random alias, which nothing but the order itself remembers."""
    alias = stored.customer or ""
    if alias.startswith(aliases.PREFIX) and (alias == new.customer or not aliases.is_known(connection, alias)):
        return new._replace(customer=alias, note=None, buyer=None)
    return new
