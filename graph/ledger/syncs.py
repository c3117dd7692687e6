"""How far each platform's orders have been read."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from graph.domain.text import Text
from graph.ledger.tables import syncs


class Progress(NamedTuple):
    source: str
    cursor: str = ""
    """Only the platform's gateway can read it. Empty before the first page."""
    is_behind: bool = True
    at: float = 0
    problem: Text | None = None
    """Why the latest try ended early."""


def get(connection: Connection, source: str) -> Progress:
    row = connection.execute(select(syncs).where(syncs.c.source == source)).first()
    return Progress._make(row) if row else Progress(source)


def put(connection: Connection, progress: Progress) -> None:
    connection.execute(syncs.delete().where(syncs.c.source == progress.source))
    connection.execute(syncs.insert(), progress._asdict())
