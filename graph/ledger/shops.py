"""The shops that a store holds beside the default one."""

from sqlalchemy import Connection, select

from graph.domain.order import DEFAULT_SHOP
from graph.ledger.tables import shops

_NAMES = select(shops.c.name).order_by(shops.c.name)


def names(connection: Connection) -> list[str]:
    return list(connection.scalars(_NAMES))


def add(connection: Connection, name: str) -> None:
    if name not in (DEFAULT_SHOP, *names(connection)):
        connection.execute(shops.insert(), {"name": name})
