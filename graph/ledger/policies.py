"""Every policy that has been in force, what each machine's file last held, and the terms that were saved."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from graph.ledger.tables import policies, policy_files, terms


class Version(NamedTuple):
    number: int
    at: float
    actor: str
    via: str
    text: str


_NEWEST_FIRST = select(policies).order_by(policies.c.number.desc())
_LATEST = select(policies.c.text).order_by(policies.c.number.desc()).limit(1)


def latest(connection: Connection) -> str | None:
    text: str | None = connection.scalar(_LATEST)
    return text


def in_force(connection: Connection) -> tuple[int, str]:
    """Its number and text: 0 and nothing for the defaults."""
    return next(((version.number, version.text) for version in history(connection, 1)), (0, ""))


def history(connection: Connection, limit: int) -> list[Version]:
    return [Version._make(row) for row in connection.execute(_NEWEST_FIRST.limit(limit))]


def has_been_in_force(connection: Connection, text: str) -> bool:
    return connection.execute(select(policies.c.number).where(policies.c.text == text).limit(1)).first() is not None


def add(connection: Connection, at: float, actor: str, via: str, text: str) -> None:
    if text != latest(connection):
        number = connection.execute(select(func.coalesce(func.max(policies.c.number), 0))).scalar_one() + 1
        connection.execute(policies.insert(), Version(number, at, actor, via, text)._asdict())


def last_seen(connection: Connection, source: str) -> str | None:
    text: str | None = connection.scalar(select(policy_files.c.text).where(policy_files.c.source == source))
    return text


def see(connection: Connection, source: str, text: str) -> None:
    connection.execute(policy_files.delete().where(policy_files.c.source == source))
    connection.execute(policy_files.insert(), {"source": source, "text": text})


def terms_history(connection: Connection, limit: int) -> list[Version]:
    return [
        Version._make(row) for row in connection.execute(select(terms).order_by(terms.c.number.desc()).limit(limit))
    ]


def add_terms(connection: Connection, at: float, actor: str, via: str, text: str) -> None:
    number = sum(version.number for version in terms_history(connection, 1)) + 1
    connection.execute(terms.insert(), Version(number, at, actor, via, text)._asdict())
