"""Users and credentials."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from graph.domain.people import ROLES, Role
from graph.ledger.tables import credentials, users

Kind = Literal["token", "session", "set-up", "invitation", "reset"]
_CREDENTIAL = select(credentials).where(credentials.c.hash == bindparam("hash"))


class User(NamedTuple):
    key: str
    name: str
    role: Role
    password_hash: str
    created_at: float


class Credential(NamedTuple):
    hash: str
    kind: Kind
    key: str
    name: str
    role: Role
    created_at: float
    expires_at: float | None
    made_by: str | None
    """The key of the admin who made it in the browser."""


def user(connection: Connection, key: str) -> User | None:
    row = connection.execute(select(users).where(users.c.key == key)).first()
    return User._make(row) if row else None


def all_users(connection: Connection) -> list[User]:
    return [User._make(row) for row in connection.execute(select(users).order_by(users.c.key))]


def add_user(connection: Connection, new: User) -> None:
    connection.execute(users.insert(), new._asdict())


def update_user(connection: Connection, changed: User) -> None:
    connection.execute(users.update().where(users.c.key == changed.key), changed._asdict())


def limit_credentials(connection: Connection, key: str, role: Role) -> None:
    """Sessions take the role. A token only ever loses rights."""
    higher = credentials.c.role.in_(ROLES[ROLES.index(role) + 1 :])
    theirs = credentials.update().where(credentials.c.key == key, (credentials.c.kind != "token") | higher)
    connection.execute(theirs.values(role=role))


def delete_user(connection: Connection, key: str) -> bool:
    return bool(connection.execute(users.delete().where(users.c.key == key)).rowcount)


def credential(connection: Connection, digest: str) -> Credential | None:
    row = connection.execute(_CREDENTIAL, {"hash": digest}).first()
    return Credential._make(row) if row else None


def of_kind(connection: Connection, kind: Kind) -> list[Credential]:
    query = select(credentials).where(credentials.c.kind == kind).order_by(credentials.c.created_at)
    return [Credential._make(row) for row in connection.execute(query)]


def add_credential(connection: Connection, new: Credential) -> None:
    connection.execute(credentials.delete().where(credentials.c.expires_at < new.created_at))
    connection.execute(credentials.insert(), new._asdict())


def delete_credentials(connection: Connection, **matching: str) -> int:
    return connection.execute(credentials.delete().filter_by(**matching)).rowcount
