"""An erased customer goes by an alias from then on. It can be worked out from their id, but not the id from it."""

import hmac
import secrets
from collections.abc import Callable

from sqlalchemy import Connection, select

from graph.ledger import flags
from graph.ledger.tables import erased

PREFIX = "erased-"
_SECRET = "alias_secret"


def add(connection: Connection, customer: str) -> str:
    if not (secret := flags.get(connection, _SECRET)):
        flags.put(connection, _SECRET, secret := secrets.token_hex(32))
    alias = _alias(secret, customer)
    connection.execute(erased.delete().where(erased.c.alias == alias))
    connection.execute(erased.insert(), {"alias": alias})
    return alias


def stored_id(connection: Connection, customer: str) -> str:
    secret = flags.get(connection, _SECRET)
    return alias if secret and is_known(connection, alias := _alias(secret, customer)) else customer


def stored_ids(connection: Connection) -> Callable[[str], str] | None:
    """`stored_id` for a great many. None if nobody has been erased."""
    secret, known = flags.get(connection, _SECRET), set(connection.scalars(select(erased.c.alias)))
    return (lambda customer: alias if (alias := _alias(secret, customer)) in known else customer) if secret else None


def is_known(connection: Connection, alias: str) -> bool:
    return connection.execute(select(erased).where(erased.c.alias == alias)).first() is not None


def _alias(secret: str, customer: str) -> str:
    return PREFIX + hmac.digest(secret.encode(), customer.encode(), "sha256").hex()[:24]
