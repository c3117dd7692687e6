"""One order may come both from a shop's export and from its platform. It is stored once, where it came first."""

from collections.abc import Sequence

from sqlalchemy import Connection

from graph.domain.order import DEFAULT_SHOP, Order, order_key
from graph.domain.policy import DAY
from graph.gateways import registry
from graph.ledger import orders, refunds, shops


def differences(stored: Order, new: Order) -> int:
    """How many of the total, the date and the goods say that it is another order."""
    old_goods, goods = ({name.casefold() for item in o.items for name in item[:2] if name} for o in (stored, new))
    changes = [
        stored.total_minor != new.total_minor,
        bool(stored.ordered_at and new.ordered_at and abs(stored.ordered_at - new.ordered_at) > DAY),
        bool(old_goods and goods and old_goods.isdisjoint(goods)),
    ]
    return sum(changes)


def of_live(connection: Connection, live: Sequence[Order]) -> list[tuple[Order, Order | None]]:
    """Each of a platform's orders, with the stored one that it replaces.

    A file's order that differs only in its customer may be the same, so what was refunded on that becomes a doubt.
    """
    pairs = []
    for order, namesakes in zip(live, _namesakes(connection, live, shops.names(connection)), strict=True):
        known = [each for each in namesakes if (each.gateway, each.source_id) == (order.gateway, order.source_id)]
        in_its_place = [each for each in namesakes if each.key == order.key]
        filed = [each for each in namesakes if not registry.declared(each.gateway).supplies_orders]
        stored = next(iter([*known, *in_its_place, *(each for each in filed if _is_same(each, order))]), None)
        alike = [e.key for e in filed if e is not stored and e.currency == order.currency and not differences(e, order)]
        unsure_minor = sum(refund.held_minor for refund in refunds.of_orders(connection, alike))
        pairs.append((order._replace(unsure_minor=unsure_minor) if unsure_minor else order, stored))
    return pairs


def of_filed(connection: Connection, filed: Sequence[Order]) -> dict[str, Order]:
    """By the keys of a file's orders, those that are stored as a platform's."""
    known = shops.names(connection)
    if not any(shop in registry.GATEWAYS and registry.GATEWAYS[shop].is_platform for shop in known):
        return {}
    pairs = zip(filed, _namesakes(connection, filed, known), strict=True)
    return {order.key: e for order, namesakes in pairs for e in namesakes if e.source_id and _is_same(e, order)}


def _namesakes(connection: Connection, batch: Sequence[Order], known: Sequence[str]) -> list[list[Order]]:
    keys = [[order_key(order.order_id, shop) for shop in (DEFAULT_SHOP, *known)] for order in batch]
    stored = {
        order.key: order for shop_keys in zip(*keys, strict=True) for order in orders.among(connection, shop_keys)
    }
    return [[stored[key] for key in each if key in stored] for each in keys]


def _is_same(one: Order, other: Order) -> bool:
    """Every shop has an order 1001, so the number alone shows nothing."""
    if one.currency != other.currency:
        return False
    if one.payment_reference and one.payment_reference == other.payment_reference:
        return True
    if one.customer and other.customer:
        return one.customer == other.customer and differences(one, other) < 2
    return not differences(one, other)
