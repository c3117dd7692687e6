"""Signed, expiring links to a customer's chat page."""

import secrets
from functools import cached_property
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from graph.books import Books
from graph.domain.errors import NotFound
from graph.domain.policy import DAY
from graph.ledger import flags, links

LINK_SECONDS = 3 * DAY


class Chat(NamedTuple):
    customer: str
    nonce: str
    revocations: int = 0
    """How often the customer's links had been revoked when it was made."""
    sandbox: bool = False
    """One that was made for trying things out must not open a real customer's orders."""

    @property
    def case_key(self) -> str:
        """Each link is one conversation."""
        return f"chat:{self.nonce}"


class Links:
    """Takes a customer's id as the store spells it."""

    def __init__(self, books: Books) -> None:
        self._books = books

    def new_path(self, customer: str, made_by: str | None) -> str:
        """Whoever makes a link counts as an author of the case that it opens."""
        serializer = self._serializer
        with self._books.database.write() as connection:
            revocations = links.revocations_of(connection, customer)
            chat = Chat(customer, secrets.token_urlsafe(12), revocations, flags.is_sandbox(connection))
            if made_by:
                links.add(connection, chat.case_key, made_by, self._books.now())
        return f"/chat/{serializer.dumps(chat)}"

    def read(self, token: str) -> Chat:
        try:
            chat = Chat(*self._serializer.loads(token, max_age=LINK_SECONDS))
        except BadData:
            raise _bad_link() from None
        with self._books.database.read() as connection:
            is_revoked = chat.revocations != links.revocations_of(connection, chat.customer)
            if is_revoked or (chat.sandbox and not flags.is_sandbox(connection)):
                raise _bad_link()
        return chat

    def revoke(self, customer: str) -> None:
        with self._books.database.write() as connection:
            links.revoke(connection, customer)

    @cached_property
    def _serializer(self) -> URLSafeTimedSerializer:
        """The key is the store's own, so every server on it shares that."""
        with self._books.database.write() as connection:
            if not (key := flags.get(connection, "signing_key")):
                flags.put(connection, "signing_key", key := secrets.token_urlsafe(32))
        return URLSafeTimedSerializer(key, salt="chat")


def _bad_link() -> NotFound:
    return NotFound("bad_link", "This link has expired or is not valid. Ask the shop for a new one.")
