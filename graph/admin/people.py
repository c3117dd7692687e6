"""Who may come in: users with passwords, their sessions, API tokens, and the links that let someone in."""

import hashlib
import secrets
import threading
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from graph.books import Books
from graph.domain.errors import Conflict, Invalid, NotFound
from graph.domain.people import Person, Role, checked_name, checked_role, name_key
from graph.domain.policy import DAY
from graph.domain.text import one_line, printable
from graph.ledger import accounts
from graph.ledger.accounts import Credential, Kind, User

SESSION_SECONDS = INVITATION_SECONDS = 7 * DAY
MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 1024

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MB


class Account(NamedTuple):
    name: str
    role: Role
    created_at: float


class People:
    def __init__(self, books: Books) -> None:
        self._books = books

    def users(self) -> list[Account]:
        with self._books.database.read() as connection:
            return [Account(user.name, user.role, user.created_at) for user in accounts.all_users(connection)]

    def tokens(self) -> list[Account]:
        with self._books.database.read() as connection:
            return [Account(each.name, each.role, each.created_at) for each in accounts.of_kind(connection, "token")]

    def invited(self) -> list[Account]:
        with self._books.database.read() as connection:
            found = accounts.of_kind(connection, "invitation")
        return [Account(each.name, each.role, each.created_at) for each in found if self._is_live(each)]

    def invite(self, name: str, role: Role, *, by: str | None = None) -> str:
        """The secret of a link at which they choose their password. It replaces an earlier one for that name."""
        person = Person(checked_name(name), checked_role(role))
        with self._books.database.write() as connection:
            _check_free(connection, person.name)
            accounts.delete_credentials(connection, key=name_key(person.name), kind="invitation")
            return self._issue(connection, "invitation", person, INVITATION_SECONDS, by)

    def withdraw_invitation(self, name: str) -> None:
        with self._books.database.write() as connection:
            accounts.delete_credentials(connection, key=name_key(printable(name)), kind="invitation")

    def begin_reset(self, name: str, *, by: str | None = None) -> str:
        """As `invite`, for a user. Their password works until they use the link."""
        with self._books.database.write() as connection:
            user = _user(connection, name)
            accounts.delete_credentials(connection, key=user.key, kind="reset")
            return self._issue(connection, "reset", Person(user.name, user.role), DAY, by)

    def joining(self, secret: str) -> Person:
        """Whom an invitation or a reset link is for."""
        if person := self.holder("invitation", secret) or self.holder("reset", secret):
            return person
        raise _spent_link()

    def join(self, secret: str, password: str) -> Person:
        person = self.joining(secret)
        user = self._new_user(person.name, person.role, password)
        with self._books.database.write() as connection:
            if self._holder(connection, "invitation", secret):
                return _add(connection, user)
            if self._holder(connection, "reset", secret):
                _set_password(connection, person.name, user.password_hash)
                return person
        raise _spent_link()

    def set_role(self, name: str, role: Role) -> None:
        """At once, also in their sessions. Tokens of the same name keep no more than this role."""
        with self._books.database.write() as connection:
            user = _user(connection, name)
            if checked_role(role) != "admin":
                _step_down(connection, user)
            accounts.update_user(connection, user._replace(role=role))
            accounts.limit_credentials(connection, user.key, role)

    def add_user(self, name: str, role: Role, password: str) -> Person:
        user = self._new_user(name, role, password)
        with self._books.database.write() as connection:
            return _add(connection, user)

    def set_password(self, name: str, password: str) -> None:
        """Also ends the user's sessions."""
        password_hash = _hash(password)
        with self._books.database.write() as connection:
            _set_password(connection, name, password_hash)

    def remove_user(self, name: str) -> None:
        """Their sessions and any tokens of the same name go too. Their name stays in the trail."""
        with self._books.database.write() as connection:
            _step_down(connection, user := _user(connection, name))
            accounts.delete_user(connection, user.key)
            accounts.delete_credentials(connection, key=user.key)

    def sign_in(self, name: str, password: str) -> str | None:
        """A new session's secret, or None. An unknown name takes as long as a wrong password."""
        with self._books.database.read() as connection:
            user = accounts.user(connection, name_key(printable(name)))
        with suppress(VerificationError):
            with _hashing:
                _hasher.verify(user.password_hash if user else _decoy(), password.encode(errors="replace"))
            with self._books.database.write() as connection:
                if user and user == accounts.user(connection, user.key):
                    return self._issue(connection, "session", Person(user.name, user.role), SESSION_SECONDS)
        return None

    def sign_out(self, secret: str) -> None:
        with self._books.database.write() as connection:
            accounts.delete_credentials(connection, hash=_digest(secret), kind="session")

    def create_token(self, name: str, role: Role) -> str:
        person = Person(checked_name(name), checked_role(role))
        with self._books.database.write() as connection:
            user = accounts.user(connection, name_key(person.name))
            if user and not Person(user.name, user.role).may(role):
                raise Conflict(
                    "role_too_high",
                    "A token named {name} counts as that person, so it cannot have a higher role than theirs.",
                    name=user.name,
                )
            return self._issue(connection, "token", person, None)

    def revoke_tokens(self, name: str) -> int:
        with self._books.database.write() as connection:
            if revoked := accounts.delete_credentials(connection, key=name_key(printable(name)), kind="token"):
                return revoked
        raise NotFound("unknown_token", "No token is named '{name}'.", name=one_line(name, 64))

    def holder(self, kind: Kind, secret: str) -> Person | None:
        with self._books.database.read() as connection:
            return self._holder(connection, kind, secret)

    def begin_set_up(self) -> str | None:
        """The secret of a link that creates the first admin, while there is none."""
        with self._books.database.write() as connection:
            if any(user.role == "admin" for user in accounts.all_users(connection)):
                return None
            return self._issue(connection, "set-up", Person("", "admin"), DAY)

    def check_set_up(self, secret: str) -> None:
        if not self.holder("set-up", secret):
            raise _spent_link()

    def finish_set_up(self, secret: str, name: str, password: str) -> Person:
        self.check_set_up(secret)
        user = self._new_user(name, "admin", password)
        with self._books.database.write() as connection:
            if self._holder(connection, "set-up", secret):
                return _add(connection, user)
        raise _spent_link()

    def _new_user(self, name: str, role: Role, password: str) -> User:
        name = checked_name(name)
        return User(name_key(name), name, role, _hash(password), self._books.now())

    def _issue(
        self, connection: Connection, kind: Kind, person: Person, seconds: float | None, by: str | None = None
    ) -> str:
        secret, now = f"rg_{secrets.token_urlsafe(32)}", self._books.now()
        expires_at = None if seconds is None else now + seconds
        accounts.add_credential(
            connection,
            Credential(_digest(secret), kind, name_key(person.name), *person, now, expires_at, by and name_key(by)),
        )
        return secret

    def _holder(self, connection: Connection, kind: Kind, secret: str) -> Person | None:
        found = accounts.credential(connection, _digest(secret))
        return Person(found.name, found.role) if found and found.kind == kind and self._is_live(found) else None

    def _is_live(self, credential: Credential) -> bool:
        return credential.expires_at is None or self._books.now() < credential.expires_at


def _spent_link() -> NotFound:
    return NotFound("bad_link", "This link has been used or has expired.")


def _check_free(connection: Connection, name: str) -> None:
    if accounts.user(connection, name_key(name)):
        raise Conflict("name_taken", "There is already a user named {name}.", name=name)


def _step_down(connection: Connection, leaving: User) -> None:
    """Another admin must remain, and the links that this one made would be a way back in."""
    if [user for user in accounts.all_users(connection) if user.role == "admin"] == [leaving]:
        raise Conflict("last_admin", "{name} is the only admin. Make someone else an admin first.", name=leaving.name)
    for kind in ("invitation", "reset"):
        accounts.delete_credentials(connection, made_by=leaving.key, kind=kind)


def _set_password(connection: Connection, name: str, password_hash: str) -> None:
    user = _user(connection, name)
    accounts.update_user(connection, user._replace(password_hash=password_hash))
    for kind in ("session", "reset"):
        accounts.delete_credentials(connection, key=user.key, kind=kind)


def _add(connection: Connection, user: User) -> Person:
    _check_free(connection, user.name)
    accounts.add_user(connection, user)
    accounts.delete_credentials(connection, key=user.key, kind="invitation")
    accounts.limit_credentials(connection, user.key, user.role)
    if user.role == "admin":
        accounts.delete_credentials(connection, kind="set-up")
    return Person(user.name, user.role)


def _user(connection: Connection, name: str) -> User:
    if user := accounts.user(connection, name_key(printable(name))):
        return user
    raise NotFound("unknown_user", "No user is named '{name}'.", name=one_line(name, 64))


def _hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise Invalid("bad_password", "A password has 8 to 1,024 characters.")
    with _hashing:
        return _hasher.hash(password.encode(errors="replace"))


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes(16))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
