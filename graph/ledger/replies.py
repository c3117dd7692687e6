"""What staff have written to customers."""

from sqlalchemy import Connection, select

from graph.domain.case import StaffReply
from graph.ledger.tables import replies


def add(connection: Connection, reply: StaffReply) -> None:
    connection.execute(replies.insert(), reply._asdict())


def of_thread(connection: Connection, thread: str, limit: int) -> list[StaffReply]:
    """The newest ones, oldest first."""
    query = select(replies).where(replies.c.thread == thread).order_by(replies.c.number.desc()).limit(limit)
    return [StaffReply._make(row) for row in connection.execute(query)][::-1]


def after(connection: Connection, thread: str, turn: int, number: int, limit: int) -> list[StaffReply]:
    """Those after this number, written at this turn or later."""
    query = select(replies).where(replies.c.thread == thread, replies.c.turn >= turn, replies.c.number > number)
    return [StaffReply._make(row) for row in connection.execute(query.order_by(replies.c.number).limit(limit))]


def to_customer(connection: Connection, customer: str, limit: int) -> list[StaffReply]:
    """The newest ones in any of their conversations, oldest first."""
    query = select(replies).where(replies.c.customer == customer).order_by(replies.c.at.desc()).limit(limit)
    return [StaffReply._make(row) for row in connection.execute(query)][::-1]


def get(connection: Connection, thread: str, number: int) -> StaffReply | None:
    row = connection.execute(select(replies).where(replies.c.thread == thread, replies.c.number == number)).first()
    return StaffReply._make(row) if row else None
