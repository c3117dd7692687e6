"""Who made each chat link, and whose links were revoked."""

from sqlalchemy import Connection, bindparam, select

from graph.ledger.tables import chat_links, revocations

_COUNT = select(revocations.c.count).where(revocations.c.customer == bindparam("customer"))


def add(connection: Connection, key: str, made_by: str, at: float) -> None:
    connection.execute(chat_links.insert(), {"key": key, "made_by": made_by, "at": at})


def revocations_of(connection: Connection, customer: str) -> int:
    return connection.scalar(_COUNT, {"customer": customer}) or 0


def revoke(connection: Connection, customer: str) -> None:
    count = revocations_of(connection, customer) + 1
    connection.execute(revocations.delete().where(revocations.c.customer == customer))
    connection.execute(revocations.insert(), {"customer": customer, "count": count})
