"""Facts about the store as a whole."""

from sqlalchemy import Connection, bindparam, select

from graph.ledger.tables import flags

HELD = "held_since"
"""Set while automatic refunds are held after a restore."""
COPYING = "copying"
"""Set only inside the transaction that fills a copy, whose rows are history and not new requests."""

_GET = select(flags.c.value).where(flags.c.name == bindparam("name"))


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(_GET, {"name": name})
    return value


def put(connection: Connection, name: str, value: str | None) -> None:
    connection.execute(flags.delete().where(flags.c.name == name))
    if value is not None:
        connection.execute(flags.insert(), {"name": name, "value": value})


def is_sandbox(connection: Connection) -> bool:
    return get(connection, "money") == "sandbox"
