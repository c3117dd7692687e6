"""Messages that are still to be delivered."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from graph.ledger.tables import outbox

_INSERT = outbox.insert()


class Message(NamedTuple):
    id: str
    channel: str
    topic: str
    refund_id: str
    body: str | None
    due_at: float
    tries: int = 0
    reached: Sequence[str] = ()
    """The destinations that already have it."""


def add(connection: Connection, message: Message) -> None:
    connection.execute(_INSERT, message._asdict())


def due(connection: Connection, channel: str, now: float, limit: int) -> list[Message]:
    query = select(outbox).where(outbox.c.channel == channel, outbox.c.due_at <= now).order_by(outbox.c.due_at)
    return [Message._make(row) for row in connection.execute(query.limit(limit))]


def postpone(connection: Connection, message: Message, due_at: float) -> None:
    changes = {"due_at": due_at, "tries": message.tries + 1, "reached": message.reached}
    connection.execute(outbox.update().where(outbox.c.id == message.id).values(changes))


def remove(connection: Connection, messages: Sequence[Message]) -> None:
    connection.execute(outbox.delete().where(outbox.c.id.in_([message.id for message in messages])))


def failing(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(outbox.c.tries > 0)).scalar_one()
