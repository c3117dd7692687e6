"""Orders, in versions: readers see each order's newest version from a complete import."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, select, tuple_

from graph.domain.order import Item, Order
from graph.domain.refund import Refund
from graph.ledger import bulk
from graph.ledger.tables import imports, orders, pack, refunds

LIVE = 0
"""The version of orders that come from no file: the demo's, and those fetched from the shop."""

_newer = orders.alias("newer")
_complete = select(imports.c.id).where(imports.c.complete)
_replaced = exists().where(
    _newer.c.key == orders.c.key, _newer.c.import_id > orders.c.import_id, _newer.c.import_id.in_(_complete)
)
_is_current = exists().where(imports.c.id == orders.c.import_id, imports.c.complete) & ~_replaced
_CURRENT = select(*(orders.c[field] for field in Order._fields)).where(_is_current)
_GET = _CURRENT.where(orders.c.key == bindparam("key"))
_AMONG = _CURRENT.where(orders.c.key.in_(bindparam("keys", expanding=True)))
_OF_CUSTOMER = (
    _CURRENT.where(orders.c.customer == bindparam("customer"))
    .order_by(orders.c.ordered_at.desc().nulls_last(), orders.c.key.desc())
    .limit(bindparam("limit"))
)
_REPLACE = orders.update().where(orders.c.key == bindparam("stored_key"), _is_current)
_ITEMS = Order._fields.index("items")
_pack_item = lru_cache(maxsize=2**13)(pack)


def get(connection: Connection, key: str) -> Order | None:
    row = connection.execute(_GET, {"key": key}).first()
    return Order._make(row) if row else None


def among(connection: Connection, keys: Sequence[str]) -> list[Order]:
    """The orders that exist, in the order of `keys`."""
    if len(keys) < 4:  # quicker than building an IN list
        return [order for key in keys if (order := get(connection, key))]
    found = {row.key: Order._make(row) for row in connection.execute(_AMONG, {"keys": keys})}
    return [found[key] for key in keys if key in found]


def items_of(connection: Connection, keys: Sequence[str]) -> dict[str, tuple[Item, ...]]:
    query = select(orders.c.key, orders.c["items"]).where(_is_current, orders.c.key.in_(keys))
    return dict(connection.execute(query).tuples().all())


def of_customer(connection: Connection, customer: str, limit: int) -> list[Order]:
    return [Order._make(row) for row in connection.execute(_OF_CUSTOMER, {"customer": customer, "limit": limit})]


def newest(connection: Connection, after: Order | None, limit: int) -> list[Order]:
    """By date, and then those with none."""
    dated = _CURRENT.where(orders.c.ordered_at.is_not(None)).order_by(orders.c.ordered_at.desc(), orders.c.key.desc())
    undated = _CURRENT.where(orders.c.ordered_at.is_(None)).order_by(orders.c.key.desc())
    queries = [dated, undated]
    if after and after.ordered_at is None:
        queries = [undated.where(orders.c.key < after.key)]
    elif after:
        queries[0] = dated.where(tuple_(orders.c.ordered_at, orders.c.key) < (after.ordered_at, after.key))
    found: list[Order] = []
    for query in queries:
        if len(found) < limit:
            found += map(Order._make, connection.execute(query.limit(limit - len(found))))
    return found


def any_except(connection: Connection, keys: Sequence[str]) -> bool:
    return connection.execute(_CURRENT.where(orders.c.key.not_in(keys)).limit(1)).first() is not None


def gateways(connection: Connection) -> set[str]:
    return set(connection.scalars(select(orders.c.gateway).distinct()))


def replace(connection: Connection, order: Order) -> None:
    """Stores fresher news of one order."""
    if not connection.execute(_REPLACE, {**order._asdict(), "stored_key": order.key}).rowcount:
        connection.execute(orders.insert(), {**order._asdict(), "import_id": LIVE})


def begin_import(connection: Connection) -> int:
    number: int = connection.execute(select(func.coalesce(func.max(imports.c.id) + 1, LIVE))).scalar_one()
    connection.execute(imports.insert(), {"id": number, "complete": False})
    return number


def _marks(connection: Connection, count: int) -> str:
    return ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * count)


def refunds_of(connection: Connection, keys: Sequence[str]) -> dict[str, list[Refund]]:
    """Our refunds of those orders that have any. Few do, so the long list of keys goes straight to the driver."""
    query = f"SELECT DISTINCT order_key FROM refunds WHERE order_key IN ({_marks(connection, len(keys))})"
    found: dict[str, list[Refund]] = {key: [] for key in connection.exec_driver_sql(query, tuple(keys)).scalars()}
    if found:
        for row in connection.execute(select(refunds).where(refunds.c.order_key.in_(found)).order_by(refunds.c.id)):
            found[row.order_key].append(Refund._make(row))
    return found


def _packed(items: Sequence[Item]) -> str:
    return f"[{','.join(map(_pack_item, items))}]"


class Summary(NamedTuple):
    customer: str | None
    currency: str
    total_minor: int
    ordered_at: float | None
    refunded_minor: int
    has_items: bool
    remembers: bool
    """Whether it holds anything else that a new version must keep."""


def summaries(connection: Connection, keys: Sequence[str]) -> dict[str, Summary]:
    """Of the orders that exist. The long list of keys goes straight to the driver."""
    complete = set(connection.scalars(_complete))
    query = (
        "SELECT import_id, key, customer, currency, total_minor, ordered_at, refunded_minor, items <> '[]', "
        "refunded_before_minor > 0 OR unsure_minor + settled_minor > 0 "
        "OR lowest_total_minor IS NOT NULL OR status = 'disputed' OR high_risk "
        f"FROM orders WHERE key IN ({_marks(connection, len(keys))}) ORDER BY key, import_id"
    )
    rows = connection.exec_driver_sql(query, tuple(keys)).all()
    return {row[1]: Summary._make(row[2:]) for row in rows if row[0] in complete}


def staged(connection: Connection, number: int, key: str) -> Order | None:
    query = select(*(orders.c[field] for field in Order._fields)).where(
        orders.c.key == key, orders.c.import_id == number
    )
    row = connection.execute(query).first()
    return Order._make(row) if row else None


def restage(connection: Connection, number: int, order: Order) -> None:
    connection.execute(orders.update().where(orders.c.key == order.key, orders.c.import_id == number), order._asdict())


def stage(connection: Connection, number: int, batch: Sequence[Order]) -> None:
    if connection.dialect.name == "sqlite":
        # A batch touches the index of customers all over, which would spill from the default 2 MB many times.
        connection.exec_driver_sql("PRAGMA cache_size = -48000")
    rows = [(*order[:_ITEMS], _packed(order.items), *order[_ITEMS + 1 :], number) for order in batch]
    bulk.insert_rows(connection, "orders", (*Order._fields, "import_id"), rows)


def complete_import(connection: Connection, number: int) -> None:
    connection.execute(imports.update().where(imports.c.id == number).values(complete=True))


def stored_keys(connection: Connection, limit: int) -> list[str]:
    """The keys of up to `limit` versions, current or not."""
    return list(connection.scalars(select(orders.c.key).limit(limit)))


def sweep_keys(connection: Connection, keys: Sequence[str]) -> None:
    """As `sweep`, for these orders only."""
    connection.execute(orders.delete().where(orders.c.key.in_(keys), ~_is_current))


def sweep(connection: Connection, after: str, limit: int) -> str | None:
    """Deletes replaced and abandoned versions among the next `limit` rows, and returns where to go on from.

    The caller holds the import lock, so an incomplete import is an abandoned one.
    """
    ahead = select(orders.c.key).where(orders.c.key > after).order_by(orders.c.key).offset(limit).limit(1)
    last: str | None = connection.scalar(ahead)
    stale = orders.delete().where(orders.c.key > after, ~_is_current)
    connection.execute(stale if last is None else stale.where(orders.c.key <= last))
    return last
