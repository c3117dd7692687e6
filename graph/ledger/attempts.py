"""Counts for the rate limits that every process shares."""

import hashlib

from sqlalchemy import Connection, select

from graph.ledger.tables import attempts


def take(connection: Connection, who: str, limit: int, seconds: float, now: float) -> float:
    """Counts one and returns 0, or else the seconds until there is room."""
    key = hashlib.sha256(who.encode(errors="replace")).hexdigest()[:32]
    connection.execute(attempts.delete().where(attempts.c.ends_at <= now))
    row = connection.execute(select(attempts.c.count, attempts.c.ends_at).where(attempts.c.key == key)).first()
    if row is None:
        connection.execute(attempts.insert(), {"key": key, "count": 1, "ends_at": now + seconds})
    elif row[0] < limit:
        connection.execute(attempts.update().where(attempts.c.key == key).values(count=row[0] + 1))
    else:
        return float(row[1]) - now
    return 0
